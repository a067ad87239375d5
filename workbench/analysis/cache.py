"""Keeps each run's tables as Parquet files. They can be deleted at any time, since the journal rebuilds them."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.analysis.tables import SCHEMAS, build_tables
from workbench.domain.digest import digest
from workbench.domain.events import FORMAT
from workbench.store.journal import JOURNAL, read_header

CACHE = ".cache"
_QUICK_TO_READ = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}
_LAYOUT = digest(FORMAT, {name: str(schema) for name, schema in SCHEMAS.items()})


class RunTables:
    """One run's tables, each read on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Taken before the journal is read, so that what is added meanwhile makes the cache stale.
        status = (folder / JOURNAL).stat()
        header = read_header(folder)
        study = header.study if header else None  # which changes when the study moves
        self._stamp = f"{_LAYOUT} {folder.name} {study} {status.st_size} {status.st_mtime_ns}".encode(errors="replace")
        self._tables: dict[str, pa.Table] = {}

    def __getitem__(self, name: str) -> pa.Table:
        if name not in self._tables:
            if (cached := self._read(name)) is not None:
                self._tables[name] = cached
            else:
                self._tables = build_tables(self.folder)
                self._write()
        return self._tables[name]

    def _read(self, name: str) -> pa.Table | None:
        try:
            content = pa.BufferReader((self.folder / CACHE / f"{name}.parquet").read_bytes())
            table = pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
        except (OSError, ValueError, pa.ArrowException):
            return None
        fresh = (table.schema.metadata or {}).get(b"journal") == self._stamp
        return table if fresh and table.schema.equals(SCHEMAS[name]) else None

    def _write(self) -> None:
        cache = self.folder / CACHE
        with suppress(OSError):  # runs in a read-only folder still load, only slower
            cache.mkdir(exist_ok=True)
            (cache / ".gitignore").write_text("*\n", encoding="utf-8")
            with tempfile.TemporaryDirectory(dir=cache) as drafts:
                for name, table in self._tables.items():
                    draft = Path(drafts, f"{name}.parquet")
                    stamped = table.replace_schema_metadata({"journal": self._stamp})
                    pq.write_table(stamped, draft, write_page_checksum=True, **_QUICK_TO_READ)
                    draft.replace(cache / draft.name)
