"""Keeps each run's tables as Parquet files. They can be deleted at any time, since the journal rebuilds them."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.analysis import run_row
from workbench.analysis.run_row import CACHE, Row
from workbench.analysis.tables import SCHEMAS, build_tables
from workbench.domain.digest import digest
from workbench.store.journal import read_header
from workbench.store.record import Record

_QUICK_TO_READ = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}
_LAYOUT = digest({name: str(schema) for name, schema in SCHEMAS.items()})


class RunTables:
    """One run's tables, each read on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Taken before the journal is read, so that what is added meanwhile makes the cache stale.
        self._journal = run_row.journal_stamp(folder)
        self._stamp = f"{_LAYOUT} {folder.name} {self._journal}".encode(errors="replace")
        self._tables: dict[str, pa.Table] = {}
        self._row = run_row.read_row(folder, self._journal)

    def row(self) -> Row | None:
        """Its row in `runs`, once it has begun. Only a log's row needs the other tables."""
        if self._row is None and (header := read_header(self.folder)) and header.kind != "logs":
            with run_row.naming_damage(self.folder):
                self._row = run_row.row_of_cases(Record(self.folder))
            run_row.write_row(self.folder, self._journal, self._row)
        if self._row is None:
            self._build()
        return self._row

    def __getitem__(self, name: str) -> pa.Table:
        if name not in self._tables:
            if (cached := self._read(name)) is not None:
                self._tables[name] = cached
            else:
                self._build()
        return self._tables[name]

    def _build(self) -> None:
        self._row, self._tables = build_tables(self.folder)
        if self._row:
            run_row.write_row(self.folder, self._journal, self._row)
        self._write()

    def _read(self, name: str) -> pa.Table | None:
        try:
            content = pa.BufferReader((self.folder / CACHE / f"{name}.parquet").read_bytes())
            table = pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
        except (OSError, ValueError, pa.ArrowException):
            return None
        fresh = (table.schema.metadata or {}).get(b"journal") == self._stamp
        return table if fresh and table.schema.equals(SCHEMAS[name]) else None

    def _write(self) -> None:
        with suppress(OSError):  # runs in a read-only folder still load, only slower
            cache = run_row.cache_folder(self.folder)
            with tempfile.TemporaryDirectory(dir=cache) as drafts:
                for name, table in self._tables.items():
                    draft = Path(drafts, f"{name}.parquet")
                    stamped = table.replace_schema_metadata({"journal": self._stamp})
                    pq.write_table(stamped, draft, write_page_checksum=True, **_QUICK_TO_READ)
                    draft.replace(cache / draft.name)
