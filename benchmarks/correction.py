"""Simulated: how often the rate corrected for the judge's errors covers the truth. python benchmarks/correction.py"""

import numpy as np

from workbench.stats.correction import FAIL, NEITHER, PASS, corrected_rate
from workbench.stats.scores import share_interval

RATES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
WORLDS = {"Plain": {}, "Half do not apply": {"applies": 0.5}, "Complaints weighted": {"complaints": 0.1}}


def trial(rate, dice, applies=1.0, complaints=0.0, right=0.85, judged=300, labels=60):
    """The judge's estimate and the corrected one. Complaints are a third of the sample, and fail more often."""
    complained = (np.arange(judged) % 3 == 0) & (complaints > 0)
    weights = np.where(complained, complaints * 3, (1 - complaints) * 1.5)
    gap = min(rate, 1 - rate) * (complaints > 0)
    truth = np.where(dice.random(judged) < rate + gap * (complaints - complained), PASS, FAIL)
    truth = np.where(dice.random(judged) < applies, truth, NEITHER)
    kinds = 2 if applies == 1 else 3
    said = np.where(dice.random(judged) < right, truth, (truth + dice.integers(1, kinds, judged)) % kinds)
    decided = said != NEITHER
    raw = share_interval(((said == PASS) * weights)[decided], weights[decided], decided.sum())
    return raw, corrected_rate(said, truth[:labels], weights, judged)


def coverage(rate, trials, seed=0, **world):
    """How often the judge's interval and the corrected one hold the truth, and the latter's mean width."""
    dice = np.random.default_rng([seed, round(100 * rate)])
    pairs = [trial(rate, dice, **world) for _ in range(trials)]
    return np.mean([[*(e.low <= rate <= e.high for e in pair), pair[1].high - pair[1].low] for pair in pairs], axis=0)


if __name__ == "__main__":
    for name, world in WORLDS.items():
        for rate in RATES:
            raw, corrected, width = coverage(rate, 1000, **world)
            print(f"{name:<20} true {rate:>4.0%}: judge {raw:>4.0%}, corrected {corrected:>4.0%}, width {width:.2f}")
