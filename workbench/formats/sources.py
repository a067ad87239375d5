"""Decides what kind of file holds a study or its cases."""

from collections.abc import Mapping
from pathlib import Path

from workbench.domain.errors import StudyError
from workbench.formats import values
from workbench.formats.cases import CaseReader
from workbench.formats.documents import Fields, parse_json, read_document
from workbench.formats.files import read_text
from workbench.formats.skill_file import find_file


def open_study(path: Path) -> tuple[Fields, Path, list[str]]:
    file = find_file(path, "study.yaml", "study.yml") if path.is_dir() else path
    if file is None:
        raise StudyError(f"{path} has no study.yaml. Make one with `workbench init`.")
    file = file.parent.resolve() / file.name
    if not isinstance(study := read_document(file), Fields):
        raise StudyError(f"{file} is not a study. It needs the keys `skill`, `cases` and `criteria`.")
    return study, file.parent, []


def case_rows(path: Path | None, source: Fields, reader: CaseReader) -> list[Fields]:
    if path and path.suffix == ".jsonl":
        lines = enumerate(read_text(path).split("\n"), 1)
        return [parse_json(line, path, number) for number, line in lines if line.strip()]
    if path:
        document = read_document(path)
        source = document if isinstance(document, Fields) else Fields({"cases": document}, path)
    items = values.list_of(source, "cases")
    return [source.adopt(item if isinstance(item, Mapping) else {"input": item}, "cases") for item in items]
