"""What is believed about an edit's effect before it is tested, and how a run corrects that belief.

An effect on one criterion, in log-odds, is nothing, a gain or a loss, of a size on a doubling ladder.
How often each kind and each size occurs is learnt from the run's own edits.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]

SIZES = np.array([0.5, 1.0, 2.0, 4.0, 8.0])
SIZE_SHARES = np.array([0.2, 0.35, 0.35, 0.08, 0.02])
SHAPE_MEANS = np.r_[0, SIZES, -SIZES]
NOTHING, GAIN, LOSS = range(3)
SHAPE_KINDS = np.repeat([NOTHING, GAIN, LOSS], [1, len(SIZES), len(SIZES)])
SWEEPING_KINDS = np.array([[0.1, 0.89, 0.01], [0.1, 0.01, 0.89]])

# What a term stands for: an edit's effect on the criterion it aims at, on another, on the criteria
# that are pooled because each has few cases, or on the cases that its proposer saw.
# An edit that bears on some cases only has a term within its reach, and slight ones beyond it.
AIMED, SIDE, POOLED, MEMORISED, WITHIN, BEYOND = range(6)
ROLE_SCALES = np.array([1, 1, 0.5, 1, 1.4, 0.2])  # an edit moves only some of the pooled criteria
LEARNING_STEPS = 3
BELIEF_WORTH = 12  # how many tested edits the starting shares count as
ROLE_WORTH = BELIEF_WORTH * np.array([1, 4, 1, 1, 1, 4])  # each edit has several side effects


@dataclass(frozen=True)
class Prior:
    kinds: Floats  # for each role: the shares of nothing, gain and loss
    slight: float  # the spread of the effects that count as nothing
    crowding: float  # what each edit does to every criterion, just by changing the skill's length
    crowding_spread: float
    sweeping: tuple[float, float] = (0, 0)  # the shares of edits that raise, or lower, nearly every criterion


_LOCAL = [[0.4, 0.55, 0.05], [0.9, 0.03, 0.07]]
NEW_EDITS = Prior(
    kinds=np.array([[0.5, 0.4, 0.1], [0.91, 0.01, 0.08], [0.55, 0.3, 0.15], [0.74, 0.25, 0.01], *_LOCAL]),
    slight=0.05,
    crowding=-0.02,
    crowding_spread=0.01,
)
# Any new text moves a tiny model, and often for the worse.
NEW_EDITS_ON_TINY_MODEL = Prior(
    kinds=np.array([[0.35, 0.4, 0.25], [0.75, 0.08, 0.17], [0.45, 0.3, 0.25], [0.74, 0.25, 0.01], *_LOCAL]),
    slight=0.2,
    crowding=-0.02,
    crowding_spread=0.01,
    sweeping=(0.1, 0.05),
)
LEFT_OUT_RULES = Prior(
    kinds=np.array([[0.5, 0.1, 0.4], [0.85, 0.05, 0.1], [0.6, 0.1, 0.3], [0.98, 0.01, 0.01], *_LOCAL]),
    slight=0.2,
    crowding=0,
    crowding_spread=0.04,
    sweeping=(0.05, 0.1),  # as leaving out the line that states the task does
)


class Mixture:
    """The belief about every term of a fit, kept as the normal prior that best stands in for the mixture."""

    def __init__(self, prior: Prior, role: Ints, terms: Ints) -> None:
        """`role` is for each term, and `terms` is edit by group."""
        self._prior, self._role, self._terms = prior, role, terms
        self._members = (role == np.arange(len(prior.kinds))[:, None]).astype(float)
        self._shares = _shares(prior.kinds, np.stack([SIZE_SHARES, SIZE_SHARES]))
        scale = ROLE_SCALES[role][:, None]
        self._means, self._variances = (
            SHAPE_MEANS * scale,
            (np.maximum(abs(SHAPE_MEANS) / 3, prior.slight) * scale) ** 2,
        )
        self.chance, self.mean, self.variance = self._shares[role], self._means, self._variances  # term by shape
        centre, spread = self._moments()
        self.precision = 1 / spread
        self.pull = centre * self.precision

    @property
    def helps(self) -> Floats:
        return self.chance @ (SHAPE_KINDS == GAIN)

    def update(self, fitted: Floats, fitted_variance: Floats) -> None:
        """One step of expectation propagation, given the terms as fitted under the present stand-in."""
        data_precision = np.maximum(1 / fitted_variance - self.precision, 0)
        data_pull = fitted / fitted_variance - self.pull
        self.variance = 1 / (data_precision[:, None] + 1 / self._variances)
        self.mean = self.variance * (data_pull[:, None] + self._means / self._variances)
        support = self.mean**2 / self.variance - self._means**2 / self._variances
        support = (support + np.log(self.variance / self._variances)) / 2
        likelihood = np.exp(support - support.max(axis=1, keepdims=True))
        self._learn(likelihood)
        if any(self._prior.sweeping):
            self._allow_for_sweeping(likelihood)
        centre, spread = self._moments()
        wanted = np.maximum(1 / spread - data_precision, 0.2)
        damping = 0.7
        self.pull += damping * (centre * (wanted + data_precision) - data_pull - self.pull)
        self.precision += damping * (wanted - self.precision)

    def _learn(self, likelihood: Floats) -> None:
        for _ in range(LEARNING_STEPS):
            self.chance = likelihood * self._shares[self._role]
            self.chance /= self.chance.sum(axis=1, keepdims=True)
            counts = self._members @ self.chance
            kinds = counts @ np.eye(3)[SHAPE_KINDS] + self._prior.kinds * ROLE_WORTH[:, None]
            sizes = counts[:BEYOND].sum(axis=0)[1:].reshape(2, -1) + SIZE_SHARES * BELIEF_WORTH
            self._shares = _shares(kinds, sizes)

    def _allow_for_sweeping(self, likelihood: Floats) -> None:
        """Slight signs on every criterion add up, though each alone would be taken for noise."""
        usual = self._shares[self._role[self._terms]]
        sweeping = _shares(SWEEPING_KINDS, np.stack([SIZE_SHARES, SIZE_SHARES]))
        joint = np.stack(np.broadcast_arrays(usual, *sweeping)) * likelihood[self._terms]  # sort, edit, group, shape
        fit = joint.sum(axis=3, keepdims=True)
        start = np.log([1 - sum(self._prior.sweeping), *self._prior.sweeping])[:, None, None, None]
        sort = softmax(start + np.log(fit).sum(axis=2, keepdims=True), axis=0)
        self.chance[self._terms] = (sort * joint / fit).sum(axis=0)

    def _moments(self) -> tuple[Floats, Floats]:
        centre = np.einsum("ts,ts->t", self.chance, self.mean)
        return centre, np.einsum("ts,ts->t", self.chance, self.variance + self.mean**2) - centre**2


def _shares(kinds: Floats, sizes: Floats) -> Floats:
    """Role by shape, from counts of each kind by role and of each size among gains and among losses."""
    kinds, sizes = (counts / counts.sum(axis=1, keepdims=True) for counts in (kinds, sizes))
    return kinds[:, SHAPE_KINDS] * np.append(1, sizes)
