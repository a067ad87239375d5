"""Replaces one file, or several of a folder, all or nothing.

No file system replaces several files in one step. So their old contents are noted first, and if the process dies
before the note is removed, whatever next opens the folder puts them back.
"""

import json
import os
import shutil
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from workbench.domain.errors import StoreError
from workbench.store.content import File, content_id, content_of

UNDO = ".workbench-undo"


def replace_content(path: Path, content: bytes, mode: int | None = None) -> None:
    """All or nothing, even on a full disk."""
    path = path.resolve()
    draft = _draft(path, os.getpid())
    try:
        draft.touch(0o600 if path.exists() else 0o666)
        with draft.open("wb", buffering=0) as file:
            draft.write_bytes(content)
            os.fsync(file.fileno())
        if mode is not None or path.exists():
            draft.chmod(path.stat().st_mode if mode is None else mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_files(folder: Path, files: Mapping[str, File | None]) -> None:
    """Write these files, and delete those that are None."""
    if len(files) < 2:
        for name, file in files.items():
            _put(folder, name, file)
        return
    with _alone_in(folder):
        old = {name: File.at(folder / name) for name in files}
        note = {
            "place": (folder / UNDO).stat().st_ino,
            "process": os.getpid(),
            "old": {name: file and (b64encode(file.content).decode(), file.mode) for name, file in old.items()},
            "new": {name: content_id(file.content if file else None) for name, file in files.items()},
        }
        replace_content(_note(folder), json.dumps(note).encode())
        try:
            for name in sorted(files, key=lambda name: files[name] is not None):  # a file may give way to a folder
                _put(folder, name, files[name])
        except OSError:
            _undo(folder)
            raise
        _note(folder).unlink()


def is_half_changed(folder: Path) -> bool:
    return _note(folder).exists()


def recover(folder: Path | None) -> None:
    """Undo a change to several files that a crash cut short."""
    if folder and (folder / UNDO).is_dir():
        with writing(folder), _alone_in(folder):
            pass


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot change {error.filename or path}: {error.strerror or error}.") from None


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """The lock dies with its process, which tells a crash from a change that is still under way."""
    try:
        with filelock.FileLock(folder / UNDO / "lock"):
            if is_half_changed(folder):
                _undo(folder)
            yield
    finally:
        if not is_half_changed(folder):
            shutil.rmtree(folder / UNDO, ignore_errors=True)


def _undo(folder: Path) -> None:
    """A file that was edited since the crash stays as it is."""
    note = json.loads(_note(folder).read_bytes())
    if note["place"] != (folder / UNDO).stat().st_ino:  # a note that came with a download must not write anything
        raise StoreError(
            f"{folder} was copied while a promotion or rollback was unfinished, so it may mix two versions. "
            f"Check it against the archived original, then delete {folder / UNDO}."
        )
    for name, old in sorted(note["old"].items(), key=lambda item: item[1] is not None):
        with suppress(NotADirectoryError):
            _draft((folder / name).resolve(), note["process"]).unlink(missing_ok=True)
        if content_id(content_of(folder / name)) == note["new"][name] or not (old or (folder / name).exists()):
            _put(folder, name, old and File(b64decode(old[0]), old[1]))
    _note(folder).unlink()


def _put(folder: Path, name: str, file: File | None) -> None:
    path = folder / name
    if file:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_content(path, *file)
        return
    if path.is_file():
        path.unlink()
    with suppress(OSError):  # at the first folder that holds something else
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _note(folder: Path) -> Path:
    return folder / UNDO / "files.json"


def _draft(path: Path, process: int) -> Path:
    return path.with_name(f".{path.name}.workbench-{process}")
