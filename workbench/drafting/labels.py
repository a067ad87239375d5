"""An owner's own verdicts on outputs, in a file beside the study. A line is added for each, and the latest counts."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import StoreError
from workbench.domain.samples import Output
from workbench.domain.scalars import typed
from workbench.drafting.evidence import pair_id
from workbench.formats.documents import read_document

FORMAT = 1


@dataclass(frozen=True)
class Item:
    """One judged criterion on one output. It holds all that the judge sees, so it outlives the run it came from."""

    criterion: Criterion
    case: Case
    output: Output

    @cached_property
    def id(self) -> str:
        return f"o{digest(self.criterion.fingerprint, pair_id(self.case, self.output))[:9]}"  # never a number


@dataclass(frozen=True)
class Label:
    item: Item
    passed: bool
    note: str = ""  # why, which helps whoever rewrites the judge's instructions


def read_labels(path: Path) -> dict[str, Label]:
    """By item id, the latest last."""
    labels: dict[str, Label] = {}
    for row in read_document(path) if path.exists() else ():
        try:
            if int(row["format"]) > FORMAT:
                raise StoreError(f"{path} is from a newer workbench. Upgrade to read it.")
            case = Case.from_dict({**typed(row["case"]), "criteria": ()})
            item = Item(Criterion(**typed(row["criterion"])), case, Output.from_dict(typed(row["output"])))
            labels.pop(item.id, None)
            if row["passed"] is not None:
                labels[item.id] = Label(item, {True: True, False: False}[row["passed"]], str(row.get("note", "")))
        except (KeyError, TypeError, ValueError):
            place = row.place() if hasattr(row, "place") else path
            raise StoreError(f"{place}: this is not a label. Restore the line, or delete it.") from None
    return labels


def write_label(path: Path, item: Item, passed: bool | None, note: str = "") -> None:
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
        file.write(b"\n" * (file.read() not in (b"", b"\n")) + line + b"\n")  # an editor may drop the last line end
