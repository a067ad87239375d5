"""The tools that a study declares, and those that each case gets."""

import difflib
import re
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.errors import StudyError
from workbench.domain.scalars import suggestion
from workbench.domain.spec import StudySpec
from workbench.domain.tools import REFERENCE_TOOL, TOOL_NAME, ToolSettings
from workbench.models.secrets import Secrets
from workbench.runners.tools import mcp_tools
from workbench.runners.tools.fixed import declared_tool, implied_tool, is_broken_rule, rule_conditions, with_reply
from workbench.runners.tools.functions import function_tool, outlined_tool
from workbench.runners.tools.tables import table_tool
from workbench.runners.tools.tool import Tool, by_name
from workbench.runners.workspace import WORKSPACE_TOOLS, checks_files
from workbench.user_files.functions import read_function
from workbench.user_files.programs import named_files_digest

# A run's server tools. Two runs of one study may be open at once.
_served: ContextVar[list[Tool]] = ContextVar("served")


class Toolset:
    """Only `identity`, `opened` and `for_case` run the files of Python tools. The rest goes by their text."""

    def __init__(self, spec: StudySpec) -> None:
        self._spec, settings = spec, spec.settings.tools
        self._servers = [tool for tool in settings if tool.mcp]
        self._settings = [tool for tool in settings if tool.kind not in ("mcp", "workspace")]
        with self._placed():
            self._written = {tool.python: read_function(tool.python, spec.folder) for tool in settings if tool.python}
            self._outlined = [self._outline(tool) for tool in self._settings]
        self._always_workspace = any(tool.workspace for tool in settings)

    @property
    def identity(self) -> list[Any]:
        folder = self._spec.folder
        servers = [
            (mcp_tools.server_name(server), server.only, named_files_digest(server.mcp or (), folder))
            for server in self._servers
        ]
        workspace = ["workspace"] if self._always_workspace else []
        return [*((tool.declaration, tool.source) for tool in self._declared), *servers, *workspace]

    @property
    def notes(self) -> list[str]:
        return [note for tool in self._outlined for note in tool.notes]

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        secrets = Secrets(self._spec.folder)
        async with AsyncExitStack() as stack:
            served: list[Tool] = []
            for server in self._servers:
                served += await stack.enter_async_context(mcp_tools.connected(server, self._spec.folder, secrets))
            stack.callback(_served.reset, _served.set(served))
            if self._known_late and (problem := next(self._misnamed_tools(self._study_tools()), None)):
                raise StudyError(problem)
            yield

    def for_case(self, case: Case, *, files_by_tool: bool) -> dict[str, Tool]:
        return self._with_own_tools(self._study_tools(), case, files_by_tool)

    def outlined_for(self, case: Case, *, files_by_tool: bool) -> dict[str, Tool]:
        """Without the tools of servers."""
        return self._with_own_tools(by_name(self._outlined), case, files_by_tool)

    def has_tools(self, case: Case, *, files_by_tool: bool) -> bool:
        return bool(self._servers or self.outlined_for(case, files_by_tool=files_by_tool))

    def problems(self) -> list[str]:
        """If some tool is known only once it runs, these come to light when a run starts."""
        return [] if self._known_late else list(dict.fromkeys(self._misnamed_tools(by_name(self._outlined))))

    @property
    def _known_late(self) -> bool:
        return bool(self._servers) or any(written.signature is None for written in self._written.values())

    @cached_property
    def _declared(self) -> list[Tool]:
        with self._placed():
            pairs = zip(self._settings, self._outlined, strict=True)
            return [function_tool(each, self._written[each.python]) if each.python else tool for each, tool in pairs]

    def _study_tools(self) -> dict[str, Tool]:
        return by_name([*self._declared, *_served.get([])])

    def _with_own_tools(self, shared: Mapping[str, Tool], case: Case, files_by_tool: bool) -> dict[str, Tool]:
        tools = dict(shared)
        if self._always_workspace or checks_files(case) or (case.files and files_by_tool):
            tools = {tool.name: tool for tool in WORKSPACE_TOOLS} | tools
        for name, reply in case.replies.items():
            tools[name] = with_reply(tools.get(name) or implied_tool(name, reply), reply)
        return tools

    def _outline(self, settings: ToolSettings) -> Tool:
        if settings.python:
            return outlined_tool(settings, self._written[settings.python])
        if settings.table:
            return table_tool(settings, self._spec.folder)
        return function_tool(settings) if settings.function else declared_tool(settings)

    @contextmanager
    def _placed(self) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            raise StudyError(f"{self._spec.path}, `tools`: {error}") from None

    def _misnamed_tools(self, declared: Mapping[str, Tool]) -> Iterator[str]:
        """A misspelt name would pass `tool_not_called` every time, or let a live tool run in place of a reply."""
        cases = self._spec.cases
        known = {name: None for case in cases for name in self._with_own_tools(declared, case, True)}
        known |= {REFERENCE_TOOL: None} if self._spec.skill.references else {}
        described = {tool.name: tool for tool in WORKSPACE_TOOLS} | dict(declared)
        for settings in self._spec.settings.tools:
            yield from _faulty_rules({settings.name or "": settings.reply}, described)
        for case in cases:
            yield from _faulty_rules(case.replies, described)
            for criterion in (each for each in case.criteria if each.kind in ("tool_called", "tool_not_called")):
                wanted = criterion.options.get("with", ())
                yield from _unknown_arguments(f"Criterion `{criterion.id}`", wanted, described.get(criterion.argument))
            for name in (name for name in case.replies if name not in declared):
                if close := difflib.get_close_matches(name, declared, n=1, cutoff=0.8):
                    cure = f"Did you mean `{close[0]}`? If not, list it under `tools`."
                    yield f"`replies` names `{name}`, which is not one of the study's tools. {cure}"
                elif not re.fullmatch(TOOL_NAME, name):
                    yield f"`replies` names `{name}`. A tool's name has only letters, digits, _ and -."
            yield from _unknown_in_criteria(case, known)


def _faulty_rules(replies: Mapping[str, Any], tools: Mapping[str, Tool]) -> Iterator[str]:
    for name, reply in replies.items():
        if is_broken_rule(reply):
            yield f"A reply of `{name}` is wrong. Write each rule as {{when: {{argument: value}}, reply: text}}."
        for when in rule_conditions(reply):
            yield from _unknown_arguments("A fixed reply's `when`", when, tools.get(name))


def _unknown_arguments(holder: str, names: Iterable[str], tool: Tool | None) -> Iterator[str]:
    """An argument that no call can have would never match."""
    if tool and (known := tool.parameters.get("properties")) and not tool.parameters.get("additionalProperties"):
        for name in (name for name in names if name not in known):
            yield f"{holder} names the argument `{name}`, which `{tool.name}` does not take. {suggestion(name, known)}"


def _unknown_in_criteria(case: Case, known: Collection[str]) -> Iterator[str]:
    for criterion in case.criteria:
        if criterion.kind in ("tool_called", "tool_not_called", "tool_order"):
            names = criterion.argument if isinstance(criterion.argument, list) else [criterion.argument]
            for name in (name for name in names if name not in known):
                cure = suggestion(name, known) if known else "Add it under `tools`."
                yield f"Criterion `{criterion.id}` names the tool `{name}`, which this study does not have. {cure}"
