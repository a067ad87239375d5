"""A study and its runs move together, and a finished run is shown again as it stands."""

import json
import shutil

import pytest

import workbench as wb
from tests.support import scripted
from tests.support.studies import CRITERIA, SKILL, write_study
from workbench.domain.errors import CannotResume, StoreError

BETTER = SKILL + "- Start with Hello.\n- End with Regards.\n"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"}


def forget_runs_folder(runs):
    """Format 1 did not say where the runs were."""
    for journal in runs.glob("*/journal.jsonl"):
        header, rest = journal.read_text().split("\n", 1)
        old = {name: value for name, value in json.loads(header).items() if name not in ("runs", "files")}
        journal.write_text(f"{json.dumps(old)}\n{rest}")


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
@pytest.mark.parametrize(
    ("runs", "moved", "study_then", "runs_then", "cwd"),
    [
        ("a/study/data/runs", "a/study", "a/b", "a/b/data/runs", "a/b"),
        ("a/study/data/runs", "a/study", "a/b", "a/b/data/runs", "a"),
        ("a/runs", "a", "b/study", "b/runs", "."),
        ("a/runs", "a/study", "a/b", "a/runs", "a/b"),
    ],
)
def test_every_action_is_on_the_new_folder(tmp_path, monkeypatch, old, move, runs, moved, study_then, runs_then, cwd):
    first = write_study(tmp_path / "a", strategy="stepwise")
    wb.Study.load(first, tmp_path / runs).improve("better", progress=False)
    wb.load_runs(tmp_path / runs)  # so that there is a cache
    if old:
        forget_runs_folder(tmp_path / runs)
    move(tmp_path / moved, (tmp_path / moved).with_name("b"))
    study, runs, before = tmp_path / study_then, tmp_path / runs_then, contents(first)
    monkeypatch.chdir(tmp_path / cwd)

    assert list(wb.failure_patterns(runs, study=study).runs["run"]) == ["better"]
    review = wb.Review.latest(runs, study)
    assert (review.standing, review.saved) == ("saved", study / "notes-v2.md")
    assert wb.Run.load("better", runs).promote().parent == study / "skill-archive"
    assert (study / "notes.md").read_text() == BETTER
    wb.Run.load("better", runs).rollback()
    assert (study / "notes.md").read_text() == SKILL
    wb.Run.load("better", runs).discard()
    assert not list(study.glob("notes-v*"))
    assert wb.Review.load("better", runs).decide("keep") == study / "notes-v2.md"
    assert wb.Study.load(study, runs).improve("better").saved == study / "notes-v2.md"
    assert contents(first) == before


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
def test_stored_outputs_and_a_promotion_come_along(tmp_path, old, move):
    first = write_study(tmp_path, strategy="stepwise")
    study = wb.Study.load(first, first / "data/runs")
    study.baseline("base")
    study.improve("better").promote()
    if old:
        forget_runs_folder(first / "data/runs")
    move(first, copy := tmp_path / "copy")
    before = contents(first)
    assert wb.Run.load("better", copy / "data/runs").rollback() == copy / "notes.md"
    result = wb.Study.load(copy, copy / "data/runs", criteria=CRITERIA[:1]).baseline().result
    assert (result["rescored_from"], result["calls"], contents(first)) == ("base", 0, before)


def test_copies_that_share_a_journal_each_keep_their_own_standing(tmp_path, monkeypatch):
    first = write_study(tmp_path, strategy="stepwise")
    wb.Study.load(first, tmp_path / "runs").improve("better")
    monkeypatch.chdir(shutil.copytree(first, tmp_path / "copy"))
    wb.Run.load("better", tmp_path / "runs").promote()
    monkeypatch.chdir(first)
    assert wb.Review.load("better", tmp_path / "runs").standing == "saved"
    wb.Run.load("better", tmp_path / "runs").discard()
    monkeypatch.chdir(tmp_path / "copy")
    assert wb.Review.load("better", tmp_path / "runs").standing == "promoted"


def test_a_copied_run_acts_on_the_copy_even_from_the_first_folder(tmp_path, monkeypatch):
    first = write_study(tmp_path, strategy="stepwise")
    wb.Study.load(first, first / "data/runs").improve("better")
    copy = shutil.copytree(first, tmp_path / "copy")
    wb.Study.load(copy, copy / "data/runs").improve("better")
    monkeypatch.chdir(first)
    wb.Run.load("better", copy / "data/runs").promote()
    assert ((first / "notes.md").read_text(), (copy / "notes.md").read_text()) == (SKILL, BETTER)


def test_a_copy_that_never_had_the_version_is_ambiguous(tmp_path, monkeypatch):
    first = write_study(tmp_path, strategy="stepwise")
    monkeypatch.chdir(copy := shutil.copytree(first, tmp_path / "copy"))
    run = wb.Study.load(first, tmp_path / "runs").improve("better")
    with pytest.raises(StoreError, match="copy.notes.md may be the one meant"):
        wb.Run.load("better", tmp_path / "runs").promote()
    run.promote()  # this one came from the study that was named
    assert ((first / "notes.md").read_text(), (copy / "notes.md").read_text()) == (BETTER, SKILL)


def test_a_renamed_study_is_found_unless_there_are_two(tmp_path):
    first = write_study(tmp_path, strategy="stepwise")
    wb.Study.load(first, tmp_path / "runs").improve("better")
    renamed = first.rename(tmp_path / "renamed")
    assert wb.Run.load("better", tmp_path / "runs").saved == renamed / "notes-v2.md"
    copy = shutil.copytree(renamed, tmp_path / "copy")
    with pytest.raises(StoreError, match="hold the same skill"):
        wb.Run.load("better", tmp_path / "runs").promote()
    wb.Study.load(copy, tmp_path / "runs").improve("better")
    wb.Run.load("better", tmp_path / "runs").promote()
    assert ((renamed / "notes.md").read_text(), (copy / "notes.md").read_text()) == (SKILL, BETTER)


@pytest.mark.parametrize("old", [False, True])
def test_a_copy_of_a_skill_folder_leaves_the_first_its_version(tmp_path, old):
    first = write_study(tmp_path, strategy="stepwise", skill=".")
    (first / "notes.md").rename(first / "SKILL.md")
    saved = wb.Study.load(first, first / "data/runs").improve("better").saved
    if old:
        forget_runs_folder(first / "data/runs")
    copy = shutil.copytree(first, tmp_path / "copy")
    run = wb.Run.load("better", copy / "data/runs")
    run.promote()
    assert ((first / "SKILL.md").read_text(), (copy / "SKILL.md").read_text()) == (SKILL, BETTER)
    run.rollback()
    run.discard()
    assert (run.saved, saved.read_text()) == (None, BETTER)


def test_a_skill_that_stayed_is_promoted_though_its_study_file_is_gone(tmp_path):
    study = write_study(tmp_path, strategy="stepwise")
    wb.Study.load(study, tmp_path / "runs").improve("better")
    shutil.copytree(study, tmp_path / "copy")
    (study / "study.yaml").rename(study / "other.yaml")
    wb.Run.load("better", tmp_path / "runs").promote()
    assert ((study / "notes.md").read_text(), (tmp_path / "copy/notes.md").read_text()) == (BETTER, SKILL)


def test_runs_that_move_alone_still_find_their_study(tmp_path):
    study = write_study(tmp_path, strategy="stepwise")
    wb.Study.load(study, study / "data/runs").improve("better")
    wb.Run.load("better", (study / "data/runs").rename(tmp_path / "kept")).promote()
    assert (study / "notes.md").read_text() == BETTER


@pytest.mark.parametrize("decision", ["show", "discard", "promote"])
@pytest.mark.parametrize("command", ["improve", "audit --cut-untested", "triggers --improve"])
def test_showing_a_finished_run_again_changes_nothing(cli, tmp_path, command, decision):
    queries = [{"query": q, "should_trigger": k == "should_trigger"} for k, qs in scripted.QUERIES.items() for q in qs]
    study = write_study(tmp_path, strategy="stepwise", triggers=queries)
    if command.startswith("audit"):
        (study / "notes.md").write_text(SKILL + "- Start with Hello.\n")
    again = (*command.split(), study, "--name", "first")
    first = cli(*again).data
    assert first["saved"]
    assert cli(decision, "first").exit_code == 0
    before = contents(tmp_path)
    for options in ((), ("--concurrency", 3), ("--calls", 100)):
        assert cli(*again, *options).data == first | ({"saved": None} if decision == "discard" else {})
        assert contents(tmp_path) == before


def test_the_triggers_notebook_can_be_run_again_after_a_promotion(tmp_path):
    queries = [{"query": q, "should_trigger": k == "should_trigger"} for k, qs in scripted.QUERIES.items() for q in qs]
    study = write_study(tmp_path, strategy="stepwise", triggers=queries)

    def run_all():
        triggers = wb.Study.load(study, tmp_path / "runs").triggers()
        return triggers.measure("first"), triggers.improve("first-improve")

    runs = run_all()
    runs[1].promote()
    assert [run.result for run in run_all()] == [run.result for run in runs]


def test_a_larger_budget_goes_on_and_other_changes_are_refused(tmp_path):
    study = write_study(tmp_path, strategy="stepwise")

    def improve(**keys):
        return wb.Study.load(study, tmp_path / "runs", **keys).improve("first")

    short = improve(budget={"calls": 40})
    short.discard()
    longer = improve()
    assert longer.result["calls"] > short.result["calls"]
    longer.promote()
    with pytest.raises(CannotResume, match="the criteria"):
        improve(criteria=CRITERIA[:1])
