"""Loads a study from study.yaml, or from the other tool's files that stand in for it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.domain.edits import Edit, EditDoesNotApply
from workbench.domain.scalars import is_null
from workbench.domain.settings import Settings
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.formats import values
from workbench.formats.cases import CaseReader
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import read_text
from workbench.formats.settings import read_settings
from workbench.formats.skill_file import read_skill, specification_notes
from workbench.formats.sources import case_rows, open_study
from workbench.formats.triggers import read_triggers

CONTENT_KEYS = ("skill", "cases", "criteria", "template", "judge_instructions", "first_edits", "triggers")
EDIT_KEYS = ("find", "replace", "criterion", "hypothesis")


def load_spec(path: Path, *, overrides: Mapping[str, Any] | None = None, draft: bool = False) -> StudySpec:
    """Read and validate a study. With `draft`, it may still lack cases or criteria.

    `overrides` replace top-level keys, except `models`, which is replaced role by role. None overrides nothing.
    """
    given = Fields({key: value for key, value in (overrides or {}).items() if value is not None}, "The arguments")
    study, folder, notes = open_study(Path(path).expanduser())
    for fields in (study, given):
        values.refuse_unknown(fields, [*CONTENT_KEYS, *Settings.model_fields], "the study")
    keys = _Keys(study, given, folder)
    if draft:
        for key in ("cases", "criteria", "triggers"):
            if keys.names_file(key) and keys.lacks_file(key):
                del study[key]
    settings = read_settings(study, given, folder)
    if not keys.has("skill"):
        raise study.error("the study names no skill. Add `skill:` with its Markdown file or its folder.")
    skill_path = keys.path("skill")

    reader = CaseReader(folder, values.text_of(keys.source("template"), "template"), draft, notes=notes)
    reader.shared = reader.criteria(keys.items("criteria"), keys.source("criteria"))
    source = keys.source("cases")
    cases = reader.cases(case_rows(keys.path("cases") if keys.names_file("cases") else None, source, reader))
    triggers = read_triggers(keys.items("triggers", whole=True), keys.source("triggers"))
    if not cases and not draft:
        raise source.error("the study has no cases. Add at least one under `cases`, with an `input`.", "cases")

    instructions = read_text(keys.path("judge_instructions")) if keys.has("judge_instructions") else None
    withheld = {Path(study.file), *keys.used, *reader.used} - {skill_path, *skill_path.parents}
    skill = read_skill(skill_path, withheld=withheld)
    return StudySpec(
        path=Path(study.file),
        folder=folder,
        skill=skill,
        cases=cases,
        settings=settings,
        judge_instructions=instructions,
        first_edits=_first_edits(keys, skill, notes),
        trigger_queries=triggers,
        notes=(*specification_notes(skill), *reader.notes),
        problems=tuple(reader.problems),
    )


class _Keys:
    """The study's top-level keys, each from the arguments if they give it and otherwise from the file."""

    def __init__(self, study: Fields, given: Fields, folder: Path) -> None:
        self.study, self.given, self.folder = study, given, folder
        self.used: set[Path] = set()

    def source(self, key: str) -> Fields:
        return self.given if key in self.given else self.study

    def has(self, key: str) -> bool:
        return not is_null(self.source(key).get(key))

    def names_file(self, key: str) -> bool:
        return self.has(key) and isinstance(self.source(key)[key], str | PathLike)

    def lacks_file(self, key: str) -> bool:
        return key not in self.given and not (self.folder / self.study[key]).exists()

    def path(self, key: str) -> Path:
        """A path among the arguments is tried from the working folder first."""
        from_here = key in self.given and self.names_file(key) and Path(self.given[key]).exists()
        self.used.add(path := values.path_of(self.source(key), key, Path.cwd() if from_here else self.folder))
        return path

    def items(self, key: str, *, whole: bool = False) -> Any:
        """A list given in place or in a file, where it may sit under the same key."""
        source = self.source(key)
        if self.names_file(key):
            document = read_document(path := self.path(key))
            source = document if isinstance(document, Fields) and key in document else Fields({key: document}, path)
        return source.get(key) if whole else values.list_of(source, key)


def _first_edits(keys: _Keys, skill: Skill, notes: list[str]) -> tuple[Edit, ...]:
    source = keys.source("first_edits")
    items = [_edit_fields(item) for item in keys.items("first_edits")]
    edits = []
    for fields in values.mappings_of(source.adopt({"first_edits": items}), "first_edits", "{find: old, replace: new}"):
        values.refuse_unknown(fields, EDIT_KEYS, "an edit")
        find, new, criterion, hypothesis = (values.text_of(fields, key) or "" for key in EDIT_KEYS)
        if find == new:
            raise fields.error("this edit changes nothing. Give it `replace`, and `find` unless it adds text.")
        edit = Edit(find, new, criterion, hypothesis)
        try:
            edit.apply(skill.body)
        except EditDoesNotApply as error:
            # A note, since a study has to stay usable once the version with this edit is promoted.
            notes.append(f"{fields.place('find')}: this edit does not apply, as {error} in {skill.path.name}.")
        edits.append(edit)
    return tuple(edits)


def _edit_fields(item: Any) -> Any:
    return {key: getattr(item, key) for key in EDIT_KEYS} if isinstance(item, Edit) else item
