"""Simulates how often `workbench verify` raises an alarm, with and without a real fall.

python -m benchmarks.drift
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from workbench.domain.cases import Case, Criterion
from workbench.stats.shuffle import shuffle_test

CHECKS = 2000
SHARED_LUCK = 0.3  # the correlation between the checks of one output


class Shape(NamedTuple):
    cases: int
    criteria: int
    stored: int = 3  # repeats in the earlier run
    fresh: int = 3
    own_criteria: bool = False  # each case has criteria that no other has


class Rates(NamedTuple):
    alarms: float
    covered: float  # by the score's 90% interval


def simulate(shape: Shape, fall: float = 0.0, *, one_criterion: bool = False, checks: int = CHECKS) -> Rates:
    """Cells pass at rates around 85%, which differ by case. A fall takes that share of the passes away."""
    dice = np.random.default_rng(0)
    cases = {}
    for name in map(str, range(shape.cases)):
        ids = [f"{name * shape.own_criteria}-{number}" for number in range(shape.criteria)]
        cases[name] = Case(name, "", tuple(Criterion(id, "contains") for id in ids))

    def draw(rates: np.ndarray, repeats: int) -> dict[str, list[list[float]]]:
        shared, own = (dice.normal(size=(shape.cases, repeats, width)) for width in (1, shape.criteria))
        luck = SHARED_LUCK**0.5 * shared + (1 - SHARED_LUCK) ** 0.5 * own
        return dict(zip(cases, (luck < ndtri(rates)[:, None]).astype(float).tolist(), strict=True))

    alarms = covered = 0
    for seed in range(checks):
        then = dice.beta(3.4, 0.6, size=(shape.cases, shape.criteria))
        now = then.copy()
        now[:, : 1 if one_criterion else None] *= 1 - fall
        changes = shuffle_test(draw(then, shape.stored), draw(now, shape.fresh), cases, seed)
        assert changes
        score, criteria = changes.score, changes.criteria
        assert score
        alarms += score.fell or any(change.fell for change in criteria.values())
        covered += score.lift_interval[0] <= (now - then).mean() <= score.lift_interval[1]
    return Rates(alarms / checks, covered / checks)


def main() -> None:
    shapes = [Shape(3, 5, fresh=10), Shape(10, 1), Shape(10, 5), Shape(10, 50), Shape(30, 5)]
    print(
        "| Cases | Criteria | No change | All fall by a tenth | By a quarter | One halves | One collapses | Covered |"
    )
    print("|--:" * 8 + "|")
    for shape in [*shapes, Shape(10, 5, own_criteria=True)]:
        rates = [
            simulate(shape),
            *(simulate(shape, fall, checks=CHECKS // 10) for fall in (0.1, 0.25)),
            *(simulate(shape, fall, one_criterion=True, checks=CHECKS // 10) for fall in (0.5, 1.0)),
        ]
        criteria = f"{shape.criteria}{' of its own for each' * shape.own_criteria}"
        figures = [f"{rates[0].alarms:.1%}", *(f"{rate.alarms:.0%}" for rate in rates[1:]), f"{rates[0].covered:.0%}"]
        print(f"| {shape.cases} | {criteria} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
