import pytest

from benchmarks.drift import Shape, simulate
from workbench.domain.cases import Case, Criterion
from workbench.stats.shuffle import shuffle_test


def cases(*names, weights=(1, 1)):
    criteria = tuple(Criterion(id, "contains", weight=weight) for id, weight in zip("ab", weights, strict=True))
    return {name: Case(name, "", criteria) for name in names}


def test_false_alarms_stay_under_five_percent_however_many_criteria():
    shapes = [Shape(3, 1, fresh=10), Shape(4, 40), Shape(5, 5, stored=1), Shape(4, 5, own_criteria=True)]
    rates = [simulate(shape, checks=200) for shape in shapes]
    assert max(rate.alarms for rate in rates) <= 0.05
    assert min(rate.covered for rate in rates) >= 0.85


def test_a_real_fall_is_caught_with_few_cases_and_among_many_criteria():
    assert simulate(Shape(3, 5, fresh=10), 1.0, one_criterion=True, checks=30).alarms >= 0.9
    assert simulate(Shape(10, 40), 1.0, one_criterion=True, checks=15).alarms == 1
    assert simulate(Shape(10, 5), 0.25, checks=30).alarms >= 0.8


def test_a_rise_in_one_criterion_does_not_hide_a_fall_in_another():
    changes = shuffle_test(dict.fromkeys("xyz", [[1, 0]] * 3), dict.fromkeys("xyz", [[0, 1]] * 3), cases(*"xyz"))
    score, criteria = changes.score, changes.criteria
    assert (score.lift, score.fell, criteria["a"].fell, criteria["b"].fell) == (0, False, True, False)
    assert criteria["a"].lift_interval[1] < 0 < criteria["b"].lift_interval[0]


def test_cells_count_by_weight_and_only_where_both_sides_are_scored():
    before = {"x": [[1, 1], [1, 0.5]], "y": [[1, None]], "gone": [[0, 0]]}
    after = {"x": [[0, 0.75], [None, 0.75], [1, 0.75]], "y": [[1, 0]], "new": [[0, 0]]}
    changes = shuffle_test(before, after, cases("x", "y", "new", weights=(1, 2)))
    score, criteria = changes.score, changes.criteria
    assert (score.before, score.after) == pytest.approx((3.5 / 4, 3 / 4))
    assert (criteria["a"].lift, criteria["b"].lift) == pytest.approx((-0.25, 0))


def test_nothing_scored_on_both_sides_gives_no_figure():
    assert shuffle_test({"x": [[1, None]]}, {"x": [[None, 1]]}, cases("x")) is None
