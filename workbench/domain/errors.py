"""Failures that a user can act on. The command prints the message and exits with the status."""

from typing import Literal

from workbench.domain.redaction import redact

FailureKind = Literal["error", "stopped", "waiting"]  # how an attempt at a run ended without a result
WAITING = "Stopping: waiting for the calls that were sent. Stop again to drop them."


class WorkbenchError(Exception):
    """A failure whose message names the cause and, where there is one, the cure."""

    exit_status = 2
    kind: FailureKind = "error"

    def __init__(self, message: str = "") -> None:
        super().__init__(redact(message))

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class StudyError(WorkbenchError):
    """The study, one of its files or an argument is wrong."""


class MissingKey(StudyError):
    """The variable that should hold an API key is not set."""


class CannotResume(StudyError):
    """The study is no longer the one that the run began with."""


class BudgetError(WorkbenchError):
    """The job cannot be done within its budget."""


class StoreError(WorkbenchError):
    """A run or a version cannot be read or written."""


class ProviderDown(WorkbenchError):
    """The provider does not answer. The run can resume when it does."""

    exit_status = 3


class ModelError(WorkbenchError):
    """No retry can help: a bad key, an unknown model or exhausted quota."""

    exit_status = 4


class Inconclusive(WorkbenchError):
    """Too much is unscored to conclude anything."""

    exit_status = 5


class Interrupted(WorkbenchError):
    """The job was stopped before it had a result. The run can resume."""

    exit_status = 130
    kind = "stopped"


class CallFailed(WorkbenchError):
    """One call or sample gave nothing usable. It is recorded as unscored, and the run goes on."""

    exit_status = 5

    def __init__(self, message: str, *, outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage


class BudgetSpent(BudgetError):
    """The next call would pass a limit of the budget."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"The budget of {limit} is spent. Raise `budget` and run the same name again to continue.")
        self.limit = limit
