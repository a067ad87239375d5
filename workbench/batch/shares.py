"""Divides a batch's budget among its jobs, so that each can plan to its end rather than be cut off."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.batch.carry_over import CARRY_OVER, samples_needed
from workbench.batch.grid import BatchJob
from workbench.domain.errors import BudgetError
from workbench.domain.settings import DEFAULT_CALLS
from workbench.models.shared_limits import Spent
from workbench.store.record import Record


class Need(NamedTuple):
    least: float
    wanted: float
    most: float = math.inf


def divide(pool: float, needs: Sequence[Need]) -> list[float]:
    """Each gets its least, and all get the same part of what more they want. Anything over is slack for retries."""
    least, wanted = sum(need.least for need in needs), sum(need.wanted for need in needs)
    if pool >= wanted:
        return [min(need.wanted * (pool / wanted), need.most) if wanted else 0 for need in needs]
    part = max(pool - least, 0) / (wanted - least) if wanted > least else 0
    return [need.least + part * (need.wanted - need.least) for need in needs]


def job_budgets(
    jobs: Sequence[BatchJob], total: Mapping[str, float], spent: Spent, runs_dir: Path
) -> dict[str, dict[str, Any]]:
    """The whole budget of each unfinished job, counting what it has spent already. None gets more than its study's."""
    budgets, open_jobs = {}, []
    for job in jobs:
        assert job.study
        record, own = Record(runs_dir / job.name), job.study.spec.settings.budget
        if record.finished:  # only its notebook is not, and another budget would reopen the search
            budgets[job.name] = record.settings.budget.model_dump()
        else:
            budgets[job.name] = own.model_dump() | {"calls": own.call_limit}
            open_jobs.append((job, Spent(record.spend.calls, record.spend.priced_usd)))
    for unit, limit in total.items():
        paid = [getattr(own, unit) for _, own in open_jobs]
        needs = [_need(job, unit, already) for (job, _), already in zip(open_jobs, paid, strict=True)]
        pool, least = limit - getattr(spent, unit) + sum(paid), sum(need.least for need in needs)
        if needs and least > pool:
            more, left = (_amount(value - sum(paid), unit) for value in (least, pool))
            raise BudgetError(
                f"The {len(needs)} unfinished jobs need at least {more}, and the batch's budget has {left} left. "
                "Raise `budget`, or make the grid smaller."
            )
        for (job, _), share in zip(open_jobs, divide(pool, needs), strict=True):
            if share:  # a free model needs no dollars
                budgets[job.name][unit] = int(share) if unit == "calls" else share
    return budgets


def _need(job: BatchJob, unit: str, paid: float) -> Need:
    assert job.study
    plan, settings = job.study.plan, job.study.spec.settings
    if job.task == "baseline":
        arms = 2 if job.own_parameters.get("no_skill") else 1
        samples: tuple[float, float] = (
            arms * len(plan.spec.cases) * (settings.repeats or 1),
            plan.baseline_samples(arms),
        )
    elif job.task == CARRY_OVER:
        samples = samples_needed(plan)
    else:
        fewest = plan.fewest_improve_samples() if job.task == "improve" else 1
        samples = (fewest, (settings.budget.call_limit or DEFAULT_CALLS) / plan.calls_per_sample)
    if unit == "calls":
        least, wanted = (float(math.ceil(count * plan.calls_per_sample - 1e-9)) for count in samples)
        most = settings.budget.call_limit or math.inf
    else:
        roles = plan.roles(improving=job.task == "improve")
        plan.require_prices(roles, in_dollars=True)
        cheapest = plan.usd_range(samples[0])
        least, wanted = cheapest.low if cheapest else 0.0, plan.usd(samples[1]) or 0.0
        if job.task == "improve":  # the proposer may be the only model that costs anything
            search = plan.improve_range()
            wanted = search.likely if search and search.likely else wanted
        most = settings.budget.usd or math.inf
    least = min(max(least, paid), most)
    return Need(least, min(max(wanted, least), most), most)


def _amount(value: float, unit: str) -> str:
    return f"{max(value, 0):,.0f} calls" if unit == "calls" else f"${max(value, 0):.3g}"
