"""The process of one job. It reads its order from standard input, and ends when that input goes on or closes."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock
import psutil

from workbench.batch.order import DONE, Order, literal
from workbench.domain.errors import Interrupted, WorkbenchError
from workbench.domain.redaction import redact
from workbench.models.secrets import Secrets
from workbench.store.journal import JOURNAL, is_being_written, request_stop
from workbench.store.record import Record

ORPHAN_SECONDS = 30  # the kernel of a killed job takes a moment to notice, and holds the run until then
KERNEL_START_SECONDS = 300


def main() -> None:
    order = Order(**json.loads(sys.stdin.buffer.readline()))
    folder = Path(order.output).parent
    threading.Thread(target=_end_with_input, args=[folder], daemon=True).start()
    try:
        if folder == Path(order.batch_folder):  # the comparison of all the jobs
            _run_notebook(order)
        else:
            _run_job(order, folder)
    except Exception as error:
        message = str(error) if isinstance(error, WorkbenchError) else f"{type(error).__name__}: {error}"
        Secrets(Path.cwd())  # which makes this folder's keys known to `redact`
        print("\n" + " ".join(redact(message).split()), file=sys.stderr, flush=True)
        os._exit(1)  # so that this is the last line of the log


def _run_job(order: Order, folder: Path) -> None:
    with filelock.FileLock(folder / "job.lock"):  # Dask may hand out a job again while its first try still runs
        if (folder / DONE).exists():
            return
        deadline = time.monotonic() + ORPHAN_SECONDS
        while is_being_written(folder) and time.monotonic() < deadline:
            time.sleep(0.1)
        if order.notebook:
            _run_notebook(order)
        else:
            _carry_over(folder, **order.parameters)
        if (folder / JOURNAL).exists() and not Record(folder).finished:
            raise Interrupted("Its notebook ended, but its run did not.")
        (folder / DONE).touch()


def _run_notebook(order: Order) -> None:
    import papermill

    assert order.notebook
    try:
        papermill.execute_notebook(
            literal(order.notebook),
            literal(order.output),
            order.parameters,
            kernel_name="python3",
            progress_bar=False,
            start_timeout=KERNEL_START_SECONDS,
        )
    except papermill.PapermillExecutionError as error:
        raise WorkbenchError(f"{error.ename}: {error.evalue}") from None


def _carry_over(folder: Path, source: str, **opening: Any) -> None:
    from workbench.batch.carry_over import carry_over
    from workbench.notebook import open_study

    carry_over(open_study(**opening), Record(folder.with_name(source)), folder.name)


def _end_with_input(folder: Path) -> None:
    """A batch that is stopped says so, and the run then records the calls that it has sent."""
    with suppress(WorkbenchError):
        if os.read(sys.stdin.fileno(), 1) and (folder / JOURNAL).exists() and request_stop(folder):
            while is_being_written(folder):
                time.sleep(0.05)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(Interrupted.exit_status)


if __name__ == "__main__":
    main()
