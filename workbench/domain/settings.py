"""The settings of a study, with their defaults and limits."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args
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

    model: str = Field(default="embedded", min_length=1)
    api_base: str | None = None
    api_key_env: str | None = None
    python: str | None = None  # file.py:function
    function: Callable[..., Any] | None = Field(default=None, exclude=True)
    temperature: NonNegativeFloat | None = None
    max_tokens: PositiveInt | None = None
    params: dict[str, Any] = {}  # further arguments for litellm, such as reasoning_effort
    tool_calling: bool | None = None
    vision: bool | None = None  # whether, as judge, it is sent images
    timeout: PositiveFloat | None = None  # seconds
    context: PositiveInt | None = None  # tokens
    input_price: NonNegativeFloat | None = None  # dollars for a million tokens
    output_price: NonNegativeFloat | None = None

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

    target: Annotated[float, Field(gt=0, le=1)] = 1.0
    target_rounds: PositiveInt = 2
    plateau: PositiveInt | None = None  # rounds without a better version
    discards: PositiveInt | None = None  # in a row, on one criterion
    below_baseline: PositiveInt | None = None  # changes in a row

    @model_validator(mode="before")
    @classmethod
    def _allow_never(cls, value: Any) -> Any:
        return {} if value == "never" else value


class Settings(Strict):
    models: Models = Models()
    budget: Budget = Budget()
    stop: StopRules = StopRules()
    strategy: Literal["pooled", "stepwise"] = "pooled"
    repeats: PositiveInt | None = None  # samples of each case; up to 3 by default, as the budget allows
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 32
    seed: Annotated[int, Field(ge=0)] = 0
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.4
    max_growth: PositiveInt = 4000  # characters that edits may add to the skill
    tools: Tools = ()
    runner: AgentSettings | None = None
    max_turns: PositiveInt = 20  # replies to one message, in a sample that calls tools
    rivals: Rivals = ()

    @property
    def agent(self) -> AgentSettings | None:
        """The program that runs the skill: the `runner`, or else a target that is a coding agent."""
        target = self.models.target
        if self.runner or not target.preset:
            return self.runner
        return AgentSettings.model_validate({"preset": target.preset, "timeout": target.timeout or 600})
