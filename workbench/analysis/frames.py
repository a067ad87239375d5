"""Every run as tidy pandas frames. docs/frames.md lists their columns."""

import os
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.analysis.cache import RunTables
from workbench.analysis.fields import unpack_fields
from workbench.analysis.tables import SCHEMAS, runs_table
from workbench.domain.errors import StoreError
from workbench.store.journal import existing_run_folder, is_being_written, resolve_runs_dir, run_folders

_DTYPES = {pa.bool_(): pd.BooleanDtype()}
_WITH_FIELDS = ("samples", "verdicts")  # the frames that also get the fields of recorded conversations
_TAKEN = {column for name in ("conversations", *_WITH_FIELDS) for column in SCHEMAS[name].names}


class Runs:
    """Some runs of one folder. Each frame is read on first use, and has the column `run`."""

    def __init__(
        self, runs_dir: Path, tables: Iterable[RunTables], skipped: Iterable[str] = (), among: "Runs | None" = None
    ) -> None:
        self.runs_dir, self._among = runs_dir, among
        self.skipped = list(skipped)  # for each run that could not be read, why
        self._tables = {run.folder.name: run for run in tables}

    def only(self, names: Iterable[str]) -> "Runs":
        return Runs(self.runs_dir, (self._tables[name] for name in names), self.skipped, self._among or self)

    @property
    def siblings(self) -> "Runs":
        """Every run in the same folder."""
        return self._among or load_runs(self.runs_dir, warn=False)

    def table(self, name: str) -> pa.Table:
        if name == "runs":
            return runs_table({run: row for run, tables in self._tables.items() if (row := tables.row())})
        with ThreadPoolExecutor(os.cpu_count()) as readers:
            parts = list(readers.map(lambda run: run[name], self._tables.values()))
        return pa.concat_tables([SCHEMAS[name].empty_table(), *parts])

    def frame(self, name: str) -> pd.DataFrame:
        frame: pd.DataFrame = self.table(name).to_pandas(types_mapper=_DTYPES.get)
        if name == "conversations":
            return frame.join(unpack_fields(frame["fields"], _TAKEN))
        if name in _WITH_FIELDS and len(self.conversations):
            about = self.conversations.drop(columns=["version", "place", "messages", "judged", "fields"])
            return frame.merge(about, how="left", on=["run", "case"])
        return frame

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each run, oldest first."""
        runs = self.frame("runs")
        live = [s != "finished" and is_being_written(self.runs_dir / n) for n, s in runs[["run", "status"]].to_numpy()]
        runs.loc[pd.Series(live, dtype=bool), "status"] = "running"
        return runs.sort_values(["created", "run"], ignore_index=True)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row for each time that a version was run on a case."""
        return self.frame("samples")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """One row for each criterion of each sample. `passed` is missing where it is unscored."""
        return self.frame("verdicts")

    @cached_property
    def edits(self) -> pd.DataFrame:
        """One row for each proposed edit, with the latest decision on it."""
        return self.frame("edits")

    @cached_property
    def calls(self) -> pd.DataFrame:
        """One row for each paid reply."""
        return self.frame("calls")

    @cached_property
    def cases(self) -> pd.DataFrame:
        return self.frame("cases")

    @cached_property
    def criteria(self) -> pd.DataFrame:
        """One row for each criterion of each case."""
        return self.frame("criteria")

    @cached_property
    def versions(self) -> pd.DataFrame:
        return self.frame("versions")

    @cached_property
    def references(self) -> pd.DataFrame:
        return self.frame("references")

    @cached_property
    def traces(self) -> pd.DataFrame:
        """One row for each tool call of each sample."""
        return self.frame("traces")

    @cached_property
    def files(self) -> pd.DataFrame:
        """One row for each file that a sample left."""
        return self.frame("files")

    @cached_property
    def conversations(self) -> pd.DataFrame:
        """One row for each recorded conversation, with a column for each field of its record."""
        return self.frame("conversations")

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"{len(self)} runs in {self.runs_dir}, with the frames {', '.join(SCHEMAS)}."


def load_runs(
    runs_dir: str | Path | None = None,
    names: str | Iterable[str] | None = None,
    *,
    warn: bool = True,
    to_list: bool = False,
) -> Runs:
    """All the runs in a folder, or the named ones. Among all, a damaged run is left out with a warning.

    `to_list` is quicker if only the frame `runs` will be used.
    """
    runs_dir = resolve_runs_dir(runs_dir)
    if names is not None:
        chosen = [names] if isinstance(names, str | int) else names
        return Runs(runs_dir, (RunTables(existing_run_folder(runs_dir, name)) for name in chosen))
    readable, skipped = [], []
    for folder in run_folders(runs_dir):
        try:
            tables = RunTables(folder)
            if not to_list:
                tables["versions"]  # builds them all, so that any damage shows here
            if tables.row():
                readable.append(tables)
        except (StoreError, OSError) as error:
            skipped.append(f"Run `{folder.name}` is left out: {error}")
            if warn:
                warnings.warn(skipped[-1], stacklevel=2)
    return Runs(runs_dir, readable, skipped)
