"""A version is made of named parts, which its id covers and the run keeps."""

import shutil

import pytest

from tests.runners.acting import write
from tests.support.studies import SKILL, make_study
from workbench.domain import redaction
from workbench.domain.edits import Edit, edited
from workbench.domain.skill import DESCRIPTION, MAIN
from workbench.store.record import Record


def with_reference(tmp_path, text):
    write(tmp_path, {"notes/SKILL.md": SKILL, "notes/references/tone.md": text})
    return make_study(tmp_path, 2, skill="notes", repeats=1)


def test_an_edit_changes_only_the_part_that_it_names(tmp_path):
    skill, versions, ids = with_reference(tmp_path, "Be warm.\n").spec.skill, set(), set()
    for part in (MAIN, DESCRIPTION, "references/tone.md"):
        edit = Edit("", "Be brief.", part=part)
        new = edited(skill, [edit])
        assert [name for name in skill.parts if new.parts[name] != skill.parts[name]] == [part]
        versions.add(new.version)
        ids.add(edit.id)
    assert len(versions - {skill.version}) == len(ids) == 3


@pytest.mark.parametrize(("lines", "copies"), [(1, 2), (20_000, 1)])
def test_a_run_keeps_the_references_and_large_ones_are_stored_once(tmp_path, lines, copies):
    study = with_reference(tmp_path, "Be warm.\n" * lines)
    runs = [study.baseline(name, fresh=True, progress=False) for name in ("one", "two")]
    assert [Record(run.folder).skill.parts for run in runs] == [study.spec.skill.parts] * 2
    assert sum(b"Be warm." in file.read_bytes() for file in (tmp_path / "runs").rglob("*.json*")) == copies
    alone = shutil.copytree(runs[0].folder, tmp_path / "elsewhere/one")
    assert Record(alone).skill.version == study.spec.skill.version


@pytest.mark.parametrize("lines", [1, 20_000])
def test_a_key_in_a_reference_is_not_stored(tmp_path, lines):
    key = "sk-in-a-reference-0123456789"
    redaction.hide([key])
    study = with_reference(tmp_path, f"Use {key}.\n" * lines)
    run = study.baseline(progress=False)
    assert not any(key.encode() in file.read_bytes() for file in (tmp_path / "runs").rglob("*.json*"))
    assert Record(run.folder).skill.version == study.spec.skill.version
