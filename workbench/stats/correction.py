"""A pass rate corrected for the judge's errors, by a person's labels on a random sample of what it judged.

The labels say what each of the judge's answers is really worth, and the whole sample says how common each answer is.
"""

import numpy as np
from numpy.typing import ArrayLike

from workbench.domain.results import Estimate
from workbench.domain.wording import LEVEL

PASS, FAIL, NEITHER = range(3)
DRAWS = 4000


def corrected_rate(judged: ArrayLike, labels: ArrayLike, weights: ArrayLike, cases: int) -> Estimate | None:
    """`judged` are the judge's answers in random order, and `labels` the person's for the first of them.

    `weights` say how much of the whole each stands for. Repeats of a case tell little more than one, so neither
    sample counts as larger than `cases`. None if nothing applies.
    """
    judged, labels, weights = np.asarray(judged), np.asarray(labels), np.asarray(weights, dtype=float)
    dice, some = np.random.default_rng(0), len(labels)
    answers = _counts(judged, weights) * min(cases / len(judged), 1)
    given = np.flatnonzero(answers)
    shares = dice.dirichlet(answers[given] + 1 / len(given), DRAWS)
    # If neither the judge nor the person ever found it inapplicable, it always applies.
    kinds = 3 if NEITHER in given or NEITHER in labels else 2
    found, drawn = np.zeros(3), np.zeros((DRAWS, kinds))
    for answer, share in zip(given, shares.T, strict=True):
        rows = judged[:some] == answer
        truth = _counts(labels[rows], weights[:some][rows]) * min(cases / some, 1)
        found += answers[answer] * (truth / truth.sum() if rows.any() else np.eye(3)[answer])
        drawn += share[:, None] * dice.dirichlet(truth[:kinds] + 1 / kinds, DRAWS)  # a prior worth one label
    if not found[PASS] + found[FAIL]:
        return None
    rate = float(found[PASS] / (found[PASS] + found[FAIL]))
    low, high = np.quantile(drawn[:, PASS] / (drawn[:, PASS] + drawn[:, FAIL]), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(rate, min(float(low), rate), max(float(high), rate))


def _counts(answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each answer, scaled to the number of equal ones that these are worth."""
    if not len(answers):
        return np.zeros(3)
    return np.asarray(np.bincount(answers, weights, 3) * weights.sum() / (weights**2).sum())
