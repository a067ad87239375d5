"""What is known of a model before calling it: its name, price and context."""

from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from workbench.domain.settings import ModelSettings
from workbench.models.local import embedded

ASSUMED_CONTEXT = 32_000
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


def is_small(settings: ModelSettings) -> bool:
    """Whether it is a local model, which needs short and simple prompts."""
    return not settings.is_function and not settings.api_base and embedded.is_embedded(settings.model)


def is_ollama(settings: ModelSettings) -> bool:
    return provider_name(settings) in ("ollama", "ollama_chat")


def is_tiny(settings: ModelSettings) -> bool:
    """Whether it is too weak to write edits unaided."""
    return is_small(settings) and embedded.is_tiny(settings.model)


def describe(settings: ModelSettings) -> str:
    return embedded.describe(settings.model) if is_small(settings) else settings.model


def provider_name(settings: ModelSettings) -> str:
    """litellm's name for the provider, which the name of its key's variable starts with."""
    prefix, slash, _ = settings.model.partition("/")
    return prefix if slash else str(listing(settings).get("litellm_provider", ""))


def price(settings: ModelSettings) -> Price | None:
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price / 1e6, settings.output_price / 1e6)
    if is_small(settings) or (is_ollama(settings) and not settings.model.endswith("cloud")):
        return Price(0, 0)
    entry = listing(settings)
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None
    return Price(entry["input_cost_per_token"], entry["output_cost_per_token"])


def context_tokens(settings: ModelSettings) -> int:
    if settings.context:
        return settings.context
    if is_small(settings):
        return embedded.context_tokens(settings.model)
    listed = int(listing(settings).get("max_input_tokens") or ASSUMED_CONTEXT)
    # Ollama is asked for this much, and sets memory aside for all of it.
    return int(settings.params.get("num_ctx") or min(listed, ASSUMED_CONTEXT)) if is_ollama(settings) else listed


def output_tokens(settings: ModelSettings) -> int | None:
    """The most that the model can write in one reply, if that is known."""
    return listing(settings).get("max_output_tokens")


def least_tokens(settings: ModelSettings) -> int:
    """The lowest limit on a reply that is valid. Claude wants one above its budget for thinking."""
    thinking = settings.params.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    if not budget and "claude" in settings.model and not listing(settings).get("supports_adaptive_thinking"):
        budget = _THINKING_BUDGETS.get(str(settings.params.get("reasoning_effort")))
    return LEAST_TOKENS + int(budget or 0)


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


@cache
def _table() -> dict[str, dict[str, Any]]:
    """Read as a file, because importing litellm takes seconds."""
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    return dict(orjson.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()))
