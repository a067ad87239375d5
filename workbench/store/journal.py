"""A run's append-only JSON Lines journal: one writer, any number of readers."""

import os
import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import filelock
import orjson

from workbench.domain.errors import StoreError, StudyError
from workbench.store.places import Place, locate

FORMAT = 1
JOURNAL = "journal.jsonl"
STOP_REQUEST = "stop"
Event = dict[str, Any]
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
    if next(iter(Reader(folder)), None) is None:
        others = ", ".join(other.name for other in run_folders(runs_dir)[-10:]) or "none"
        raise StoreError(f"There is no run `{name}` in {folder.parent}. Runs there: {others}.")
    return folder


class Reader:
    """Yields the events added since it was last read. A torn last line waits for its end."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self.offset = 0
        self._lines = 0

    def __iter__(self) -> Iterator[Event]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                event = self._parse(line)
                self.offset += len(line)
                self._lines += 1
                yield event

    def _parse(self, line: bytes) -> Event:
        try:
            event: Event = orjson.loads(line)
            version = event["format"] if event["type"] == "run" else FORMAT
        except (ValueError, KeyError, TypeError):
            raise StoreError(
                f"{self.path}, line {self._lines + 1} is damaged. Restore the file, or delete that line."
            ) from None
        if version > FORMAT:
            raise StoreError(f"{self.path} was written by a newer release (format {version}). Upgrade the workbench.")
        return event


def read_header(folder: Path) -> Event | None:
    """The run's first event, with `study` as it now is."""
    events = iter(Reader(folder))
    if not (header := next(events, None)) or "study" not in header:
        return header
    skill = cache(lambda: next(events, {}).get("skill", {}))  # a long line, which few runs need
    recorded = first_place(header, header.get("skill_path") or skill().get("path", ""))
    place = locate(recorded, folder, None, lambda: skill().get("head", "") + skill().get("body", ""))
    return header | {"study": str(place.study)}


def first_place(header: Event, skill: str | Path) -> Place:
    return Place(Path(header["study"]), Path(skill), Path(header["runs"]) if "runs" in header else None)


def encode(event: Event) -> bytes:
    return orjson.dumps(event, default=_plain, option=_OPTIONS)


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


# orjson would write a dataclass's cached properties along with its fields.
_OPTIONS = (
    orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS
)


def _plain(value: Any) -> object:
    if names := getattr(value, "__dataclass_fields__", None):
        return {name: getattr(value, name) for name in names}
    return list(value) if isinstance(value, tuple | set | frozenset) else str(value)
