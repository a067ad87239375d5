"""A trigger run's result in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.runners.trigger import NO_SKILL
from workbench.views.summary import percent

MOST_QUERIES = 15
MEANINGS = {
    "recall": "How often it is picked when it should be",
    "precision": "How often it should be, when it is picked",
}


def describe_triggers(result: Mapping[str, Any]) -> Iterator[str]:
    if "drafted_queries" in result:
        yield from (f"  {_kind(row):<10}  {row['query']}" for row in result["drafted_queries"])
        yield draft_advice(result)
    if rates := result.get("triggers"):
        for name in MEANINGS:
            before = f"{rate(old, name)} before, " if (old := result.get("triggers_before")) else ""
            yield f"{name.capitalize()}: {before}{rate(rates, name)}{' after' * bool(before)}."
        if rates["misses"]:
            yield f"Misses went to: {takers(rates['misses'])}."
        wrong = mistakes(rates)
        for row in wrong[:MOST_QUERIES]:
            yield f"  {_kind(row):<10}  {' '.join(row['query'].split())[:100]} -> {takers(row['picks'])}"
        if len(wrong) > MOST_QUERIES:
            yield f"  and {len(wrong) - MOST_QUERIES} more."
    if control := result.get("control"):
        yield control["explanation"]


def rate(rates: Mapping[str, Any], name: str) -> str:
    if rates[name] is not None:
        return percent(rates[name], rates[f"{name}_interval"])
    return f"unknown, as {why_unknown(rates, name)}"


def why_unknown(rates: Mapping[str, Any], name: str) -> str:
    if name == "recall":
        return "no query that should trigger was asked"
    all_wanted = all(row["should_trigger"] for row in rates["queries"])
    return "no query that should not trigger was asked" if all_wanted else "the skill was never picked"


def mistakes(rates: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The queries that ever went wrong, the most often wrong first."""
    wrong = [row for row in rates["queries"] if row["rate"] != row["should_trigger"]]
    return sorted(wrong, key=lambda row: -abs(row["rate"] - row["should_trigger"]))


def takers(picks: Mapping[str, int]) -> str:
    ranked = sorted(picks.items(), key=lambda item: -item[1])
    return ", ".join(f"{taker(name)} ({count})" for name, count in ranked)


def taker(name: str) -> str:
    return "no skill" if name == NO_SKILL else name


def draft_advice(result: Mapping[str, Any]) -> str:
    return (
        f"A model wrote and labelled these queries, so read and correct them in {result['path']}. "
        "They are read from there, unless study.yaml sets `triggers`."
    )


def _kind(row: Mapping[str, Any]) -> str:
    return "should" if row["should_trigger"] else "should not"
