import pytest

from tests.support import scripted
from tests.support.studies import CRITERIA, SKILL, make_study, write_study
from workbench import Run, Study
from workbench.domain.errors import Inconclusive, ModelError, StoreError

WEIGHTED = [CRITERIA[0], {**CRITERIA[2], "weight": 3}]


def test_the_order_of_the_criteria_changes_no_figure(tmp_path):
    make_study(tmp_path, criteria=WEIGHTED, repeats=1).baseline("first")
    study = make_study(tmp_path, criteria=WEIGHTED[::-1], repeats=2)
    result = study.baseline("first").result
    assert result["score"] == pytest.approx(0.75)
    assert {name: part["score"] for name, part in result["criteria"].items()} == {"greets": 0, "notes": 1}
    assert study.verify("first").lift == 0


def test_a_study_that_has_moved_saves_beside_its_skill(tmp_path):
    make_study(tmp_path, strategy="stepwise").improve("first").saved.unlink()
    (tmp_path / "study/notes-v2.diff").unlink()
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    run = Study.load(moved, tmp_path / "runs").improve("first")
    assert (run.verdict, run.saved) == ("improved", moved / "notes-v2.md")
    run.promote()
    assert "Hello" in (moved / "notes.md").read_text()


def test_a_version_that_took_a_deleted_ones_number_is_not_mistaken_for_it(tmp_path):
    first = make_study(tmp_path, strategy="stepwise").improve("first")
    for path in (tmp_path / "study").glob("notes-v2.*"):
        path.unlink()
    second = make_study(tmp_path, strategy="stepwise", criteria=CRITERIA[:1]).improve("second")
    for action in (first.promote, first.discard):
        with pytest.raises(StoreError, match="no saved version"):
            action()
    assert (tmp_path / "study/notes.md").read_text() == SKILL
    again = make_study(tmp_path, strategy="stepwise").improve("first")
    assert (second.saved.name, again.saved.name) == ("notes-v2.md", "notes-v3.md")


def test_a_failure_is_forgotten_once_the_run_ends_well(tmp_path):
    answers = [RuntimeError, None, RuntimeError]  # unscored, fatal, unscored

    def target(messages):
        if messages[-1]["content"] != "request 0":
            return scripted.target(messages)
        if answers[0]:
            raise answers[0]
        return None

    study = make_study(tmp_path, repeats=1, functions={"target": target})
    study.baseline("first")
    answers.pop(0)
    with pytest.raises(ModelError):
        study.baseline("first")
    answers.pop(0)
    study.baseline("first")
    assert Run.load("first", tmp_path / "runs").record.failure is None


def test_show_says_why_a_run_has_no_result(cli, tmp_path):
    cli("baseline", write_study(tmp_path, 2, models={"target": {"python": "scripted.py:judge"}}), "--name", "lost")
    assert "unscored" in cli("show", "lost").data["unfinished"]
    assert "No result" in cli("show", "lost", as_json=False).stdout


def test_a_baseline_with_no_outputs_is_not_said_to_be_rescored(tmp_path):
    answers = []
    functions = {"target": lambda messages: answers[0]}
    with pytest.raises(Inconclusive):
        make_study(tmp_path, 2, functions=functions).baseline()
    answers.append("Noted")
    assert make_study(tmp_path, 2, criteria=WEIGHTED, functions=functions).baseline().result["rescored_from"] is None
