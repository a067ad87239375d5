"""The file of labels, beside the study. A line is added for each, and the latest counts."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output
from workbench.drafting.line_file import append_line, read_lines
from workbench.tasks.drafting.labels import Label, LabelItem


def read_labels(path: Path) -> dict[str, Label]:
    """By item id, the latest last."""
    labels: dict[str, Label] = {}

    def take(row: dict[str, Any]) -> None:
        case = Case.from_dict({**row["case"], "criteria": ()})
        item = LabelItem(Criterion(**row["criterion"]), case, Output.from_dict(row["output"]))
        labels.pop(item.id, None)
        if row["passed"] is not None:
            labels[item.id] = Label(item, {True: True, False: False}[row["passed"]], str(row.get("note", "")))

    read_lines(path, "a label", take)
    return labels


def write_label(path: Path, item: LabelItem, passed: bool | None, note: str = "") -> None:
    """None takes a label back."""
    case = replace(item.case, criteria=(), files=(), replies={}, source="")
    parts: dict[str, Any] = {"criterion": item.criterion, "case": case, "output": item.output}
    filled = {
        name: {key: value for key, value in asdict(part).items() if value or key in ("id", "input", "text")}
        for name, part in parts.items()
    }
    append_line(path, {"passed": passed, "note": note, **filled})
