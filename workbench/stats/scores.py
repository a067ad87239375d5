"""Scores and lifts, with intervals clustered by case, where copies of a case are one.

A cell is one criterion on one case. Each cell counts once, by its weight, however many repeats it has.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from workbench.domain.cases import CANNOT_RUN, Case
from workbench.domain.results import Change, Changes, Estimate
from workbench.domain.samples import Sample
from workbench.domain.wording import LEVEL


class Cells:
    """The scores of some samples, by case and criterion.

    Unscored checks are left out, or count as `unscored_as`. One that cannot run at all is always left out.
    """

    def __init__(self, samples: Iterable[Sample], cases: Mapping[str, Case], unscored_as: float | None = None) -> None:
        self.cases = cases
        self.scores: dict[tuple[str, str], list[float]] = {}
        self.weights: dict[tuple[str, str], float] = {}
        for sample in samples:
            for criterion, verdict in zip(cases[sample.key.case].criteria, sample.verdicts, strict=True):
                score = unscored_as if verdict.unscored else verdict.score
                if score is not None and criterion.kind != CANNOT_RUN:
                    cell = (sample.key.case, criterion.id)
                    self.scores.setdefault(cell, []).append(score)
                    self.weights[cell] = criterion.weight

    def by_criterion(self) -> dict[str, "Cells"]:
        """Each criterion's own cells, where weights play no part."""
        parts: dict[str, Cells] = {}
        for cell, scores in self.scores.items():
            part = parts.setdefault(cell[1], Cells((), self.cases))
            part.scores[cell], part.weights[cell] = scores, 1.0
        return parts

    def cluster(self, cell: tuple[str, str]) -> str:
        return self.cases[cell[0]].cluster_id

    def score(self) -> Estimate | None:
        """The weighted share of checks passed. None if nothing was scored."""
        totals = _sum_by((self.cluster(cell), self.weights[cell], fmean(each)) for cell, each in self.scores.items())
        checks = sum(map(len, self.scores.values()))
        return share_interval(totals[:, 1], totals[:, 0], checks) if len(totals) else None

    def rates(self) -> dict[str, float]:
        return {name: fmean(map(fmean, part.scores.values())) for name, part in self.by_criterion().items()}


def share_interval(passed: ArrayLike, weight: ArrayLike, checks: float, level: float = LEVEL) -> Estimate:
    """From each case's weight passed and weight in all: a Jeffreys interval on the effective number of checks."""
    passed, weight = np.asarray(passed, dtype=float), np.asarray(weight, dtype=float)
    share, cases, tail = float(passed.sum() / weight.sum()), len(weight), (1 + level) / 2
    effective = float(min(cases, checks))  # with no spread to go by, a case is worth one check
    if cases > 1 and 0 < share < 1:
        # A few cases can miss the rare one that fails outright, so half of such a case is assumed.
        spread = ((passed - share * weight) ** 2).sum() + 0.5 * share * (1 - share) * weight.mean() ** 2
        variance = cases / (cases - 1) * float(spread / weight.sum() ** 2)
        effective = min(share * (1 - share) / variance, checks)
        effective = max(effective * (ndtri(tail) / stdtrit(cases - 1, tail)) ** 2, 1)
    low, high = betaincinv(effective * share + 0.5, effective * (1 - share) + 0.5, [1 - tail, tail])
    return Estimate(share, min(float(low), share), max(float(high), share))


def lift(before: Cells, after: Cells, level: float = LEVEL, *, these_cases_only: bool = False) -> Estimate | None:
    """The change in score over the cells scored on both sides, with a paired t interval.

    With `these_cases_only`, the cases are all that matter, so each pair of repeats is a cluster of its own.
    """
    rows: list[tuple[Hashable, float, float]] = []
    for cell, old in before.scores.items():
        if new := after.scores.get(cell):
            weight = before.weights[cell]
            if these_cases_only:
                pairs = list(zip(old, new, strict=False))
                rows += [((cell[0], n), weight / len(pairs), b - a) for n, (a, b) in enumerate(pairs)]
            else:
                rows.append((before.cluster(cell), weight, fmean(new) - fmean(old)))
    totals = _sum_by(rows)
    if not (clusters := len(totals)):
        return None
    weight, gained = totals[:, 0] / totals[:, 0].mean(), totals[:, 1] / totals[:, 0].mean()
    change = float(gained.mean())
    if clusters == 1:
        return Estimate(change, -1.0, 1.0)
    # A few clusters can agree by luck, so the spread is at least that of one that gained half as much.
    spread = max(float(((gained - change * weight) ** 2).sum()), change**2 / 4, (0.5 * clusters / len(rows)) ** 2)
    margin = float(stdtrit(clusters - 1, (1 + level) / 2)) * math.sqrt(spread / (clusters - 1) / clusters)
    return Estimate(change, max(change - margin, -1.0), min(change + margin, 1.0))


def clearly_fell(before: Cells, after: Cells, risk: float = 0.1, *, these_cases_only: bool = False) -> list[str]:
    """The criteria that fell beyond noise. `risk` is the chance of naming any when none did."""
    old, new = before.by_criterion(), after.by_criterion()
    testable = [name for name in old if name in new and (these_cases_only or len(old[name].scores) > 1)]
    level = 1 - 2 * risk / max(len(testable), 1)
    changes = {name: lift(old[name], new[name], level, these_cases_only=these_cases_only) for name in testable}
    return [name for name, change in changes.items() if change and change.high < 0]


def paired_test(before: Cells, after: Cells, *, these_cases_only: bool = False) -> Changes | None:
    """The change in the score and in each criterion, over the cells that are scored on both sides."""

    overall = lift(before, after, these_cases_only=these_cases_only)
    if overall is None:
        return None
    fallen = clearly_fell(before, after, these_cases_only=these_cases_only)
    criteria, later = {}, after.by_criterion()
    for name, old in before.by_criterion().items():
        if name in later and (gain := lift(old, later[name], these_cases_only=these_cases_only)):
            criteria[name] = _change(old, later[name], gain, name in fallen)
    cases = {case for case, _ in before.scores} & {case for case, _ in after.scores}
    return Changes(cases=len(cases), score=_change(before, after, overall, overall.high < 0), criteria=criteria)


def _change(before: Cells, after: Cells, gain: Estimate, fell: bool) -> Change:
    shared = [cell for cell in before.scores if cell in after.scores]
    start = fmean([fmean(before.scores[cell]) for cell in shared], [before.weights[cell] for cell in shared])
    end = min(max(start + gain.value, 0), 1)
    return Change(before=start, after=end, lift=gain.value, lift_interval=gain.interval, fell=fell)


def _sum_by(rows: Iterable[tuple[Hashable, float, float]]) -> np.ndarray:
    """For each cluster that has any weight: that weight, and its weighted sum of values."""
    totals: defaultdict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for cluster, weight, value in rows:
        if weight:
            totals[cluster][0] += weight
            totals[cluster][1] += weight * value
    return np.array(list(totals.values())).reshape(-1, 2)
