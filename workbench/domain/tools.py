"""The settings of a study's tools, its outside agent and its rival skills."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from workbench.domain.strict import Strict

REFERENCE_TOOL = "read_reference"
TOOL_ERROR = "Error: "  # starts the result of a call that did not work
TOOL_NAME = r"[A-Za-z0-9_-]{1,64}"  # what providers accept
AGENTS = ("claude-code", "codex")  # that have a preset
AGENTS_AT_ONCE = 4
_KEYS_BY_KIND = {
    "table": {"name", "description", "key", "match_case"},
    "python": {"name", "description", "timeout"},
    "function": {"name", "description", "timeout"},
    "mcp": {"only", "env", "api_key_env", "timeout"},
    "workspace": set(),
    "reply": {"name", "description", "parameters"},
}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _arguments(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError("write the program and its arguments as a list, such as [python, main.py]")
    return [str(item) for item in value] if isinstance(value, list | tuple) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Arguments = Annotated[tuple[str, ...], BeforeValidator(_arguments), Field(min_length=1)]


class ToolSettings(Strict):
    """A table, a Python function, an MCP server, the workspace, or a tool that only gives fixed replies."""

    name: str | None = None
    description: str = ""
    table: str | None = None
    key: Names = ()  # the columns to look up by; the first by default
    match_case: bool = False
    python: str | None = None  # file.py:function
    function: Callable[..., Any] | None = Field(None, exclude=True)
    mcp: Arguments | None = None  # a command, or one URL
    only: Names = ()  # of the server's tools
    env: Names = ()  # variables that the server is given
    api_key_env: str | None = None
    workspace: bool | None = None
    parameters: dict[str, Any] = {}  # a description of each, or a JSON schema
    reply: Any = None  # for a case that fixes none
    timeout: PositiveFloat = 60

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if callable(value):
            return {"function": value}
        if isinstance(value, str):
            return {"workspace": True} if value == "workspace" else {"python" if ".py" in value else "table": value}
        return value

    @field_validator("mcp", mode="before")
    @classmethod
    def _allow_url(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) and _is_url(value) else value

    @model_validator(mode="after")
    def _check_combination(self) -> "ToolSettings":
        if stray := self.model_fields_set - _KEYS_BY_KIND[self.kind] - {self.kind}:
            raise ValueError(f"`{min(stray)}` does not go with `{self.kind}`; make each tool an item of its own")
        if self.kind == "reply" and not self.name:
            raise ValueError("a tool needs `table`, `python` or `mcp`, or a `name` and fixed replies")
        if self.name is not None and not re.fullmatch(TOOL_NAME, self.name):
            raise ValueError("a tool's name is only letters, digits, _ and -, such as look_up")
        if (self.url and self.env) or (self.api_key_env and not self.url):
            raise ValueError("an MCP command takes `env`, and an MCP address takes `api_key_env`")
        return self

    @property
    def kind(self) -> str:
        return next((kind for kind in _KEYS_BY_KIND if getattr(self, kind) is not None), "reply")

    @property
    def url(self) -> str | None:
        return self.mcp[0] if self.mcp and _is_url(self.mcp[0]) else None


class AgentSettings(Strict):
    """A program that runs the skill in place of the target model."""

    preset: Literal["claude-code", "codex"] | None = Field(default=None, description="`claude-code` or `codex`")
    command: Arguments | None = Field(default=None, description="The program and its arguments")
    skills_folder: str | None = Field(default=None, description="Where the skill is installed, if not `.agents/skills`")
    env: Names = Field(default=(), description="The variables with the keys that it may see")
    timeout: PositiveFloat = Field(default=600, description="Seconds, after which it is ended with its children")
    at_once: PositiveInt = Field(default=AGENTS_AT_ONCE, description="How many run at a time")

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"preset": value} if value in AGENTS else {"command": value}
        return {"command": value} if isinstance(value, list | tuple) else value

    @model_validator(mode="after")
    def _check_combination(self) -> "AgentSettings":
        if not self.preset and not self.command:
            raise ValueError("give `command`, or `preset`: claude-code or codex")
        if self.preset and self.skills_folder:
            raise ValueError("a preset has its own `skills_folder`")
        if any(name in argument for argument in self.command or () for name in ("{prompt}", "{input}")):
            raise ValueError("case text is never an argument; read it from standard input, or from {prompt_file}")
        return self


class Rival(Strict):
    """A skill that competes for queries: its name and description, or the path of one skill or a folder of them."""

    name: str = ""
    description: str = ""
    path: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_combination(self) -> "Rival":
        if bool(self.path) == bool(self.name.strip() and self.description.strip()):
            raise ValueError("give a rival `name` and `description`, or only its path")
        return self


Tools = Annotated[tuple[ToolSettings, ...], BeforeValidator(_listed)]
Rivals = Annotated[tuple[Rival, ...], BeforeValidator(_listed)]


def _is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))
