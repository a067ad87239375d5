"""Reads and writes files as text, and states how large a study may be."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from workbench.domain.errors import StoreError, StudyError

MAX_FILE_BYTES = 50_000_000
MAX_SKILL_BYTES = 2_000_000  # the skill's file, and each reference file
MAX_FOLDER_FILES = 20_000
MAX_DEPTH = 64
MAX_VALUES = 5_000_000  # in one file, with every YAML alias written out
MAX_CASES = 100_000
TOO_MANY_CASES = f"a study holds at most {MAX_CASES:,} cases. Use a sample of them."
_CLUTTER = {"__pycache__", "__MACOSX", "node_modules", "Thumbs.db", "desktop.ini"}
_read: ContextVar[set[Path]] = ContextVar("read")


@contextmanager
def noting_reads() -> Iterator[set[Path]]:
    """Gathers the files that are read within the block."""
    token = _read.set(set())
    try:
        yield _read.get()
    finally:
        _read.reset(token)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if not path.is_file():
            cause = "is not a file. Name a file" if path.exists() else "does not exist. Create it, or correct the path"
            raise StudyError(f"{path} {cause}.")
        if (size := path.stat().st_size) > limit:
            raise StudyError(f"{path} is {size / 1e6:,.1f} MB, over the limit of {limit / 1e6:g} MB. Make it smaller.")
        _read.get(set()).add(path.resolve())
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise StudyError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None


def read_exact_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text with its byte-order mark and line ends as saved."""
    content = read_bytes(path, limit)
    cure = "Save it again with the encoding UTF-8 (in Excel, as CSV UTF-8)."
    try:
        text = content.decode("utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise StudyError(f"{path}, line {line}: this is not UTF-8 text. {cure}") from None
    if "\0" in text:
        raise StudyError(f"{path} is not UTF-8 text: it holds NUL bytes, as UTF-16 does. {cure}")
    return text


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text with no byte-order mark and with \\n line ends."""
    return read_exact_text(path, limit).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the file's folder if need be, and explains a failure."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        advice = "Close it if it is open, or choose another place."
        raise StoreError(f"Cannot write {path}: {error.strerror}. {advice}") from None


def write_text(path: Path, text: str) -> Path:
    with writing(path):
        path.write_text(text, encoding="utf-8", errors="replace")
    return path


def refuse_secrets(path: Path) -> Path:
    """No eval file may have a study's keys sent to a model."""
    if path.name.lower() == ".env":
        raise StudyError(f"{path.name} holds keys, so no case may use it. Give the fixture another name.")
    return path


def visible_files(folder: Path) -> list[Path]:
    """The files under a folder, sorted, without hidden ones, caches and editors' leftovers."""
    found: list[Path] = []
    pending = [folder]
    while pending:
        try:
            entries = list(pending.pop().iterdir())
        except OSError as error:
            raise StudyError(f"{error.filename} cannot be read: {error.strerror}.") from None
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name.endswith("~") or entry.name in _CLUTTER:
                continue
            (pending if entry.is_dir() and not entry.is_symlink() else found).append(entry)
        if len(found) > MAX_FOLDER_FILES:
            raise StudyError(f"{folder} holds more than {MAX_FOLDER_FILES:,} files. Move out those it does not need.")
    return sorted(found)


def bundled(in_wheel: str, in_checkout: str) -> Path:
    """A folder that comes with the package."""
    package = Path(__file__).parents[1]
    installed = package / "bundled" / in_wheel
    return installed if installed.is_dir() else package.parent / in_checkout
