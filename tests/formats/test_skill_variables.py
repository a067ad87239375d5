"""A skill that holds {{variables}}."""

import sys

import pytest

from tests.formats.conftest import refusal
from workbench import Study
from workbench.domain.errors import WorkbenchError

SKILL = "Answer in {{ language }}. Write {{name}} and {{answer}} as they are."
SENT = "Answer in {}. Write {{{{name}}}} and {{{{answer}}}} as they are."
AGENT = "import glob; print(open(glob.glob('.agents/skills/*/SKILL.md')[0]).read())"


def load(project, table, **keys):
    project.write("skill.md", SKILL)
    project.write("cases.csv", table)
    project.write("echo.py", "def reply(messages):\n    return messages[0]['content']\n")
    project.write("study.yaml", "skill: skill.md\ncases: cases.csv\ncriteria: [{contains: French}]\nrepeats: 1")
    keys.setdefault("models", {"target": {"python": "echo.py:reply"}})
    return Study.load(project.folder, project.folder.parent / "runs", **keys)


@pytest.mark.parametrize("keys", [{}, {"runner": {"command": [sys.executable, "-c", AGENT]}}], ids=["chat", "agent"])
def test_each_case_fills_the_skill_but_never_with_its_answer(project, keys):
    run = load(project, "input,Language,answer\nHi,French,x\nHi,Dutch,y", **keys).baseline(progress=False)
    outputs = {sample.output.text.strip() for sample in run.record.samples.values()}
    assert outputs == {SENT.format("French"), SENT.format("Dutch")}
    assert run.result["score"] == 0.5


def test_a_run_does_not_resume_across_a_change_of_values(project):
    load(project, "input,language\nHi,French").baseline("first", progress=False)
    with pytest.raises(WorkbenchError, match="the cases"):
        load(project, "input,language\nHi,Dutch").baseline("first", progress=False)


def test_a_column_that_the_skill_does_not_use_changes_nothing(project):
    tables = ("input,note\nHi,a", "input,note\nHi,b")
    assert len({load(project, table).spec.cases[0].fingerprint for table in tables}) == 1


def test_a_case_may_be_only_its_values(project):
    (case,) = load(project, "language,name\nFrench,Ada").spec.cases
    assert case.prompt == "language: French\nname: Ada"


def test_every_case_gives_a_variable_that_one_does(project):
    cases = [{"input": "a", "variables": {"language": "French"}}, {"input": "b"}]
    assert "{{language}}, which case `case-2` lacks" in refusal(load, project, "", cases=cases)
