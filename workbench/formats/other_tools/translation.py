"""What the readers of other tools' cases share: whatever is not carried over is counted, and named in a note."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workbench.criteria.build import default_id, slug
from workbench.domain.cases import CANNOT_RUN
from workbench.domain.scalars import typed
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.study.cases import CaseReader


class Translation:
    """One file, on its way to cases in a study's own keys."""

    def __init__(self, path: Path, reader: CaseReader) -> None:
        self.path, self.reader = path, reader
        self._unread: dict[str, None] = {}
        self._unrunnable: Counter[str] = Counter()

    def note(self, text: str) -> None:
        self.reader.notes.append(f"{self.path.name}: {text}")

    def skip(self, keys: Iterable[str]) -> None:
        self._unread.update(dict.fromkeys(keys))

    def note_skipped(self, cure: str = "") -> None:
        if self._unread:
            self.note(f"these keys are not used: {', '.join(self._unread)}. {cure}".rstrip())

    def counted(self, criteria: list[Fields]) -> list[Fields]:
        """Less those that the study leaves out, by a weight of 0 or as unrunnable."""
        weighty = [criterion for criterion in criteria if typed(criterion.get("weight")) != 0]
        if len(weighty) < len(criteria):
            self.note("assertions of weight 0 are left out.")
        self._unrunnable.update(criterion[CANNOT_RUN] for criterion in weighty if CANNOT_RUN in criterion)
        return [each for each in weighty if not (self.reader.leave_out_unrunnable and CANNOT_RUN in each)]

    def with_distinct_ids(self, criteria: list[Fields]) -> list[Fields]:
        """Other tools let ids repeat within a case. An exact repeat is one criterion, and any other gets a number."""
        taken, distinct = {criterion.id for criterion in self.reader.shared}, []
        for fields in {repr(fields): fields for fields in criteria}.values():
            stem = name = fields.get("id") or default_id(fields)
            number = 1
            while name in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add(name)
            distinct.append(fields.adopt({**fields, "id": name}))
        return distinct

    def scorable(self, rows: list[Fields], cure: str) -> list[Fields]:
        """Less the cases that have nothing to check."""
        if not rows:
            return rows
        if cannot := ", ".join(f"{what} ({count})" for what, count in self._unrunnable.items()):
            fate = "left out" if self.reader.leave_out_unrunnable else "unscored, unless `leave_out_unrunnable` is set"
            self.note(f"these assertions cannot run here and are {fate}: {cannot}.")
            cure = f"These assertions cannot run: {cannot}. {cure}"
        if self.reader.draft or self.reader.shared:
            return rows
        if not any(row["expected"] or any(CANNOT_RUN not in each for each in row["criteria"]) for row in rows):
            raise rows[0].error(f"this case has nothing to check. {cure}")
        if bare := ", ".join(str(row["id"]) for row in rows if not row["criteria"] and not row["expected"]):
            self.note(f"these cases have nothing to check and are left out: {bare}.")
        return [row for row in rows if row["criteria"] or row["expected"]]


def unrunnable(assertion: Fields, what: str) -> Fields:
    """Stands for an assertion that cannot run here, so that it stays in view, unscored."""
    written = {key: value for key, value in assertion.items() if key not in ("type", "weight")}
    wording = " ".join(f"{what}: {values.as_written(written.get('value') or written)}".split())
    return assertion.adopt(
        {"id": slug(wording), CANNOT_RUN: what, "description": wording, "weight": assertion.get("weight")}
    )


def tags_under(fields: Fields, keys: Iterable[str]) -> list[Any]:
    return [tag for key in keys for tag in values.list_of(fields, key) if isinstance(tag, str) and tag]
