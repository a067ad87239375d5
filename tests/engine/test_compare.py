import pytest

from workbench.domain.cases import CANNOT_RUN, Case, Criterion
from workbench.domain.samples import Output, Sample, SampleKey, Verdict
from workbench.engine.compare import compare, paired, shuffled

CRITERIA = (Criterion("a", "contains", "x", weight=3), Criterion("b", "contains", "y"), Criterion("c", CANNOT_RUN))
CASES = {f"c{number}": Case(f"c{number}", f"request {number}", CRITERIA) for number in range(12)}
either_test = pytest.mark.parametrize("test", [paired(), shuffled(0)], ids=["paired", "shuffled"])


def samples(a, b, cases=CASES, reply=None):
    verdicts = (Verdict("a", a), Verdict("b", b), Verdict("c", None))
    return [
        Sample(SampleKey("v", case, repeat), "confirm", 0, Output(reply or f"About {case}."), None, verdicts)
        for case in cases
        for repeat in range(3)
    ]


@either_test
def test_a_criterion_that_fell_is_named_though_the_score_rose(test):
    comparison = compare(samples(0, 1), samples(1, 0), CASES, test)
    score = comparison.measured.score
    assert (score.before, score.after, score.lift, score.fell) == pytest.approx((0.25, 0.75, 0.5, False))
    assert comparison.fell == ("b",)
    assert list(comparison.measured.criteria) == ["a", "b"]


@either_test
def test_only_cases_on_both_sides_count(test):
    shared, other = list(CASES)[:6], list(CASES)[6:]
    measured = compare(samples(1, 1, shared) + samples(0, 0, other), samples(1, 1, shared), CASES, test).measured
    assert (measured.cases, measured.score.before, measured.score.lift) == (6, 1, 0)
    assert compare(samples(1, 1, shared), samples(1, 1, other), CASES, test).measured is None


@either_test
def test_unscored_checks_cannot_help_the_later_side(test):
    later = compare(samples(1, 1), samples(1, None), CASES, test)
    assert (later.measured.score.lift, later.strict.score.lift, later.fell) == (0, -0.25, ("b",))
    earlier = compare(samples(1, None), samples(1, 0), CASES, test)
    assert (earlier.strict.score.lift, earlier.at_worst.score.lift) == (0, -0.25)
    assert "c" not in earlier.at_worst.criteria


def test_a_gain_from_one_reply_to_everything_is_hollow():
    assert compare(samples(0, 0), samples(1, 1), CASES).hollow() is None
    bans = tuple(Criterion(name, "not_contains", "z") for name in "abc")
    cases = {name: Case(name, case.input, bans) for name, case in CASES.items()}
    assert "the same reply" in compare(samples(0, 0), samples(1, 1, reply="All is well with that."), cases).hollow()
