"""Tests for a fall by shuffling each case's samples between then and now.

If nothing changed, every shuffle is as likely as what was seen. Each criterion is judged against the worst criterion
of each shuffle, so the risk of a false alarm holds however many there are, and however they depend on each other.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from workbench.domain.cases import Case
from workbench.domain.results import Change, Changes
from workbench.domain.wording import LEVEL

RISK = 0.04  # of any false alarm in one check; the promise is 5%
SHUFFLES = 2000
Scores = Mapping[str, Sequence[Sequence[float | None]]]  # by case: for each sample, a score for each criterion


@dataclass
class _Tally:
    """Weighted sums over cells."""

    shifts: np.ndarray | float = 0.0  # after less before: first as seen, then in each shuffle
    before: float = 0.0
    after: float = 0.0
    weight: float = 0.0
    checks: int = 0

    def add(self, cell: "_Tally", weight: float) -> None:
        self.shifts = self.shifts + weight * cell.shifts
        self.before += weight * cell.before
        self.after += weight * cell.after
        self.weight += weight * cell.weight
        self.checks += cell.checks if weight else 0

    def settle(self) -> np.ndarray:
        """The fall in each shuffle, in standard deviations. Afterwards only that deviation is kept."""
        shifts = np.broadcast_to(self.shifts, SHUFFLES)
        self.shifts = spread = float(np.sqrt((shifts**2).mean()))
        return np.round(-shifts / spread, 9) if spread > 1e-9 else np.zeros(SHUFFLES)

    def change(self, p: float) -> Change:
        before, after = self.before / self.weight, self.after / self.weight
        # Samples that all agree may do so by luck, so the spread allows for one check that did not.
        margin = float(ndtri((1 + LEVEL) / 2) * np.hypot(self.shifts / self.weight, 1 / self.checks))
        interval = (max(after - before - margin, -1.0), min(after - before + margin, 1.0))
        fell = p <= RISK and after < before
        return Change(before=before, after=after, lift=after - before, lift_interval=interval, p=p, fell=fell)


def shuffle_test(before: Scores, after: Scores, cases: Mapping[str, Case], seed: int = 0) -> Changes | None:
    """The change in the score and in each criterion, over the cells that are scored on both sides."""
    dice = np.random.default_rng(seed)
    shared = sorted(name for name in before if before[name] and after.get(name))
    last_case = {criterion.id: name for name in shared for criterion in cases[name].criteria}
    total, tallies = _Tally(), defaultdict[str, _Tally](_Tally)
    worst, falls = np.full(SHUFFLES, -np.inf), {}
    for name in shared:
        for criterion, cell in zip(cases[name].criteria, _cells(before[name], after[name], dice), strict=True):
            total.add(cell, criterion.weight)
            tallies[criterion.id].add(cell, 1.0)
            if last_case[criterion.id] == name:  # settled at once, since each case may bring criteria of its own
                fall = tallies[criterion.id].settle()
                worst, falls[criterion.id] = np.maximum(worst, fall), fall[0]
    if not total.weight:
        return None
    overall = total.settle()
    luckiest = np.minimum(_share_reaching(overall, overall), _share_reaching(worst, worst))

    def chance(shuffled: np.ndarray, seen: float) -> float:
        return float((luckiest <= (shuffled >= seen).mean()).mean())

    criteria = {name: tally.change(chance(worst, falls[name])) for name, tally in tallies.items() if tally.weight}
    compared = sum(_any_scored(before[name]) and _any_scored(after[name]) for name in shared)
    return Changes(cases=compared, score=total.change(chance(overall, overall[0])), criteria=criteria)


def _any_scored(rows: Sequence[Sequence[float | None]]) -> bool:
    return any(score is not None for row in rows for score in row)


def _cells(
    before: Sequence[Sequence[float | None]], after: Sequence[Sequence[float | None]], dice: np.random.Generator
) -> Iterator[_Tally]:
    """One for each criterion of a case. Samples are shuffled whole, since one output's checks go together."""
    scores = np.array([*before, *after], dtype=float)
    scored, scores = ~np.isnan(scores), np.nan_to_num(scores)
    is_after = np.tile(np.arange(len(scores)) >= len(before), (SHUFFLES, 1)).astype(float)
    is_after[1:] = dice.permuted(is_after[1:], axis=1)
    sides = (1 - is_after, is_after)
    counts = [side @ scored for side in sides]
    both = np.minimum(*counts)
    old, new = ((both > 0) * (side @ scores) / np.maximum(n, 1) for side, n in zip(sides, counts, strict=True))
    for shifts, was, now, checks in zip((new - old).T, old[0], new[0], both[0], strict=True):
        yield _Tally(shifts, float(was), float(now), float(checks > 0), int(checks))


def _share_reaching(values: np.ndarray, marks: np.ndarray) -> np.ndarray:
    return (len(values) - np.searchsorted(np.sort(values), marks)) / len(values)
