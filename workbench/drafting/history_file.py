"""What drafting has done for a study: each diagnosis, and the steps that must not be taken twice."""

from dataclasses import asdict, fields
from typing import Any

from workbench.domain.cases import Criterion
from workbench.domain.redaction import redacted
from workbench.drafting.line_file import append_line, read_lines
from workbench.drafting.study_file import StudyFile
from workbench.tasks.drafting.drafts import Diagnosed

DRAFTED = "drafted"


def deletion(criterion: Criterion) -> str:
    """The step of deleting it, after which it is not drafted again."""
    return f"deleted {criterion.fingerprint}"


class History:
    """As it is now. It is stale after a write."""

    def __init__(self, study: StudyFile) -> None:
        self.path = study.beside("criteria-history", ".jsonl")
        self.diagnoses: list[Diagnosed] = []
        self.done: set[str] = set()
        read_lines(self.path, "a step of drafting", self._take)

    def add(self, diagnosed: Diagnosed) -> None:
        append_line(self.path, redacted(asdict(diagnosed)))

    def mark(self, *steps: str) -> None:
        if new := [step for step in steps if step not in self.done]:
            append_line(self.path, {"done": new})

    def _take(self, row: dict[str, Any]) -> None:
        if "done" in row:
            self.done.update(row["done"])
        else:
            self.diagnoses.append(Diagnosed(*(str(row[field.name]) for field in fields(Diagnosed))))
