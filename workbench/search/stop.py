"""The rules that end a search, as a pure function of its rounds and decisions."""

from collections.abc import Sequence

from workbench.domain.results import Round
from workbench.domain.settings import Settings
from workbench.store.record import Record

EXPLANATIONS = {
    "budget": "the budget was spent",
    "rounds": "the budget of rounds was spent",
    "perfect": "nothing fails any more on the search's cases",
    "target": "the target score was reached, and held on a rerun",
    "plateau": "the best version stopped changing",
    "discards": "too many edits in a row for one criterion were discarded",
    "below_baseline": "too many changes in a row scored below the baseline",
    "no_edits": "the proposer had no new edit",
    "proposer_failed": "the proposer stopped giving usable replies",
    "interrupted": "it was interrupted",
}


def stop_rule(record: Record, settings: Settings) -> str | None:
    """The first rule that holds, by its name in EXPLANATIONS. Round 0 only measures, so no rule counts it."""
    rules, rounds = settings.stop, record.rounds
    if not rounds:
        return None
    if rounds_at_target(rounds, rules.target) >= rules.target_rounds:
        return "perfect" if rules.target == 1 else "target"
    if settings.budget.rounds and len(rounds) > settings.budget.rounds:
        return "rounds"
    if rules.plateau and _trailing([past.best == rounds[-1].best for past in rounds]) > rules.plateau:
        return "plateau"
    tried = [past.tried < rounds[0].score for past in rounds[1:] if past.tried is not None]
    if rules.below_baseline and _trailing(tried) >= rules.below_baseline:
        return "below_baseline"
    by_criterion: dict[str, list[bool]] = {}
    for decision in record.decisions.values():
        if decision.status in ("kept", "discarded"):
            by_criterion.setdefault(record.edits[decision.edit].criterion, []).append(decision.status == "discarded")
    if rules.discards and any(_trailing(discards) >= rules.discards for discards in by_criterion.values()):
        return "discards"
    return None


def rounds_at_target(rounds: Sequence[Round], target: float) -> int:
    """How many of the last rounds had the present best version at or above the target."""
    return _trailing([past.best == rounds[-1].best and past.score >= target - 1e-9 for past in rounds])


def _trailing(flags: Sequence[bool]) -> int:
    return next((count for count, flag in enumerate(reversed(flags)) if not flag), len(flags))
