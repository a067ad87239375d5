"""Readers return what was written, and fail only with a StudyError."""

import csv
import io
import json
import os
from contextlib import suppress

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workbench.criteria.checks import CHECKS, run_check
from workbench.domain.errors import StudyError
from workbench.domain.samples import Output
from workbench.domain.settings import Settings
from workbench.formats.load import CONTENT_KEYS, load_spec
from workbench.formats.other_tools import assertions, promptfoo_assertions
from workbench.formats.study.cases import CASE_KEYS
from workbench.formats.study.skill_file import read_skill, specification_notes

EXAMPLES = int(os.environ.get("READER_EXAMPLES", "40"))
seeded = settings(
    derandomize=True, max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

tricky = st.sampled_from(
    ["no", "007", "1.10", "null", "a: b", "# x", "a,b", "a;b", 'say "hi"', "a\nb", "é\t中", "{{x}}"]
)
texts = (
    (tricky | st.text(st.characters(exclude_categories=["Cs", "Cc", "Cf"]), max_size=12)).map(str.strip).filter(bool)
)
rows = st.lists(st.tuples(texts, texts), min_size=1, max_size=4)

KEYS = [*CASE_KEYS, *CONTENT_KEYS, *CHECKS, *Settings.model_fields, *sorted(assertions.READ_KEYS), "vars", "assert"]
KEYS += ["prompt", "assertions", "judge", "python", "target", "model", "options", "should_trigger", "$ref", "content"]
WORDS = [*promptfoo_assertions.KINDS, "file_count", "grep_count", "assert-set", "", ".", "..", "file://.", "~x", "\0"]
leaves = st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | tricky | st.sampled_from(WORDS)
junk = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=4,
)

CRITERIA = [{"id": "a", "contains": "b"}, {"json_schema": {"type": "object"}}]
TYPED = [{"type": "contains", "value": "a"}, {"type": "file_count", "path": "a", "pattern": "*", "expected": 1}]
TEST = {"vars": {"a": "b"}, "options": {"prefix": "a"}, "assert": [TYPED[0], {"type": "is-json"}]}
METRIC = {"name": "task_accuracy", "weight": 1, "rubric": "b"}
SOUND = {
    "study.yaml": {"skill": ".", "cases": [{"input": "a", "criteria": CRITERIA}], "models": {"target": {"model": "a"}}},
    "evals/evals.json": {"evals": [{"prompt": "a", "files": ["SKILL.md"], "assertions": ["b", *TYPED]}]},
    "promptfooconfig.yaml": {"prompts": ["{{a}}"], "defaultTest": TEST, "tests": [TEST]},
    "config.yaml": {"model": "a", "max_hours": 1, "prompts_path": "p.json", "llm_judge_dimensions": [METRIC]},
    "cases.json": [{"Question": "a", "expected": "b", "tags": "c", "variables": {"d": "e"}}],
}


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("name", SOUND)
@seeded
@given(data=st.data())
def test_a_damaged_file_loads_or_is_refused(project, name, data):
    document = json.loads(json.dumps(SOUND[name]))
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = data.draw(st.sampled_from(list(places(document))))
        if isinstance(holder, dict) and data.draw(st.booleans()):
            key = data.draw(st.sampled_from(KEYS))
        holder[key] = data.draw(junk)
    project.write("SKILL.md", "Be brief.")
    project.write("p.json", ["a"])
    with suppress(StudyError):
        spec = load_spec(project.write(name, document))
        for case in spec.cases:
            assert case.prompt.strip() and case.criteria and case.fingerprint
            for criterion in (each for each in case.criteria if each.kind in CHECKS):
                assert run_check(criterion, case, Output('{"a": 1}')).score in (0, 1, None)


@pytest.mark.parametrize("name", ["a.csv", "a.yaml", "a.json", "a.jsonl"])
@seeded
@given(st.lists(st.sampled_from([*"\"',;:\n\r\t -[]{}&*#|>!?\\\xa0\x85\x1b", "input", "expected", "a", "__expected"])))
def test_any_text_loads_or_is_refused(project, name, pieces):
    with suppress(StudyError):
        assert all(case.prompt.strip() for case in project.cases(name, "".join(pieces), "criteria: [Kind?]").cases)


@seeded
@given(rows, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff", "A title\n\n"]))
def test_a_table_gives_back_its_cells(project, pairs, delimiter, newline, opening):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter, lineterminator=newline).writerows([("Input", "Expected"), *pairs])
    spec = project.cases("cases.csv", opening + table.getvalue())
    assert [(case.input, case.expected) for case in spec.cases] == pairs


@seeded
@given(rows, st.booleans(), st.booleans())
def test_yaml_gives_back_its_texts(project, pairs, flow, unicode):
    cases = [{"input": text, "criteria": [{"contains": wanted}]} for text, wanted in pairs]
    spec = project.study(yaml.safe_dump({"cases": cases}, default_flow_style=flow and None, allow_unicode=unicode))
    assert [(case.input, case.criteria[0].argument) for case in spec.cases] == pairs


@seeded
@given(
    st.lists(st.sampled_from(["---", "name: a", "description: b: c", "  - x", "", "é", "? [", "name: {a: b}"])),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_skill_is_read_and_written_back_unchanged(project, lines, newline):
    text = newline.join(lines)
    skill = read_skill(project.write("SKILL.md", text))
    assert skill.text == text
    assert all(note.startswith("SKILL.md") for note in specification_notes(skill))
