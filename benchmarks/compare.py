"""Simulates how often `workbench compare` names a winner, between equal versions and unequal ones.

python -m benchmarks.compare
"""

import argparse
from collections import Counter

import numpy as np
from scipy.special import ndtri

from benchmarks.drift import SHARED_LUCK, Shape
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Sample, SampleKey, Verdict
from workbench.engine.compare import compare, either_way
from workbench.tasks.compare import decide


def simulate(shape: Shape, trials: int, fall: float = 0.0, *, one_criterion: bool = False) -> Counter[str]:
    """The share of each verdict, in the world of `benchmarks.drift`. B loses the share `fall` of its passes."""
    dice, cases = np.random.default_rng(0), {}
    for name in map(str, range(shape.cases)):
        ids = [f"{name * shape.own_criteria}-{number}" for number in range(shape.criteria)]
        cases[name] = Case(name, "", tuple(Criterion(id, "contains") for id in ids))

    def draw(rates: np.ndarray) -> list[Sample]:
        shared, own = (dice.normal(size=(shape.cases, shape.fresh, width)) for width in (1, shape.criteria))
        passed = SHARED_LUCK**0.5 * shared + (1 - SHARED_LUCK) ** 0.5 * own < ndtri(rates)[:, None]
        return [
            Sample(
                SampleKey("", case.id, n), "", 0, None, None, tuple(map(Verdict, (c.id for c in case.criteria), row))
            )
            for case, rows in zip(cases.values(), passed.astype(float).tolist(), strict=True)
            for n, row in enumerate(rows)
        ]

    verdicts: Counter[str] = Counter()
    for seed in range(trials):
        a = dice.beta(3.4, 0.6, size=(shape.cases, shape.criteria))
        b = a.copy()
        b[:, : 1 if one_criterion else None] *= 1 - fall
        comparison = compare(draw(a), draw(b), cases, either_way(seed))
        assert comparison.measured
        verdicts[decide(comparison, comparison.measured)[0]] += 1 / trials
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print("| Cases | Criteria | Equal: better | Equal: worse | All fall by a quarter | One halves | One collapses |")
    print("|--:" * 7 + "|")
    shapes = [Shape(3, 5, fresh=10), Shape(10, 1), Shape(10, 5), Shape(10, 50), Shape(30, 5)]
    for shape in [*shapes, Shape(10, 5, own_criteria=True)]:
        equal = simulate(shape, trials)
        falls = [simulate(shape, trials // 10, fall, one_criterion=fall > 0.25) for fall in (0.25, 0.5, 1.0)]
        figures = [f"{equal['better']:.1%}", f"{equal['worse']:.1%}", *(f"{each['worse']:.0%}" for each in falls)]
        criteria = f"{shape.criteria}{' of its own for each' * shape.own_criteria}"
        print(f"| {shape.cases} | {criteria} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
