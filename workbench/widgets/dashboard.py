"""The live dashboard in a notebook. `await` it, so that the cell waits for the run while its Stop button works."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import ipywidgets as widgets
from IPython.display import DisplayHandle, display

from workbench.analysis.review import Review
from workbench.domain.errors import WAITING, StudyError
from workbench.engine.job import Job
from workbench.engine.kernel_exit import before_exit
from workbench.notebook import flag
from workbench.run import Run
from workbench.store.journal import existing_run_folder, is_being_written, read_header, request_stop, run_folder
from workbench.store.record import Record
from workbench.store.versions import saved_path
from workbench.views.html import Html
from workbench.views.progress import Panels, progress_line
from workbench.widgets.kernel import attended
from workbench.widgets.stop_button import StopButton

if TYPE_CHECKING:
    from workbench.study import Study
    from workbench.tasks.compare_sides import Named

REDRAW = 0.4  # seconds
REPORT = 10.0  # seconds between lines of progress within a round, when nobody is watching


async def baseline(study: "Study", name: str | None = None, *, no_skill: object = False, fresh: object = False) -> Run:
    """Measure the study's skill, or attach to the run of that name if another process is writing it."""
    if _written_elsewhere(study, name, "baseline"):
        return await watch(str(name), study.runs_dir)
    return await watch(study.start_baseline(name, no_skill=flag("no_skill", no_skill), fresh=flag("fresh", fresh)))


async def improve(study: "Study", name: str | None = None) -> Run:
    """Improve the study's skill, or attach to the run of that name if another process is writing it."""
    if _written_elsewhere(study, name, "improve"):
        return await watch(str(name), study.runs_dir)
    return await watch(study.start_improve(name))


async def logs(study: "Study", name: str | None = None, *, rules: object = None) -> Run:
    """Score the study's logs, or attach to the run of that name if another process is writing it."""
    if _written_elsewhere(study, name, "logs"):
        return await watch(str(name), study.runs_dir)
    return await watch(study.start_logs(name=name, rules=None if rules in (None, "") else flag("rules", rules)))


async def compare(study: "Study", a: "Named | None" = None, b: "Named | None" = None, name: str | None = None) -> Run:
    """By default A is the study's skill, and B the version that its newest improve run saved."""
    if _written_elsewhere(study, name, "compare"):
        return await watch(str(name), study.runs_dir)
    if not b and not (b := (review := Review.latest(study.runs_dir, study.spec.path)) and review.saved):
        raise StudyError("No run has saved a version to compare. Set `b` to a skill's path, `git:REF` or `model:NAME`.")
    return await watch(study.start_compare(a or study.spec.skill.path, b, name))


async def watch(run: Job[Run] | str, runs_dir: str | Path | None = None) -> Run:
    """Show a job, or the run with this name, until it ends. An interrupt stops a job, but only leaves a named run."""
    job = run if isinstance(run, Job) else None
    try:
        panels = Panels(Record(run.folder if isinstance(run, Job) else existing_run_folder(runs_dir, run)))
        screen = _Widgets(panels) if attended() else _Log(panels)
        with suppress(asyncio.CancelledError, KeyboardInterrupt), before_exit(partial(_halt, job)):
            await _follow(panels, screen, job)
    finally:
        if job:  # whatever ended the watch, nothing may go on spending unseen
            job.stop()
    try:
        return job.wait() if job else Run(panels.record)
    finally:
        panels = Panels(Record(panels.record.folder))  # an interrupt can leave a thread reading the old record
        panels.update()
        screen.end(panels)


async def _follow(panels: Panels, screen: "_Widgets | _Log", job: Job[Run] | None) -> None:
    while not (job and job.done):
        await asyncio.to_thread(panels.update)  # so that a click on Stop is heard while a chart is drawn
        if not panels.status.live and not job:
            return
        screen.show()
        await asyncio.sleep(REDRAW)


def _halt(job: Job[Run] | None) -> None:
    """papermill shows no more of the notebook after an interrupt, so the terminal is told what was kept."""
    if job:
        if not attended():
            _tell_terminal(f"{job.name}: {WAITING}")
        job.halt()
        saved = saved_path(Record(job.folder))
        kept = f" The best version so far is {saved}." if saved else ""
        _tell_terminal(f"{job.name}: Stopped.{kept} Run the name `{job.name}` again to go on.")


class _Widgets:
    def __init__(self, panels: Panels) -> None:
        self._panels, self._headline, self._history = panels, widgets.HTML(), widgets.HTML()
        self._stop = StopButton(partial(request_stop, panels.record.folder))
        self._headline.layout.flex = "1"
        self._stop.layout.margin = "16px 0 0 16px"
        self._box = widgets.VBox([widgets.HBox([self._headline, self._stop]), self._history])
        self._output = DisplayHandle()
        self._output.display(self._box)

    def show(self) -> None:
        self._headline.value, self._history.value = self._panels.headline.page, self._panels.history.page
        if self._panels.status.state == "stopping":
            self._stop.offer(dropping=True)

    def end(self, panels: Panels) -> None:
        """Static output takes the widgets' place, since it needs no kernel."""
        self._output.update(panels.headline)
        display(*filter(None, (panels.chart, panels.tables)))
        self._box.close()


class _Log:
    """Under papermill: a static dashboard in the notebook as it is saved, and lines in the caller's terminal."""

    def __init__(self, panels: Panels) -> None:
        self._panels, self._due, self._rounds = panels, 0.0, 0
        # The chart is an output of its own, since Jupyter drops images from the HTML of a notebook that it did not run.
        self._outputs = [display(Html(), display_id=True) for _ in range(3)]

    def show(self) -> None:
        rounds = len(self._panels.record.rounds)
        if time.monotonic() >= self._due or rounds > self._rounds:
            self._due, self._rounds = time.monotonic() + REPORT, rounds
            self.end(self._panels)

    def end(self, panels: Panels) -> None:
        for output, part in zip(self._outputs, (panels.headline, panels.chart, panels.tables), strict=True):
            if output and part:  # there is no output without IPython
                output.update(part)
        _tell_terminal(progress_line(panels.record, panels.status))


def _tell_terminal(line: str) -> None:
    """A kernel's `sys.stderr` leads into the notebook, but its descriptor is the terminal that started it."""
    try:
        descriptor = sys.stderr.fileno()
    except OSError:
        descriptor = 2
    with suppress(OSError):  # a closed terminal is no reason to stop a run
        os.write(descriptor, f"{line}\n".encode())


def _written_elsewhere(study: "Study", name: str | None, kind: str) -> bool:
    """Unattended, a second start of the same name is a mistake, and is refused."""
    if not name or not attended():
        return False
    folder = run_folder(study.runs_dir, name)
    header = read_header(folder)
    return header is not None and header.kind == kind and is_being_written(folder)
