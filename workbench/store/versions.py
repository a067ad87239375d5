"""Saves new versions beside a skill, puts one in its place, and undoes that."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile, mkdtemp

from workbench.domain.digest import digest
from workbench.domain.edits import unified_diff
from workbench.domain.errors import StoreError
from workbench.domain.events import Discarded, Kept, Promoted, RolledBack, Saved
from workbench.domain.results import ConfirmedResult, VersionResult
from workbench.domain.skill import Skill
from workbench.store.live_record import LiveRecord
from workbench.store.record import Record

ARCHIVE = "skill-archive"


def save_version(record: LiveRecord, version: str, label: str) -> Path:
    """Write the version as the next free `name-vN`, with its diff."""
    original = record.skill
    with _writing(original.path):
        path = _own_path(record, version)
        if path is None or not path.exists():
            path = _write_next_version(original, record.skill_at(version).text.encode(), record.folder.parent)
            record.log(Saved(version, str(path)))
        diff = unified_diff(original.text, path.read_bytes().decode(), original.path.name, path.name)
        _diff_path(original, path).write_bytes(f"Run {record.name}: {label}\n{diff}".encode())
    return path


def saved_path(record: Record) -> Path | None:
    """The Markdown file of the version that the run ended on, unless it was discarded."""
    result = record.outcome
    if isinstance(result, VersionResult) and (result.saved or record.kept == result.version):
        return _own_path(record, result.version)
    return None


def keep(record: LiveRecord) -> Path:
    """Settle on the version as a file beside the original. One that was discarded, or showed no gain, is saved."""
    _tie_to_place(record)
    result = record.outcome
    if not isinstance(result, ConfirmedResult) or result.version == record.skill.version:
        raise StoreError(f"Run `{record.name}` has no new version to keep.")
    path = save_version(record, result.version, result.conclusion)
    record.log(Kept(result.version))
    return path


def promote(record: LiveRecord) -> Path:
    """Put the saved version in the original's place. Returns where the original is archived."""
    _tie_to_place(record)
    skill, saved = record.skill, _require_saved(record, "promote")
    if record.promotion:
        raise StoreError(f"Run `{record.name}` is already promoted. Use rollback to undo that.")
    with _writing(skill.path):
        if not skill.text:  # another tool's file may name no skill, and then this one is the first
            skill.path.touch()
        current, new = skill.path.read_bytes(), saved.read_bytes()
        if current != skill.text.encode():
            raise StoreError(
                f"{skill.path} has changed since run `{record.name}`, and promoting would lose those changes. "
                f"Copy what you want from {saved}, or run improve again."
            )
        archived = _unit(skill, skill.path).parent / ARCHIVE / f"{_stem(skill)}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.md"
        archived.parent.mkdir(exist_ok=True)
        archived.write_bytes(current)
        record.log(Promoted(str(archived), digest(new.hex())))
        try:
            replace_content(skill.path, new)
        except OSError:
            record.log(RolledBack())
            raise
    return archived


def rollback(record: LiveRecord) -> Path:
    """Put the original back. Returns its path."""
    _tie_to_place(record)
    skill = record.skill
    if not record.promotion:
        raise StoreError(f"Run `{record.name}` is not promoted, so there is nothing to roll back.")
    with _writing(skill.path):
        current, original = skill.path.read_bytes(), skill.text.encode()
        if current != original and digest(current.hex()) != record.promotion.content:
            raise StoreError(
                f"{skill.path} has changed since it was promoted, and rolling back would lose those changes. "
                f"The original is in {record.promotion.archived}."
            )
        replace_content(skill.path, original)
    record.log(RolledBack())
    return skill.path


def discard(record: LiveRecord) -> Path:
    """Take the saved version away from the skill, into the run's folder. Returns where it was."""
    _tie_to_place(record)
    saved = _require_saved(record, "discard")
    if record.promotion:
        raise StoreError(f"Run `{record.name}` is promoted. Roll it back before you discard it.")
    if not record.files.shared(saved):
        with _writing(saved):
            shutil.move(_unit(record.skill, saved), mkdtemp(prefix="discarded-", dir=record.folder))
            _diff_path(record.skill, saved).unlink(missing_ok=True)
    record.log(Discarded(record.final_version))
    return saved


def _tie_to_place(record: LiveRecord) -> None:
    """Copies of a study may share one journal, so it has to say which of them the next event is about."""
    if record.place.doubt:
        raise StoreError(record.place.doubt)
    record.move_to(record.place.study, record.place.skill)


def _own_path(record: Record, version: str) -> Path | None:
    """Where the run saved this version, unless that was deleted and another run has taken its number."""
    if version not in record.saved:
        return None
    path = Path(record.saved[version])
    with suppress(OSError):
        labelled = _diff_path(record.skill, path).read_bytes().startswith(f"Run {record.name}: ".encode())
        if not labelled and path.read_bytes() != record.skill_at(version).text.encode():
            return None
    return path


def _require_saved(record: Record, verb: str) -> Path:
    saved = saved_path(record)
    if saved is None:
        raise StoreError(f"Run `{record.name}` has no saved version to {verb}.")
    if not saved.exists():
        raise StoreError(f"{saved} is gone. Run improve with the name `{record.name}` to save it again.")
    return saved


def _write_next_version(skill: Skill, content: bytes, runs_dir: Path) -> Path:
    """Creating the name exclusively is what keeps two runs from taking the same number."""
    home, stem = _unit(skill, skill.path).parent, re.sub(r"-v\d+$", "", _stem(skill))
    pattern = re.compile(rf"{re.escape(stem)}-v(\d+)(\.\w+)?")
    taken = [int(match[1]) for path in home.iterdir() if (match := pattern.fullmatch(path.name))]
    for number in itertools.count(max([1, *taken]) + 1):
        unit = home / f"{stem}-v{number}{'' if skill.folder else skill.path.suffix}"
        try:
            unit.mkdir() if skill.folder else unit.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    path = unit / skill.path.name if skill.folder else unit
    try:
        if skill.folder:

            def left_out(folder: str, names: list[str]) -> list[str]:
                return [n for n in names if n in (".env", ".git") or Path(folder, n).resolve() == runs_dir]

            shutil.copytree(skill.folder, unit, symlinks=True, ignore=left_out, dirs_exist_ok=True)
            path.unlink(missing_ok=True)  # it may be a link to the original
        path.write_bytes(content)
    except OSError:
        shutil.rmtree(unit, ignore_errors=True) if skill.folder else unit.unlink()
        raise
    return path


def replace_content(path: Path, content: bytes) -> None:
    """All or nothing, even on a full disk."""
    path = path.resolve()
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False, buffering=0) as file:
        draft = Path(file.name)
        try:
            draft.write_bytes(content)
            os.fsync(file.fileno())
            shutil.copymode(path, draft)
            file.close()
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _unit(skill: Skill, markdown: Path) -> Path:
    """The file, or the folder, that makes up a version."""
    return markdown.parent if skill.folder else markdown


def _stem(skill: Skill) -> str:
    return skill.folder.name if skill.folder else skill.path.stem


def _diff_path(skill: Skill, saved: Path) -> Path:
    return Path(f"{saved.parent}.diff") if skill.folder else saved.with_suffix(".diff")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot change {error.filename or path}: {error.strerror or error}.") from None
