"""Finds the runs that came before."""

from contextlib import suppress
from pathlib import Path

from workbench.domain.errors import StoreError
from workbench.domain.events import Header
from workbench.store.journal import read_header, run_folders


def latest_runs(runs_dir: Path) -> list[tuple[Path, Header]]:
    """Each run's folder and header, latest first."""
    found = []
    for folder in run_folders(runs_dir):
        with suppress(StoreError, OSError):  # another run's damage is no reason to fail this one
            if header := read_header(folder):
                found.append((folder, header))
    return sorted(found, key=lambda run: (run[1].created, run[0]), reverse=True)
