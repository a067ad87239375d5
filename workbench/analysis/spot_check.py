"""A person's labels on a random sample of what the judge read in one run, and the rates that they correct."""

from itertools import takewhile
from typing import Any, NamedTuple

from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.domain.events import Chosen
from workbench.domain.results import LogsResult, Measurement
from workbench.domain.samples import Output, Verdict
from workbench.domain.scalars import suggestion
from workbench.store.live_record import LiveRecord
from workbench.store.log import Log
from workbench.store.record import Record

FEWEST_LABELS = 10
ANSWERS = ("pass", "fail", "neither")
_KEY = "spot-check"


class Item(NamedTuple):
    id: str
    criterion: Criterion
    case: Case
    output: Output


class _Drawn(NamedTuple):
    verdict: Verdict
    stands_for: float
    cluster: str


class SpotCheck:
    """Outputs come in one random order. Only labels with no gap before them count, so nobody picks the sample."""

    def __init__(self, record: Record, criterion: str | None = None) -> None:
        """By default, the criterion or rule that fails most."""
        self.record = record
        self.criteria = _judged_criteria(record)
        self.criterion = criterion or next(iter(self.criteria))
        if self.criterion not in self.criteria:
            hint = suggestion(self.criterion, list(self.criteria))
            raise StudyError(f"The judge decided no criterion `{criterion}` in run `{record.name}`. {hint}")
        self._log = Log(record) if record.kind == "logs" else None
        drawn = _conversations(self._log) if self._log else _samples(record)
        self._drawn = {
            name: each for name, each in drawn if each.verdict.criterion == self.criterion and not each.verdict.unscored
        }

    @property
    def labelled(self) -> list[str]:
        """The ids whose labels count."""
        return list(takewhile(lambda name: self.record.choices.get(self._key(name)), self._drawn))

    @property
    def waiting(self) -> list[str]:
        """The other ids, in the order to label them."""
        return list(self._drawn)[len(self.labelled) :]

    def next(self) -> Item | None:
        """What to label now. None once everything is."""
        name = next(iter(self.waiting), None)
        if name is None:
            return None
        if self._log:
            conversation = self._log[name]
            return Item(name, self.criteria[self.criterion], conversation.case(), conversation.output())
        sample = next(each for each in self.record.select("baseline") if _id(*each.key[1:]) == name)
        case = self.record.cases[sample.key.case]
        assert sample.output
        return Item(name, next(each for each in case.criteria if each.id == self.criterion), case, sample.output)

    def label(self, item: Item | str, answer: str | None) -> None:
        """pass, fail, or neither if it does not apply or you cannot tell. None takes a label back."""
        name = item.id if isinstance(item, Item) else str(item)
        if name not in self._drawn:
            raise StudyError(f"The judge gave no verdict on `{name}` for `{self.criterion}`.")
        if answer is not None and answer not in ANSWERS:
            raise StudyError(f"The label is `{answer}`. Give pass, fail or neither.")
        with LiveRecord(self.record.folder, self.record.near) as record:
            record.log(Chosen(self._key(name), answer))
        self.record.refresh()

    @property
    def result(self) -> dict[str, Any]:
        """The pass rate by the judge alone, and corrected once there are enough labels."""
        from workbench.stats.correction import FAIL, NEITHER, PASS, corrected_rate

        drawn = list(self._drawn.values())
        said = [{True: PASS, False: FAIL, None: NEITHER}[each.verdict.passed] for each in drawn]
        weights = [each.stands_for for each in drawn]
        numbers = dict(zip(ANSWERS, (PASS, FAIL, NEITHER), strict=True))
        labels = [numbers[self.record.choices[self._key(name)]] for name in self.labelled]
        cases = len({each.cluster for each in drawn})
        rate = corrected_rate(said, labels, weights, cases) if len(labels) >= FEWEST_LABELS else None
        passed, failed = (sum(w for w, s in zip(weights, said, strict=True) if s == kind) for kind in (PASS, FAIL))
        return {
            "criterion": self.criterion,
            "labels": len(labels),
            "agreed": sum(mine == its for mine, its in zip(labels, said, strict=False)),
            "unlabelled": len(drawn) - len(labels),
            "judged": passed / (passed + failed) if passed + failed else None,
            "corrected": rate.value if rate else None,
            "corrected_interval": list(rate.interval) if rate else None,
        }

    def _key(self, name: str) -> str:
        return f"{_KEY}\n{self.criterion}\n{name}"


def corrections(record: Record) -> list[dict[str, Any]]:
    """The result for each criterion that has a corrected rate."""
    names = dict.fromkeys(key.split("\n")[1] for key in record.choices if key.startswith(f"{_KEY}\n"))
    results = (SpotCheck(record, name).result for name in names) if record.outcome else ()
    return [result for result in results if result["corrected"] is not None]


def _judged_criteria(record: Record) -> dict[str, Criterion]:
    """Those that fail most come first."""
    result = record.outcome
    if not isinstance(result, Measurement):
        raise StudyError(f"Run `{record.name}` is not a finished run of logs, baseline or verify.")
    judged = {c.id: c for case in record.cases.values() for c in case.criteria if c.judged}
    if not judged:
        raise StudyError(f"Code decided every check of run `{record.name}`, so there is no judge to correct.")
    rules = [rule.criterion for rule in result.rules] if isinstance(result, LogsResult) else []
    ranked = sorted(result.criteria, key=lambda name: result.criteria[name].score)
    return {name: judged[name] for name in (*rules, *ranked, *judged) if name in judged}


def _conversations(log: Log) -> list[tuple[str, _Drawn]]:
    """In the judge's own order, which a larger budget only extends."""
    from workbench.stats.sampling import judging_order

    order = judging_order({name: listed.complaint for name, listed in log.index.items()}, log.record.choices["seed"])
    judged = log.record.judged
    return [(name, _Drawn(verdict, log.stands_for[name], name)) for name in order for verdict in judged.get(name, ())]


def _samples(record: Record) -> list[tuple[str, _Drawn]]:
    """Every case once, before any comes again."""
    samples = sorted(record.select("baseline"), key=lambda each: (each.key.repeat, digest(each.key)))
    return [
        (_id(*sample.key[1:]), _Drawn(verdict, 1.0, record.cases[sample.key.case].cluster_id))
        for sample in samples
        for verdict in sample.verdicts
    ]


def _id(case: str, repeat: int) -> str:
    return f"{case}/{repeat + 1}"
