"""promptfoo's prompts, and the {{variables}} that fill them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.domain.skill import Skill
from workbench.domain.variables import PLACEHOLDER, placeholders, with_variables
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.files import MAX_FILE_BYTES, read_text
from workbench.formats.values import plain_name

FILE = "file://"
_NEXT_PROMPT = re.compile(r"(?<=\S)\s*\n[ \t]*---[ \t]*(?:\n|\Z)")
_NOT_TEXT = re.compile(r"""\w+://|exec:|[^\s{]+\.\w{1,5}(:\w+)?\Z|(\[\s*\{\s*"|- )role\b""")  # a file, code or a chat
_DEEPEST = 5  # promptfoo's own limit on variables within variables


def prompt_file(config: Fields, folder: Path) -> Path | None:
    """The configuration's prompt, if it is one text file."""
    prompts = values.list_of(config, "prompts")
    if len(prompts) == 1 and isinstance(prompts[0], str) and re.fullmatch(r"\S+\.(md|txt)", prompts[0]):
        return values.path_of(config, "prompts", folder, confined=True, name=prompts[0].removeprefix(FILE))
    return None


def prompt_texts(config: Fields, folder: Path) -> list[str]:
    """If `prompts` has one entry and it is plain text: that, or each prompt of its .txt file."""
    if file := prompt_file(config, folder):
        texts = _NEXT_PROMPT.split(read_text(file)) if file.suffix == ".txt" else [read_text(file)]
        return [text.strip() for text in texts if text.strip()]
    prompts = values.list_of(config, "prompts")
    is_text = len(prompts) == 1 and isinstance(prompts[0], str) and not _NOT_TEXT.match(prompts[0].strip())
    return [prompts[0].strip()] if is_text else []


def first_prompt(skill: Skill) -> Skill:
    """A file of several prompts as a skill: the first is measured and edited, and the others are kept."""
    if not (end := _NEXT_PROMPT.search(skill.body)):
        return skill
    tail = skill.body[end.start() :].replace("\n", skill.newline)
    return replace(skill, body=skill.body[: end.start()], tail=tail, mixed_body="")


def needs_nunjucks(text: str, variables: Iterable[str] | None = None) -> bool:
    """Whether it has a tag that is more than a variable or, if their names are given, a part of one of these."""
    text = with_variables(text, dict.fromkeys(placeholders(text) if variables is None else variables, ""))
    return bool(re.search(r"\{%|\{#.*#\}|\{\{-?\s*[\w(][^{}]*\}\}", PLACEHOLDER.sub("", text)))


def as_variables(given: Mapping[str, Any], wanted: Iterable[str], test: Fields) -> dict[str, str]:
    """Each value as text, with the variables that it uses filled in, and the `wanted` parts, such as `user.name`."""
    variables = {name: "" if value is None else values.as_written(value) for name, value in given.items()}
    for name in (*wanted, *placeholders("\n".join(variables.values()))):
        if name not in variables and (part := _part(given, name)) is not None:
            variables[name] = values.as_written(part)
    for _ in range(_DEEPEST):
        pieces = (piece for text in variables.values() for piece in re.findall(r"\{\{([^{}]*)\}\}", text))
        if sum(len(variables.get(piece.strip(), "")) for piece in pieces) > MAX_FILE_BYTES:
            raise test.error(f"its variables, filled in, come to over {MAX_FILE_BYTES / 1e6:g} MB. Make them smaller.")
        variables = {
            name: text if name in placeholders(text) else with_variables(text, variables)
            for name, text in variables.items()
        }
    return variables


def _part(value: Any, name: str) -> Any:
    for key in re.findall(r"[^.\[\]]+", name):
        members = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
        value = members.get(key) if isinstance(members, Mapping) else None
    return value


def fill(value: Any, variables: Mapping[str, str], holder: Fields) -> Any:
    if isinstance(value, dict):
        return {key: fill(item, variables, holder) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, variables, holder) for item in value]
    if not isinstance(value, str) or not (names := placeholders(value)):
        return value
    by_name = {plain_name(name): text for name, text in variables.items()}
    if missing := [name for name in names if plain_name(name) not in by_name]:
        raise holder.error(f"{{{{{missing[0]}}}}} is used, but a test lacks it. Add it to that test's `vars`.")
    return with_variables(value, {name: variables.get(name, by_name[plain_name(name)]) for name in names})
