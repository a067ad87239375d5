"""What the judge's "does not apply" and "cannot tell" count as, where versions compete.

One version's score leaves them out. Between versions, that would reward making a hard question inapplicable.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

from workbench.domain.samples import Sample, Verdict


def any_abstained(samples: Sequence[Sample]) -> bool:
    return any(verdict.abstained for sample in samples for verdict in sample.verdicts)


def evened(before: Sequence[Sample], after: Sequence[Sample]) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Both sides, scored so that a criterion rises only by passing more often and also failing less often.

    If the later side has more abstentions on a criterion, all of them count as 0 on both sides, and otherwise as 1.
    A cell that was never decided on either side is still left out.
    """
    if not any_abstained([*before, *after]):
        return before, after
    shared = {sample.key.case for sample in before} & {sample.key.case for sample in after}
    more: defaultdict[str, float] = defaultdict(float)
    for sign, side in ((-1, before), (1, after)):
        repeats = Counter(sample.key.case for sample in side)
        for sample in (each for each in side if each.key.case in shared):
            for verdict in sample.verdicts:
                more[verdict.criterion] += sign * bool(verdict.abstained) / repeats[sample.key.case]
    decided = _decided([*before, *after])

    def worth(case: str, criterion: str) -> float | None:
        return float(more[criterion] < 1e-9) if (case, criterion) in decided else None

    return _scored(before, worth), _scored(after, worth)


def levelled(samples: Sequence[Sample]) -> Sequence[Sample]:
    """For samples of many versions: an abstention gets its cell's worst score, or else its criterion's mean."""
    if not any_abstained(samples):
        return samples
    decided, by_criterion = _decided(samples), defaultdict(list)
    for (_, criterion), scores in decided.items():
        by_criterion[criterion].append(fmean(scores))
    usual = {criterion: fmean(means) for criterion, means in by_criterion.items()}
    return _scored(samples, lambda case, name: min(decided.get((case, name), [usual.get(name, 1.0)])))


def _decided(samples: Sequence[Sample]) -> dict[tuple[str, str], list[float]]:
    scores: dict[tuple[str, str], list[float]] = {}
    for sample in samples:
        for verdict in sample.verdicts:
            if verdict.score is not None:
                scores.setdefault((sample.key.case, verdict.criterion), []).append(verdict.score)
    return scores


def _scored(samples: Sequence[Sample], worth: Callable[[str, str], float | None]) -> list[Sample]:
    def scored(case: str, verdict: Verdict) -> Verdict:
        score = worth(case, verdict.criterion) if verdict.abstained else None
        return verdict if score is None else Verdict(verdict.criterion, score)

    return [replace(s, verdicts=tuple(scored(s.key.case, verdict) for verdict in s.verdicts)) for s in samples]
