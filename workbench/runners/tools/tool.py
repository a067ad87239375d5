"""A tool as a model meets it, and one sample's use of its tools."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.errors import StudyError
from workbench.domain.redaction import redact
from workbench.domain.samples import Step
from workbench.domain.tools import REFERENCE_TOOL, TOOL_ERROR

LONGEST_RESULT = 40_000  # characters
Arguments = dict[str, Any]


class ToolError(Exception):
    """A call that did not work. The model is told why, and may try again."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema
    call: Callable[[Arguments, Path | None], Awaitable[Any]]  # also given the workspace, if the case has one
    fixed: bool = False
    source: str = ""  # a hash of the data or code behind it
    needs_workspace: bool = False
    notes: tuple[str, ...] = ()  # for `check`, on how its file was read

    @property
    def declaration(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


@dataclass
class Toolbox:
    tools: Mapping[str, Tool]
    workspace: Path | None
    trace: list[Step] = field(default_factory=list)

    async def use(self, name: str, arguments: str) -> str:
        """Run a call whose arguments are JSON text, and add it to the trace."""
        given: Arguments = {}
        try:
            given = _read_arguments(arguments)
            if name not in self.tools:
                raise ToolError(f"there is no tool `{name}`. The tools are: {', '.join(self.tools)}.")
            if missing := _missing(given, self.tools[name].parameters):
                raise ToolError(f"the argument `{missing[0]}` is missing.")
            result = as_text(await self.tools[name].call(given, self.workspace))
        except (ToolError, StudyError) as error:
            result = f"{TOOL_ERROR}{error}"
        self.trace.append(Step(name, given, clipped(redact(result, message=False))))
        return self.trace[-1].result

    @property
    def liveness(self) -> str | None:
        """Of the tools that were called or, if none was, of those on offer. Reading a reference says least."""
        offered = [name for name in self.tools if name != REFERENCE_TOOL]
        called = [step.tool for step in self.trace if step.tool in offered]
        kinds = {"fixed" if self.tools[name].fixed else "live" for name in called or offered or self.tools}
        return "mixed" if len(kinds) > 1 else next(iter(kinds), None)


def text_parameters(required: Mapping[str, str], optional: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The schema of text arguments, from each one's description."""
    described = {**required, **(optional or {})}
    properties = {name: {"type": "string"} | ({"description": d} if d else {}) for name, d in described.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


def by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise StudyError(
                f"Two tools are named `{tool.name}`. Give one another `name`, or leave it out with `only`."
            )
    return named


def safe_name(text: str) -> str:
    """In the letters that every provider accepts for a tool or an argument."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_")[:64]


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    try:
        return orjson.dumps(value, default=str, option=options).decode()
    except orjson.JSONEncodeError:
        return str(value)


def clipped(result: str) -> str:
    over = len(result) - LONGEST_RESULT
    return result if over <= 0 else f"{result[:LONGEST_RESULT]}\n[{over:,} more characters are left out]"


def _missing(given: Arguments, schema: Mapping[str, Any]) -> list[str]:
    """Null is a value, except for an argument that can only be text."""
    texts = {key for key, field in schema.get("properties", {}).items() if _is_only_text(field)}
    return [key for key in schema.get("required", ()) if key not in given or (given[key] is None and key in texts)]


def _is_only_text(field: Any) -> bool:
    return isinstance(field, Mapping) and field.get("type") == "string" and not field.get("nullable")


def _read_arguments(text: str) -> Arguments:
    try:
        arguments = orjson.loads(text.strip() or "{}")
        orjson.dumps([[[[[[arguments]]]]]])  # the journal nests them further, and has a limit on depth
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ToolError(f"the arguments are not a JSON object: {text[:200]}")
    return arguments
