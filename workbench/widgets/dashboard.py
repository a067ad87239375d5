"""The live dashboard in a notebook. `await` it, so that the cell waits for the run while its Stop button works."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from IPython.display import display

from workbench.analysis.review import Review
from workbench.domain.errors import WAITING, CannotResume, StudyError
from workbench.domain.settings import Role
from workbench.engine.job import Job
from workbench.engine.kernel_exit import before_exit
from workbench.engine.opening import last_unnamed_run, stopped_unnamed_run
from workbench.notebook import flag, naming_parameters
from workbench.run import Run
from workbench.store.journal import existing_run_folder, is_being_written, read_header, run_folder
from workbench.store.record import Record
from workbench.store.versions import saved_path
from workbench.study import Study
from workbench.views.html import ui
from workbench.views.progress import Panels
from workbench.widgets.kernel import attended, was_answered
from workbench.widgets.screens import LiveScreen, StaticScreen, tell_terminal

if TYPE_CHECKING:
    from workbench.tasks.compare_sides import Named

REDRAW = 0.4  # seconds
_last: dict[str, tuple[object, Run]] = {}  # by kind, what was last asked for in this kernel, and what came of it


async def baseline(study: Study, name: str | None = None, *, no_skill: object = False, fresh: object = False) -> Run:
    """Measure the study's skill. With no name, its last unnamed baseline goes on, or is shown again."""
    anew = flag("fresh", fresh)
    start = partial(study.start_baseline, no_skill=flag("no_skill", no_skill), fresh=anew)
    return await _show(study, "baseline", name, start, study.plan.roles(), again=not anew)


async def improve(study: Study, name: str | None = None) -> Run:
    """Improve the study's skill. With no name, its last unnamed search goes on, or is shown again."""
    return await _show(study, "improve", name, partial(study.start_improve), study.plan.roles(improving=True))


async def logs(study: Study, name: str | None = None, *, rules: object = None) -> Run:
    """Score the study's logs."""
    start = partial(study.start_logs, rules=None if rules in (None, "") else flag("rules", rules))
    return await _show(study, "logs", name, start)


async def compare(study: Study, a: "Named | None" = None, b: "Named | None" = None, name: str | None = None) -> Run:
    """By default A is the study's skill, and B the version that its newest improve run saved."""

    def start(a: "Named | None", b: "Named | None", name: str | None) -> Job[Run]:
        if not b and (review := Review.latest(study.runs_dir, study.spec.path)):
            b = review.saved
        if not b:
            cure = "Set `b` to a skill's path, `git:REF` or `model:NAME`."
            raise StudyError(f"No run has saved a version to compare. {cure}")
        return study.start_compare(a or study.spec.skill.path, b, name)

    return await _show(study, "compare", name, partial(start, a, b))


async def shorten(
    study: Study, to: str | int | None = None, name: str | None = None, *, cut_untested: object = False
) -> Run:
    """Condense the skill to this size, or with none, audit its rules."""
    start = partial(study.start_condense, to) if to else partial(study.start_audit)
    start = partial(start, cut_untested=flag("cut_untested", cut_untested))
    return await _show(study, "condense" if to else "audit", name, start)


async def watch(run: Job[Run] | str, runs_dir: str | Path | None = None) -> Run:
    """Show a job, or the run with this name, until it ends. An interrupt stops a job, but only leaves a named run."""
    job = run if isinstance(run, Job) else None
    try:
        panels = Panels(Record(run.folder if isinstance(run, Job) else existing_run_folder(runs_dir, run)))
        screen = LiveScreen(panels) if attended() else StaticScreen(panels)
        with suppress(asyncio.CancelledError, KeyboardInterrupt), before_exit(partial(_halt, job)):
            await _follow(panels, screen, job)
    finally:
        if job:  # whatever ended the watch, nothing may go on spending unseen
            job.stop()
    try:
        with naming_parameters():
            return job.wait() if job else Run(Record(panels.record.folder))
    finally:
        panels = Panels(Record(panels.record.folder))  # an interrupt can leave a thread reading the old record
        panels.update()
        screen.end(panels)


async def _follow(panels: Panels, screen: LiveScreen | StaticScreen, job: Job[Run] | None) -> None:
    while not (job and job.done and screen.settled):
        await asyncio.to_thread(panels.update)  # so that a click on Stop is heard while a chart is drawn
        if not panels.status.live and not job and screen.settled:
            return
        screen.show()
        await asyncio.sleep(REDRAW)


def _halt(job: Job[Run] | None) -> None:
    """papermill shows no more of the notebook after an interrupt, so the terminal is told what was kept."""
    if job:
        if not attended():
            tell_terminal(f"{job.name}: {WAITING}")
        job.halt()
        saved = saved_path(Record(job.folder))
        kept = f" The best version so far is {saved}." if saved else ""
        tell_terminal(f"{job.name}: Stopped.{kept} Run the name `{job.name}` again to go on.")


async def _show(
    study: Study,
    kind: str,
    name: str | None,
    start: "partial[Job[Run]]",
    roles: Sequence[Role] = (),
    *,
    again: bool = True,
) -> Run:
    """With no name, a stopped run goes on. With `roles` and `again`, one that has ended is shown again too."""
    asked = (study.spec, study.runs_dir, name, start.args, start.keywords)
    # This cell waited while the run went on in it, so it must neither repeat that run nor undo a Stop.
    if was_answered() and kind in _last and _last[kind][0] == asked:
        return _last[kind][1]
    with naming_parameters():
        earlier = _earlier_name(study, kind, roles, again) if name in (None, "") else None
        chosen = earlier or name
        try:
            job = str(chosen) if _is_running(study, chosen, kind) else start(name=chosen)
        except CannotResume:
            if not earlier:
                raise
            earlier, job = None, start(name=None)
        if earlier:
            display(ui.muted(ui.message(f"Going on with run {earlier}, of this study. For a new run, set `name`.")))
        run = await watch(job, study.runs_dir)
    _last[kind] = asked, run
    return run


def _earlier_name(study: Study, kind: str, roles: Sequence[Role], again: bool) -> str | None:
    """With nobody at the notebook, a run that has ended or is still running is no reason not to start another."""
    if not (record := last_unnamed_run(study.plan, kind, roles) if roles else stopped_unnamed_run(study.plan, kind)):
        return None
    if (record.finished and not (again and attended())) or (is_being_written(record.folder) and not attended()):
        return None
    return record.name


def _is_running(study: Study, name: str | None, kind: str) -> bool:
    """Unattended, a second start of the same name is a mistake, and is refused."""
    if not name or not attended():
        return False
    folder = run_folder(study.runs_dir, name)
    header = read_header(folder)
    return header is not None and header.kind == kind and is_being_written(folder)
