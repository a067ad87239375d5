"""A workbench that makes LLM skills measurably better."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.analysis.frames import load_runs as load_runs
    from workbench.domain.errors import WorkbenchError as WorkbenchError
    from workbench.notebook import open_study as open_study
    from workbench.run import Run as Run
    from workbench.study import Study as Study

# Imported on first use, so that `import workbench` and `--help` are instant.
_HOMES = {
    "Run": "workbench.run",
    "Study": "workbench.study",
    "WorkbenchError": "workbench.domain.errors",
    "load_runs": "workbench.analysis.frames",
    "open_study": "workbench.notebook",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
