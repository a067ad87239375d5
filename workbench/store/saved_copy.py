"""A version's copy on disk: writing it, and finding what its owner has changed in it since."""

import itertools
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from workbench.domain.skill import Skill
from workbench.store.content import File, content_id, content_of
from workbench.store.folders import own_files
from workbench.store.places import versions_home
from workbench.store.record import Record


def version_files(record: Record, version: Skill) -> dict[str, bytes]:
    """The files in which a version differs from the original. Each keeps its byte-order mark and line ends."""
    skill, files = record.skill, {}
    for part, text in version.changes_from(skill).items():
        if part in skill.references:
            files[part] = as_saved(text, like=content_of(skill.path.parent / part) or b"")
        else:
            files[skill.path.name] = version.text.encode()
    return files


def as_saved(text: str, like: bytes) -> bytes:
    form = Skill.from_text(Path(), like.decode(errors="replace"), front_matter=False)
    return form.with_body(text).text.encode()


def write_next_version(record: Record, version: str) -> tuple[Path, dict[str, str]]:
    """Its main file, and the content id of each file as it was in the original."""
    skill = record.skill
    files = {skill.path.name: skill.text.encode()} | version_files(record, record.skill_at(version))
    unit = _claim_number(skill)
    try:
        if not skill.folder:
            unit.write_bytes(files[skill.path.name])
            return unit, _recorded_ids(skill, files)
        copied = copy_folder(record, unit, files)
    except OSError:
        shutil.rmtree(unit, ignore_errors=True) if skill.folder else unit.unlink()
        raise
    return unit / skill.path.name, {n: content_id(content_of(unit / n)) for n in copied} | _recorded_ids(skill, files)


def copy_folder(record: Record, to: Path, files: Mapping[str, bytes]) -> list[str]:
    """The skill's folder, with these `files` in place of its own. Returns the others, but for links."""
    main, copied = record.skill.path, []
    # The main file comes last, so that a copy cut short is no skill.
    for name in sorted({*_names(record, main.parent), *files}, key=lambda name: name == main.name):
        source, target = main.parent / name, to / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if name in files:
            target.write_bytes(files[name])
            with suppress(FileNotFoundError):
                shutil.copymode(source, target)
        else:
            shutil.copy2(source, target, follow_symlinks=False)
            copied += [] if source.is_symlink() else [name]
    return copied


def original_ids(record: Record, saved: Path) -> dict[str, str]:
    """For each file of the saved copy, its content id in the original."""
    skill = record.skill
    if (ids := record.files.copied.get(record.final_version)) is not None:
        return dict(ids)
    # Earlier releases noted none. The run knows the text files, and any other that both folders hold is left alone.
    shared = set(_names(record, saved.parent)).intersection(_names(record, skill.path.parent))
    known = {name: content_id(content_of(saved.parent / name)) for name in shared}
    return known | _recorded_ids(skill, {skill.path.name, *shared.intersection(skill.references)})


def original_file(skill: Skill, name: str, wanted: str, copies: Iterable[Path]) -> File | None:
    """The file with this content id, from a copy of the skill or else from the run's own text of it."""
    is_main, text = name == skill.path.name, skill.files.get(name)
    found = [File.at(main if is_main else main.parent / name) for main in copies]
    if text is not None:
        found.append(File(text.encode() if is_main else as_saved(text, content_of(skill.path.parent / name) or b"")))
    return next((file for file in found if file and content_id(file.content) == wanted), None)


def differences(record: Record, saved: Path, ids: Mapping[str, str]) -> dict[str, File | None]:
    """The files of the saved copy whose content ids are not these, and None for each that was deleted."""
    main = record.skill.path
    paths = {name: saved.parent / name for name in {*ids, *_names(record, saved.parent)}} | {main.name: saved}
    # A file that the skill keeps out of its versions is not the copy's to replace, nor is a link the copy's own.
    own = {main.name, *_names(record, main.parent)}
    return {
        name: File.at(path)
        for name, path in sorted(paths.items())
        if (name in own or not (main.parent / name).is_file())
        and (path == saved or not path.is_symlink())
        and content_id(content_of(path)) != ids.get(name, "")
    }


def _names(record: Record, folder: Path) -> list[str]:
    if not (record.skill.folder and folder.is_dir()):
        return []
    return own_files(folder, but=(record.folder.parent, folder / "data/runs"))


def _recorded_ids(skill: Skill, names: Iterable[str]) -> dict[str, str]:
    texts = skill.files
    return {name: content_id(texts[name].encode()) for name in names}


def _claim_number(skill: Skill) -> Path:
    """Creating the name exclusively is what keeps two runs from taking the same number."""
    home, stem = versions_home(skill.folder or skill.path, bool(skill.folder)), re.sub(r"-v\d+$", "", skill.stem)
    home.mkdir(exist_ok=True)
    pattern = re.compile(rf"{re.escape(stem)}-v(\d+)(\.\w+)?")
    taken = [int(match[1]) for path in home.iterdir() if (match := pattern.fullmatch(path.name))]
    for number in itertools.count(max([1, *taken]) + 1):
        unit = home / f"{stem}-v{number}{'' if skill.folder else skill.path.suffix}"
        with suppress(FileExistsError):
            unit.mkdir() if skill.folder else unit.touch(exist_ok=False)
            break
    return unit
