"""What a study's files left unread is said wherever its numbers are shown."""

import json

import pytest

import workbench as wb
from workbench.batch.result import BatchResult
from workbench.models.shared_limits import Spent


def picks_it(messages, schema):
    return json.dumps(dict.fromkeys(schema["properties"], "tickets")) if schema else "Noted"


@pytest.fixture
def study(tmp_path):
    (tmp_path / "SKILL.md").write_text("---\nname: tickets\ndescription: Sorts tickets.\n---\nBe brief.\n")
    (tmp_path / "queries.csv").write_text("query,should_trigger,\nSort this,true,stray\nSing,false,stray\n")
    keys = {"cases": ["Hello"], "criteria": [{"max_words": 5}], "triggers": "queries.csv"}
    return wb.Study.load(tmp_path / "SKILL.md", tmp_path / "runs", models={"target": picks_it}, **keys)


def test_a_run_of_triggers_has_the_notes(study):
    assert "column 3 has no header" in repr(study.triggers().measure())


def test_runs_side_by_side_have_each_note_once(study, tmp_path):
    study.baseline()
    study.baseline()
    jobs = wb.compare_runs(study.runs_dir)
    assert wb.show.comparison_overview(jobs).page.count("column 3 has no header") == 1
    assert repr(BatchResult(tmp_path, jobs, Spent())).count("column 3 has no header") == 1
