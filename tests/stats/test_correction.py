"""Simulated: a judge that is 85% right either way, and 60 labels."""

import pytest

from benchmarks.correction import coverage
from workbench.stats.correction import FAIL, NEITHER, PASS, corrected_rate


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_the_corrected_interval_covers_the_truth(rate):
    judge_alone, corrected, width = coverage(rate, 300)
    assert corrected >= 0.85 and width < 0.2
    assert rate == 0.5 or judge_alone < 0.5


def test_it_counts_what_the_judge_wrongly_set_aside():
    judged = [PASS, NEITHER] * 50
    assert corrected_rate(judged, [PASS, FAIL] * 10, [1] * 100, 100).value == 0.5
    assert corrected_rate(judged, [NEITHER] * 20, [1] * 100, 100) is None


def test_repeats_of_a_few_cases_give_a_wider_interval():
    judged = [PASS, FAIL] * 30
    many, few = (corrected_rate(judged, judged, [1] * 60, cases) for cases in (60, 6))
    assert few.low < many.low - 0.1 and few.value == many.value == 0.5
