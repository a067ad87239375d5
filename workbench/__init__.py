"""A workbench that makes LLM skills measurably better."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench import show as show
    from workbench.analysis.breakdowns import failure_cells as failure_cells
    from workbench.analysis.breakdowns import over_time as over_time
    from workbench.analysis.compare import by_model as by_model
    from workbench.analysis.compare import compare_runs as compare_runs
    from workbench.analysis.export import export as export
    from workbench.analysis.frames import load_runs as load_runs
    from workbench.analysis.patterns import failure_patterns as failure_patterns
    from workbench.analysis.rates import failure_rates as failure_rates
    from workbench.analysis.review import Review as Review
    from workbench.analysis.summaries import pattern_frames as pattern_frames
    from workbench.batch.run import run_batch as run_batch
    from workbench.domain.errors import WorkbenchError as WorkbenchError
    from workbench.drafting.drafter import Drafter as Drafter
    from workbench.drafting.judge_check import JudgeCheck as JudgeCheck
    from workbench.drafting.reading import Reading as Reading
    from workbench.drafting.rule_criterion import add_rule as add_rule
    from workbench.models.handoff import Waiting as Waiting
    from workbench.notebook import flag as flag
    from workbench.notebook import open_logs as open_logs
    from workbench.notebook import open_study as open_study
    from workbench.notebook import runs_or_recorded as runs_or_recorded
    from workbench.notebook import start_audit as start_audit
    from workbench.notebook import study_of_runs as study_of_runs
    from workbench.run import Run as Run
    from workbench.study import Study as Study
    from workbench.widgets.dashboard import watch as watch
    from workbench.widgets.drafting_page import DraftingPage as DraftingPage
    from workbench.widgets.reading_page import ReadingPage as ReadingPage
    from workbench.widgets.review_page import ReviewPage as ReviewPage
    from workbench.widgets.trigger_page import TriggerPage as TriggerPage

# Imported on first use, so that `import workbench` and `--help` are instant.
_HOMES = {
    "Drafter": "workbench.drafting.drafter",
    "DraftingPage": "workbench.widgets.drafting_page",
    "JudgeCheck": "workbench.drafting.judge_check",
    "Reading": "workbench.drafting.reading",
    "ReadingPage": "workbench.widgets.reading_page",
    "Review": "workbench.analysis.review",
    "ReviewPage": "workbench.widgets.review_page",
    "Run": "workbench.run",
    "Study": "workbench.study",
    "TriggerPage": "workbench.widgets.trigger_page",
    "Waiting": "workbench.models.handoff",
    "WorkbenchError": "workbench.domain.errors",
    "add_rule": "workbench.drafting.rule_criterion",
    "by_model": "workbench.analysis.compare",
    "compare_runs": "workbench.analysis.compare",
    "export": "workbench.analysis.export",
    "failure_cells": "workbench.analysis.breakdowns",
    "failure_patterns": "workbench.analysis.patterns",
    "failure_rates": "workbench.analysis.rates",
    "flag": "workbench.notebook",
    "load_runs": "workbench.analysis.frames",
    "open_logs": "workbench.notebook",
    "open_study": "workbench.notebook",
    "over_time": "workbench.analysis.breakdowns",
    "pattern_frames": "workbench.analysis.summaries",
    "run_batch": "workbench.batch.run",
    "runs_or_recorded": "workbench.notebook",
    "start_audit": "workbench.notebook",
    "study_of_runs": "workbench.notebook",
    "watch": "workbench.widgets.dashboard",
}
__all__ = [*_HOMES, "show"]


def __getattr__(name: str) -> Any:
    if name == "show":
        return import_module("workbench.show")
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
