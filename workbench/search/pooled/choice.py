"""Turns estimated effects into choices: which edits to keep, and which to put in the next samples."""

from dataclasses import dataclass

import numpy as np

from workbench.domain.results import Estimate
from workbench.domain.wording import LEVEL
from workbench.search.pooled.layout import Layout
from workbench.stats.effect_priors import Bools, Floats
from workbench.stats.effects import Effects

DRAWS = 128
EDIT_PRICE = 0.0015  # the score that an edit must earn to be worth reading
LOCAL_PRICE = 0.4  # of that, for an edit that a reader skips in most cases
REGRESSION = 0.05  # a fall in one criterion that its owner would mind
REGRESSION_PRICE = 0.14  # the score given up to avoid one for certain
CONVINCING = 0.85  # the chance of a gain, below which the best set is taken for the luckiest of many
TRUSTED_GAIN, TRUSTED_CHANCE = 0.03, 0.7  # what a revision must gain, and how surely, to be the starting point
ANCHOR_GAIN, ANCHOR_CHANCE = 0.12, 0.95  # what an edit must gain, and how surely, to be in every sample
OVERLAP_POWER = 1.3  # gains on one criterion add up as this norm: two cures are not twice one
MOST_INCLUDED = 0.5  # the share of samples at which an edit is measured best
FOCUS = 1.3  # how strongly samples go to the edits with most at stake
# At the start of the search and at its end, which turns from new edits to the chosen set's side effects:
KEPT_INCLUDED = (0.35, 0.65)
TRIALS_PER_SAMPLE = (14.0, 4.0)


@dataclass(frozen=True)
class Choice:
    """The best version on present evidence, and what each edit adds to it."""

    kept: Bools  # for each edit
    score: Floats  # for each draw, with the kept edits
    rates: Floats  # for each group, with the kept edits
    effect: Floats  # edit by draw: the score with the edit, less the score without
    worth: Floats  # edit by draw: the same, after the prices of its text and of regressions
    trusts_revision: bool

    @property
    def doubt(self) -> Floats:
        """For each edit, the score expected to be lost by deciding it now."""
        return np.minimum(np.maximum(self.worth, 0).mean(axis=1), np.maximum(-self.worth, 0).mean(axis=1))


@dataclass(frozen=True)
class Terms:
    """What an edit needs, to be kept."""

    eligible: Bools
    likely: Floats | float  # its chance of helping
    prices: float = 1.0  # the share of the usual ones that it has to earn

    @property
    def edit_price(self) -> float:
        return EDIT_PRICE * self.prices


class Versions:
    """Scores sets of edits under the same plausible effects."""

    def __init__(self, effects: Effects, rng: np.random.Generator, draws: int, regression_price: float) -> None:
        self._effects, self._before, self._regression_price = effects, effects.rates(0), regression_price
        drawn = effects.draw(rng, draws)
        gains = np.maximum(drawn, 0) * (effects.aimed & ~effects.local[:, None])[:, None, :]
        parts = [drawn - gains, gains**OVERLAP_POWER, effects.draw_cures(rng, draws)]
        self._parts = np.stack(parts, axis=1)  # each adds up over edits
        self._minded = np.minimum(effects.share * len(effects.share) * 2, 1)  # less for a criterion of little weight

    def rates(self, sets: Bools) -> Floats:
        """Set by draw by group."""
        totals = np.tensordot(sets.astype(np.float32), self._parts, 1)
        return self._effects.rates(totals[:, 0] + totals[:, 1] ** (1 / OVERLAP_POWER)) + totals[:, 2]

    def judge(self, sets: Bools, edit_price: float) -> tuple[Floats, Floats]:
        """Set by draw: the lift, and the lift less the prices of the edits and of regressions."""
        change = self.rates(sets) - self._before
        lift = change @ self._effects.share
        regressed = np.clip(change * (-1 / REGRESSION) - 0.5, 0, 1) @ self._minded
        reading = edit_price * (sets @ np.where(self._effects.local, LOCAL_PRICE, 1))[:, None]
        return lift, lift - self._regression_price * regressed - reading


def choose(effects: Effects, layout: Layout, terms: Terms, revision: Bools, rng: np.random.Generator) -> Choice:
    """The best set of edits on these terms.

    A `revision` that gains as a whole is the starting point, and loses only edits that probably do harm.
    """
    versions = Versions(effects, rng, DRAWS, REGRESSION_PRICE * terms.prices)
    gain = versions.judge(revision[None], terms.edit_price)[0]
    trusted = bool(gain.mean() > TRUSTED_GAIN and (gain > 0).mean() > TRUSTED_CHANCE)
    kept = _climb(versions, layout, terms, least_gain=1e-6, start=revision & trusted)
    if not trusted and (versions.judge(kept[None], terms.edit_price)[0] > 0).mean() < CONVINCING:
        kept = np.zeros_like(kept)
    lift, value = versions.judge(np.vstack([layout.flips(kept), kept]), terms.edit_price)
    sign = np.where(kept, -1, 1)[:, None]
    rates = versions.rates(kept[None])[0]
    effect, worth = ((each[:-1] - each[-1]) * sign for each in (lift, value))
    return Choice(kept, rates @ effects.share, rates.mean(axis=0), effect, worth, trusted)


def find_anchors(effects: Effects, layout: Layout, eligible: Bools, rng: np.random.Generator) -> list[int]:
    """Edits with a large, sure gain, the strongest first. Other edits may act differently beside them."""
    versions = Versions(effects, rng, DRAWS, REGRESSION_PRICE)
    anchors = _climb(versions, layout, Terms(eligible, ANCHOR_CHANCE), ANCHOR_GAIN, start=np.zeros_like(eligible))
    alone = versions.judge(layout.needs[anchors], EDIT_PRICE)[0].mean(axis=1)
    return list(np.flatnonzero(anchors)[np.argsort(-alone)].tolist())


def _climb(versions: Versions, layout: Layout, terms: Terms, least_gain: float, start: Bools) -> Bools:
    """Add or drop whichever one edit gains most, until none gains enough."""
    kept, eligible = start, terms.eligible | start
    while True:
        sets = np.vstack([layout.flips(kept), kept])
        lift, value = versions.judge(sets, terms.edit_price)
        open_to = ~(sets & ~eligible).any(axis=1) & (sets @ layout.growth <= layout.room)
        needed = np.where(kept, TRUSTED_CHANCE * start, terms.likely)
        open_to[:-1] &= (lift[:-1] > lift[-1]).mean(axis=1) >= needed
        gain = np.where(open_to, value.mean(axis=1) - value[-1].mean(), 0)
        if gain.max() <= least_gain:
            return kept
        kept = sets[gain.argmax()]


def inclusion(choice: Choice, in_trial: Bools, progress: float, scale: float = 1.0) -> Floats:
    """The share of the next samples that each edit should be in. `scale` is for how many share one sample."""
    stake = (choice.doubt + 1e-6) ** FOCUS * in_trial
    trials, kept = (np.interp(progress, (0, 1), ends) for ends in (TRIALS_PER_SAMPLE, KEPT_INCLUDED))
    shares = np.minimum(stake * trials * scale / max(stake.sum(), 1e-12), MOST_INCLUDED)
    return np.where(choice.kept, kept, shares)


def design(shares: Floats, layout: Layout, count: int, rng: np.random.Generator) -> list[tuple[str, ...]]:
    """`count` versions, with each edit in about its share of them."""
    return [layout.settle(rng.permutation(np.flatnonzero(row)).tolist()) for row in deal(shares, count, rng)]


def deal(shares: Floats, count: int, rng: np.random.Generator) -> Bools:
    """Version by edit. Each edit gets its share to within one version, and independently of the others."""
    ranks = rng.permuted(np.tile(np.arange(count)[:, None], len(shares)), axis=0)
    return ranks + rng.random(len(shares)) < shares * count


def summarise(draws: Floats) -> Estimate:
    mean, (low, high) = float(draws.mean()), np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(*(round(float(value), 4) for value in (mean, min(low, mean), max(high, mean))))
