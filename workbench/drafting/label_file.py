"""The file of labels, beside the study. A line is added for each, and the latest counts."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import StoreError
from workbench.domain.samples import Output
from workbench.domain.scalars import typed
from workbench.formats.documents import read_document
from workbench.tasks.drafting.labels import Label, LabelItem

FORMAT = 1


def read_labels(path: Path) -> dict[str, Label]:
    """By item id, the latest last."""
    labels: dict[str, Label] = {}
    for row in read_document(path) if path.exists() else ():
        try:
            if int(row["format"]) > FORMAT:
                raise StoreError(f"{path} is from a newer workbench. Upgrade to read it.")
            case = Case.from_dict({**typed(row["case"]), "criteria": ()})
            item = LabelItem(Criterion(**typed(row["criterion"])), case, Output.from_dict(typed(row["output"])))
            labels.pop(item.id, None)
            if row["passed"] is not None:
                labels[item.id] = Label(item, {True: True, False: False}[row["passed"]], str(row.get("note", "")))
        except (KeyError, TypeError, ValueError):
            place = row.place() if hasattr(row, "place") else path
            raise StoreError(f"{place}: this is not a label. Restore the line, or delete it.") from None
    return labels


def write_label(path: Path, item: LabelItem, passed: bool | None, note: str = "") -> None:
    """None takes a label back."""
    case = replace(item.case, criteria=(), files=(), replies={}, source="")
    parts: dict[str, Any] = {"criterion": item.criterion, "case": case, "output": item.output}
    filled = {
        name: {key: value for key, value in asdict(part).items() if value or key in ("id", "input", "text")}
        for name, part in parts.items()
    }
    line = orjson.dumps({"format": FORMAT, "passed": passed, "note": note, **filled})
    with path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        ends_a_line = file.read() in (b"", b"\n")  # an editor may drop the last line end
        file.write(line + b"\n" if ends_a_line else b"\n" + line + b"\n")
