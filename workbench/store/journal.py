"""A run's append-only JSON Lines journal: one writer, any number of readers."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import BinaryIO

import filelock
import orjson

from workbench.domain.errors import StoreError, StudyError
from workbench.domain.events import FORMAT, Event, Header, StudyRead
from workbench.store.encoding import decode
from workbench.store.format_1 import Format1
from workbench.store.places import Place, carried, locate

JOURNAL = "journal.jsonl"
STOP_REQUEST = "stop"
chosen_runs_dirs: deque[Path] = deque(maxlen=4)  # the latest that this process was given


def resolve_runs_dir(runs_dir: str | Path | None = None) -> Path:
    """The folder given, or WORKBENCH_RUNS_DIR, or the nearest data/runs at or above here, or else a new one."""
    if chosen := runs_dir or os.environ.get("WORKBENCH_RUNS_DIR"):
        folder = Path(str(chosen)).expanduser().resolve()
        if folder not in chosen_runs_dirs:
            chosen_runs_dirs.append(folder)
        return folder
    here = Path.cwd()
    existing = (folder / "data/runs" for folder in (here, *here.parents) if (folder / "data/runs").is_dir())
    return next(existing, (here.parent if here.name == "notebooks" else here) / "data/runs")


def run_folder(runs_dir: str | Path | None, name: str) -> Path:
    name = str(name)  # papermill turns a name of digits into a number
    if not re.fullmatch(r"\w[\w .+=@,-]{0,119}", name) or name.endswith((".", " ")):
        raise StudyError(f"`{name}` cannot name a run. Use up to 120 letters, digits, dots, dashes and underscores.")
    return resolve_runs_dir(runs_dir) / name


def run_folders(runs_dir: str | Path | None = None) -> list[Path]:
    """Every run's folder, by name."""
    return sorted(journal.parent for journal in resolve_runs_dir(runs_dir).glob(f"*/{JOURNAL}"))


def existing_run_folder(runs_dir: str | Path | None, name: str) -> Path:
    folder = run_folder(runs_dir, name)
    if next(iter(EventReader(folder)), None) is None:
        others = ", ".join(other.name for other in run_folders(runs_dir)[-10:]) or "none"
        raise StoreError(f"There is no run `{name}` in {folder.parent}. Runs there: {others}.")
    return folder


class EventReader:
    """Yields the events added since it was last read, in today's format. A torn last line waits for its end."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self.offset = 0
        self.format_1: Format1 | None = None  # while the lines are in that format
        self._lines = 0
        self._first = b""

    def began_again(self) -> bool:
        """Whether the lines read so far are gone, as when a run that failed at once is started over."""
        if not self._first:
            return False
        try:
            with self.path.open("rb") as file:
                return file.readline() != self._first
        except FileNotFoundError:
            return True

    def __iter__(self) -> Iterator[Event]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                try:
                    event = self._parse(line, file)
                except (ValueError, KeyError, TypeError):
                    if self.began_again():
                        return
                    raise StoreError(
                        f"{self.path}, line {self._lines + 1} is damaged. Restore the file, or delete that line."
                    ) from None
                self.offset += len(line)
                self._lines += 1
                self._first = self._first or line
                if event is not None:
                    yield event

    def _parse(self, line: bytes, file: BinaryIO) -> Event | None:
        """None for a second header, which only says that the lines after it are of a later format."""
        if self._lines and not line.startswith(b'{"type":"run"'):
            return decode(self.format_1.upgrade(line) if self.format_1 else line)
        header = orjson.loads(line)
        if (format := header["format"]) > FORMAT:
            raise StoreError(f"{self.path} was written by a newer release (format {format}). Upgrade the workbench.")
        if self._lines:
            self.format_1 = None
            return None
        if format == FORMAT:
            return decode(line)
        self.format_1 = Format1(header, file.readline())
        file.seek(len(line))
        return self.format_1.header


def read_header(folder: Path) -> Header | None:
    """The run's first event, with its paths as they now are."""
    lines = iter(EventReader(folder))
    if not isinstance(header := next(lines, None), Header):
        return None

    @cache
    def skill_text() -> str:  # from a long line, which few runs need
        study = next(lines, None)
        return study.skill.text if isinstance(study, StudyRead) else ""

    place = locate(Place(header.study, header.skill_path, header.runs), folder, None, skill_text)
    if place.study == header.study:
        return header
    files = tuple(str(carried(Path(file), header.study.parent, place.study.parent)) for file in header.files)
    return replace(header, study=place.study, skill_path=place.skill, files=files)


def _lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / "lock", thread_local=False)


def is_being_written(folder: Path) -> bool:
    try:
        with _lock(folder).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True
    except OSError:  # a read-only folder has no writer
        return False


def request_stop(folder: Path) -> bool:
    """Ask whichever process writes this run to stop, and keep its best so far. False if none does."""
    if not is_being_written(folder):
        return False
    try:
        (folder / STOP_REQUEST).touch()
    except OSError as error:
        raise StoreError(f"Cannot ask run `{folder.name}` to stop: {error.strerror}.") from None
    return True


def stop_requested(folder: Path) -> bool:
    return (folder / STOP_REQUEST).exists()


class Writer:
    """Holds the run's lock, which dies with its process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = _lock(folder)
        self._failure: StoreError | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0.5)  # long enough to outlast a reader that only peeks
            (folder / STOP_REQUEST).unlink(missing_ok=True)  # it was meant for an earlier writer
            self._file = (folder / JOURNAL).open("ab", buffering=0)
        except filelock.Timeout:
            raise StoreError(f"Run `{folder.name}` is already running. Wait for it, or use another name.") from None
        except OSError as error:
            self._lock.release()
            raise self._cannot_write(error) from None

    def cut_off_after(self, offset: int) -> None:
        """Drop a torn last line, so that the next event starts on a line of its own."""
        self._file.truncate(offset)

    def append(self, line: bytes) -> None:
        if self._failure:  # anything after a partial line would bury it in mid-file
            raise self._failure
        rest = memoryview(line)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._failure = self._cannot_write(error)
            raise self._failure from None

    def close(self) -> None:
        try:
            if not self._failure:
                os.fsync(self._file.fileno())
        finally:
            self._file.close()
            self._lock.release()

    def _cannot_write(self, error: OSError) -> StoreError:
        return StoreError(
            f"Cannot write to {self.folder}: {error.strerror}. Fix that, then run the same name again to resume."
        )
