"""Starts one job in a process of its own, here or on a Dask worker, and waits for it."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from workbench.domain.errors import WorkbenchError
from workbench.models import shared_limits
from workbench.models.local import embedded
from workbench.store.journal import is_being_written

DONE = "done"  # in a run's folder, once its notebook has run to the end
STOPPED = "The batch was stopped."


@dataclass(frozen=True)
class Order:
    """All that a job's process needs, as plain values. None is a key."""

    batch_folder: str
    working_folder: str
    output: str  # the executed notebook, in the job's folder
    notebook: str | None  # None for a carry-over, whose parameters name its `source` run
    parameters: dict[str, Any]
    local_models: tuple[str, ...] = ()


def carry_out(order: Order) -> str | None:
    """Why the job failed, or None. It is stopped as soon as no batch holds the lock, however that batch ended."""
    folder = Path(order.batch_folder)
    if not folder.is_dir():
        return f"This machine cannot see {folder}. Workers need the studies and the runs folder at the same paths."
    if not is_being_written(folder):
        return STOPPED
    env = {**os.environ, shared_limits.VARIABLE: str(folder), "JUPYTER_PREFER_ENV_PATH": "1"}
    try:
        for model in order.local_models:
            env |= embedded.share(model)
    except WorkbenchError as error:
        return str(error)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        command = [sys.executable, "-P", "-m", "workbench.batch.worker"]
        # In a session of its own, Ctrl-C reaches only the batch. More input stops it, and none kills it.
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=env,
            cwd=order.working_folder,
            start_new_session=True,
        ) as process:
            assert process.stdin
            process.stdin.write(f"{json.dumps(asdict(order))}\n".encode())
            process.stdin.flush()
            while process.poll() is None:
                if not is_being_written(folder):
                    process.communicate(b"stop")
                    return STOPPED
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
        log.seek(0)
        said = log.read().strip().rpartition("\n")[2]
    if process.returncode < 0:
        return "Its process was killed, perhaps for lack of memory."
    return (said or "Its process ended early.") if process.returncode else None


def literal(path: Path | str) -> str:
    """papermill reads braces in a path as a template."""
    return str(path).replace("{", "{{").replace("}", "}}")
