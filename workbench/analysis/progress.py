"""Where a run stands: its state, its rounds, its edits, and each criterion at the start and now."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from workbench.domain.results import ConfirmedResult
from workbench.domain.settings import Budget
from workbench.engine.compare import compare, paired
from workbench.engine.confirm import SHARE, confirmation_samples
from workbench.store.journal import is_being_written, stop_requested
from workbench.store.record import Record

State = Literal["running", "stopping", "finished", "stopped", "waiting", "failed"]
STATUSES = ["kept", "undecided", "discarded", "refused"]
CALLS_TO_KNOW_THE_PACE = 3
_EDIT_FIELDS = ("criterion", "hypothesis", "find", "replace")
_DECISION_FIELDS = ("status", "reason", "effect", "low", "high")


@dataclass(frozen=True)
class Status:
    state: State
    phase: str  # search, confirm, baseline, no_skill, ...; empty before the first sample is planned
    budget: Budget
    done: float  # the share of the budget, or of the planned samples, that is used
    seconds_left: float | None  # at the pace so far; None when that is unknown, or the run is not running

    @property
    def live(self) -> bool:
        return self.state in ("running", "stopping")


def catch_up(record: Record) -> Status:
    """Read what the writer has added. The lock is looked at first, so a run found ended has been read to its end."""
    running = is_being_written(record.folder)
    record.refresh()
    return status(record, running=running)


def status(record: Record, *, running: bool = False) -> Status:
    budget, phase, spend = record.settings.budget, _phase(record), record.spend
    if phase == "search":
        done = _budget_used(record, budget)
    elif record.progress:
        done = record.progress.done / (record.progress.total or math.inf)
    else:
        waiting = sum(planned == phase for planned, _ in record.pending.values())
        done = len(record.samples) / max(len(record.samples) + waiting, 1)
    paced = running and done > 0 and spend.calls >= CALLS_TO_KNOW_THE_PACE and not record.retrying
    return Status(_state(record, running), phase, budget, done, spend.seconds * (1 / done - 1) if paced else None)


def round_scores(record: Record) -> pd.DataFrame:
    """The search's own estimate of its best version after each round. Round 0 is the original."""
    rows = [(number, past.score, past.low, past.high) for number, past in enumerate(record.rounds)]
    return pd.DataFrame(rows, columns=["round", "score", "low", "high"], dtype=float)


def edit_standings(record: Record) -> pd.DataFrame:
    """Each edit, kept ones first and then by effect. `tried` is the score of the round that tried it alone."""
    alone = {past.edit: past.tried for past in record.rounds}
    rows = [
        {
            "number": number,
            "round": record.decided_in[name],
            "tried": alone.get(name),
            "file": "" if edit.part == record.part else record.skill.file_of(edit.part),
            **{key: getattr(edit, key) for key in _EDIT_FIELDS},
            **{key: getattr(decision, key) for key in _DECISION_FIELDS},
        }
        for number, (name, edit) in enumerate(record.edits.items(), 1)
        if (decision := record.decisions.get(name))
    ]
    columns = ["number", "round", "tried", "file", *_EDIT_FIELDS, *_DECISION_FIELDS]
    types = dict.fromkeys(("tried", "effect", "low", "high"), float) | {"status": pd.CategoricalDtype(STATUSES)}
    frame = pd.DataFrame(rows, columns=columns).astype(types)
    return frame.sort_values(["status", "effect", "number"], ascending=[True, False, True], ignore_index=True)


def search_rates(record: Record) -> pd.DataFrame:
    """Each criterion's pass rate in the original and in the best version, by the search's own estimate."""
    first, last = (record.rounds[end].rates if record.rounds else {} for end in (0, -1))
    rows = [(name, first.get(name), rate) for name, rate in last.items()]
    frame = pd.DataFrame(rows, columns=["criterion", "before", "after"]).astype({"before": float, "after": float})
    return frame.sort_values(["after", "criterion"], ignore_index=True)


def confirmed_rates(record: Record) -> pd.DataFrame:
    """Each criterion before and after, on the samples behind the run's lift. The largest changes come first."""
    result, rows = record.outcome, []
    if isinstance(result, ConfirmedResult) and result.confirmed_on:
        before, after = confirmation_samples(record, result.version)
        if changes := compare(before, after, record.cases, paired(these_cases_only=not result.held_out)).measured:
            for name, change in changes.criteria.items():
                rows.append(
                    (name, change.before, change.after, change.lift, *change.lift_interval, name in result.fell)
                )
    rows.sort(key=lambda row: (not row[-1], -abs(row[3]), row[0]))
    return pd.DataFrame(rows, columns=["criterion", "before", "after", "change", "low", "high", "fell"])


def wordings(record: Record) -> dict[str, str]:
    """Each criterion as a person reads it. An id that cases word differently has no one wording."""
    seen = {(c.id, c.requirement) for case in record.cases.values() for c in case.criteria}
    variants = Counter(name for name, _ in seen)
    return {name: wording if variants[name] == 1 else "differs by case" for name, wording in seen}


def _state(record: Record, running: bool) -> State:
    if running:
        return "stopping" if stop_requested(record.folder) else "running"
    if record.failure:
        return "failed" if record.failure.kind == "error" else record.failure.kind
    return "finished" if record.finished else "stopped"


def _phase(record: Record) -> str:
    if record.kind.endswith("improve"):
        return "confirm" if record.stopped else "search"
    if record.progress:
        return record.progress.doing
    if record.pending:
        return next(reversed(record.pending.values()))[0]
    return next(reversed(record.samples.values())).phase if record.samples else ""


def _budget_used(record: Record, budget: Budget) -> float:
    spend = record.spend
    limits = (
        (spend.calls, budget.call_limit),
        (spend.priced_usd, budget.usd),
        (spend.seconds / 3600, budget.hours),
        (len(record.rounds) * (1 - SHARE), budget.rounds + 1 if budget.rounds else None),
    )
    return min(max(used / limit for used, limit in limits if limit), 1)
