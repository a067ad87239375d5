"""Decides what kind of file holds a study or its cases, and hands it to that kind's reader."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.domain.errors import StudyError
from workbench.formats import values
from workbench.formats.documents import DOCUMENT_SUFFIXES, Fields, read_document
from workbench.formats.files import read_text, visible_files
from workbench.formats.other_tools import autoevaluation, evals, plugin_evals, promptfoo
from workbench.formats.other_tools.promptfoo_prompts import needs_nunjucks, prompt_file, prompt_texts
from workbench.formats.study.cases import CASE_KEYS, CaseReader
from workbench.formats.study.records import OTHER_NAMES, frame_records, is_case_column, record_rows
from workbench.formats.study.skill_file import find_file
from workbench.formats.tables.read import TABLE_SUFFIXES, read_data
from workbench.user_files.confine import confine

STUDY_FILES = ("study.yaml", "study.yml")
_OTHER_FILES = ("promptfooconfig.yaml", "promptfooconfig.yml", "promptfooconfig.json", "config.yaml", "config.yml")
_NOT_A_STUDY = (
    "A study is a folder with study.yaml, a skill folder or a plugin with evals, or an AutoEvaluation or promptfoo "
    "configuration. Make one with `workbench init`."
)


@dataclass
class Opened:
    study: Fields  # in a study file's own keys, whatever it was read from
    folder: Path
    notes: list[str] = field(default_factory=list)
    is_study_file: bool = False
    skill_alone: bool = False  # the files beside the skill are another tool's project, not its references
    starts_empty: bool = False  # the cases hold the whole prompt, so the skill may be still to be written


def open_study(path: Path) -> Opened:
    if not path.exists():
        raise StudyError(f"{path} does not exist. {_NOT_A_STUDY}")
    if path.name == "evals" and plugin_evals.own_suite(path.resolve().parent):
        path = path.resolve().parent
    file = _study_file(path.resolve()) if path.is_dir() else path.parent.resolve() / path.name
    folder = file.parent
    if file.suffix.lower() in (".md", ".markdown", ".txt"):
        if file.name == "SKILL.md" and (opened := _in_repository(folder)):
            return opened
        return Opened(Fields({"skill": folder if path.is_dir() else file}, file), folder)
    root = folder.parent if folder.name.lower() == "evals" else folder
    notes: list[str] = []
    document = read_document(file, notes) if file.suffix.lower() in DOCUMENT_SUFFIXES else None
    names_skill = isinstance(document, Fields) and "skill" in document and "evals" not in (*document, file.stem.lower())
    if file.name.lower() in STUDY_FILES or names_skill:
        if not isinstance(document, Fields):
            raise StudyError(f"{file} holds no keys. A study needs `skill`, `cases` and `criteria`.")
        return Opened(document, folder, notes, is_study_file=True)
    if isinstance(document, Fields) and autoevaluation.looks_like_autoevaluation(document):
        return Opened(autoevaluation.as_study(document, folder, notes), folder, notes, skill_alone=True)
    if find_file(root, "SKILL.md"):
        return Opened(Fields({"skill": root, "cases": file}, file), root)
    if promptfoo.looks_like_promptfoo(document) and isinstance(document, Fields):
        if prompt := prompt_file(document, folder):
            return Opened(Fields({"skill": prompt, "cases": file}, file), folder)
        is_plain = any(not needs_nunjucks(text) for text in prompt_texts(document, folder))
        return Opened(Fields({"cases": file}, file), folder, starts_empty=is_plain)
    if isinstance(document, Fields) and not {"evals", "tests"} & set(document):
        return Opened(document, folder, notes, is_study_file=True)
    shared = evals.shared_evals(root)
    return Opened(Fields({"skill": shared[1] if shared else None, "cases": file}, file), root)


def _in_repository(skill: Path) -> Opened | None:
    """A skill under skills/ that has no evals of its own may have them at its repository's root."""
    if skill.parent.name != "skills" or find_file(skill, "evals") or evals.find_evals(skill):
        return None
    root = skill.parents[2 if skill.parents[1].name == ".claude" else 1]
    with suppress(StudyError):  # they may be another skill's
        if (shared := evals.shared_evals(root)) and shared[1] == skill:
            return Opened(Fields({"skill": skill, "cases": shared[0]}, shared[0]), root)
    if suite := plugin_evals.own_suite(skill.parents[1]):
        return Opened(Fields({"skill": skill, "cases": suite}, skill / "SKILL.md"), skill.parents[1])
    return None


def _study_file(folder: Path) -> Path:
    skill = find_file(folder, "SKILL.md")
    if file := find_file(folder, *STUDY_FILES) or (skill and evals.find_evals(folder)):
        return file
    for name in _OTHER_FILES:
        file = find_file(folder, name)
        if file and (name.startswith("promptfoo") or autoevaluation.looks_like_autoevaluation(read_document(file))):
            return file
    if file := skill or evals.find_evals(folder):
        return file
    if plugin_evals.own_suite(folder):
        return plugin_evals.only_skill(folder) / "SKILL.md"
    below = [
        each.parent.relative_to(folder).as_posix()
        for depth in ("*", "*/*")
        for each in folder.glob(f"{depth}/SKILL.md")
    ]
    found = f" These folders in it hold a skill: {', '.join(sorted(below)[:20])}." if below else ""
    raise StudyError(f"{folder} has no study.yaml and no SKILL.md.{found} {_NOT_A_STUDY}")


def given_rows(source: Fields, reader: CaseReader) -> list[Fields]:
    """The cases that a study lists in place, or that Python gives as a list or a DataFrame."""
    if hasattr(source.get("cases"), "columns"):
        return _table_rows(frame_records(source["cases"], source), reader.folder / "DataFrame", reader)
    return values.cases_of(source, "cases")


def file_rows(path: Path, reader: CaseReader) -> list[Fields]:
    if plugin_evals.is_suite(path):
        return plugin_evals.PluginSuite(path, reader).rows()
    if path.is_dir():
        return _folder_rows(path, reader)
    data = read_data(path, lambda name: is_case_column(name, reader.template), reader.notes)
    rows = _table_rows if path.suffix.lower() in TABLE_SUFFIXES else _document_rows
    return rows(data, path, reader)


def _table_rows(records: list[Fields], path: Path, reader: CaseReader) -> list[Fields]:
    if promptfoo.looks_like_promptfoo(records[:1]):
        return promptfoo.Suite(records, path, reader).rows()
    return record_rows(records, reader)


def _document_rows(document: Any, path: Path, reader: CaseReader) -> list[Fields]:
    if promptfoo.looks_like_promptfoo(document):
        return promptfoo.Suite(document, path, reader).rows()
    records = evals.entries(document, path)
    keys = {key for record in records for key in record}
    is_skills_own = path.stem.lower() == "evals" or (isinstance(document, Fields) and "evals" in document)
    if is_skills_own or evals.looks_like_evals(records) or (path.name.lower() == "prompts.json" and "prompt" in keys):
        return evals.EvalsFile(path, reader).rows(document, records)
    if isinstance(document, Fields) and "cases" in document:
        values.refuse_unknown(document, ("cases",), "a file of cases")
    is_own_yaml = path.suffix.lower() in (".yaml", ".yml") and keys.isdisjoint(OTHER_NAMES["input"][1:])
    if keys <= set(CASE_KEYS) or (is_own_yaml and not keys.isdisjoint(("input", "input_file", "variables"))):
        return records
    return record_rows(records, reader, typed_by_hand=True)


def _folder_rows(folder: Path, reader: CaseReader) -> list[Fields]:
    """A case for each file. NAME.expected.txt holds the expected answer for NAME.txt."""
    files = [file for file in visible_files(folder) if file.stem.lower() != "readme"]
    names = {file: file.relative_to(folder).with_suffix("").as_posix() for file in files}
    inputs, answers = set(names.values()), {}
    for file, name in names.items():
        if (match := re.fullmatch(r"(.+)([-_. ])expected", name, re.IGNORECASE)) and match[1] in inputs:
            answers[match[1]] = file
        elif match and match[2] == ".":  # as-expected.txt may well be a case
            raise StudyError(f"{file} is the answer to no input. Add {match[1]}.txt beside it.")

    def text(file: Path | None) -> str | None:
        return read_text(confine(folder, file.absolute())).strip("\n") if file else None

    answer_files = set(answers.values())
    return [
        Fields({"id": name, "input": text(file), "expected": text(answers.get(name))}, file)
        for file, name in names.items()
        if file not in answer_files
    ]
