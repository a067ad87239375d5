"""The file of what awaits approval. No run reads it, and its owner may edit it by hand."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.domain.edits import Edit
from workbench.domain.errors import StudyError
from workbench.drafting.history_file import History
from workbench.drafting.study_file import StudyFile, write_text
from workbench.formats import values, yaml_edits
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import read_text
from workbench.formats.load import EDIT_KEYS
from workbench.tasks.drafting.drafts import Diagnosed, Drafts

SECTIONS = ("criteria", "delete", "cases", "first_edits")
_HEADER = """\
# Drafts that await your approval. Nothing here is used until you approve it.
# Reword or delete what you like. `workbench draft` tries it again, and `workbench approve` moves it into the study.
"""


def draft_path(study: StudyFile) -> Path:
    return study.beside("criteria-draft", ".yaml")


class DraftFile(Drafts):
    def __init__(self, study: StudyFile) -> None:
        path = draft_path(study)
        document = (read_document(path) if path.exists() else None) or Fields({}, path)
        if not isinstance(document, Fields):
            raise StudyError(f"{path} should hold the keys {', '.join(SECTIONS)}. Correct it, or delete it.")
        values.refuse_unknown(document, ("failure", "diagnosis", *SECTIONS), "a draft")
        rows = {key: values.mappings_of(document, key, "{id: short, ...}") for key in SECTIONS}
        stamps = [values.text_of(row, "replaces") for row in rows["criteria"]]
        for row in rows["criteria"]:
            row.pop("replaces", None)
        criteria = {each.id: each for each in study.reader().criteria(rows["criteria"], document)}
        deleted = {_id(row): values.text_of(row, "replaces") for row in rows["delete"]}
        cases = {case.id: case for case in study.reader().cases(rows["cases"])}
        edits = {_id(row): _edit(row) for row in rows["first_edits"]}
        self._ids = {"criteria": [*criteria], "delete": [*deleted], "cases": [*cases], "first_edits": [*edits]}
        for key, names in self._ids.items():
            if len(names) < len(rows[key]):
                raise document.error(f"an id is used twice under `{key}`. Give each its own.", key)
        self.case_rows = {name: {"id": name, **row} for name, row in zip(cases, rows["cases"], strict=True)}
        replaces = dict(zip(criteria, stamps, strict=True)) | deleted
        failure, diagnosis = (values.text_of(document, key) or "" for key in ("failure", "diagnosis"))
        self._own = [Diagnosed(failure, diagnosis)] if diagnosis else []  # an older file holds its diagnosis itself
        self._study, diagnoses = study, (*self._own, *History(study).diagnoses)
        super().__init__(path, diagnoses, criteria, tuple(deleted), replaces, cases, edits)

    def write(self, sections: Mapping[str, Mapping[str, Mapping[str, Any] | None]]) -> None:
        """By section and id: the new fields, or None to take the item out. This object is stale afterwards."""
        text, left = read_text(self.path) if self.path.exists() else _HEADER, 0
        for key, names in self._ids.items():
            items = sections.get(key, {})
            changed = {names.index(name): fields for name, fields in items.items() if name in names}
            added = [fields for name, fields in items.items() if fields and name not in names]
            text = yaml_edits.edit_list(text, key, changed, added)
            left += len(names) + len(added) - list(changed.values()).count(None)
        if left:
            write_text(self.path, text)
        else:
            for diagnosed in self._own:
                History(self._study).add(diagnosed)
            self.path.unlink(missing_ok=True)


def _edit(row: Fields) -> Edit:
    values.refuse_unknown(row, ("id", *EDIT_KEYS), "an edit")
    find, new, criterion, hypothesis = (values.text_of(row, key) or "" for key in EDIT_KEYS)
    return Edit(find, new, criterion, hypothesis)


def _id(row: Fields) -> str:
    if not (name := values.text_of(row, "id")):
        raise row.error("this item has no `id`. Give it one.")
    return name
