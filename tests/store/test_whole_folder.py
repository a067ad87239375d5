import itertools
import os
import shutil
import subprocess

import pytest

from tests.support import folder_skill
from tests.support.folder_skill import RIGHT, SIGNED, TONE, WRONG, files_in, write_files, write_folder_study
from workbench import Run, Study
from workbench.batch.git import commit_run
from workbench.domain.errors import StoreError
from workbench.store import swap
from workbench.store.journal import Writer

LOGO = {"assets/logo.png": b"\x89PNG\x00\xff"}
KEYS = dict.fromkeys([".env.local", "prod.env", "scripts/.env", "id_rsa", "a.pem", "client_secret.json"], b"mine")


def improved(tmp_path, files=None, **keys):
    skill = write_folder_study(tmp_path, files, **keys)
    study = Study.load(tmp_path / "study", tmp_path / "runs", models={"target": folder_skill.reply})
    return skill, study.improve("first", progress=False)


def changed_by_hand(tmp_path):
    """A version with two files edited, and one added and one deleted by its owner."""
    skill, run = improved(tmp_path, LOGO)
    write_files(run.saved.parent, {"scripts/new.sh": "echo new\n"})
    (run.saved.parent / "scripts/new.sh").chmod(0o755)
    shutil.rmtree(run.saved.parent / "assets")
    return skill, run


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_owners_changes_are_shown_promoted_and_rolled_back(cli, tmp_path):
    skill, run = changed_by_hand(tmp_path)
    before, said = files_in(skill), cli("review", "first", as_json=False).stdout
    assert "edited after it was measured: assets/logo.png, scripts/new.sh" in said
    assert "edited after it was measured" in repr(run) and "edited after it was measured" in run._repr_html_()
    assert "+echo new" in said and "--- a/assets/logo.png\n+++ /dev/null" in said and "+Start with Hello." in said
    assert files_in(run.promote().parent) == before
    assert files_in(skill) == files_in(run.saved.parent) and os.access(skill / "scripts/new.sh", os.X_OK)
    run.rollback()
    assert files_in(skill) == before and not (skill / "scripts").exists()


def test_a_later_change_to_the_skill_is_kept_or_stops_all(tmp_path):
    skill, run = improved(tmp_path, LOGO)
    before = files_in(write_files(skill, {TONE: "Mine.", "assets/logo.png": b"newer", "later.md": "Later."}))
    with pytest.raises(StoreError, match=r"tone\.md has changed since run"):
        run.promote()
    assert files_in(skill) == before
    write_files(skill, {TONE: WRONG})
    run.promote()
    assert files_in(skill) == before | {"SKILL.md": SIGNED.encode(), TONE: RIGHT.encode()}
    write_files(skill, {TONE: "Mine."})
    with pytest.raises(StoreError, match=r"tone\.md has changed since it was promoted"):
        run.rollback()
    assert (skill / "SKILL.md").read_text() == SIGNED


@pytest.mark.parametrize("repository", ["none", "ignores some", "ignores all"])
def test_keys_and_ignored_files_are_neither_copied_nor_touched(tmp_path, repository):
    left_out = KEYS | {"node_modules/a/index.js": b"mine", "build/out.txt": b"mine"}
    ignoring = {".gitignore": "build/"}
    if repository != "none":
        git(tmp_path, "init")
        write_files(tmp_path, {".gitignore": "build/" if repository == "ignores some" else "study/"})
        ignoring = {} if repository == "ignores some" else ignoring
    skill, run = improved(tmp_path, left_out | ignoring)
    assert files_in(run.saved.parent).keys() == {"SKILL.md", TONE, *ignoring}
    write_files(run.saved.parent, dict.fromkeys(left_out, b"theirs") | {".gitignore": ""})
    for step in (run.promote, run.rollback):
        step()
        assert files_in(skill).items() >= left_out.items()
    assert not left_out.keys() & files_in(next((tmp_path / "study/skill-archive").iterdir())).keys()


@pytest.mark.parametrize("place", [".claude/skills/notes", ".agents/skills/team/notes", "skills/notes"])
def test_no_copy_is_put_where_an_agent_would_load_it(tmp_path, place):
    skill, run = improved(tmp_path, skill=place)
    assert run.saved == tmp_path / "study/skill-versions/notes-v2/SKILL.md"
    run.promote()
    assert list((tmp_path / "study" / place.partition("/")[0]).rglob("SKILL.md")) == [skill / "SKILL.md"]


def test_a_reference_keeps_its_mark_and_line_ends_and_needs_no_archive_or_shelf(tmp_path):
    wrong, right = (f"\ufeff{text}".replace("\n", "\r\n").encode() for text in (WRONG, RIGHT))
    skill, run = improved(tmp_path, {TONE: wrong, "long.md": "Words. " * 9000})
    shutil.rmtree(tmp_path / "runs/.references")
    shutil.rmtree(run.promote().parent)
    assert (skill / TONE).read_bytes() == right
    run.rollback()
    assert (skill / TONE).read_bytes() == wrong


def test_a_promoted_reference_is_no_change_to_a_run_that_was_copied_alone(tmp_path):
    _, run = improved(tmp_path, {"long.md": "Words. " * 9000})
    run.promote()
    shutil.rmtree(tmp_path / "runs/.references")
    study = Study.load(tmp_path / "study", tmp_path / "runs", models={"target": folder_skill.reply})
    assert not study.verify("first", progress=False).result["changed"]


def test_a_folder_saved_before_its_files_were_noted_still_promotes(tmp_path):
    skill, run = improved(tmp_path, LOGO, editable=None)
    journal = run.folder / "journal.jsonl"
    lines = journal.read_text().splitlines()
    old = (line.partition(',"files"')[0] + "}" if '"type":"save"' in line else line for line in lines)
    journal.write_text("\n".join([*old, ""]))
    write_files(run.saved.parent, {"references/more.md": "More.", "prod.env": "old"})
    before = files_in(write_files(skill, {"assets/logo.png": b"newer", "prod.env": "new"}))
    run.promote()
    assert files_in(skill) == before | {"SKILL.md": SIGNED.encode(), "references/more.md": b"More."}
    run.rollback()
    assert files_in(skill) == before


class Crash(BaseException):
    pass


def dies_at(step, action, monkeypatch, error):
    """After a crash nothing more is written, not even by `finally`. A full disk fails only that step."""
    count = itertools.count()

    def failing(real):
        def call(*arguments, **options):
            if (number := next(count)) == step or (number > step and error is Crash):
                raise error()
            return real(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for owner, name in ((os, "replace"), (os, "unlink"), (os, "fsync"), (Writer, "append")):
            patch.setattr(owner, name, failing(getattr(owner, name)))
        try:
            action()
        except (Crash, StoreError, OSError):
            return True
    return next(count) > step


@pytest.mark.parametrize("error", [Crash, OSError])
@pytest.mark.parametrize("verb", ["promote", "rollback"])
def test_a_crash_at_any_step_leaves_one_whole_version_and_the_run_knows_which(tmp_path, monkeypatch, verb, error):
    skill, run = changed_by_hand(tmp_path)
    original, new = files_in(skill), files_in(run.saved.parent)
    seen = set()
    for step in itertools.count():
        if bool(run.record.promotion) != (verb == "rollback"):
            run.rollback() if run.record.promotion else run.promote()
        died = dies_at(step, getattr(run, verb), monkeypatch, error)
        if step % 2:
            Study.load(tmp_path / "study")
            assert files_in(skill) in (original, new)
        run = Run.load("first", tmp_path / "runs")
        assert files_in(skill) == (new if run.record.promotion else original)
        seen.add(bool(run.record.promotion))
        if not died:
            break
    assert step > 12 and seen == {True, False}


def test_a_note_that_came_with_a_copy_writes_nothing(tmp_path):
    note = '{"place": 0, "process": 1, "old": {"a.md": ["", 420]}, "new": {"a.md": ""}}'
    with pytest.raises(StoreError, match="may mix two versions"):
        swap.recover(write_files(tmp_path, {f"{swap.UNDO}/files.json": note}))
    assert not (tmp_path / "a.md").exists()


def test_the_branch_holds_the_whole_version_though_the_skill_was_never_committed(tmp_path):
    git(tmp_path, "init")
    skill, run = changed_by_hand(tmp_path)
    write_files(skill, KEYS)
    branch = commit_run(run)
    listed = git(tmp_path, "ls-tree", "-r", "--format=%(objectmode) %(path)", f"{branch}:study/notes").splitlines()
    assert listed == ["100644 SKILL.md", f"100644 {TONE}", "100755 scripts/new.sh"]
    assert git(tmp_path, "show", f"{branch}:study/notes/{TONE}") == RIGHT
    assert git(tmp_path, "show", f"{branch}~3:study/notes/{TONE}") == WRONG
    run.promote()
    commit_run(run)
    assert git(tmp_path, "rev-list", "--count", branch) == "4\n"
