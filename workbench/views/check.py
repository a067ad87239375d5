"""What a study would run and cost, in words. It loads no template, so that `check` stays quick."""

from workbench.domain.check_result import CheckResult, Cost
from workbench.domain.wording import count, dollars
from workbench.views.words import describe_models


def summarise_check(check: CheckResult) -> str:
    lines = [
        f"{check.cases} cases, {check.assertions} assertions, {check.trigger_queries} trigger queries.",
        *describe_models(check.models),
        f"Budget: {check.budget}.",
        *(f"{job}: {plan}, {_estimate(cost)}." for job, plan, cost in jobs(check)),
        estimate_basis(check),
    ]
    if used := would_use(check):
        lines += ["A run would use:", *(f"  {kind}: {', '.join(names)}" for kind, names in used.items())]
    return "\n".join(filter(None, [*lines, *(f"Note: {note}" for note in check.notes), *problems(check)]))


def jobs(check: CheckResult) -> list[tuple[str, str, Cost]]:
    """The name, plan and cost of each."""
    if not check.cases:
        return []
    baseline, improve = check.baseline, check.improve
    return [
        ("Baseline", f"{count(baseline.repeats, 'repeat')}, {baseline.calls:,} calls", baseline),
        ("Improve", f"{improve.strategy} search, {improve.held_out or 'no'} cases held out", improve),
    ]


def dollar_range(cost: Cost) -> str:
    if not cost.usd_range:
        return dollars(None)
    low, high = (dollars(round(usd, 4)) for usd in cost.usd_range)
    return low if low == high else f"{low} to {high}"


def estimate_basis(check: CheckResult) -> str:
    if check.cases and check.estimated_from:
        return f"The estimate uses what samples cost in earlier runs: {', '.join(check.estimated_from)}."
    if check.cases and check.baseline.usd:
        return (
            "The range is wide because no run has yet shown how much the models write, reason and call tools. "
            "Set `max_tokens`, or run a small baseline, to narrow it."
        )
    return ""


def would_use(check: CheckResult) -> dict[str, tuple[str, ...]]:
    used = check.would_use
    kinds = {
        "Programs": used.programs,
        "Python files": used.python_files,
        "Addresses": used.addresses,
        "Key variables": used.key_variables,
        "Files outside the study's folder": used.outside_files,
    }
    return {kind: names for kind, names in kinds.items() if names}


def problems(check: CheckResult) -> list[str]:
    return [f"Cannot run: {problem}" for problem in check.problems]


def _estimate(cost: Cost) -> str:
    likely, span = dollars(cost.usd), dollar_range(cost)
    return f"estimated cost {likely}" if span == likely else f"estimated cost {span}, likely {likely}"
