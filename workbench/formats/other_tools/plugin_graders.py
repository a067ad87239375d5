"""Turns a grader of a `claude plugin eval` suite into a criterion."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.criteria import patterns
from workbench.domain.cases import CANNOT_RUN
from workbench.domain.matching import path_matches
from workbench.domain.scalars import suggestion, typed
from workbench.domain.tools import REFERENCE_TOOL
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.files import visible_files

_OPTIONS = {
    "regex": ("pattern", "flags", "match", "target"),
    "tool_used": ("tool", "input_match", "min", "max"),
    "tool_order": ("before", "after"),
    "file_exists": ("path", "exists"),
    "llm": ("criteria", "focus"),
    "baseline": ("baseline_file", "criteria"),
}
_VIEWS = ("last_message", "trace", "files", "mock_calls")
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]", re.DOTALL)  # an escape, or a whole class


def grader_criterion(grader: Fields, skill: Path, fixtures: Sequence[str]) -> Fields:
    """`fixtures` are the files that the workspace starts with."""
    if (kind := _needed(grader, "type")) not in _OPTIONS:
        raise grader.error(f"there is no grader of the type `{kind}`. {suggestion(kind, _OPTIONS)}", "type")
    values.refuse_unknown(grader, ("name", "type", "weight", "arm", *_OPTIONS[kind]), f"a `{kind}` grader")
    check: dict[str, Any] | str = "a comparison with a stored transcript"  # or else what cannot run here
    if kind == "regex":
        check = _regex(grader)
    elif kind == "llm":
        check = _llm(grader)
    elif kind == "tool_used":
        check = _tool_used(grader, skill)
    elif kind == "tool_order":
        check = _tool_order(grader)
    elif kind == "file_exists":
        check = _file_exists(grader, fixtures)
    check = {CANNOT_RUN: check} if isinstance(check, str) else check
    return grader.adopt({"id": values.text_of(grader, "name"), **check, "weight": grader.get("weight")})


def matches_input(grader: Fields, arguments: dict[str, str]) -> bool:
    """Whether a `tool_used` grader would count a call with these arguments."""
    pattern = _python_pattern(grader, "input_match") if values.first_key(grader, "input_match") else ""
    with suppress(TimeoutError):
        return bool(patterns.search(pattern, json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))))
    raise grader.error("`input_match` ran out of time. Simplify its nested repeats.", "input_match")


def _needed(grader: Fields, key: str) -> str:
    if not (text := values.text_of(grader, key)):
        raise grader.error(f"this grader has no `{key}`. Add it, between two lines of --- if the file is Markdown.")
    return text


def _python_pattern(grader: Fields, key: str) -> str:
    """In JavaScript, \\w, \\d and \\b know only ASCII, and [^] is any character."""

    def translated(token: re.Match[str]) -> str:
        if token[0] == "[^]":
            return r"[\s\S]"
        return f"(?a:{token[0]})" if {*re.findall(r"\\(.)", token[0])} & {*"wWdDbB"} else token[0]

    pattern = _TOKEN.sub(translated, _needed(grader, key))
    try:
        return patterns.validate_pattern(pattern)
    except ValueError as error:
        raise grader.error(f"`{key}` is wrong: {error}.", key) from None


def _view(grader: Fields, key: str) -> tuple[str, str | None]:
    """What it looks at, and the path if that is a file."""
    if isinstance(grader.get(key), dict):
        return "file", _needed(values.mapping_of(grader, key), "path")
    if (view := values.text_of(grader, key) or _VIEWS[0]) not in _VIEWS:
        raise grader.error(f"`{key}` is one of {', '.join(_VIEWS)}, or {{source: file, path: NAME}}.", key)
    return view, None


def _regex(grader: Fields) -> dict[str, Any] | str:
    view, path = _view(grader, "target")
    if view not in ("last_message", "file"):
        return f"a regex on `{view}`"
    pattern, flags = _python_pattern(grader, "pattern"), values.text_of(grader, "flags") or ""
    wanted = re.fullmatch(r"contains|(not_contains)|count: ?(\d{1,4})", values.text_of(grader, "match") or "contains")
    if not wanted:
        raise grader.error("`match` is contains, not_contains or count:N.", "match")
    times = "Matches"
    if wanted[1] or wanted[2]:
        count, one = int(wanted[2] or 0), rf"[\s\S]*?(?:{pattern})"
        if count and re.search(r"\\[1-9]", pattern):
            return "a count of a regex that refers back"
        pattern = rf"\A(?>{one}){{{count}}}(?!{one})" if count else rf"\A(?!{one})"
        times = f"Has exactly {count} matches of" if count else "Does not match"
    modes = "".join(flag for flag in "ims" if flag in flags) + ("" if "m" in flags else "-m")
    pattern = f"(?{modes}:{pattern})"
    description = f"{f'{path}: ' if path else ''}{times} /{grader['pattern']}/{flags}"
    return {"description": description} | (
        {"file_matches": {"path": path, "pattern": pattern}} if path else {"regex": pattern, "turns": "last"}
    )


def _llm(grader: Fields) -> dict[str, Any] | str:
    view, path = _view(grader, "focus")
    if view == "mock_calls":
        return "a rubric on `mock_calls`"
    subject = {
        "last_message": "the last reply",
        "trace": "the whole session, with its tool calls,",
        "files": "the list of the files that were created",
        "file": f"the file {path}",
    }[view]
    return {"judge": f"Does {subject} pass this rubric? {_needed(grader, 'criteria').strip()}"}


def _tool_used(grader: Fields, skill: Path) -> dict[str, Any] | str:
    if (tool := _needed(grader, "tool")).startswith("mcp__"):
        return "a call to an MCP tool"
    least = grader.get("min") if values.first_key(grader, "min") else 1
    check = {"tool_called": tool, "at_least": least, "at_most": grader.get("max")}
    if not values.first_key(grader, "input_match"):
        return check
    files = visible_files(skill.parent) if tool == "Read" else ()
    own = [file for file in files if matches_input(grader, {"file_path": file.as_posix()})]
    if own and not any(matches_input(grader, {"file_path": f"/other{file.suffix}"}) for file in own):
        # Reading one of the skill's files is recorded under another name, with its path in the skill.
        paths = (json.dumps(file.relative_to(skill.parent).as_posix(), ensure_ascii=False) for file in own)
        return check | {"tool_called": REFERENCE_TOOL, "matching": "|".join(map(re.escape, paths))}
    return check | {"matching": _python_pattern(grader, "input_match")}


def _tool_order(grader: Fields) -> dict[str, Any] | str:
    given = (grader.get("before"), grader.get("after"))
    calls = [grader.adopt(call if isinstance(call, dict) else {"tool": call}) for call in given]
    tools = [_needed(call, "tool") for call in calls]
    if any(values.first_key(call, "input_match") for call in calls):
        return "an order of calls with `input_match`"
    if any(tool == "Skill" or tool.startswith("mcp__") for tool in tools):
        return "an order of calls to Skill or an MCP tool"
    return {"tool_order": tools}


def _file_exists(grader: Fields, fixtures: Sequence[str]) -> dict[str, Any]:
    """Only files that the run creates count."""
    path = _needed(grader, "path")
    given = sum(path_matches(name, path) for name in fixtures)
    if not isinstance(exists := typed(grader.get("exists", True)), bool):
        raise grader.error("`exists` should be true or false.", "exists")
    return {"file_exists": path, **({"at_least": given + 1} if exists else {"at_most": given})}
