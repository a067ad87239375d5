"""The files that a run's samples left. Each is kept once in the run's folder, under the hash of its content."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from uuid import uuid4

from workbench.domain.errors import StoreError
from workbench.domain.matching import BINARY, NOT_STORED
from workbench.domain.samples import Output
from workbench.user_files.confine import confine
from workbench.user_files.convert import suffix_of

FOLDER = "files"
_STORED_NAME = re.compile(r"[0-9a-f]{32}(\.[a-z0-9]{1,10})?")
_sizes: dict[Path, int] = {}  # by folder; kept up as files are added, since every sample asks
_counting = Lock()


class NotKept(Exception):
    """A sample's file is not to be had, so whatever needs it is unscored."""


class ProducedFiles:
    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / FOLDER

    def size(self) -> int:
        with _counting:
            if self.folder not in _sizes:
                _sizes[self.folder] = sum(file.stat().st_size for file in self.folder.glob("[0-9a-f]*"))
            return _sizes[self.folder]

    def forget_size(self) -> None:
        """For when the run's lock is taken: until then, others may have changed the folder."""
        with _counting:
            _sizes.pop(self.folder, None)

    def holds(self, name: str, content: bytes) -> bool:
        return (self.folder / _stored_name(name, content)).exists()

    def add(self, name: str, content: bytes) -> str:
        """Its name in the store, which keeps the ending so that a link opens the right program."""
        path = self.folder / _stored_name(name, content)
        if not path.exists() or path.read_bytes() != content:
            with self._adding(path) as draft:
                draft.write_bytes(content)
        return path.name

    def find(self, stored: str) -> Path | None:
        """In this run, or else in one beside it, since runs lend each other outputs."""
        if not _STORED_NAME.fullmatch(stored):
            return None
        own = self.folder / stored
        return own if own.is_file() else next(self.folder.parent.parent.glob(f"*/{FOLDER}/{stored}"), None)

    def read(self, output: Output, name: str) -> bytes:
        if name in output.kept:
            content = path.read_bytes() if (path := self.find(output.kept[name])) else None
            if content is None or _stored_name(name, content)[:32] != output.kept[name][:32]:
                raise NotKept(f"The kept copy of {name} has been changed or deleted")
            return content
        if name in output.dropped or output.files[name] in (BINARY, NOT_STORED):
            raise NotKept(f"{name} was not kept: {output.dropped.get(name, 'its run is from before files were')}")
        return output.files[name].encode()  # an early run has its text alone

    def has_lost(self, output: Output) -> bool:
        """Whether a fresh sample would have files that this one no longer has, or never had."""
        unkept = (text for name, text in output.files.items() if name not in output.kept and name not in output.dropped)
        return any(text in (BINARY, NOT_STORED) for text in unkept) or not all(map(self.find, output.kept.values()))

    def adopt(self, output: Output) -> None:
        """Give this run the files of an output that another lent it, so that the other can be deleted."""
        for source in filter(None, map(self.find, output.kept.values())):
            if source.parent != self.folder:
                with self._adding(self.folder / source.name) as draft:
                    try:
                        os.link(source, draft)
                    except OSError:  # not every file system has hard links
                        shutil.copyfile(source, draft)

    def restore(self, output: Output, folder: Path) -> None:
        """Write out a copy of the workspace as the sample left it, without its links."""
        for name in output.files:
            path = confine(folder, name)
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                path.write_bytes(self.read(output, name))

    @contextmanager
    def _adding(self, path: Path) -> Iterator[Path]:
        draft = self.folder / f".{uuid4().hex}"  # other samples may be adding the same file
        try:
            self.folder.mkdir(exist_ok=True)
            yield draft
            with _counting:
                added = draft.stat().st_size - (path.stat().st_size if path.exists() else 0)
                draft.replace(path)
                if self.folder in _sizes:
                    _sizes[self.folder] += added
        except OSError as error:
            draft.unlink(missing_ok=True)
            cure = "Fix that, then run the same name again to resume."
            raise StoreError(f"Cannot write to {self.folder}: {error.strerror}. {cure}") from None


def _stored_name(name: str, content: bytes) -> str:
    bare = hashlib.sha256(content).hexdigest()[:32]
    return named if _STORED_NAME.fullmatch(named := bare + suffix_of(name)) else bare
