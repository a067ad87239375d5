"""Loads a study from study.yaml, or from the other tool's files that stand in for it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case, TriggerQuery
from workbench.domain.edits import Edit, EditDoesNotApply
from workbench.domain.errors import StudyError
from workbench.domain.scalars import is_null
from workbench.domain.settings import Settings
from workbench.domain.skill import MAIN, Skill
from workbench.domain.spec import StudySpec
from workbench.formats import values
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import MAX_SKILL_BYTES, noting_reads, read_text
from workbench.formats.other_tools import evals, plugin_evals
from workbench.formats.other_tools.promptfoo_prompts import first_prompt
from workbench.formats.sources import file_rows, given_rows, open_study
from workbench.formats.study import prose
from workbench.formats.study.cases import CaseReader, expected_is_unused
from workbench.formats.study.editable import editable_parts
from workbench.formats.study.settings import read_settings
from workbench.formats.study.skill_file import (
    RESOURCE_FOLDERS,
    is_skill_folder,
    read_skill,
    skill_file,
    specification_notes,
    tool_notes,
)
from workbench.formats.study.triggers import drafted_file, read_trigger_file, read_triggers
from workbench.models.secrets import Secrets
from workbench.user_files.confine import OutsideFolder, confine

CONTENT_KEYS = (
    "skill",
    "cases",
    "extra_cases",
    "criteria",
    "template",
    "judge_instructions",
    "first_edits",
    "editable",
    "triggers",
    "leave_out_unrunnable",
    "logs",
    "complaints",
)
EDIT_KEYS = ("find", "replace", "criterion", "hypothesis")


def load_spec(path: Path, *, overrides: Mapping[str, Any] | None = None, draft: bool = False) -> StudySpec:
    """Read and validate a study. With `draft`, it may still lack cases or criteria.

    `overrides` replace top-level keys, `models` role by role and `budget` limit by limit. None overrides nothing.
    """
    with noting_reads() as read:
        spec = _read_spec(path, overrides, draft)
    return replace(spec, files=tuple(sorted(read)), notes=tuple(dict.fromkeys(spec.notes)))


def _read_spec(path: Path, overrides: Mapping[str, Any] | None, draft: bool) -> StudySpec:
    given = Fields({key: value for key, value in (overrides or {}).items() if value is not None}, "The arguments")
    opened = open_study(Path(path).expanduser())
    study, folder, notes = opened.study, opened.folder, opened.notes
    Secrets(folder)  # so that its keys are hidden from any error below
    for fields in (study, given):
        values.refuse_unknown(fields, [*CONTENT_KEYS, *Settings.model_fields], "the study")
    keys = _Keys(study, given, folder, notes)
    for key in ("cases", "criteria", "triggers") if draft else ():
        keys.forget_missing_file(key)
    settings = read_settings(study, given, folder)
    empty = None if keys.has("skill") else Skill(folder / "SKILL.md", "", name=folder.name)
    if empty and not opened.starts_empty:
        if opened.is_study_file:
            raise study.error("no skill is named. In study.yaml, add `skill:` with its Markdown file or its folder.")
        raise StudyError(f"{study.file} has no skill. Put the instructions to measure in {folder / 'SKILL.md'}.")
    named = empty.path if empty else keys.path("skill")
    with values.placed(keys.source("skill"), "skill"):
        skill_path = skill_file(named)
    skill_folder = skill_path.parent if is_skill_folder(named) and not opened.skill_alone and not empty else None

    reader = CaseReader(folder, skill_path, values.text_of(keys.source("template"), "template"), draft, notes=notes)
    reader.instructions = (empty or read_skill(named, alone=True)).body
    reader.leave_out_unrunnable = keys.truth("leave_out_unrunnable")
    reader.shared = reader.criteria(keys.items("criteria"), keys.source("criteria"))
    reader.foreign = not opened.is_study_file and "cases" not in given
    cases = _cases(keys, reader, skill_folder)
    triggers = _triggers(keys, reader, skill_folder)
    problems = list(reader.missing.values())
    if not cases and not draft:
        may_score_logs = opened.is_study_file and (keys.has("logs") or not keys.has("cases"))
        if not triggers and not may_score_logs:
            raise _no_cases(keys)
        problems.append(str(_no_cases(keys)))

    instructions = read_text(keys.path("judge_instructions")) if keys.has("judge_instructions") else None
    first_edits = _first_edits(keys)
    logs = tuple(folder / Path(name).expanduser() for name in values.texts_of(keys.source("logs"), "logs"))
    complaints = values.mapping_of(keys.source("complaints"), "complaints")
    withheld = {Path(study.file), *keys.used, *reader.used, *_named_files(settings.model_dump(), folder)}
    withheld |= {*_private_fixtures(cases, folder, skill_path), *logs}
    skill = empty or read_skill(named, withheld=withheld - {skill_path, *skill_path.parents}, alone=opened.skill_alone)
    skill = first_prompt(skill) if reader.skill_holds_prompts else skill
    first_edits = tuple(replace(e, part=skill.part_named(e.part)) if e.part != MAIN else e for e in first_edits)
    if not (editable := editable_parts(_patterns(keys), skill, notes)):
        raise keys.source("editable").error(notes[-1], "editable")
    return StudySpec(
        path=Path(study.file),
        folder=folder,
        skill=skill,
        cases=cases,
        settings=settings,
        judge_instructions=instructions,
        first_edits=first_edits,
        editable=editable,
        trigger_queries=triggers,
        shared=reader.shared,
        logs=logs,
        complaints={str(name): values.texts_of(complaints, name) for name in complaints},
        notes=(*specification_notes(skill), *tool_notes(skill, settings), *notes, *_edit_notes(first_edits, skill)),
        problems=tuple(problems),
    )


class _Keys:
    """The study's top-level keys, each from the arguments if they give it and otherwise from the file."""

    def __init__(self, study: Fields, given: Fields, folder: Path, notes: list[str]) -> None:
        self.study, self.given, self.folder, self.notes = study, given, folder, notes
        self.used: set[Path] = set()

    def source(self, key: str) -> Fields:
        return self.given if key in self.given else self.study

    def has(self, key: str) -> bool:
        return not is_null(self.source(key).get(key))

    def truth(self, key: str) -> bool:
        if self.has(key) and values.truth(self.source(key)[key]) is None:
            raise self.source(key).error(f"`{key}` should be true or false.", key)
        return bool(values.truth(self.source(key).get(key)))

    def names_file(self, key: str) -> bool:
        return self.has(key) and isinstance(self.source(key)[key], str | PathLike)

    def forget_missing_file(self, key: str) -> None:
        if key not in self.given and self.names_file(key) and not values.exists(self.folder / self.study[key]):
            del self.study[key]

    def path(self, key: str) -> Path:
        """A path among the arguments is tried from the working folder first."""
        from_here = key in self.given and self.names_file(key) and values.exists(Path(self.given[key]))
        path = values.path_of(self.source(key), key, Path.cwd() if from_here else self.folder)
        self.used.add(path.resolve())
        return path

    def items(self, key: str) -> list[Any]:
        """A list given in place or in a file, where it may sit under the same key."""
        source = self.source(key)
        if self.names_file(key):
            document = read_document(path := self.path(key), self.notes)
            source = document if isinstance(document, Fields) and key in document else Fields({key: document}, path)
            values.refuse_unknown(source, [key], f"a file of {key}")
        return values.list_of(source, key)


def _cases(keys: _Keys, reader: CaseReader, skill_folder: Path | None) -> tuple[Case, ...]:
    file = keys.path("cases") if keys.names_file("cases") else None
    if skill_folder and not keys.has("cases"):
        file = evals.find_evals(skill_folder) or plugin_evals.find_suite(skill_folder)
    rows = file_rows(file, reader) if file else given_rows(keys.source("cases"), reader)
    extra = keys.given if "cases" in keys.given else keys.source("extra_cases")
    cases = reader.cases([*rows, *values.mappings_of(extra, "extra_cases", "{id: late, input: Where is it?}")])
    cases = prose.with_approved(cases, Path(keys.study.file).parent / prose.APPROVED_FILE)
    if unused := [case.id for case in cases if expected_is_unused(case)]:
        reader.notes.append(
            f"No criterion looks at the expected answer of {len(unused)} of the cases, such as `{unused[0]}`. "
            "To score it, add `contains_expected`, `equals_expected` or a `judge` question."
        )
    if offers := prose.offers(cases):
        example = f'such as "{offers[0].prose}"'
        reader.notes.append(
            f"Code could check {len(offers)} of the judge's criteria, {example}. See `workbench exact`."
        )
    return cases


def _no_cases(keys: _Keys) -> StudyError:
    if keys.names_file("cases"):
        return StudyError(f"{keys.path('cases')} holds no cases. Add at least one.")
    cure = "List at least one under `cases` in study.yaml, or in the skill's evals/evals.json."
    cure += " `workbench logs` needs none." if keys.has("logs") else ""
    return keys.source("cases").error(f"there are no cases. {cure}", "cases")


def _triggers(keys: _Keys, reader: CaseReader, skill_folder: Path | None) -> tuple[TriggerQuery, ...]:
    source = keys.source("triggers")
    if keys.has("triggers") and not keys.names_file("triggers"):
        return read_triggers(source["triggers"], source, reader.notes)
    files = [keys.path("triggers")] if keys.has("triggers") else evals.find_trigger_files(skill_folder)
    if not keys.has("triggers") and (drafted := drafted_file(reader.skill, skill_folder)).is_file():
        files.append(confine(drafted.parent, drafted))
    found = [read_trigger_file(file, reader.notes) for file in files]
    return read_triggers([*found, *([] if keys.has("triggers") else reader.triggers)], source, reader.notes)


def _named_files(setting: Any, folder: Path) -> Iterator[Path]:
    """The files that settings name, such as a tool's table, unless they are among a skill's own resources."""
    if isinstance(setting, dict | list | tuple):
        for item in setting.values() if isinstance(setting, dict) else setting:
            yield from _named_files(item, folder)
    elif isinstance(setting, str):
        with suppress(OutsideFolder):
            path = confine(folder, setting.partition(":")[0])
            if path.is_file() and path.relative_to(folder).parts[0] not in RESOURCE_FOLDERS:
                yield path


def _private_fixtures(cases: tuple[Case, ...], folder: Path, skill_path: Path) -> set[Path]:
    """As a reference, one case's file would reach every other case, and the proposer even if the case is held out."""
    names = {name for case in cases for name in case.files}
    instructions = read_text(skill_path, MAX_SKILL_BYTES) if names else ""
    home, private = skill_path.parent, set()
    for path in (folder / name for name in names if home in (folder / name).parents):
        name = path.relative_to(home).as_posix() + "/" * path.is_dir()
        if name.partition("/")[0] not in RESOURCE_FOLDERS and name not in instructions:
            private.add(path)
    return private


def _patterns(keys: _Keys) -> list[str]:
    source = keys.source("editable")
    given = source["editable"] if keys.has("editable") else []
    patterns = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(pattern, str) and pattern.strip() for pattern in patterns):
        raise source.error('`editable` should list patterns, such as [SKILL.md, "references/*.md"].', "editable")
    return patterns


def _first_edits(keys: _Keys) -> tuple[Edit, ...]:
    items = [
        {key: getattr(item, key) for key in EDIT_KEYS} | {"file": item.part} if isinstance(item, Edit) else item
        for item in keys.items("first_edits")
    ]
    source = keys.source("first_edits").adopt({"first_edits": items}, "first_edits")
    edits = []
    for fields in values.mappings_of(source, "first_edits", "{find: old, replace: new}"):
        values.refuse_unknown(fields, [*EDIT_KEYS, "file"], "an edit")
        find, new, criterion, hypothesis = (values.text_of(fields, key) or "" for key in EDIT_KEYS)
        if find == new:
            raise fields.error("this edit changes nothing. Give it `replace`, and `find` unless it adds text.")
        edits.append(Edit(find, new, criterion, hypothesis, part=values.text_of(fields, "file") or MAIN))
    return tuple(edits)


def _edit_notes(edits: tuple[Edit, ...], skill: Skill) -> Iterator[str]:
    """Only notes, since a study has to stay usable once the version with its edits is promoted."""
    for number, edit in enumerate(edits, 1):
        try:
            edit.apply(skill.parts.get(edit.part, ""))
        except EditDoesNotApply as error:
            yield f"Edit {number} of `first_edits` does not apply to {skill.file_of(edit.part)}: {error}."
