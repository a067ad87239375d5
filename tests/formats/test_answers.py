"""Where a case's answer comes from, and lists of answers."""

import pytest

from tests.formats.conftest import refusal
from workbench.criteria.checks import run_check
from workbench.domain.samples import Output


@pytest.mark.parametrize("check", ["contains_expected", "equals_expected"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", '{"input": "q", "ideal": ["Saturn", "Uranus"]}'),
        ("c.jsonl", '{"input": "q", "target": ["Saturn", "Uranus"]}'),
        ("c.yaml", "- {input: q, answers: [Saturn, Uranus]}"),
        ("c.csv", "input,ideal\nq,\"['Saturn', 'Uranus']\""),
    ],
)
def test_any_listed_answer_is_right(project, name, content, check):
    (case,) = project.cases(name, content, f"criteria: [{check}]").cases
    scores = [run_check(case.criteria[0], case, Output(text)).score for text in ("Saturn", "Uranus", "Mars")]
    assert scores == [1, 1, 0]


@pytest.mark.parametrize("name", ["c.json", "evals.json"])
def test_a_list_that_could_mean_all_of_them_is_refused(project, name):
    def load(answer):
        return project.cases(name, [{"prompt": "q", "expected_output": answer}], "criteria: [contains_expected]")

    assert load(["Saturn"]).cases[0].expected == "Saturn"
    assert "name it `answers`" in refusal(load, ["Saturn", "Uranus"])


def test_target_is_the_answer_only_where_one_is_needed(project):
    row = '{"input": "q", "target": "French"}'
    assert project.cases("c.jsonl", row).cases[0].expected == "French"
    assert project.cases("c.jsonl", row, "criteria: [Kind?]").cases[0].expected is None
    assert "not used: verdict" in refusal(project.cases, "c.jsonl", '{"input": "q", "verdict": "x"}')
