"""What a file holds, and how two are compared."""

from hashlib import sha256
from pathlib import Path
from typing import NamedTuple


class File(NamedTuple):
    content: bytes
    mode: int | None = None  # None leaves it as it is

    @classmethod
    def at(cls, path: Path) -> "File | None":
        return cls(path.read_bytes(), path.stat().st_mode & 0o777) if path.is_file() else None


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def content_id(content: bytes | None) -> str:
    """The same for a text whatever its line ends, which git and editors change unasked. Empty for no file."""
    if content is None:
        return ""
    plain = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return sha256(plain).hexdigest()[:16]
