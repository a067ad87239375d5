"""Links to the files that a sample left."""

import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from workbench.store.produced import ProducedFiles

LARGEST_IN_NOTEBOOK = 500_000  # bytes
_saved_in: ContextVar[Path | None] = ContextVar("saved_in", default=None)


class FileLink(NamedTuple):
    path: Path
    size: int
    address: str | None


@contextmanager
def saved_in(folder: Path) -> Iterator[None]:
    """For a page that will be a file in this folder."""
    token = _saved_in.set(folder)
    try:
        yield
    finally:
        _saved_in.reset(token)


def file_link(run_folder: Path, stored: str) -> FileLink | None:
    """A notebook's server may not reach the runs folder, so there the link holds the file itself, if it is small."""
    if (path := ProducedFiles(run_folder).find(stored)) is None:
        return None
    size, address = path.stat().st_size, None
    if folder := _saved_in.get():
        address = path.absolute().as_uri()
        with suppress(ValueError):  # on another drive
            address = quote(Path(os.path.relpath(path, folder)).as_posix())
    elif size <= LARGEST_IN_NOTEBOOK:
        address = f"data:application/octet-stream;base64,{b64encode(path.read_bytes()).decode()}"
    return FileLink(path, size, address)
