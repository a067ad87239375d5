"""Reads a skill: a Markdown file, or a folder with SKILL.md and reference files."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.domain.errors import StudyError
from workbench.domain.settings import Settings
from workbench.domain.skill import Skill
from workbench.formats.documents import parse_yaml
from workbench.formats.files import MAX_SKILL_BYTES, read_exact_text, read_text, visible_files
from workbench.formats.values import plain_name
from workbench.store.swap import recover
from workbench.user_files.confine import confine

SPECIFIED_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_ADVISED_LINES = 500
RESOURCE_FOLDERS = ("references", "assets", "scripts")
# What a skill is tested with, which its model must never read.
_TEST_FOLDER = re.compile(r"evals?|evaluations?|tests?|notebooks|.*-workspace")
_TEST_FILE = re.compile(
    r"(study|cases|criteria|triggers?|grading|benchmark|exact|promptfooconfig|tests|(.*[-_.])?evals?)([-_.].*)?"
    r"\.(ya?ml|jsonl?|[ct]sv)|.*\.env|skill[-.].*\.(md|diff)|judge-v\d+\.(md|diff)"
)
_MARKS_TEST_FOLDER = ("study.yaml", "study.yml", "journal.jsonl")
# Beside SKILL.md, these count only if it names them. A table or a page there may be an export, with the answers.
_PAPERWORK = re.compile(
    r"(licen[cs]e|notice|copying|readme|changelog|contributing)([-_.].*)?|.*\.([ct]sv|html?|ipynb)", re.IGNORECASE
)


def find_file(folder: Path, *names: str) -> Path | None:
    """The first of these files in a folder, in any letter case."""
    entries = sorted(folder.iterdir(), reverse=True) if folder.is_dir() else []
    present = {entry.name.lower(): entry for entry in entries}
    return next((present[name.lower()] for name in names if name.lower() in present), None)


def is_skill_folder(named: Path) -> bool:
    """A file that merely happens to be called skill.md does not make its neighbours a skill."""
    return named.is_dir() or named.name == "SKILL.md"


def skill_file(path: Path) -> Path:
    """The Markdown file of a skill that is named by that file or by its folder."""
    if not (file := find_file(path, "SKILL.md") if path.is_dir() else path):
        raise StudyError(f"{path} has no SKILL.md. Name the skill's Markdown file, or a folder with SKILL.md.")
    return file.absolute().parent.resolve() / file.name


def read_skill(path: Path, *, withheld: Collection[Path] = (), alone: bool = False) -> Skill:
    """`withheld` are a study's own files and folders, which are never references. A skill `alone` has none."""
    alone = alone or not is_skill_folder(Path(path))
    path = skill_file(Path(path))
    recover(path.parent)
    skill = Skill.from_text(path, read_exact_text(path, MAX_SKILL_BYTES))
    skill = replace(skill, folder=None) if alone else skill
    front = front_matter(skill)[0]
    name, description = (
        str(value).strip() if isinstance(value := front.get(key), str) else "" for key in ("name", "description")
    )
    references = _references(skill, {other.resolve() for other in withheld})
    return replace(skill, name=name or skill.name, description=description, references=references)


def front_matter(skill: Skill, notes: list[str] | None = None) -> tuple[dict[str, Any], bool]:
    """The keys of the front matter, and whether it was valid YAML."""
    lines = skill.head.lstrip("\ufeff").strip().splitlines()[1:-1]
    text = "\n".join(["", *lines, ""])  # the first stands for the ---, so that lines keep their numbers
    if (fields := _parse(text, skill.path, notes)) is not None:
        return fields, True
    fields = {}
    for entry in re.split(r"(?m)^(?=[\w-]+:)", text):
        key, colon, value = entry.partition(":")
        if colon:
            fields |= _parse(entry, skill.path) or {key: " ".join(value.split())}
    return fields, False


def specification_notes(skill: Skill) -> list[str]:
    """Where a skill folder departs from the Agent Skills specification. None of it stops a run."""
    if not skill.body.strip():
        return [f"{skill.path.name} holds no instructions."]
    if skill.folder is None:
        return []
    notes: list[str] = []
    front, valid = front_matter(skill, notes)
    name = front.get("name")
    breaches = [f"it has no `{key}`" for key in ("name", "description") if not str(front.get(key) or "").strip()]
    if not valid:
        breaches.append("its front matter is not valid YAML, so put a value that holds a colon or a # in quotes")
    if isinstance(name, str) and name:
        if name != name.lower() or not re.fullmatch(r"[^\W_]+(-[^\W_]+)*", name):
            breaches.append("`name` should be lower-case letters and digits, joined by single hyphens")
        if name != skill.folder.name:
            breaches.append(f"`name` is {name}, but the folder is {skill.folder.name}")
    for key, longest in _LONGEST.items():
        if front.get(key) is not None and not isinstance(front[key], str):
            breaches.append(f"`{key}` should be text")
        elif (length := len((front.get(key) or "").strip())) > longest:
            breaches.append(f"`{key}` has {length:,} characters, over the limit of {longest:,}")
    if extra := [key for key in front if key not in SPECIFIED_KEYS]:
        breaches.append(f"other keys ({', '.join(extra)}) belong under `metadata`")
    if (lines := len(skill.body.splitlines())) > _ADVISED_LINES:
        breaches.append(f"it has {lines:,} lines, and under {_ADVISED_LINES} are advised")
    return notes + [f"{skill.path.name} departs from the Agent Skills specification: {each}." for each in breaches]


def tool_notes(skill: Skill, settings: Settings) -> list[str]:
    """An outside agent brings its own tools. Otherwise the target has only the study's."""
    front = front_matter(skill)[0]
    declared = next((front[key] for key in ("allowed-tools", "allowed_tools", "tools") if front.get(key)), "")
    names = dict.fromkeys(re.findall(r"[\w-]+", re.sub(r"\([^)]*\)", "", str(declared))))
    given = {plain_name(tool.name or (tool.python or "").rpartition(":")[2]) for tool in settings.tools}
    if settings.agent or not (lacking := [name for name in names if plain_name(name) not in given]):
        return []
    cure = "Without them the target can only pretend to use them. Give the study `tools`, or a `runner`."
    return [f"{skill.path.name} declares tools that the study does not name: {', '.join(lacking)}. {cure}"]


def _parse(text: str, file: Path, notes: list[str] | None = None) -> dict[str, Any] | None:
    try:
        fields = parse_yaml(text, file, notes) or {}
    except StudyError:
        return None
    return fields if isinstance(fields, dict) else None


def _references(skill: Skill, withheld: set[Path]) -> dict[str, str]:
    if (folder := skill.folder) is None:
        return {}
    references, files = {}, visible_files(folder)
    of_tests = {file.parent for file in files if file.name.lower() in _MARKS_TEST_FOLDER} - {folder}
    withheld = withheld | {each for each in of_tests if each.relative_to(folder).parts[0] not in RESOURCE_FOLDERS}
    for file in files:
        try:
            real = confine(folder, file.relative_to(folder))
            private = _is_private(file.relative_to(folder)) or _is_private(real.relative_to(folder))
            paperwork = file.parent == folder and _PAPERWORK.fullmatch(file.name) and file.name not in skill.body
            if not private and not paperwork and file != skill.path and withheld.isdisjoint([real, *real.parents]):
                references[file.relative_to(folder).as_posix()] = read_text(real, MAX_SKILL_BYTES)
        except StudyError:
            continue  # an image, a huge file or a link that leads out is nothing for a model to read
    return references


def _is_private(relative: Path) -> bool:
    first, *rest = relative.as_posix().lower().split("/")
    if any(part.startswith(".") or part in ("evals", "runs") for part in (first, *rest)) or relative.suffix == ".env":
        return True
    return bool(_TEST_FOLDER.fullmatch(first) if rest else _TEST_FILE.fullmatch(first))
