import json

import pytest

from tests.support import scripted
from tests.support.studies import SKILL, write_study

HYPOTHESES = {"No rule covers greets.", "No rule covers signs."}


@pytest.fixture
def study(tmp_path, git):
    folder = write_study(tmp_path, strategy="stepwise", budget={"calls": 120})
    (folder / "other.txt").write_text("committed")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def test_each_kept_edit_is_a_commit_and_the_users_changes_are_untouched(study, git, cli):
    (study / "other.txt").write_text("staged")
    git(study, "add", "other.txt")
    (study / "other.txt").write_text("unstaged")
    head, index = git(study, "rev-parse", "HEAD"), (study / ".git/index").read_bytes()

    result = cli("improve", study, "--name", "night run", "--git").data

    branch, results = "workbench/night-run", ".workbench/results/night-run.json"
    assert result["branch"] == branch
    assert (study / ".git/index").read_bytes() == index
    assert (git(study, "branch", "--show-current"), git(study, "rev-parse", "HEAD")) == ("main", head)
    assert ((study / "other.txt").read_text(), (study / "notes.md").read_text()) == ("unstaged", SKILL)
    assert sorted(git(study, "log", "--format=%s", f"main..{branch}").splitlines()) == sorted(HYPOTHESES)
    assert git(study, "diff", "--name-only", "main", branch).splitlines() == [results, "notes.md"]
    assert git(study, "show", f"{branch}:notes.md") == (study / "notes-v2.md").read_text().strip()
    assert sum(rule in git(study, "show", f"{branch}~:notes.md") for rule in scripted.RULES.values()) == 1
    assert json.loads(git(study, "show", f"{branch}:{results}"))["lift"] == result["lift"]
    assert "lift" not in json.loads(git(study, "show", f"{branch}~:{results}"))

    tip = git(study, "rev-parse", branch)
    assert cli("improve", study, "--name", "night run", "--git").exit_code == 0
    assert git(study, "rev-parse", branch) == tip


def test_a_resumed_run_adds_to_its_branch_unless_that_is_checked_out(study, git, cli):
    cli("improve", study, "--name", "run", "--git", "--rounds", 1)
    first = git(study, "rev-parse", "workbench/run")
    git(study, "worktree", "add", study.parent / "review", "workbench/run")
    assert cli("improve", study, "--name", "run", "--git").exit_code == 2
    assert git(study, "rev-parse", "workbench/run") == first
    git(study, "worktree", "remove", study.parent / "review")
    cli("improve", study, "--name", "run", "--git")
    assert git(study, "rev-parse", "workbench/run~") == first


def test_a_skill_that_was_never_committed_starts_the_branch(tmp_path, git, cli):
    folder = write_study(tmp_path, strategy="stepwise", budget={"calls": 120})
    (folder / "notes.md").write_bytes(SKILL.replace("\n", "\r\n").encode())
    git(folder, "init")
    cli("improve", folder, "--name", "run", "--git")
    assert git(folder, "show", "workbench/run~2:notes.md") == SKILL.replace("\n", "\r\n").strip()
    assert git(folder, "branch", "--format=%(refname:short)") == "workbench/run"


def test_no_gain_makes_no_branch(study, git, cli, tmp_path):
    write_study(tmp_path, criteria=[{"id": "notes", "contains": "Noted"}])
    assert cli("improve", study, "--git").data["branch"] is None
    assert git(study, "branch") == "* main"


def test_outside_a_repository_nothing_is_paid_for(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    assert "git init" in cli("improve", write_study(tmp_path), "--git").data["error"]
    assert not (tmp_path / "runs").exists()
