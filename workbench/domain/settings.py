"""The settings of a study, with their defaults and limits. The manual prints each `description`."""

from collections.abc import Callable
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from workbench.domain.params import ADDRESSABLE, check_params
from workbench.domain.strict import Strict
from workbench.domain.tools import AGENTS, AgentSettings, Rivals, Tools

DEFAULT_CALLS = 300
EMBEDDED_JUDGE = "embedded/3b"
Role = Literal["target", "judge", "proposer"]
ROLES: tuple[Role, ...] = get_args(Role)


class ModelSettings(Strict):
    """A litellm model, an OpenAI-compatible endpoint, the embedded model, a Python function, an agent or `handoff`."""

    model: str = Field(default="embedded", min_length=1, description="The model's name")
    api_base: str | None = Field(default=None, description="The endpoint's address")
    api_key_env: str | None = Field(default=None, description="The variable that holds its key")
    python: str | None = Field(default=None, description="A function to use as the model, as `file.py:function`")
    function: Callable[..., Any] | None = Field(default=None, exclude=True)
    temperature: NonNegativeFloat | None = Field(
        default=None, description="How much its replies vary, if the model takes this"
    )
    max_tokens: PositiveInt | None = Field(default=None, description="The longest reply, in tokens")
    params: dict[str, Any] = Field(default={}, description="Further settings, such as `reasoning_effort`")
    tool_calling: bool | None = Field(default=None, description="Whether it has tool calling of its own")
    vision: bool | None = Field(default=None, description="Whether, as judge, it is sent images")
    timeout: PositiveFloat | None = Field(default=None, description="Seconds for a call: 600, or 900 if it is local")
    context: PositiveInt | None = Field(
        default=None,
        description="How many tokens it can read: litellm's figure, or else 32,000. Agents and `handoff` get 100,000",
    )
    input_price: NonNegativeFloat | None = Field(default=None, description="Dollars for a million tokens read")
    output_price: NonNegativeFloat | None = Field(default=None, description="Dollars for a million tokens written")

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"model": value}
        if callable(value):
            value = {"function": value}
        if isinstance(value, dict) and "model" not in value:
            if function := value.get("function"):
                return {**value, "model": f"python/{getattr(function, '__name__', type(function).__name__)}"}
            if value.get("python"):
                return {**value, "model": f"python/{value['python']}"}
            if value.get("api_base"):
                raise ValueError("`api_base` needs `model`, such as openai/my-model")
        return value

    @model_validator(mode="after")
    def _check_combination(self) -> "ModelSettings":
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both `input_price` and `output_price`")
        if self.api_base and urlsplit(self.api_base).scheme not in ("http", "https"):
            raise ValueError("`api_base` starts with http:// or https://, as in http://localhost:8000/v1")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("`api_key_env` is the name of a variable, such as MY_KEY; put the key itself in .env")
        if self.preset and (self.temperature is not None or self.max_tokens or self.params or self.api_key_env):
            raise ValueError(f"{self.preset} takes no `temperature`, `max_tokens`, `params` or `api_key_env`")
        check_params(self.params)
        provider, slash, _ = self.model.partition("/")
        if "://" in self.model and not self.is_function:
            raise ValueError("`model` is a name; give its address as `api_base`")
        if self.api_base and slash and provider not in ADDRESSABLE and not self.is_function:
            raise ValueError(
                f"`api_base` cannot go with {provider}/, which might send it this computer's own credentials. "
                f"For an OpenAI-compatible endpoint, write openai/{self.model}; else set the address in the environment"
            )
        return self

    @property
    def is_function(self) -> bool:
        return bool(self.function or self.python)

    @property
    def is_handoff(self) -> bool:
        return self.model == "handoff" and not self.is_function

    @property
    def preset(self) -> str | None:
        """The coding agent that it names, as `codex` and `claude-code/sonnet` do."""
        name = self.model.partition("/")[0]
        return name if name in AGENTS and not self.is_function and not self.api_base else None

    @property
    def preset_flags(self) -> tuple[str, ...]:
        return (f"--model={name}",) if (name := self.model.partition("/")[2]) else ()

    @property
    def provider(self) -> str:
        """Models with the same provider share a limit on calls at once."""
        if self.api_base:
            return urlsplit(self.api_base).netloc.rpartition("@")[2]
        return self.model if self.model.endswith(".gguf") else self.model.partition("/")[0]

    @property
    def identity(self) -> dict[str, Any]:
        """What decides this model's replies, with nothing that could hold a key."""
        deciding = {"model", "temperature", "max_tokens", "tool_calling", "vision"}
        identity = self.model_dump(include=deciding, exclude_none=True)
        if self.api_base:
            url = urlsplit(self.api_base)
            identity["api_base"] = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        secret = ("key", "secret", "header", "credential", "password", "_token")
        return identity | {
            name: value
            for name, value in self.params.items()
            if name.endswith("_tokens") or not any(word in name for word in secret)
        }


class Models(Strict):
    target: ModelSettings = ModelSettings()
    judge: ModelSettings | None = None
    proposer: ModelSettings | None = None

    @field_validator("target")
    @classmethod
    def _check_target(cls, target: ModelSettings) -> ModelSettings:
        if target.is_handoff:
            raise ValueError("`handoff` can be the judge or the proposer, but not the target")
        return target

    def for_role(self, role: Role) -> ModelSettings:
        """The target stands in for a role left out, without its own limits on what it writes.

        The smaller embedded models judge little better than chance, so the largest stands in for them.
        """
        chosen: ModelSettings | None = getattr(self, role)
        changes: dict[str, Any] = {"max_tokens": None, "temperature": None}
        if role == "judge" and self.target.provider.lower() == "embedded" and not self.target.is_function:
            changes["model"] = EMBEDDED_JUDGE
        return chosen or self.target.model_copy(update=changes)


class Budget(Strict):
    """Whichever limit is reached first ends the run. With none given, it is 300 calls."""

    calls: PositiveInt | None = None
    usd: PositiveFloat | None = None
    hours: PositiveFloat | None = None
    rounds: PositiveInt | None = None

    @property
    def call_limit(self) -> int | None:
        return self.calls or (None if self.usd or self.hours or self.rounds else DEFAULT_CALLS)

    def __str__(self) -> str:
        limits = {"{:,} calls": self.call_limit, "${:g}": self.usd, "{:g} hours": self.hours, "{} rounds": self.rounds}
        return ", ".join(form.format(limit) for form, limit in limits.items() if limit)


class StopRules(Strict):
    """Reasons to end the search before its budget does. A perfect score always ends it."""

    target: float = Field(default=1.0, gt=0, le=1, description="The score to reach")
    target_rounds: PositiveInt = Field(default=2, description="How many rounds in a row must reach it")
    plateau: PositiveInt | None = Field(default=None, description="Rounds without a better version")
    discards: PositiveInt | None = Field(default=None, description="Edits discarded in a row, for one criterion")
    below_baseline: PositiveInt | None = Field(
        default=None, description="Rounds in a row that score below the original"
    )

    @model_validator(mode="before")
    @classmethod
    def _allow_never(cls, value: Any) -> Any:
        return {} if value == "never" else value


class Settings(Strict):
    models: Models = Field(default=Models(), description="`target`, `judge` and `proposer`, or one name for the target")
    budget: Budget = Field(default=Budget(), description="Limits on `calls`, `usd`, `hours` and `rounds`")
    stop: StopRules = Field(default=StopRules(), description="Reasons to end the search early, or `never`")
    strategy: Literal["pooled", "stepwise"] = Field(
        default="pooled", description="`pooled` tests many edits at once, and `stepwise` one at a time"
    )
    repeats: PositiveInt | None = Field(default=None, description="Samples of each case: up to 3, as the budget allows")
    concurrency: int = Field(default=32, ge=1, le=1024, description="How many calls go at once")
    seed: int = Field(default=0, ge=0, description="Decides the held-out cases and the search's choices")
    holdout: float = Field(default=0.4, ge=0, lt=1, description="The share of cases that the proposer never sees")
    max_growth: PositiveInt = Field(default=4000, description="Characters that edits may add, in all files")
    tools: Tools = Field(default=(), description="The tools that the target may call")
    runner: AgentSettings | None = Field(default=None, description="An outside agent that runs the skill")
    max_turns: PositiveInt = Field(
        default=20, description="The most replies to one message, while the target calls tools"
    )
    rivals: Rivals = Field(default=(), description="The skills that compete for trigger queries")

    @property
    def agent(self) -> AgentSettings | None:
        """The program that runs the skill: the `runner`, or else a target that is a coding agent."""
        target = self.models.target
        if self.runner or not target.preset:
            return self.runner
        return AgentSettings.model_validate({"preset": target.preset, "timeout": target.timeout or 600})
