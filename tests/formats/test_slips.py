"""Slips that would change a score without a word."""

from pathlib import Path

import pytest

from tests.formats.conftest import checks, refusal
from tests.support import scripted
from workbench.formats.load import load_spec
from workbench.runners.chat import ChatRunner


@pytest.mark.parametrize(("typed", "meant"), [("no_em_dash", "no_em_dashes"), ("max_words 40", "max_words")])
def test_a_misspelt_check_does_not_go_to_the_judge(project, typed, meant):
    assert f"Did you mean `{meant}`?" in refusal(project.study, f"cases: [a]\ncriteria:\n  - {typed}")


def test_a_cell_of_phrases_splits_at_semicolons_and_not_within_a_number(project):
    spec = project.cases("cases.csv", 'input,contains_any\na,"$1,000; 5,6, free"')
    assert checks(spec.cases[0]) == [("contains_any", ["$1,000", "5", "6", "free"])]


@pytest.mark.parametrize(
    ("criterion", "noted"), [("{max_words: 5}", True), ("contains_expected", False), ("Ok?", False)]
)
def test_an_expected_answer_that_nothing_scores_is_noted(project, criterion, noted):
    spec = project.cases("cases.csv", "input,expected\na,b", f"criteria:\n  - {criterion}")
    assert any("expected answer" in note for note in spec.notes) == noted


def test_the_file_of_cases_is_no_fixture(project):
    case = {"prompt": "a", "expected_output": "b", "files": ["evals/"]}
    assert "the cases' answers" in refusal(project.evals, {"evals": [case]})


def test_a_cited_file_that_the_target_cannot_read_is_named(project):
    project.write("SKILL.md", "Follow references/tone.md and references/terms.md.")
    project.write("references/tone.md", "Don’t shout".encode("cp1252"))
    project.write("references/terms.md", "Say client.")
    project.write("evals/evals.json", [{"prompt": "a", "expected_output": "b"}])
    assert "cannot read references/tone.md, which" in ChatRunner(load_spec(project.folder)).notes[0]


def test_a_column_that_starts_with_expected_is_the_answer(project):
    case = project.cases("cases.csv", "Ticket,Expected category\nBilled twice,billing").cases[0]
    assert (case.input, case.expected) == ("Billed twice", "billing")


@pytest.mark.parametrize(
    ("prompts", "check"),
    [
        ("", "{type: llm-rubric, value: 'Agrees with {{gold}}'}"),
        ("", "{type: contains-any, value: ['{{gold}}']}"),
        ("prompts: ['A {{q}}', 'B {{q}}']", "{type: llm-rubric, value: 'Answers {{q}}'}"),
    ],
)
def test_a_promptfoo_variable_that_holds_the_answer_is_not_sent(project, prompts, check):
    spec = project.cases("tests.yaml", f"{prompts}\ntests: [{{vars: {{q: Capital, gold: Oslo}}, assert: [{check}]}}]")
    assert spec.cases[0].prompt == "Capital"
    assert "may hold the answer: gold." in spec.notes[-1]


@pytest.mark.parametrize(
    ("assertion", "check"),
    [
        ({"type": "contains", "value": "x", "expected": False}, ("not_contains", "x")),
        ({"type": "file_exists", "path": "a", "expected": False}, ("file_exists", ["a"], ("negate", True))),
        ({"text": "Names a price", "expected": False}, ("judge", "Names a price", ("negate", True))),
        ({"type": "regex", "pattern": "^a.b", "flags": "gsm"}, ("regex", "(?ms)^a.b")),
        ({"type": "contains", "value": "x", "min": 3, "description": "Often"}, ("judge", "Often (value: x; min: 3)")),
        (
            {"type": "contains", "value": "x", "min": 3, "path": "a"},
            ("file_matches", {"path": "a", "pattern": "x"}, ("at_least", 3)),
        ),
        ({"type": "starts_with", "value": "x", "case_sensitive": False}, ("starts_with", "x", ("ignore_case", True))),
        ({"contains": "x", "case_sensitive": False}, ("contains", "x", ("ignore_case", True))),
        ({"Type": "contains", "Value": "x", "ignoreCase": "yes"}, ("contains", "x", ("ignore_case", True))),
        ({"type": "contains", "value": "x", "whole_word": True}, ("contains", "x", ("whole_word", True))),
        ({"type": "contains", "value": "x", "files": ["a"]}, ("file_matches", {"path": "a", "pattern": "x"})),
        ({"contains": "x", "path": "a"}, ("file_matches", {"path": "a", "pattern": "x"})),
        ({"type": "contains", "value": "a.*", "regex": True}, ("regex", "a.*")),
        ({"type": "contains", "pattern": "a|b", "regex": False}, ("contains", "a|b")),
        ({"type": "regex", "pattern": "x", "should_match": False}, ("not_regex", "x")),
        ({"type": "regex", "pattern": "x", "flags": "multiline"}, ("regex", "(?m)x")),
        ({"type": "regex", "pattern": "x", "flags": "re.I | re.DOTALL"}, ("regex", "(?s)x", ("ignore_case", True))),
        ({"type": "llm", "value": "Apologises", "negate": True}, ("judge", "Apologises", ("negate", True))),
        ({"type": "tool_called", "tool": "f", "min": 2}, ("tool_called", "f", ("at_least", 2))),
        ({"type": "tool_called", "value": "f", "with": {"n": 1}}, ("tool_called", "f", ("with", {"n": 1}))),
        ({"type": "file_exists", "path": "*.md", "min": 2}, ("file_exists", ["*.md"], ("at_least", 2))),
        ({"type": "max_words", "max": 30}, ("max_words", 30)),
        ({"type": "is_json", "schema": {"type": "array"}}, ("json_schema", {"type": "array"})),
        ({"type": "valid_json", "path": "a.json"}, ("judge", "Passes the check valid_json (path: a.json)")),
        ({"type": "dir_exists", "paths": ["a", "b"]}, ("judge", 'Passes the check dir_exists (paths: ["a", "b"])')),
        ({"text": "Title", "description": "Has an H1"}, ("judge", "Title - Has an H1")),
    ],
)
def test_no_key_of_a_typed_assertion_is_dropped(project, assertion, check):
    assert checks(project.evals([{"prompt": "a", "assertions": [assertion]}]).cases[0]) == [check]


def test_a_pattern_between_slashes_is_refused(project):
    assert "slashes" in refusal(project.study, "cases: [a]\ncriteria: [{not_regex: /sorry/i}]")


def test_an_expected_behaviour_beside_only_code_checks_is_noted(project):
    spec = project.evals([{"prompt": "a", "expected_behavior": "Refuses", "must_contain": "no"}])
    assert "No criterion looks at the expected answer" in spec.notes[0]


def test_a_list_in_a_not_contains_cell_is_noted(project):
    assert "line 3: `not_contains`" in project.cases("c.csv", "input,not_contains\na,sorry\nb,sorry; alas").notes[0]


def test_a_run_says_what_it_leaves_out(project, cli):
    project.write("scripted.py", Path(scripted.__file__).read_bytes())
    tests = "- vars: {q: a}\n  assert: [{type: contains, value: Noted}, {type: javascript, value: 'false'}]"
    project.cases("tests.yaml", tests, "models: {target: {python: 'scripted.py:reply'}}")
    result = cli("baseline", project.folder)
    assert result.data["score"] == 1
    assert "`leave_out_unrunnable` is set: javascript (1)" in result.output


def test_a_cases_fixture_is_no_reference_unless_the_skill_names_it(project):
    project.write("SKILL.md", "Check the data, and fill in forms/claim.md.")
    for name in ("data/held-out.txt", "forms/claim.md"):
        project.write(name, "text")
    project.write("evals/evals.json", [{"prompt": "a", "expected_output": "b", "files": ["data", "forms"]}])
    assert list(load_spec(project.folder).skill.references) == ["forms/claim.md"]
