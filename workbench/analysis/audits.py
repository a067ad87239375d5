"""Finds the rule audit that goes with some failure rates. What a rule is worth depends on the model."""

from typing import NamedTuple

import pandas as pd

from workbench.analysis.patterns import Patterns
from workbench.domain.results import AuditResult, RuleWorth
from workbench.store.record import Record


class Audit(NamedTuple):
    record: Record
    model: str | None
    same_version: bool

    @property
    def label(self) -> str:
        other = "" if self.same_version else " It audited another version than the one above."
        return f"The audit is run {self.record.name}, on {self.model or 'an outside agent'}.{other}"


def find_audit(patterns: Patterns) -> Audit | None:
    """The study's latest on a model that the rates are of, and of their version if there is one."""
    shown = patterns.runs[patterns.runs["run"].isin(patterns.samples["run"].unique())]
    if shown.empty:
        return None
    runs = patterns.checks.source.siblings.runs.query("kind == 'audit' and status == 'finished'")
    runs = runs.merge(shown[["study", "model"]].drop_duplicates())
    runs = runs.assign(same=runs["original"] == patterns.shown_version).sort_values(["same", "created"])
    if runs.empty:
        return None
    run, model, same = runs[["run", "model", "same"]].iloc[-1]
    return Audit(patterns.checks.record(run), None if pd.isna(model) else model, bool(same))


def audit_frame(audit: Audit | None) -> pd.DataFrame:
    """A row for each rule, with its line in its file."""
    rows = []
    if audit and isinstance(result := audit.record.outcome, AuditResult):
        above = audit.record.skill.head.count("\n")
        about = {"run": audit.record.name, "model": audit.model}
        rows = [rule.as_dict() | about | {"line": rule.line + (0 if rule.file else above)} for rule in result.rules]
    return pd.DataFrame(rows, columns=[*RuleWorth.model_fields, "run", "model"])
