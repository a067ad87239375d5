"""Runs a batch's unfinished jobs, and sums them all up."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import filelock
from tqdm import tqdm

from workbench.analysis.compare import MANIFEST, batch_folder, compare_runs
from workbench.analysis.export import export
from workbench.batch.file import BatchFile, read_batch
from workbench.batch.grid import BatchJob, list_jobs, provider_limits
from workbench.batch.order import DONE, Order, carry_out
from workbench.batch.result import NOTEBOOK, BatchResult
from workbench.batch.shares import job_budgets
from workbench.domain.digest import digest
from workbench.domain.errors import WAITING, BudgetError, Interrupted, StoreError, StudyError, WorkbenchError
from workbench.domain.redaction import redact
from workbench.formats.files import bundled
from workbench.models import catalogue
from workbench.models.shared_limits import SharedLimits
from workbench.run import Run
from workbench.store.journal import JOURNAL, is_being_written, read_header, request_stop, resolve_runs_dir
from workbench.views.progress_bar import printable

CONNECT_SECONDS = 30


def run_batch(
    path: str | Path,
    runs_dir: str | Path | None = None,
    *,
    name: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> BatchResult:
    """Run what is unfinished, `jobs` at a time, or on the Dask cluster at the address `scheduler`."""
    file, runs_dir = read_batch(Path(path).expanduser()), resolve_runs_dir(runs_dir)
    name = name or re.sub(r"[^\w-]+", "-", file.path.parent.name if file.path.stem == "batch" else file.path.stem)
    folder = batch_folder(runs_dir, name.strip("-") or "batch")
    grid = list_jobs(file, folder.name, runs_dir)
    concurrency = provider_limits(file, grid)
    try:
        with _executor(jobs or file.jobs, scheduler) as executor:
            try:
                with _locked(folder, file.path):  # giving up the lock is what stops the jobs
                    limits = SharedLimits.create(folder, file.budget, concurrency)
                    with tqdm(desc=folder.name, total=len(grid), unit="job", leave=False, disable=not progress) as bar:
                        return _Batch(file, grid, limits, runs_dir, executor, bar).run()
            except KeyboardInterrupt:
                _await_stopped(folder.name, [runs_dir / job.name for job in grid])
                raise
    except KeyboardInterrupt:
        raise Interrupted("Stopped. Run the batch again to go on.") from None


def _await_stopped(name: str, folders: list[Path]) -> None:
    """Wait while the runs record the calls that they have sent. Another interrupt has them drop those."""
    running = [folder for folder in folders if (folder / JOURNAL).exists() and is_being_written(folder)]
    try:
        if running:
            print(f"{name}: {WAITING}", file=sys.stderr)
        while any(map(is_being_written, running)):
            time.sleep(0.1)
    except KeyboardInterrupt:
        while running := list(filter(request_stop, running)):
            time.sleep(0.1)


class _Ending(NamedTuple):
    status: str  # done, failed or skipped
    message: str | None


class _Batch:
    def __init__(
        self,
        file: BatchFile,
        grid: list[BatchJob],
        limits: SharedLimits,
        runs_dir: Path,
        executor: Executor,
        bar: "tqdm[Any]",
    ) -> None:
        self.file, self.grid, self.limits, self.runs_dir = file, grid, limits, runs_dir
        self.executor, self.bar, self.folder = executor, bar, limits.folder
        self.ended: dict[str, _Ending] = {}

    def run(self) -> BatchResult:
        for job in self.grid:
            if job.error or (self.runs_dir / job.name / DONE).exists():
                self._finish(job, job.error)
        self._skip_carry_overs()
        budgets = self._budgets()  # with the carry-overs' shares set aside
        self._run_all([job for job in self._unfinished() if not job.source], budgets)
        self._skip_carry_overs()
        try:
            self._run_all(self._unfinished(), self._budgets())
        except BudgetError as error:
            for job in self._unfinished():
                self._finish(job, str(error))
        return self._sum_up()

    def _unfinished(self) -> list[BatchJob]:
        return [job for job in self.grid if job.name not in self.ended]

    def _budgets(self) -> dict[str, dict[str, Any]]:
        return job_budgets(self._unfinished(), self.file.budget, self.limits.spent(), self.runs_dir)

    def _skip_carry_overs(self) -> None:
        for job in self._unfinished():
            if job.source and (source := self.ended.get(job.source.name)):
                if source.status != "done":
                    self._set(job, "skipped", "The job that it depends on failed.")
                elif Run.load(job.source.name, self.runs_dir).verdict == "no_gain":
                    self._set(job, "skipped", "There was no gain to carry over.")

    def _run_all(self, jobs: list[BatchJob], budgets: dict[str, dict[str, Any]]) -> None:
        self._write_manifest()
        running: dict[Future[str | None], BatchJob] = {
            self.executor.submit(carry_out, self._order(job, budgets[job.name])): job for job in jobs
        }
        while running:
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                try:
                    error = future.result()
                except Exception as failure:  # such as a cluster that lost every worker that tried it
                    error = f"{type(failure).__name__}: {failure}"
                self._finish(running.pop(future), error)
                self._write_manifest()
            self.bar.set_postfix_str(f"{self.limits.spent().calls:,} calls", refresh=sys.stderr.isatty())

    def _order(self, job: BatchJob, budget: dict[str, Any]) -> Order:
        assert job.study
        parameters = job.opening | {"calls": None, "settings": job.opening["settings"] | {"budget": budget}}
        if job.notebook:
            given = parameters | {"name": job.name} | job.own_parameters
            parameters = {key: v for key, v in given.items() if v is not None and key in job.notebook.parameters}
        elif job.source:
            parameters["source"] = job.source.name
        models = map(job.study.spec.settings.models.for_role, job.study.plan.roles(improving=job.task == "improve"))
        local = tuple({model.model for model in models if catalogue.abilities(model).local})
        notebook = str(job.notebook.path) if job.notebook else None
        output = self.runs_dir / job.name / "notebook.ipynb"
        return Order(str(self.folder), str(self.file.path.parent), str(output), notebook, parameters, local)

    def _finish(self, job: BatchJob, error: str | None) -> None:
        folder = self.runs_dir / job.name
        try:
            if not error and read_header(folder) and not (folder / "report.html").exists():
                Run.load(job.name, self.runs_dir).report()
        except Exception as failure:  # which must not stop the other jobs
            error = f"Its report could not be written. {type(failure).__name__}: {failure}"
        self._set(job, "failed" if error else "done", error)
        if error and not self.bar.disable:
            self.bar.write(printable(f"{job.name} failed. {error}"), file=sys.stderr)

    def _set(self, job: BatchJob, status: str, message: str | None) -> None:
        self.ended[job.name] = _Ending(status, redact(message) if message else None)
        self.bar.update()

    def _write_manifest(self) -> None:
        endings = {name: ending._asdict() for name, ending in self.ended.items()}
        rows = [{"run": job.name, "task": job.task, **job.labels, **endings.get(job.name, {})} for job in self.grid]
        draft = self.folder / f"{MANIFEST}.new"
        draft.write_text(json.dumps(rows, indent=1))
        draft.replace(self.folder / MANIFEST)

    def _sum_up(self) -> BatchResult:
        self._write_manifest()
        result = BatchResult(self.folder, compare_runs(self.runs_dir, self.folder.name), self.limits.spent())
        export(result.summary, result.csv)
        compared, figures = self.folder / "compared", digest(result.result)
        if not (compared.exists() and compared.read_text() == figures and (self.folder / NOTEBOOK).exists()):
            self._compare(result)
            compared.write_text(figures)
        return result

    def _compare(self, result: BatchResult) -> None:
        notebook = bundled("notebooks", "notebooks") / "07_compare.ipynb"
        parameters = {"runs_dir": str(self.runs_dir), "name": self.folder.name}
        order = Order(str(self.folder), str(self.folder), str(self.folder / NOTEBOOK), str(notebook), parameters)
        if error := carry_out(order):
            raise WorkbenchError(f"The jobs are summed up in {result.csv}, but the comparison notebook failed. {error}")


@contextmanager
def _locked(folder: Path, source: Path) -> Iterator[None]:
    """Also keeps two batch files from spending under one name."""
    folder.mkdir(parents=True, exist_ok=True)
    lock, owner = filelock.FileLock(folder / "lock"), folder / "source"
    try:
        lock.acquire(timeout=1)
    except filelock.Timeout:
        raise StoreError(f"The batch `{folder.name}` is already running. Wait for it, or use another name.") from None
    try:
        with suppress(FileNotFoundError):
            if not (other := (folder / os.fsdecode(owner.read_bytes())).resolve()).samefile(source):
                raise StudyError(f"The name `{folder.name}` is taken by {other}. Give this batch another with --name.")
        owner.write_bytes(os.fsencode(os.path.relpath(source, folder)))
        yield
    finally:
        lock.release()


@contextmanager
def _executor(jobs: int, scheduler: str | None) -> Iterator[Executor]:
    if not scheduler:
        with ThreadPoolExecutor(jobs) as threads:
            yield threads
        return
    try:
        from distributed import Client
    except ImportError:
        raise StudyError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"No Dask scheduler answers at {scheduler}. {error}") from None
    with client:
        yield client.get_executor(pure=False)
