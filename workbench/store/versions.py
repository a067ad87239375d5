"""Saves new versions of a skill, puts one in its place, and undoes that."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

from workbench.domain.digest import digest
from workbench.domain.edits import Changes, changed_files, files_diff
from workbench.domain.errors import StoreError
from workbench.domain.events import Discarded, Kept, Promoted, RolledBack, Saved
from workbench.domain.results import ConfirmedResult, VersionResult
from workbench.domain.skill import Skill
from workbench.store import saved_copy
from workbench.store.content import File, content_id, content_of
from workbench.store.live_record import LiveRecord
from workbench.store.places import versions_home
from workbench.store.record import Record
from workbench.store.swap import recover, replace_files, writing

ARCHIVE = "skill-archive"


def save_version(record: LiveRecord, version: str, label: str) -> Path:
    """Write the version as the next free `name-vN`, with its diff."""
    with writing(record.skill.path):
        path = _own_path(record, version)
        if path is None or not path.exists():
            path, ids = saved_copy.write_next_version(record, version)
            record.log(Saved(version, str(path), ids))
        diff = files_diff(changed_files(record.skill, record.skill_at(version)))
        _diff_path(record.skill, path).write_bytes(f"Run {record.name}: {label}\n{diff}".encode())
    return path


def saved_path(record: Record) -> Path | None:
    """The Markdown file of the version that the run ended on, unless it was discarded."""
    result = record.outcome
    if isinstance(result, VersionResult) and (result.saved or record.kept == result.version):
        return _own_path(record, result.version)
    return None


def own_changes(record: Record) -> dict[str, File | None]:
    """What the owner has changed in the saved copy since it was measured. A deleted file is None."""
    if not (saved := saved_path(record)) or not saved.exists():
        return {}
    measured = saved_copy.version_files(record, record.skill_at(record.final_version))
    with writing(saved):
        ids = saved_copy.original_ids(record, saved) | {name: content_id(new) for name, new in measured.items()}
        return saved_copy.differences(record, saved, ids)


def changes(record: Record) -> Changes:
    """From the original to the run's version, with its owner's changes."""
    skill = record.skill
    found = changed_files(skill, record.skill_at(record.final_version))
    originals = Path(record.promotion.archived).parent if record.promotion else skill.path.parent
    for name, file in own_changes(record).items():
        before = skill.files[name].encode() if name in skill.files else content_of(originals / name)
        found[name] = _shown(before), _shown(file.content if file else None)
    return {name: (old, new) for name, (old, new) in found.items() if old != new}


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
    """Change each file in which the saved copy differs from the original. Returns the archived original's main file."""
    _tie_to_place(record)
    skill, saved = record.skill, _require_saved(record, "promote")
    if record.promotion:
        raise StoreError(f"Run `{record.name}` is already promoted. Use rollback to undo that.")
    folder, measured = skill.path.parent, {skill.file_of(part) for part in record.changes_at(record.final_version)}
    with writing(skill.path):
        if not skill.text:  # another tool's file may name no skill, and then this one is the first
            skill.path.touch()
        before = saved_copy.original_ids(record, saved)
        files = saved_copy.differences(record, saved, before)
        ids = {name: (before.get(name, ""), content_id(file.content if file else None)) for name, file in files.items()}
        now = {name: content_id(content_of(folder / name)) for name in files}
        ids = {name: pair for name, pair in ids.items() if name in measured or now[name] != pair[1]}
        if lost := [name for name in ids if now[name] != ids[name][0]]:
            raise StoreError(
                f"{folder / lost[0]} has changed since run `{record.name}`, and promoting would lose those changes. "
                f"Copy what you want from {_unit(skill, saved)}, or run improve again."
            )
        promotion = Promoted(str(_archive(record, ids)), digest(saved.read_bytes().hex()), ids)
        _swap(record, promotion, {name: files[name] for name in ids})
    return Path(promotion.archived)


def rollback(record: LiveRecord) -> Path:
    """Put back each file that `promote` changed. Returns the skill's path."""
    _tie_to_place(record)
    skill, promotion = record.skill, record.promotion
    if not promotion:
        raise StoreError(f"Run `{record.name}` is not promoted, so there is nothing to roll back.")
    folder, archived, files = skill.path.parent, Path(promotion.archived), {}
    with writing(skill.path):
        for name, (before, after) in record.files.promoted_ids(promotion).items():
            if content_id(content_of(folder / name)) not in (before, after):
                raise StoreError(
                    f"{folder / name} has changed since it was promoted, and rolling back would lose those changes. "
                    f"The original is in {archived}."
                )
            files[name] = saved_copy.original_file(skill, name, before, [archived])
            if before and not files[name]:
                raise StoreError(f"The original of {name} is gone from {archived.parent}. Put it back there first.")
        _swap(record, RolledBack(), files)
    return skill.path


def discard(record: LiveRecord) -> Path:
    """Take the saved version away from the skill, into the run's folder. Returns where it was."""
    _tie_to_place(record)
    saved = _require_saved(record, "discard")
    if record.promotion:
        raise StoreError(f"Run `{record.name}` is promoted. Roll it back before you discard it.")
    if not record.files.shared(saved):
        with writing(saved):
            shutil.move(_unit(record.skill, saved), mkdtemp(prefix="discarded-", dir=record.folder))
            _diff_path(record.skill, saved).unlink(missing_ok=True)
    record.log(Discarded(record.final_version))
    return saved


def _tie_to_place(record: LiveRecord) -> None:
    """Copies of a study may share one journal, so it has to say which of them the next event is about."""
    if record.place.doubt:
        raise StoreError(record.place.doubt)
    recover(record.skill.folder)
    record.move_to(record.place.study, record.place.skill)


def _own_path(record: Record, version: str) -> Path | None:
    """Where the run saved this version, unless that was deleted and another run has taken its number."""
    if version not in record.saved:
        return None
    path = Path(record.saved[version])
    with suppress(OSError):
        labelled = _diff_path(record.skill, path).read_bytes().startswith(f"Run {record.name}: ".encode())
        texts = record.skill_at(version).files
        paths = {part: path.parent / part for part in record.changes_at(version) if part in texts}
        paths[record.skill.path.name] = path
        if not labelled and any(content_id(paths[n].read_bytes()) != content_id(texts[n].encode()) for n in paths):
            return None
    return path


def _require_saved(record: Record, verb: str) -> Path:
    saved = saved_path(record)
    if saved is None:
        raise StoreError(f"Run `{record.name}` has no saved version to {verb}.")
    if not saved.exists():
        raise StoreError(f"{saved} is gone. Run improve with the name `{record.name}` to save it again.")
    return saved


def _swap(record: LiveRecord, event: Promoted | RolledBack, files: Mapping[str, File | None]) -> None:
    """The journal tells of it before and after, so that it agrees with the files wherever a crash comes."""
    record.log(replace(event, begun=True))
    replace_files(record.skill.path.parent, files)
    record.log(event)


def _archive(record: Record, changing: Collection[str]) -> Path:
    """A copy of the skill as it is now, in which the files that are to change are no links."""
    skill, folder = record.skill, record.skill.path.parent
    home = versions_home(skill.folder or skill.path, bool(skill.folder)) / ARCHIVE
    unit = home / f"{skill.stem}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{'' if skill.folder else '.md'}"
    home.mkdir(parents=True, exist_ok=True)
    if not skill.folder:
        return Path(shutil.copy(skill.path, unit))
    names = (name for name in {skill.path.name, *changing} if (folder / name).is_file())
    saved_copy.copy_folder(record, unit, {name: (folder / name).read_bytes() for name in names})
    return unit / skill.path.name


def _shown(content: bytes | None) -> str | None:
    try:
        return None if content is None else content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return f"(not a text file: {len(content or b''):,} bytes, {content_id(content)[:8]})"


def _unit(skill: Skill, markdown: Path) -> Path:
    """The file, or the folder, that makes up a version."""
    return markdown.parent if skill.folder else markdown


def _diff_path(skill: Skill, saved: Path) -> Path:
    return Path(f"{saved.parent}.diff") if skill.folder else saved.with_suffix(".diff")
