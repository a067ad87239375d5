"""The outputs and the judge's verdicts that drafting rests on. What any recent run paid for is not paid for again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from workbench.criteria.build import build_criterion, criterion_fields
from workbench.criteria.checks import CHECKS
from workbench.criteria.judge import SECOND_OPINION_TEMPERATURE
from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import CallFailed, StoreError
from workbench.domain.events import Cached
from workbench.domain.samples import Output, Verdict
from workbench.engine.earlier_runs import latest_runs
from workbench.engine.identity import fingerprint
from workbench.engine.plan import Plan
from workbench.engine.score import score, score_by_code
from workbench.engine.session import Session
from workbench.store.record import Record
from workbench.tasks.drafting.drafts import with_free_id

KIND = "draft"
Question = tuple[Sequence[Criterion], Case, Output, int]  # the last is which opinion
_RECENT = {KIND: 20, "baseline": 2, "improve": 2, "verify": 1}  # runs of each kind that are read
_MOST_SAMPLES = 1000  # from one run
_ANY_JUDGED = Case("", "", (Criterion("", "judge"),))


def pair_id(case: Case, output: Output) -> str:
    """The same for whatever the judge cannot tell apart."""
    steps = [asdict(step) for step in output.trace]
    values = [dict(case.skill_values)] if case.skill_values else []
    values += [dict(output.kept)] if output.kept else []
    return digest(
        case.prompt, case.history, case.expected, "\0".join(output.replies), steps, dict(output.files), *values
    )


class SampleCache:
    """Its entries are journalled by drafting runs, each named by all that decides it."""

    def __init__(self, plan: Plan, runs_dir: Path) -> None:
        self.fingerprint = now = fingerprint(replace(plan.spec, cases=(_ANY_JUDGED,)), plan.runner)
        self.target = digest([now.skill, now.references, now.target, now.runner])
        self._version = plan.spec.skill.version
        self._entries: dict[str, Any] = {}
        self._errors: dict[str, str] = {}  # why an entry is missing; never stored, so it is tried again
        self.seen: dict[str, tuple[Case, Output]] = {}  # outputs of any version, by pair id
        self.failed: set[str] = set()  # the fingerprints of the cases that this version failed in a run
        for record in _recent_runs(runs_dir, plan.spec.skill.name):
            self._entries |= record.cache
            self._borrow(record)

    def output(self, case: Case) -> Output | None:
        fields = self._entries.get(self._output_key(case))
        return Output.from_dict(fields) if fields else None

    def has_output(self, case: Case) -> bool:
        return self._output_key(case) in self._entries

    def output_error(self, case: Case) -> str | None:
        return self._errors.get(self._output_key(case))

    def verdict(self, criterion: Criterion, case: Case, output: Output, opinion: int = 0) -> Verdict | None:
        """None until it has been asked for."""
        if not case.expected and criterion.kind in CHECKS and CHECKS[criterion.kind].needs_expected:
            return Verdict(criterion.id, None, "The case has no expected answer yet.")
        if decided := score_by_code(criterion, replace(case, criteria=(*case.criteria, criterion)), output):
            return decided
        key = self._verdict_key(criterion, case, output, opinion)
        if key in self._entries:
            return Verdict(criterion.id, *self._entries[key])
        return Verdict(criterion.id, None, self._errors[key]) if key in self._errors else None

    def lacking(self, criteria: Sequence[Criterion], case: Case, output: Output, opinion: int = 0) -> list[Criterion]:
        wanted = {c.fingerprint: c for c in criteria if c.judged or (c.kind == "python" and not opinion)}
        known = ((c, self.verdict(c, case, output, opinion)) for c in wanted.values())
        return [criterion for criterion, verdict in known if verdict is None or verdict.unscored]

    def rewrites(self, criterion: Criterion) -> list[Criterion] | None:
        """What the proposer would put in its place. None until it has been asked."""
        found = self._entries.get(f"rewrite/{criterion.fingerprint}")
        return None if found is None else [build_criterion(fields) for fields in found]

    def keep_rewrites(self, session: Session, criterion: Criterion, rewrites: Sequence[Criterion]) -> None:
        self._keep(session, f"rewrite/{criterion.fingerprint}", [criterion_fields(each) for each in rewrites])

    async def sample(self, session: Session, case: Case) -> CallFailed | None:
        key = self._output_key(case)
        try:
            with session.caller(key) as caller:
                output = await session.plan.runner.sample(session.spec.skill, case, caller)
                self._keep(session, key, asdict(output))
        except CallFailed as failure:
            self._errors[key] = str(failure)
            return failure
        return None

    async def score(
        self, session: Session, criteria: Sequence[Criterion], case: Case, output: Output, opinion: int = 0
    ) -> CallFailed | None:
        """The second opinion gets the questions in reverse, and a little randomness."""
        lacking = self.lacking(criteria, case, output, opinion)
        if not lacking:
            return None
        asked = lacking[::-1] if opinion else lacking
        keys = [self._verdict_key(criterion, case, output, opinion) for criterion in asked]
        checks = [each for each in case.criteria if each.kind in CHECKS]  # one of them may ask for an empty reply
        ids: set[str] = set()  # criteria from two cases may share one
        narrowed = replace(case, criteria=tuple(with_free_id(each, ids) for each in [*asked, *checks]))
        temperature = SECOND_OPINION_TEMPERATURE if opinion else 0
        with session.caller(f"judge/{digest(keys)}") as caller:
            verdicts, failure = await score(session.spec, narrowed, output, caller, temperature=temperature)
            for key, verdict in zip(keys, verdicts, strict=False):
                self._store(session, key, verdict)
        return failure

    def _keep(self, session: Session, key: str, value: Any) -> None:
        session.record.log(Cached(key, value))
        self._entries[key] = value

    def _store(self, session: Session, key: str, verdict: Verdict) -> None:
        if verdict.unscored:
            self._errors[key] = verdict.reason
        else:
            self._keep(session, key, _entry(verdict))

    def _borrow(self, record: Record) -> None:
        then, now = record.header.fingerprint, self.fingerprint
        same_target = (then.references, then.target, then.runner) == (now.references, now.target, now.runner)
        for sample in list(record.samples.values())[-_MOST_SAMPLES:]:
            case, output = record.cases[sample.key.case], sample.output
            if output is None:
                continue
            self.seen[pair_id(case, output)] = case, output
            if same_target and sample.key.version == self._version:
                self._entries.setdefault(self._output_key(case), asdict(output))
                self.failed.update(case.fingerprint for verdict in sample.verdicts if verdict.passed is False)
            for criterion, verdict in zip(case.criteria, sample.verdicts, strict=False):
                if then.judge == now.judge and criterion.judged and not verdict.unscored:
                    self._entries.setdefault(self._verdict_key(criterion, case, output, 0), _entry(verdict))

    def _output_key(self, case: Case) -> str:
        return f"output/{digest(self.target, case.fingerprint)}"

    def _verdict_key(self, criterion: Criterion, case: Case, output: Output, opinion: int) -> str:
        decider = self.fingerprint.judge if criterion.judged else dict(case.variables)
        return f"verdict/{digest(decider, criterion.fingerprint, pair_id(case, output))}/{opinion}"


def _entry(verdict: Verdict) -> list[Any]:
    return [verdict.score, verdict.reason, verdict.evidence, verdict.abstained]


def _recent_runs(runs_dir: Path, skill: str) -> Iterator[Record]:
    """Drafting runs come first, so that the samples a person has seen stay the same."""
    runs = [(folder, header.kind) for folder, header in latest_runs(runs_dir) if header.skill == skill]
    for wanted, most in _RECENT.items():
        for folder in reversed([folder for folder, kind in runs if kind == wanted][:most]):
            with suppress(StoreError):  # another run's damage is no reason to fail this one
                yield Record(folder)
