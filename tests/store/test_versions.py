from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.studies import SKILL, make_study, write_study
from workbench import Run
from workbench.domain.errors import StoreError

RULES = "- Start with Hello.\n- End with Regards.\n"


def improved(tmp_path, name=None, **keys):
    return make_study(tmp_path, strategy="stepwise", **keys).improve(name, progress=False)


def test_versions_count_up_even_when_runs_save_at_once(tmp_path):
    study = make_study(tmp_path, strategy="stepwise")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: study.improve(progress=False), range(3)))
    assert sorted(run.saved.name for run in runs) == ["notes-v2.md", "notes-v3.md", "notes-v4.md"]
    assert len({run.name for run in runs}) == 3


def test_front_matter_mark_and_line_ends_stay_byte_for_byte(tmp_path):
    original = ("\ufeff" + SKILL.replace("Write a note.", "Écrire:  a note")).replace("\n", "\r\n").encode()
    (write_study(tmp_path) / "notes.md").write_bytes(original)
    assert improved(tmp_path).saved.read_bytes() == original + RULES.replace("\n", "\r\n").encode()


def test_a_skill_folder_is_copied_whole_but_for_its_keys(tmp_path):
    folder = write_study(tmp_path) / "notes"
    (folder / "assets").mkdir(parents=True)
    (folder / "SKILL.md").write_text(SKILL)
    (folder / "assets/logo.png").write_bytes(b"\x89PNG\x00")
    (folder / ".env").write_text("A_KEY=secret")
    run = improved(tmp_path, skill="notes")
    assert run.saved == folder.with_name("notes-v2") / "SKILL.md"
    assert (run.saved.parent / "assets/logo.png").read_bytes() == b"\x89PNG\x00"
    assert not (run.saved.parent / ".env").exists()
    run.promote()
    assert (folder / "SKILL.md").read_text() == SKILL + RULES


def test_promote_archives_the_original_and_rollback_undoes_it(cli, tmp_path):
    improved(tmp_path, "first")
    skill = tmp_path / "study/notes.md"
    archived = tmp_path / cli("promote", "first").data["archived"]
    assert (skill.read_text(), archived.read_text()) == (SKILL + RULES, SKILL)
    assert "Roll it back" in cli("discard", "first").stderr
    assert cli("rollback", "first").exit_code == 0
    assert skill.read_text() == SKILL
    assert "not promoted" in cli("rollback", "first").stderr


def test_neither_promote_nor_rollback_overwrites_a_later_change(tmp_path):
    run, skill = improved(tmp_path), tmp_path / "study/notes.md"
    skill.write_text("Mine.")
    with pytest.raises(StoreError, match="has changed since run"):
        run.promote()
    skill.write_text(SKILL)
    run.promote()
    skill.write_text("Mine.")
    with pytest.raises(StoreError, match="has changed since it was promoted"):
        run.rollback()
    assert skill.read_text() == "Mine."


def test_discard_drops_the_version_and_its_diff(tmp_path):
    improved(tmp_path, "first").discard()
    assert not list((tmp_path / "study").glob("notes-v*"))
    run = Run.load("first", tmp_path / "runs")
    assert run.result["saved"] is None
    with pytest.raises(StoreError, match="no saved version"):
        run.promote()


def test_an_unknown_run_is_named_with_those_that_exist(cli, tmp_path):
    improved(tmp_path, "first")
    result = cli("show", "frist")
    assert result.exit_code == 2
    assert "no run `frist`" in result.stderr
    assert "first" in result.data["error"]
