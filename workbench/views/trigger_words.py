"""What is said of a trigger run's rates."""

from collections.abc import Mapping

from workbench.domain.results import Estimate, QueryRate, TriggerRates
from workbench.domain.wording import percent
from workbench.runners.trigger import NO_SKILL

MEANINGS = {
    "Recall": "How often it is picked when it should be",
    "Precision": "How often it should be, when it is picked",
}


def measure(rates: TriggerRates, name: str) -> Estimate | str:
    """One of MEANINGS, or why it is unknown."""
    if name == "Recall":
        value, ends, why = rates.recall, rates.recall_interval, "no query that should trigger was asked"
    else:
        value, ends, why = rates.precision, rates.precision_interval, "the skill was never picked"
        if all(query.should_trigger for query in rates.queries):
            why = "no query that should not trigger was asked"
    return f"unknown, as {why}" if value is None or ends is None else Estimate(value, *ends)


def describe_measure(rates: TriggerRates, name: str) -> str:
    found = measure(rates, name)
    return found if isinstance(found, str) else percent(found.value, found.interval)


def mistakes(rates: TriggerRates) -> list[QueryRate]:
    """The queries that ever went wrong, the most often wrong first."""
    wrong = [query for query in rates.queries if query.rate != query.should_trigger]
    return sorted(wrong, key=lambda query: -abs(query.rate - query.should_trigger))


def describe_picks(picks: Mapping[str, int]) -> str:
    ranked = sorted(picks.items(), key=lambda item: -item[1])
    return ", ".join(f"{skill_name(name)} ({times})" for name, times in ranked)


def skill_name(name: str) -> str:
    return "no skill" if name == NO_SKILL else name
