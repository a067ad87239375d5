import numpy as np
import pytest
from scipy.special import expit

from workbench.stats.effect_priors import NEW_EDITS
from workbench.stats.effects import Observations, estimate

SAMPLES, CASES, CRITERIA, EDITS = 400, 10, 3, 8


def fit(shift, score=lambda rng, odds: rng.random(odds.shape) < expit(odds)):
    """Each edit's mean effect on each criterion. All aim at criterion 0, and their proposer saw cases 0 to 2."""
    rng = np.random.default_rng(0)
    included, case = rng.random((SAMPLES, EDITS)) < 0.4, np.arange(SAMPLES) % CASES
    scores = score(rng, rng.normal(0, 0.7, (CASES, CRITERIA))[case] + shift(included, case))
    sample, criterion = np.indices(scores.shape).reshape(2, -1)
    seen = np.tile(np.arange(CASES) < 3, (EDITS, 1))
    aim = np.zeros(EDITS, dtype=int)
    evidence = Observations(
        included,
        case,
        sample,
        criterion,
        scores.ravel() * 1.0,
        np.ones(scores.size),
        aim,
        seen,
        np.zeros(EDITS, bool),
        np.ones_like(seen),
    )
    return estimate(evidence, NEW_EDITS).draw(rng, 200).mean(axis=1)


def test_a_gain_and_a_side_effect_are_told_apart_from_edits_that_do_nothing():
    effects = fit(lambda included, case: np.outer(included[:, 0], [2, 0, 0]) + np.outer(included[:, 1], [0, 0, -1.5]))
    expected = np.zeros((EDITS, CRITERIA))
    expected[0, 0], expected[1, 2] = 2, -1.5
    assert effects == pytest.approx(expected, abs=0.6)


def test_a_gain_on_the_cases_that_the_proposer_saw_is_no_gain():
    effects = fit(lambda included, case: np.outer(included[:, 0] & (case < 3), [4, 0, 0]))
    assert abs(effects[0, 0]) < 0.3


def test_graded_scores_show_a_gain_too_small_for_coin_flips():
    def graded(rng, odds):
        return expit(odds + rng.normal(0, 0.3, odds.shape))

    effects = fit(lambda included, case: np.outer(included[:, 0], [0.4, 0, 0]), graded)
    assert effects[:, 0] == pytest.approx([0.4] + [0] * (EDITS - 1), abs=0.1)
