"""What a study would run and cost, worked out without running any of it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from workbench.domain.errors import BudgetError, MissingKey
from workbench.drift.wear import held_out_uses, wear_warning
from workbench.models import catalogue
from workbench.models.client import require_usable
from workbench.search.plan import Plan
from workbench.search.split import held_out_cases
from workbench.summary import describe_models, dollars


def check_study(plan: Plan, runs_dir: Path) -> dict[str, Any]:
    spec, settings = plan.spec, plan.spec.settings
    roles, notes = plan.roles(improving=True), [*spec.notes, *plan.runner.notes]
    samples = plan.baseline_samples()
    plan.require_prices(plan.roles())
    for require in (
        partial(plan.require_fit, "A baseline", samples),
        partial(plan.require_fit, "Improving", plan.fewest_improve_samples()),
        partial(plan.require_prices, roles),
        partial(require_usable, settings, spec.folder, roles),
    ):
        try:
            require()
        except (BudgetError, MissingKey) as error:
            notes.append(str(error))
    uses = held_out_uses(spec, held_out_cases(spec), runs_dir)
    notes += filter(None, [wear_warning(uses)])
    return {
        "cases": len(spec.cases),
        "assertions": spec.assertions,
        "trigger_queries": len(spec.trigger_queries),
        "models": {role: catalogue.describe(settings.models.for_role(role)) for role in roles},
        "budget": str(settings.budget),
        "baseline": {"repeats": plan.repeats(), "calls": plan.calls(samples), "usd": plan.usd(samples)},
        "improve": {
            "strategy": settings.strategy,
            "held_out": len(held_out_cases(spec)),
            "held_out_uses": uses,
            "usd": plan.improve_usd(),
        },
        "notes": notes,
        "problems": [*spec.problems, *plan.runner.problems],
    }


def summarise_check(plan: Mapping[str, Any]) -> str:
    baseline, improve = plan["baseline"], plan["improve"]
    held = improve["held_out"]
    lines = [
        f"{plan['cases']} cases, {plan['assertions']} assertions, {plan['trigger_queries']} trigger queries.",
        *describe_models(plan["models"]),
        f"Budget: {plan['budget']}.",
        f"Baseline: {baseline['repeats']} repeats, {baseline['calls']:,} calls, {_estimate(baseline['usd'])}.",
        f"Improve: {improve['strategy']} search, {held or 'no'} cases held out, {_estimate(improve['usd'])}.",
    ]
    return "\n".join([*lines, *(f"Note: {n}" for n in plan["notes"]), *(f"Cannot run: {p}" for p in plan["problems"])])


def _estimate(usd: float | None) -> str:
    return f"estimated cost {dollars(usd)}"
