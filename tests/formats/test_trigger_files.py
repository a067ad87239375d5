import pytest

from tests.formats.conftest import refusal

CASES = [{"prompt": "p", "assertions": ["Kind"]}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("triggers.json", {"should_trigger": ["a"], "should_not_trigger": "b"}),
        ("triggers.json", {"shouldTrigger": ["a"], "near_misses": ["b"]}),
        ("triggers.json", {"should_trigger": ["a"], "tests": [{"Query": "b", "shouldTrigger": False}]}),
        ("triggers.jsonl", '{"query": "a", "should_trigger": true}\n{"query": "b", "should_trigger": false}'),
        ("Trigger queries.csv", "Question;Should trigger?\na;Y\nb;N"),
        ("triggers.csv", "Should trigger,Should not trigger\na,\n,b"),
    ],
)
def test_every_shape_gives_both_queries(project, name, content):
    project.write(f"evals/{name}", content)
    spec = project.evals(CASES)
    assert ({each.query: each.should_trigger for each in spec.trigger_queries}, spec.notes) == (
        {"a": True, "b": False},
        (),
    )


def test_a_list_that_is_not_read_is_named(project):
    project.write("evals/triggers.json", {"should_trigger": ["a"], "edge_cases": ["b"]})
    assert "no trigger query is read from edge_cases" in project.evals(CASES).notes[0]


def test_an_answer_is_never_taken_for_a_query(project):
    project.write("evals/triggers.csv", "utterance,should_trigger\na,true")
    assert "`utterance`, `should_trigger`" in refusal(project.evals, CASES)
