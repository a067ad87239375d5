"""Estimates what each edit does to each criterion, from samples that each held many edits.

Each criterion is a logistic regression with a term for every case and every edit, and one more for
the cases that an edit's proposer saw, so that memorising is not taken for a gain. A local edit, which
bears on one kind of case, has its own term on the cases within its reach. Newton steps on the likelihood
alternate with updates of the priors.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.sparse import csr_array
from scipy.special import expit, logit
from threadpoolctl import ThreadpoolController

from workbench.stats.effect_priors import (
    AIMED,
    BEYOND,
    MEMORISED,
    POOLED,
    SIDE,
    WITHIN,
    Bools,
    Floats,
    Ints,
    Mixture,
    Prior,
)

REDUNDANCY = 0.5  # the part of a gain that is lost beside a stronger cure for the same fault
MOST_GROUPS = 16
STEPS = 6
LOCAL_CROWDING_SPREAD = 0.02  # of what each local edit does to the cases beyond its reach, on average
CASE_SHARE = 0.5  # of a case's own difficulty that unseen cases of its kind share
LOCAL_FLATTEN = 0.85  # how the spread among the cases of one kind dulls a shift in log-odds
_THREADS, _fitting = ThreadpoolController(), RLock()


@dataclass(frozen=True)
class Observations:
    """Scored samples as arrays. Cases, criteria and edits are numbered from 0."""

    included: Bools  # sample by edit
    case: Ints  # for each sample
    sample: Ints  # for each check
    criterion: Ints  # for each check
    score: Floats  # for each check, 0 to 1
    weight: Floats  # for each check
    aim: Ints  # for each edit: the criterion it is meant to help, or -1
    seen: Bools  # edit by case: its proposer saw that case
    local: Bools  # for each edit: it bears on some cases only
    reach: Bools  # edit by case
    relevance: Floats | None = None  # for each sample: how much of one it counts as, if not all count in full


@dataclass(frozen=True)
class Effects:
    """The posterior. Criteria that apply to few cases share a group; each other has its own."""

    group: Ints  # for each criterion
    share: Floats  # for each group: its part of the score
    base: Floats  # for each group: log-odds of passing with no edit
    flatten: Floats  # for each group: how the spread between cases dulls a shift in log-odds
    aimed: Bools  # edit by group
    chance: Floats  # edit by group by shape
    mean: Floats  # edit by group by shape
    variance: Floats  # edit by group by shape
    local: Bools  # for each edit
    cure_chance: Floats  # edit by shape
    cure: Floats  # edit by shape: what a local edit adds to its group's pass rate
    crowding_doubt: Floats  # for each group: the standard error of the mean effect of local edits beyond their reach

    @property
    def largest_aimed(self) -> float:
        """The most that any edit is expected to do for the criterion that it aims at."""
        return float((self.chance * self.mean).sum(axis=2)[self.aimed].max(initial=0))

    def draw_cures(self, rng: np.random.Generator, count: int) -> Floats:
        """What local edits plausibly add to the pass rates: edit by draw by group."""
        quantiles = rng.permuted((np.arange(count) + rng.random((len(self.cure), 1))) / count, axis=1)
        shape = (quantiles[..., None] > self.cure_chance.cumsum(1)[:, None, :-1]).sum(axis=2)
        return (np.take_along_axis(self.cure, shape, 1)[..., None] * self.aimed[:, None, :]).astype(np.float32)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Plausible effects on unseen cases, in log-odds: edit by draw by group."""
        edits, groups, shapes = self.chance.shape
        # Evenly spaced quantiles give a rare harm its due in few draws.
        quantiles = (np.arange(count) + rng.random((edits, groups, 1))) / count
        shape = sum(quantiles > bound[..., None] for bound in self.chance.cumsum(2).transpose(2, 0, 1)[:-1])
        index = np.arange(edits * groups).reshape(edits, groups, 1) * shapes + rng.permuted(shape, axis=2)
        noise = rng.standard_normal(index.shape, dtype=np.float32)
        drawn = self.mean.ravel()[index] + np.sqrt(self.variance).ravel()[index] * noise
        # Beyond their reach, local edits are measured only together, so they share one draw.
        expected = (self.chance * self.mean).sum(axis=2)[self.local, :, None]
        drawn[self.local] = expected + self.crowding_doubt[:, None] * rng.standard_normal((groups, count))
        return np.ascontiguousarray(drawn.transpose(0, 2, 1), dtype=np.float32)

    def rates(self, shift: Floats | float) -> Floats:
        """Each group's pass rate after a shift in log-odds; groups are on the last axis."""
        return 0.5 + 0.5 * np.tanh((self.base + shift) * (self.flatten / 2))


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices are small, so a second thread would mostly spin. The limit is the process's, hence the lock."""
    with _fitting, _THREADS.limit(limits=1, user_api="blas"):
        yield


@one_thread()
def estimate(evidence: Observations, prior: Prior) -> Effects:
    group, pooled = _group_criteria(evidence)
    aims = np.where(evidence.aim >= 0, group[evidence.aim], -1)
    fits = [
        _Regression(evidence, np.flatnonzero(group[evidence.criterion] == g), aims == g, g == pooled, prior)
        for g in range(group.max() + 1)
    ]
    ends = np.cumsum([len(fit.role) for fit in fits])
    spans = [slice(end - len(fit.role), end) for fit, end in zip(fits, ends, strict=True)]
    terms = np.add.outer(np.arange(len(aims)), [span.start for span in spans])
    belief = Mixture(prior, np.concatenate([fit.role for fit in fits]), terms)
    for _ in range(STEPS):
        helps = belief.helps
        solved = [fit.step(belief.precision[s], belief.pull[s], helps[s]) for fit, s in zip(fits, spans, strict=True)]
        belief.update(*(np.concatenate(part) for part in zip(*solved, strict=True)))
    weights = np.bincount(group[evidence.criterion], evidence.weight)
    crowding, local_crowding, base = np.array([fit.terms[-3:] for fit in fits], dtype=np.float32).T
    cure_chance, cure = np.zeros((2, len(aims), belief.chance.shape[1]))
    for fit, span in zip(fits, spans, strict=True):
        within = span.start + np.flatnonzero(fit.role == WITHIN)
        cure_chance[fit.local], cure[fit.local] = (
            belief.chance[within],
            fit.cures_by_shape(belief.mean[within], belief.helps[within]),
        )
    return Effects(
        group=group,
        share=(weights / weights.sum()).astype(np.float32),
        base=base,
        flatten=np.array([(1 + np.pi / 8 * fit.case_variance) ** -0.5 for fit in fits], dtype=np.float32),
        aimed=aims[:, None] == np.arange(len(fits)),
        chance=belief.chance[terms],
        mean=belief.mean[terms] + np.where(evidence.local[:, None], local_crowding, crowding)[..., None],
        variance=belief.variance[terms],
        local=evidence.local,
        cure_chance=cure_chance,
        cure=cure,
        crowding_doubt=np.array([fit.crowding_doubt for fit in fits]),
    )


class _Regression:
    """One group's logistic regression. Its many case terms are solved for apart, in linear time."""

    def __init__(self, evidence: Observations, checks: Ints, aimed: Bools, pooled: bool, prior: Prior) -> None:
        cells = evidence.case[evidence.sample[checks]] * (evidence.criterion.max() + 1) + evidence.criterion[checks]
        order = np.argsort(cells, kind="stable")
        _, self.cell_starts, self.cell = np.unique(cells[order], return_index=True, return_inverse=True)
        self.sample, self.score = evidence.sample[checks[order]], evidence.score[checks[order]]
        self.relevance = 1.0 if evidence.relevance is None else evidence.relevance[self.sample]
        included = evidence.included[self.sample]
        case, local = evidence.case[self.sample], evidence.local
        self.local = aimed & local
        reached = included & evidence.reach[:, case].T
        memorised = (reached & evidence.seen[:, case].T)[:, aimed]
        counts = np.stack([included[:, ~local].sum(axis=1), included[:, local].sum(axis=1), np.ones(len(checks))], 1)
        self.design = np.hstack([included, reached[:, self.local], memorised, counts], dtype=np.float32)
        edit_roles = np.where(local, BEYOND, POOLED if pooled else np.where(aimed, AIMED, SIDE))
        self.role = np.concatenate([edit_roles, np.repeat([WITHIN, MEMORISED], [self.local.sum(), aimed.sum()])])
        self.aimed = np.flatnonzero((self.role == AIMED) | (self.role == WITHIN))
        self.cures = self.design[:, self.aimed]
        self.cell_reach = evidence.reach[self.local][:, case[self.cell_starts]]
        # Of crowding by general edits, of crowding by local ones, and of the base rate.
        self.fixed_precision = np.array([prior.crowding_spread**-2, LOCAL_CROWDING_SPREAD**-2, 1 / 9])
        self.fixed_pull = self.fixed_precision * [prior.crowding, 0, 1]
        self.terms = np.zeros(self.design.shape[1])
        self.terms[-1] = logit((self.score.sum() + 1) / (len(checks) + 2))
        self.case_terms = np.zeros(len(self.cell_starts))
        self.case_variance = 3.0 if pooled else 1.0
        self.least_noise = 0.1 if ((self.score > 0) & (self.score < 1)).any() else 1.0
        self.most_noise = len(checks) / len(np.unique(self.sample))

    def step(self, precision: Floats, pull: Floats, helps: Floats) -> tuple[Floats, Floats]:
        """One Newton step under a normal prior on each term. Returns their means and variances."""
        self._discount_redundant(helps)
        odds = self.design @ self.terms.astype(np.float32) + self.case_terms[self.cell]
        rate = expit(odds)
        residual = self.score - rate
        curvature = np.maximum(rate * (1 - rate), 0.02)  # the floor keeps a step from overshooting
        trust = self.relevance / self._noise(residual, curvature)
        scale = np.sqrt(trust * curvature, dtype=np.float32)
        response = (trust * (curvature * odds + residual)).astype(np.float32)
        weighted = self.design * scale[:, None]
        by_cell = (
            csr_array((scale, np.arange(len(scale)), np.append(self.cell_starts, len(scale)))) @ weighted
        ).astype(float)
        cell_variance = 1 / (by_cell[:, -1] + 1 / self.case_variance)
        cell_response = np.add.reduceat(response, self.cell_starts)
        absorbed = by_cell.T * cell_variance
        matrix = weighted.T @ weighted - absorbed @ by_cell
        matrix.flat[:: len(matrix) + 1] += np.append(precision, self.fixed_precision)
        root = lapack.dtrtri(cholesky(matrix, lower=True, check_finite=False), lower=True)[0]
        pulls = response @ self.design - absorbed @ cell_response + np.append(pull, self.fixed_pull)
        self.terms = root.T @ (root @ pulls)
        self.case_terms = cell_variance * (cell_response - by_cell @ self.terms)
        informed = (1 - cell_variance / self.case_variance).sum()
        self.case_variance = min((self.case_terms @ self.case_terms + 4) / (informed + 4), 9)
        variance = np.einsum("ij,ij->j", root, root)
        beyond = self.role == BEYOND
        mean_beyond = np.append(beyond / max(beyond.sum(), 1), [0, 1, 0])
        self.crowding_doubt = float(np.linalg.norm(root @ mean_beyond))
        return self.terms[:-3], variance[:-3]

    def cures_by_shape(self, sizes: Floats, helps: Floats) -> Floats:
        """What each local edit adds to the pass rate, beside the stronger ones that reach the same cases."""
        strength = self.terms[:-3][self.role == WITHIN]
        odds, left = self.terms[-1] + CASE_SHARE * self.case_terms, np.ones(len(self.case_terms))
        added = np.zeros_like(sizes)
        for edit in np.argsort(-strength):
            cells = self.cell_reach[edit]
            after = expit(LOCAL_FLATTEN * (odds[cells] + sizes[edit, :, None] * left[cells]))
            added[edit] = (after - expit(LOCAL_FLATTEN * odds[cells])).sum(axis=1) / len(odds)
            odds[cells] += max(strength[edit], 0) * left[cells]
            left[cells] *= 1 - REDUNDANCY * helps[edit]
        return added

    def _noise(self, residual: Floats, curvature: Floats) -> float:
        """Against independent coin flips: graded scores have less, and checks that fail together more."""
        by_sample = np.bincount(self.sample, residual)
        return float(min(max((by_sample @ by_sample + 1) / (curvature.sum() + 1), self.least_noise), self.most_noise))

    def _discount_redundant(self, helps: Floats) -> None:
        strength = self.terms[self.aimed]
        loss = np.log1p(-REDUNDANCY * helps[self.aimed])[:, None] * (strength[:, None] > strength)
        self.design[:, self.aimed] = self.cures * np.exp(self.cures @ loss.astype(np.float32))


def _group_criteria(evidence: Observations) -> tuple[Ints, int]:
    """Each criterion's group, and the group that pools the rare ones. Either is -1 if there is none."""
    count = max(evidence.criterion.max(), evidence.aim.max(initial=0)) + 1
    pairs = np.unique(evidence.case[evidence.sample] * count + evidence.criterion)
    reach = np.bincount(pairs % count, minlength=count)
    cases = len(np.unique(evidence.case))
    widest = np.argsort(-reach, kind="stable")[:MOST_GROUPS]
    common = np.sort(widest[reach[widest] >= max(min(2, cases), cases / 10)])
    group = np.where(reach > 0, len(common), -1)
    group[common] = np.arange(len(common))
    return group, len(common) if np.count_nonzero(group == len(common)) > 1 else -1
