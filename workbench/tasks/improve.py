"""The improve loop: step until a rule says stop, confirm the best version, and save it."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from workbench.domain.events import RoundEnded, SearchStopped
from workbench.domain.results import Conclusion, ImproveResult, Round
from workbench.domain.skill import MAIN
from workbench.engine.confirm import Confirmation, confirm, release_failed_cases
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.search.context import Search, Strategy
from workbench.search.pooled.strategy import Pooled
from workbench.search.stepwise import Stepwise
from workbench.search.stop import rounds_at_target, stop_rule
from workbench.stats.scores import Cells
from workbench.store.record import Record
from workbench.store.versions import save_version
from workbench.tasks.baseline import count_samples
from workbench.tasks.held_out_uses import uses_with

STRATEGIES: dict[str, Callable[[], Strategy]] = {"pooled": Pooled, "stepwise": Stepwise}
RERUN_CASES = 30


def require_room_to_search(plan: Plan) -> None:
    plan.require_fit("Even the shortest search", plan.fewest_improve_samples())


async def improve_skill(session: Session) -> ImproveResult:
    """`improve`, on cases whose uses are counted from run to run."""
    result = await improve(session)
    return result.model_copy(update={"held_out_uses": uses_with(session.spec, session.record, result)})


async def improve(session: Session) -> ImproveResult:
    """Search, confirm and save."""
    record = session.record
    try:
        search = record.stopped in (None, "proposer_failed") or record.limits_changed
        confirmation = await _attempt(session, search=search)
        if release_failed_cases(session, confirmation):
            confirmation = await _attempt(session, search=True)
        stopped = record.stopped
    except asyncio.CancelledError:
        stopped = "interrupted"
        advice = f"It was stopped before it was confirmed. Run the name `{record.name}` again to go on."
        conclusion: Conclusion = "no_gain" if record.best == session.original else "unproven"
        confirmation = Confirmation(conclusion, advice, _searched_baseline(session))
    return _conclude(session, confirmation, stopped)


async def _attempt(session: Session, *, search: bool) -> Confirmation:
    record = session.record
    if search:
        record.log(SearchStopped(None))
        state = Search(session)
        rule = await _search(state)
        if state.proposer_failure and rule in ("budget", "no_edits"):
            if record.best == session.original:
                raise state.proposer_failure
            rule = "proposer_failed"
        record.log(SearchStopped(rule))
    if record.best == session.original:
        return Confirmation("no_gain", "No edit was worth keeping.", _searched_baseline(session))
    return await confirm(session, record.best)


async def _search(search: Search) -> str:
    record, settings = search.record, search.settings
    strategy = STRATEGIES[settings.strategy]()
    await search.session.finish([key for key, (phase, _) in record.pending.items() if phase == "search"])
    search.admit(search.session.spec.first_edits)
    while not (rule := stop_rule(record, settings)):
        at_target = record.rounds and rounds_at_target(record.rounds, settings.stop.target)
        outcome = await (_rerun(search) if at_target else strategy.step(search))
        if isinstance(outcome, str):
            return outcome
        record.log(RoundEnded(outcome, record.spend.calls))
    return rule


async def _rerun(search: Search) -> Round | str:
    """Fresh samples of the best version, since the score that reached the target may have been luck."""
    cases = search.rng().permutation(list(search.cases)).tolist()[:RERUN_CASES]
    if search.samples_left() + len(search.record.select("search", round=search.round)) < len(cases):
        return "budget"
    samples = await search.sample((search.record.best, case) for case in cases)
    cells = Cells(samples, search.cases, unscored_as=0)
    score = cells.score()
    return Round(search.record.best, *score, rates=cells.rates()) if score else "budget"


def _searched_baseline(session: Session) -> float | None:
    score = Cells(session.record.select("search", version=session.original), session.cases).score()
    return score.value if score else None


def _frozen_files(record: Record) -> tuple[str, ...]:
    wanted = {edit.part for edit in record.edits.values()} & {MAIN, *record.skill.references}
    return tuple(sorted(map(record.skill.file_of, wanted - record.texts_with().keys())))


def _how_to_allow(record: Record, frozen: tuple[str, ...]) -> str:
    files = json.dumps([*map(record.skill.file_of, record.editable), *frozen], ensure_ascii=False)
    return (
        f"The proposer wanted to change a frozen file: {', '.join(frozen)}. "
        f"To allow it, put `editable: {files}` in study.yaml, and improve again under a new name."
    )


def _conclude(session: Session, confirmation: Confirmation, stopped: str | None) -> ImproveResult:
    assert stopped
    record = session.record
    best = record.add_version(record.versions[record.best], record.changes_at(record.best))
    saved = None
    if confirmation.conclusion != "no_gain":
        saved = str(save_version(record, best, confirmation.conclusion))
    elif best in record.saved:  # by an earlier attempt, whose label no longer holds
        save_version(record, best, confirmation.conclusion)
    if best == session.original:
        confirmation = replace(confirmation, lift=0.0, lift_interval=(0.0, 0.0))
    return ImproveResult(
        **vars(confirmation),
        saved=saved,
        version=best,
        stopped=stopped,
        rounds=max(len(record.rounds) - 1, 0),
        refused=Counter(each.reason for each in record.decisions.values() if each.status == "refused"),
        frozen=(frozen := _frozen_files(record)),
        notes=(_how_to_allow(record, frozen),) if frozen else (),
        edits_kept=len(record.versions[best]),
        **count_samples(record.samples.values()).as_dict(),
    )
