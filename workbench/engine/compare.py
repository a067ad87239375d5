"""Two sets of samples against each other: the one comparison behind every lift, fall and drift."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from workbench.criteria.hollow import why_hollow
from workbench.domain.cases import CANNOT_RUN, Case
from workbench.domain.results import Change, Changes
from workbench.domain.samples import Sample
from workbench.stats.abstentions import any_abstained, evened
from workbench.stats.scores import Cells, paired_test
from workbench.stats.shuffle import Scores, shuffle_test

EACH_WAY = 0.025  # the risk of calling either of two equal versions the better
Cases = Mapping[str, Case]
# Only what is scored on both sides counts. None if nothing is.
Test = Callable[[Sequence[Sample], Sequence[Sample], Cases], Changes | None]


def paired(*, these_cases_only: bool = False) -> Test:
    """A paired t interval, which speaks for cases like these unless the cases themselves are all that matter."""
    test = partial(paired_test, these_cases_only=these_cases_only)
    return lambda before, after, cases: test(Cells(before, cases), Cells(after, cases))


def shuffled(seed: int) -> Test:
    """For drift: shuffles of each case's samples, which keep false alarms rare however many criteria there are."""
    return _with_rises(lambda before, after, cases: shuffle_test(_by_case(before), _by_case(after), cases, seed))


def either_way(seed: int) -> Test:
    """For two versions on an equal footing: paired intervals, and a change is clear only if it passes both tests.

    The shuffles keep luck in sampling from naming a winner. The paired test keeps a few odd cases from doing so.
    """

    def test(before: Sequence[Sample], after: Sequence[Sample], cases: Cases) -> Changes | None:
        by_case, by_luck = paired()(before, after, cases), shuffle_test(_by_case(before), _by_case(after), cases, seed)
        if by_case is None or by_luck is None:
            return None

        def fell(name: str | None, change: Change) -> dict[str, bool]:
            one_case = change.lift_interval == (-1, 1)  # so it has no others to speak for
            luck = by_luck.criteria.get(name) if name else by_luck.score
            return {"fell": bool((change.fell or one_case) and luck and luck.fell and (luck.p or 0) <= EACH_WAY)}

        return by_case.amended(fell)

    return _with_rises(test)


def _with_rises(test: Test) -> Test:
    """A rise is a fall, seen from the other side."""

    def both_ways(before: Sequence[Sample], after: Sequence[Sample], cases: Cases) -> Changes | None:
        forth, back = test(before, after, cases), test(after, before, cases)
        if forth is None or back is None:
            return None
        return forth.amended(lambda name, _: {"rose": name in back.fell if name else back.score.fell})

    return both_ways


@dataclass(frozen=True)
class Comparison:
    before: Sequence[Sample]
    after: Sequence[Sample]
    cases: Cases
    test: Test

    @cached_property
    def measured(self) -> Changes | None:
        """With unscored checks left out."""
        return self._test(self.before, self.after)

    @cached_property
    def strict(self) -> Changes | None:
        """With the later side's unscored checks failed, so that a fall cannot hide behind errors."""
        return self._retest(self.before, _filled(self.after, self.cases, 0))

    @cached_property
    def at_worst(self) -> Changes | None:
        """With unscored checks passed before and failed after, so that none can help the later side."""
        return self._retest(_filled(self.before, self.cases, 1), _filled(self.after, self.cases, 0))

    @property
    def fell(self) -> tuple[str, ...]:
        """The criteria that clearly did, by the strict count."""
        return self.strict.fell if self.strict else ()

    @cached_property
    def baseline(self) -> float | None:
        """The earlier side's score."""
        score = Cells(self.before, self.cases).score()
        return score.value if score else None

    def score(self, changes: Changes | None) -> float | None:
        """The later side's score, as the baseline and a lift, so that the three figures add up."""
        if self.baseline is None or changes is None:
            return None
        return min(max(self.baseline + changes.score.lift, 0), 1)

    def hollow(self, elsewhere: Sequence[Sample] = ()) -> str | None:
        """Why a gain would mean nothing. `elsewhere` are the later version's samples of other cases."""
        return why_hollow(self.before, self.after, elsewhere, self.cases)

    def _retest(self, before: Sequence[Sample], after: Sequence[Sample]) -> Changes | None:
        if all(sample.fully_scored for sample in (*self.before, *self.after)):
            return self.measured
        return self._test(before, after)

    def _test(self, before: Sequence[Sample], after: Sequence[Sample]) -> Changes | None:
        """Abstentions count in the lifts, but not in the scores that those start from."""
        changes = self.test(*evened(before, after), self.cases)
        if changes is None or not any_abstained([*before, *after]):
            return changes
        shared = {sample.key.case for sample in after}
        cells = Cells((sample for sample in before if sample.key.case in shared), self.cases)
        score, rates = cells.score(), cells.rates()
        criteria = {name: _starting_at(rates.get(name), change) for name, change in changes.criteria.items()}
        overall = _starting_at(score.value if score else None, changes.score)
        return Changes(cases=changes.cases, score=overall, criteria=criteria)


def compare(before: Sequence[Sample], after: Sequence[Sample], cases: Cases, test: Test | None = None) -> Comparison:
    return Comparison(before, after, cases, test or paired())


def _starting_at(score: float | None, change: Change) -> Change:
    if score is None:
        return change
    return change.model_copy(update={"before": score, "after": min(max(score + change.lift, 0), 1)})


def _filled(samples: Sequence[Sample], cases: Cases, score: float) -> list[Sample]:
    """A check that cannot run at all stays unscored."""
    filled = []
    for sample in samples:
        checks = zip(cases[sample.key.case].criteria, sample.verdicts, strict=True)
        verdicts = (replace(v, score=score) if v.unscored and c.kind != CANNOT_RUN else v for c, v in checks)
        filled.append(replace(sample, verdicts=tuple(verdicts)))
    return filled


def _by_case(samples: Sequence[Sample]) -> Scores:
    scores: dict[str, list[list[float | None]]] = {}
    for sample in samples:
        scores.setdefault(sample.key.case, []).append([verdict.score for verdict in sample.verdicts])
    return scores
