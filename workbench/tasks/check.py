"""What a study would run and cost, worked out without running any of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.domain.check_result import CheckResult, PlannedBaseline, PlannedSearch
from workbench.domain.errors import BudgetError, MissingKey
from workbench.domain.settings import Role, Settings
from workbench.engine.cost.estimate import Usd
from workbench.engine.plan import Plan
from workbench.engine.split import held_out_cases
from workbench.models import catalogue
from workbench.models.client import require_usable
from workbench.models.local.embedded_files import BUILT_IN
from workbench.tasks.held_out_uses import held_out_uses, overuse_warning
from workbench.tasks.would_use import would_use


def check_study(plan: Plan) -> CheckResult:
    plan = replace(plan)  # a new one, which knows of the latest runs
    spec, settings = plan.spec, plan.spec.settings
    roles, samples = plan.roles(improving=True), plan.baseline_samples()
    notes = [*plan.notes, *_retired(settings, roles), *_downloads(settings, roles)]
    plan.require_prices(plan.roles())
    keyed = [role for role in roles if not settings.models.for_role(role).is_function]  # trying one would run its file
    for require in (
        partial(plan.require_fit, "A baseline", samples),
        partial(plan.require_fit, "Improving", plan.fewest_improve_samples() if spec.cases else 0),
        partial(plan.require_prices, roles),
        partial(require_usable, settings, spec.folder, keyed),
    ):
        try:
            require()
        except (BudgetError, MissingKey) as error:
            notes.append(str(error))
    baseline, held_out = plan.usd_range(samples), held_out_cases(spec)
    calls = round(samples * (plan.costs.measured_calls or plan.calls_per_sample)) if spec.cases else 0
    uses = held_out_uses(spec, held_out, plan.runs_dir)
    if warning := overuse_warning(uses):
        notes.append(warning)
    return CheckResult(
        cases=len(spec.cases),
        assertions=spec.assertions,
        trigger_queries=len(spec.trigger_queries),
        models={role: catalogue.describe(settings.models.for_role(role)) for role in roles},
        budget=str(settings.budget),
        baseline=PlannedBaseline(repeats=plan.repeats(), calls=calls, **_cost(baseline)),
        improve=PlannedSearch(
            strategy=settings.strategy, held_out=len(held_out), held_out_uses=uses, **_cost(plan.improve_range())
        ),
        estimated_from=tuple(plan.costs.runs) if baseline and baseline.high else (),
        would_use=would_use(spec, roles),
        notes=tuple(notes),
        problems=tuple(plan.problems),
    )


def _cost(usd: Usd | None) -> dict[str, Any]:
    return {"usd": usd.likely if usd else None, "usd_range": (usd.low, usd.high) if usd else None}


def _downloads(settings: Settings, roles: Sequence[Role]) -> list[str]:
    first_use = {BUILT_IN.get(settings.models.for_role(role).model.lower()): role for role in reversed(roles)}
    return [
        f"The first run downloads {model.title} ({model.download_gb} GB) as the {role}. "
        f"To use another model, name it under models.{role}."
        for model, role in first_use.items()
        if model and not model.gguf.exists()
    ]


def _retired(settings: Settings, roles: Sequence[Role]) -> list[str]:
    days = {model.model: catalogue.retired_on(model) for model in map(settings.models.for_role, roles)}
    return [
        f"{name} was retired on {day}, so its provider may refuse it. Choose a current model."
        for name, day in days.items()
        if day
    ]
