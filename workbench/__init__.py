"""A workbench that makes LLM skills measurably better."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.analysis.compare import compare_runs as compare_runs
    from workbench.analysis.export import export as export
    from workbench.analysis.frames import load_runs as load_runs
    from workbench.analysis.patterns import failure_patterns as failure_patterns
    from workbench.analysis.review import Review as Review
    from workbench.batch.run import run_batch as run_batch
    from workbench.domain.errors import WorkbenchError as WorkbenchError
    from workbench.drafting.drafter import Drafter as Drafter
    from workbench.drafting.judge_check import JudgeCheck as JudgeCheck
    from workbench.notebook import open_study as open_study
    from workbench.run import Run as Run
    from workbench.study import Study as Study
    from workbench.widgets.dashboard import watch as watch

# Imported on first use, so that `import workbench` and `--help` are instant.
_HOMES = {
    "Drafter": "workbench.drafting.drafter",
    "JudgeCheck": "workbench.drafting.judge_check",
    "Review": "workbench.analysis.review",
    "Run": "workbench.run",
    "Study": "workbench.study",
    "WorkbenchError": "workbench.domain.errors",
    "compare_runs": "workbench.analysis.compare",
    "export": "workbench.analysis.export",
    "failure_patterns": "workbench.analysis.patterns",
    "load_runs": "workbench.analysis.frames",
    "open_study": "workbench.notebook",
    "run_batch": "workbench.batch.run",
    "watch": "workbench.widgets.dashboard",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
