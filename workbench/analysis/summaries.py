"""Failure patterns as frames to export, and any frame as JSON."""

from typing import Any

import orjson
import pandas as pd

from workbench.analysis.breakdowns import break_down, over_time
from workbench.analysis.edit_effects import edit_effects
from workbench.analysis.patterns import Patterns
from workbench.analysis.together import fail_together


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
