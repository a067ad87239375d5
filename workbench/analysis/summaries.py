"""Failure patterns and lists of runs as frames to export, and as plain text for a terminal."""

from collections.abc import Iterator
from typing import Any

import orjson
import pandas as pd

from workbench.analysis.breakdowns import break_down, over_time
from workbench.analysis.edit_effects import edit_effects
from workbench.analysis.findings import findings
from workbench.analysis.patterns import Patterns
from workbench.analysis.together import fail_together
from workbench.views.summary import MOST_CRITERIA, dollars

HOW_COUNTED = "Each case counts once in a rate, however often it ran. Cost is the score lost, in points of 100."


def pattern_frames(patterns: Patterns) -> dict[str, pd.DataFrame]:
    """Every table of the failure notebook, by name."""
    return {
        "criteria": patterns.criteria,
        "themes": patterns.themes,
        "rules": patterns.rules.drop(columns=["start", "end"]),
        "cases": patterns.cases,
        **{f"by_{what}": break_down(patterns, what).rates for what in ("version", "model", "tag")},
        "over_time": over_time(patterns),
        "together": fail_together(patterns),
        "edits": edit_effects(patterns),
        "about": pd.DataFrame({"note": [patterns.scope, *patterns.notes]}),
    }


def json_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for what is missing."""
    return list(orjson.loads(frame.to_json(orient="records", date_format="iso", double_precision=15)))


def describe_patterns(patterns: Patterns) -> Iterator[str]:
    yield repr(patterns)
    key, ranked = ("theme", patterns.themes) if patterns.themed else ("criterion", patterns.criteria)
    if not patterns.overall["checks"]:
        return
    yield f"\nFails  90% interval  Checks failed   Cost  {key.capitalize()}"
    for row in ranked.head(MOST_CRITERIA).to_dict("records"):
        rate = (
            f"{row['rate']:>5.0%}  {row['low']:>4.0%} to {row['high']:>4.0%}" if row["checks"] else f"{'unscored':<19}"
        )
        yield f"{rate}  {row['failed']:>5} of {row['checks']:<5} {100 * row['cost']:>5.1f}  {row[key]}"
    if len(ranked) > MOST_CRITERIA:
        yield f"and {len(ranked) - MOST_CRITERIA} more."
    yield HOW_COUNTED
    for number, finding in enumerate(findings(patterns), 1):
        yield f"\n{number}. {finding.theme} costs {100 * finding.rates['cost']:.1f} points."
        rules = [f"Line {line} of the skill: {text[:200]}" for line, text in finding.rules[["line", "text"]].to_numpy()]
        reason = finding.reasons.iloc[0]
        given = f"{reason['failures']} of {reason['of']} reasons are like: {' '.join(reason['reason'].split())[:200]}"
        yield from (
            f"   {line}"
            for line in (
                *(rules or finding.stated or ["No rule was found that asks for this."]),
                *finding.causes,
                given,
            )
        )


def describe_runs(runs: pd.DataFrame) -> str:
    def shown(column: str, form: str) -> list[str]:
        return ["-" if pd.isna(value) else form.format(value) for value in runs[column]]

    columns = {
        "Run": shown("run", "{}"),
        "Kind": shown("kind", "{}"),
        "Begun (UTC)": shown("created", "{:%Y-%m-%d %H:%M}"),
        "Status": shown("status", "{}"),
        "Verdict": shown("verdict", "{}"),
        "Score": shown("score", "{:.1%}"),
        "Lift": ["-" if pd.isna(lift) else f"{100 * lift:+.1f}" for lift in runs["lift"]],
        "Calls": shown("calls", "{:,}"),
        "Cost": [dollars(None if pd.isna(usd) else usd) for usd in runs["usd"]],
        "Model": shown("model", "{}"),
    }
    padded = [[text.ljust(max(map(len, [name, *texts]))) for text in (name, *texts)] for name, texts in columns.items()]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
