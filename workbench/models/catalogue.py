"""What is known of a model before calling it: its name, and what it can do."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from workbench.domain.errors import ModelError
from workbench.domain.settings import ModelSettings
from workbench.models.local import embedded

ASSUMED_CONTEXT = 32_000
AGENT_CONTEXT = 100_000
CHARACTERS_PER_TOKEN = 4
LEAST_TOKENS = 16  # the Responses API refuses a lower limit
# What litellm makes of `reasoning_effort` for a Claude model that thinks within a budget.
_THINKING_BUDGETS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}


class Price(NamedTuple):
    """Dollars for one token."""

    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return self.input * input_tokens + self.output * output_tokens


@dataclass(frozen=True)
class Abilities:
    """What a model can do. Prompts and pacing are chosen from this, never from the model's name."""

    local: bool  # llama.cpp runs it on this computer: one call at a time, slow to read a new text, and it may run on
    follows_long_prompts: bool  # if not, it can copy a worked turn and little more
    calls_tools: bool  # by itself. A Python function does if it takes `tools`, which only its signature says
    sees: bool  # it takes images
    caches_only_marked: bool  # others find the stable start of a prompt by themselves
    context: int  # tokens of a request and its reply
    longest_reply: int | None  # tokens, if that is known
    lowest_limit: int  # on a reply's tokens, that the provider takes
    price: Price | None


def abilities(settings: ModelSettings) -> Abilities:
    local, listed = _is_local(settings), listing(settings)
    calls_tools = not local and bool(listed.get("supports_function_calling", True))
    openai_route = provider_name(settings) == "openai" or (settings.api_base and "/" not in settings.model)
    takes_parts = not (local or settings.is_handoff or settings.preset)
    return Abilities(
        local=local,
        follows_long_prompts=not local or embedded.follows_long_prompts(settings.model),
        calls_tools=calls_tools if settings.tool_calling is None else settings.tool_calling,
        sees=takes_parts and bool(listed.get("supports_vision") if settings.vision is None else settings.vision),
        caches_only_marked="claude" in settings.model and not openai_route,
        context=settings.context or _context(settings),
        longest_reply=listed.get("max_output_tokens"),
        lowest_limit=_lowest_limit(settings),
        price=_price(settings),
    )


def is_ollama(settings: ModelSettings) -> bool:
    return provider_name(settings) in ("ollama", "ollama_chat")


def describe(settings: ModelSettings) -> str:
    return embedded.describe(settings.model) if _is_local(settings) else settings.model


def provider_name(settings: ModelSettings) -> str:
    """litellm's name for the provider, which the name of its key's variable starts with."""
    prefix, slash, _ = settings.model.partition("/")
    return prefix if slash else str(listing(settings).get("litellm_provider", ""))


def retired_on(settings: ModelSettings) -> date | None:
    """The day on which its provider stopped serving the model, if that day has come."""
    listed = None if settings.api_base else listing(settings).get("deprecation_date")
    day = date.fromisoformat(listed) if listed else None
    return day if day and day <= date.today() else None


def listing(settings: ModelSettings) -> dict[str, Any]:
    """litellm's entry for the model, or nothing."""
    if settings.is_function:
        return {}
    provider, _, bare = settings.model.replace("/responses/", "/").partition("/")
    unprefixed = _table().get(bare, {})
    same_provider = unprefixed.get("litellm_provider", "").startswith(provider)
    return dict(_table().get(settings.model) or (unprefixed if same_provider else {}))


def _is_local(settings: ModelSettings) -> bool:
    return not settings.is_function and not settings.api_base and embedded.is_embedded(settings.model)


def _price(settings: ModelSettings) -> Price | None:
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price / 1e6, settings.output_price / 1e6)
    if _is_local(settings) or settings.is_handoff or (is_ollama(settings) and not settings.model.endswith("cloud")):
        return Price(0, 0)
    entry = listing(settings)
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None
    return Price(entry["input_cost_per_token"], entry["output_cost_per_token"])


def _context(settings: ModelSettings) -> int:
    if settings.is_handoff or settings.preset:
        return AGENT_CONTEXT
    if _is_local(settings):
        with suppress(ModelError):  # a file that cannot be read is reported when it is needed
            return embedded.context_tokens(settings.model)
    listed = int(listing(settings).get("max_input_tokens") or ASSUMED_CONTEXT)
    # Ollama is asked for this much, and sets memory aside for all of it.
    return int(settings.params.get("num_ctx") or min(listed, ASSUMED_CONTEXT)) if is_ollama(settings) else listed


def _lowest_limit(settings: ModelSettings) -> int:
    """Claude wants a limit above its budget for thinking."""
    thinking = settings.params.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    if not budget and "claude" in settings.model and not listing(settings).get("supports_adaptive_thinking"):
        budget = _THINKING_BUDGETS.get(str(settings.params.get("reasoning_effort")))
    return LEAST_TOKENS + int(budget or 0)


@cache
def _table() -> dict[str, dict[str, Any]]:
    """Read as a file, because importing litellm takes seconds."""
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    return dict(orjson.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()))
