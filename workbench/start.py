"""Starts a run of any kind, in the background."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from workbench.analysis.run_row import cache_when_finished
from workbench.domain.results import Result
from workbench.domain.settings import Role
from workbench.engine.job import Job
from workbench.engine.opening import open_finished, open_run
from workbench.engine.plan import Plan
from workbench.engine.session import Procedure, Session
from workbench.models.client import require_usable
from workbench.run import Run
from workbench.runners.runner import Runner
from workbench.views.progress_bar import Progress


def start_run(
    plan: Plan,
    kind: str,
    procedure: Procedure,
    name: str | None = None,
    *,
    roles: Sequence[Role] | None = None,
    holdout: Sequence[str] = (),
    progress: bool = False,
    expected_calls: int | None = None,
    require: Callable[[Plan], None] | None = None,
) -> Job[Run]:
    """Begin the run, or resume the one with this name. `require` may refuse a run that has work to do."""
    plan, spec = plan.for_run(name), plan.spec
    plan.require_runnable(needs_cases=False)
    roles = plan.roles() if roles is None else list(roles)
    if finished := open_finished(plan, kind, plan.runs_dir, name, roles):
        # It needs no key, starts no server and saves nothing.
        return Job(Session(replace(plan, runner=Runner(spec)), finished), _stored_result, Run)
    if require:
        require(plan)
    plan.require_prices(roles)
    require_usable(spec.settings, spec.folder, roles)
    plan.load_code()
    session = Session(plan, open_run(plan, kind, plan.runs_dir, name, roles, holdout))
    session.record.listeners.append(partial(cache_when_finished, session.record))

    async def with_notes(session: Session) -> Result:
        result = await procedure(session)
        return result.model_copy(update={"notes": (*result.notes, *plan.notes)})

    if not progress:
        return Job(session, with_notes, Run)
    bar = Progress(session.record, expected_calls or spec.settings.budget.call_limit)
    session.record.listeners.append(bar)
    return Job(session, with_notes, Run, bar.close)


async def _stored_result(session: Session) -> Result:
    assert session.record.outcome
    return session.record.outcome
