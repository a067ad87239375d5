"""Failure patterns as frames to export, and any frame as JSON."""

from typing import Any

import orjson
import pandas as pd

from workbench.analysis.audits import audit_frame, find_audit
from workbench.analysis.breakdowns import break_down, over_time, what_is_counted
from workbench.analysis.edit_effects import edit_effects
from workbench.analysis.patterns import Patterns
from workbench.analysis.together import fail_together
from workbench.domain.wording import INTERVAL

_SHARES = {
    "rate": "the share of checks that fail, where each criterion on each case counts once",
    "low": f"the lower end of the {INTERVAL}",
    "high": f"the upper end of the {INTERVAL}",
    "cost": "the share of the score that is lost; 1% is a point",
    "if_failed": "how often the second fails where the first does",
    "if_passed": "how often the second fails where the first passes",
    "passes_without": "the pass rate without the edit, in the search's own samples",
    "passes_with": "the pass rate with it",
    "worth": "the share of the score that the rule adds",
}
_COUNTS = {
    "failed": "checks that failed",
    "checks": "checks that were scored",
    "unscored": "checks that could not be scored, and count in no rate",
    "failing_cases": "cases with a failure",
    "steady_cases": "cases on which a criterion failed every time, in two or more tries",
}


def pattern_frames(patterns: Patterns) -> dict[str, pd.DataFrame]:
    """Every table of the failure notebook, by name. `totals` has the row "All checks" of each table `by_`."""
    tables = {what: break_down(patterns, what) for what in ("version", "model", "tag")}
    audit, overall = find_audit(patterns), pd.DataFrame([patterns.overall | {"about": patterns.scope}])
    totals = [t.totals.drop(columns=what).assign(by=what).set_index(["by", "label"]) for what, t in tables.items()]
    notes = [patterns.scope, *patterns.notes, *([audit.label] if audit else ())]
    notes += [f"by_{what}: {note}" for what, table in tables.items() if (note := what_is_counted(table))]
    notes += [f"{name}: {meaning}, as a fraction of 1." for name, meaning in _SHARES.items()]
    notes += [f"{name}: the number of {meaning}." for name, meaning in _COUNTS.items()]
    frames = {
        "criteria": patterns.criteria,
        "headline": overall,
        "themes": patterns.themes,
        "rules": patterns.rules.drop(columns=["start", "end"]),
        "cases": patterns.cases,
        **{f"by_{what}": table.rates for what, table in tables.items()},
        "totals": pd.concat(totals).reset_index(),
        "over_time": over_time(patterns),
        "together": fail_together(patterns),
        "edits": edit_effects(patterns),
        "audit": audit_frame(audit),
        "about": pd.DataFrame({"note": notes}),
    }
    return {name: _readable(frame.copy(), patterns.checks.labels) for name, frame in frames.items()}


def _readable(frame: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    if "version" in frame:
        frame["version_id"] = frame["version"]
        frame["version"] = frame["version"].map(labels)
    frame.attrs["shares"] = list(_SHARES)
    return frame


def json_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for what is missing."""
    return list(orjson.loads(frame.to_json(orient="records", date_format="iso", double_precision=15)))
