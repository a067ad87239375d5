"""Makes a new study's folder: the study file, the notebooks, and an example's files."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.criteria.build import criterion_fields
from workbench.domain.conversations import as_body
from workbench.domain.errors import StudyError
from workbench.domain.scalars import suggestion
from workbench.domain.spec import StudySpec
from workbench.formats import yaml_edits
from workbench.formats.files import bundled, visible_files
from workbench.formats.load import load_spec
from workbench.formats.logs.read import LogReader, log_files
from workbench.formats.sources import STUDY_FILES
from workbench.formats.study.skill_file import find_file, skill_file
from workbench.store.versions import ARCHIVE
from workbench.tasks.drafting.drafts import with_free_id
from workbench.tasks.drafting.forms import from_question

_STARTER = Path(__file__).with_name("starter")
_LEFT_BY_RUNS = re.compile(rf".*-v\d+(\.\w+)?|.*\.env|{ARCHIVE}|runs|criteria-(draft|labels|notes|history)\..*")
_FROM_LOGS = "prompt.md"
_IGNORED = ".env\ndata/runs/\n.ipynb_checkpoints/\n"
_HEADER = "# `workbench draft` drafts criteria and cases for you to approve. `workbench check` shows the plan.\n"
_UNITS = {"calls": "calls?|", "usd": r"usd|dollars?|\$", "hours": "h|hrs?|hours?", "rounds": "rounds?"}


@dataclass
class Answers:
    """What the wizard asks. Any of it may be left out."""

    skill: Path | None = None
    cases: Path | Sequence[str] = ()  # a file, or the inputs themselves
    criteria: Path | Sequence[str] = ()  # a file, or yes/no questions
    models: Mapping[str, Any] = field(default_factory=dict)
    budget: Mapping[str, float] = field(default_factory=dict)
    logs: Sequence[Path] = ()


def example_names() -> list[str]:
    return sorted(path.name for path in bundled("examples", "data/inputs").iterdir() if path.is_dir())


def read_duration(text: str) -> dict[str, float]:
    """A budget from words such as `300 calls`, `$5`, `2 hours`, `20 minutes` or `10 rounds`."""
    if match := re.fullmatch(r"(\$?) *(\d{1,3}(?:,\d{3})+|\d*\.?\d+) *(\D*)", text.strip().lower()):
        amount, unit = float(match[2].replace(",", "")), match[1] + match[3]
        if re.fullmatch("m|mins?|minutes?", unit):
            amount, unit = round(amount / 60, 4), "hours"
        for name, pattern in _UNITS.items():
            if re.fullmatch(pattern, unit) and amount > 0 and (amount.is_integer() or name in ("usd", "hours")):
                return {name: amount}
    raise StudyError(f"`{text}` is no duration. Write it as 300 calls, $5, 2 hours, 20 minutes or 10 rounds.")


def create_study(folder: Path, answers: Answers, example: str | None = None) -> StudySpec:
    """Write the files that are missing. None is ever overwritten, and a study that does not load leaves nothing."""
    folder = folder.expanduser().resolve()
    if folder.exists() and not folder.is_dir():
        raise StudyError(f"{folder} is a file. Name a folder for the study, and give a skill with --skill.")
    only_notebooks = find_file(folder, *STUDY_FILES) and not example and answers == Answers()
    files = {} if only_notebooks else _study_files(folder, answers, example)
    for name, content in files.items():
        taken = find_file(folder, *STUDY_FILES) if name == STUDY_FILES[0] else folder / name
        if taken and taken.exists() and (taken.is_dir() or taken.read_bytes() != content):
            raise StudyError(f"{taken} already exists, and is never overwritten. Edit it, or name a new folder.")
    notebooks = bundled("notebooks", "notebooks").glob("*.ipynb")
    files |= {f"notebooks/{path.name}": path.read_bytes() for path in notebooks} | {".gitignore": _IGNORED.encode()}
    made: list[Path] = []
    try:
        for name, content in files.items():
            _create(folder / name, content, made)
        return load_spec(folder, draft=True)
    except (StudyError, OSError):
        for path in reversed(made):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()
        raise


def _study_files(folder: Path, answers: Answers, example: str | None) -> dict[str, bytes]:
    skill = answers.skill or (None if example else find_skill(folder))
    logs = [_relative(path, folder) for path in answers.logs]
    if example:
        if example not in (names := example_names()):
            raise StudyError(f"There is no example `{example}`. {suggestion(example, names)}")
        files = _copy(bundled("examples", "data/inputs") / example)
    elif answers.logs:
        prompt = _commonest_prompt([Path(os.path.normpath(folder / path)) for path in logs], needed=not skill)
        files = {} if skill else {_FROM_LOGS: prompt.encode()}
    else:
        files = {} if skill else _copy(_STARTER)
    given = {
        "skill": _relative(skill, folder) if skill else _FROM_LOGS if _FROM_LOGS in files else None,
        "logs": logs,
        "cases": _relative(answers.cases, folder) if isinstance(answers.cases, Path) else _cases(answers.cases),
        "criteria": _relative(answers.criteria, folder)
        if isinstance(answers.criteria, Path)
        else _criteria(answers.criteria),
        "models": {role: _model(model, folder) for role, model in answers.models.items()},
        "budget": answers.budget,
    }
    text = files.get(STUDY_FILES[0], _HEADER.encode()).decode()
    for key, value in given.items():
        text = yaml_edits.set_key(text, key, value) if value else text
    return files | {STUDY_FILES[0]: text.encode()}


def _commonest_prompt(logs: Sequence[Path], *, needed: bool) -> str:
    """Unless it is `needed`, this only makes sure that the log can be read."""
    counts, texts = Counter[int](), dict[int, str]()
    for conversation in islice(LogReader(log_files(logs)), None if needed else 1):
        if conversation.system.strip():
            counts[key := hash(conversation.system)] += 1
            if counts[key] > 1 or not texts:  # there may be as many prompts as conversations
                texts[key] = conversation.system
    if needed and not texts:
        raise StudyError("The log holds no system prompt to take as the skill. Name your skill with --skill.")
    return as_body(texts[max(texts, key=counts.__getitem__)]) if texts else ""


def find_skill(folder: Path) -> Path | None:
    """The skill that is already in a folder, if there is no doubt which it is."""
    if find_file(folder, "SKILL.md"):
        return folder
    found = [path for path in folder.glob("*.md") if path.stem.lower() != "readme"]
    found = [path for path in found if not _LEFT_BY_RUNS.fullmatch(path.name)]
    return skill_file(found[0]) if len(found) == 1 else None


def _model(model: Any, folder: Path) -> Any:
    if not isinstance(model, Mapping) or "python" not in model:
        return model
    file, _, function = model["python"].rpartition(":")
    return {**model, "python": f"{_relative(Path(file), folder)}:{function}"}


def _cases(inputs: Sequence[str]) -> list[dict[str, str]]:
    return [{"id": f"case-{number}", "input": text} for number, text in enumerate(inputs, 1)]


def _criteria(questions: Sequence[str]) -> list[dict[str, Any]]:
    taken: set[str] = set()
    return [criterion_fields(with_free_id(from_question(question), taken)) for question in dict.fromkeys(questions)]


def _relative(path: Path, folder: Path) -> str:
    """Files are named, not copied, so that promoting a version changes the real skill."""
    path = path.expanduser()
    found = next((each for each in (path, folder / path) if each.exists()), None)
    if found is None:
        raise StudyError(f"{path} does not exist. Correct the path.")
    return Path(os.path.relpath(found.resolve(), folder)).as_posix()


def _copy(source: Path) -> dict[str, bytes]:
    paths = (path.relative_to(source) for path in visible_files(source))
    wanted = (path for path in paths if not any(map(_LEFT_BY_RUNS.fullmatch, path.parts)))
    return {path.as_posix(): (source / path).read_bytes() for path in wanted}


def _create(path: Path, content: bytes, made: list[Path]) -> None:
    if path.exists():
        return
    for parent in reversed(path.parents):
        if not parent.exists():
            parent.mkdir()
            made.append(parent)
    with path.open("xb") as file:
        made.append(path)
        file.write(content)
