"""One attempt at one call through litellm, with its failures sorted by what can be done about them."""

import asyncio
import gc
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

from workbench.domain.errors import CallFailed, ModelError
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue, embedded
from workbench.models.messages import Message, Reply, Request, Transient
from workbench.models.secrets import Secrets
from workbench.models.throttle import Spacer
from workbench.user_code import call_function

TIMEOUT = 180
LOCAL_TIMEOUT = 900
LOCAL_MAX_TOKENS = 512  # a small model can loop until its context is full
# litellm spends a quarter of a call's CPU looking for an unlisted model's price. This one is never reported.
_SKIP_PRICE_SEARCH = {"input_cost_per_token": 1e-9, "output_cost_per_token": 1e-9}
# Not "exceeded your current quota", which Gemini also says of its limit for a minute.
_QUOTA_WORDS = ("insufficient_quota", "requestsperday", "credit balance", "billing_hard_limit")
_MODERATION_WORDS = ("moderation", "flagged", "content policy")
_UNKNOWN_MODEL_WORDS = ("model_not_found", "provider not provided", "invalid model", "not a valid model")


@cache
def load_litellm() -> Any:
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    # Its many objects live for good, and scanning them for garbage slows the import and every call.
    gc.disable()
    try:
        import litellm
    finally:
        gc.freeze()
        gc.enable()

    litellm.suppress_debug_info = True
    return litellm


class Provider:
    def __init__(self, settings: ModelSettings, secrets: Secrets) -> None:
        self._settings, self._secrets = settings, secrets
        self._spacer = Spacer()
        self._price = catalogue.price(settings)
        self._local = catalogue.is_small(settings)
        bare = "/" not in settings.model
        model = f"openai/{settings.model}" if bare and settings.api_base else settings.model
        listing = catalogue.listing(settings)
        self._priced_by_litellm = bool(listing) and settings.input_price is None
        self._name = catalogue.provider_name(settings)
        self._marks_cache = "claude" in model and not model.startswith("openai/")
        chosen = settings.model_dump(include={"temperature", "max_tokens", "api_base"}, exclude_none=True)
        self._arguments: dict[str, Any] = {
            "model": model,
            "api_key": None if self._local else secrets.key_for(settings, self._name),
            "timeout": settings.timeout or (LOCAL_TIMEOUT if self._local else TIMEOUT),
            "max_retries": 0,
            "drop_params": True,
            **(_SKIP_PRICE_SEARCH if (self._local or settings.api_base) and not listing else {}),
            **chosen,
            **settings.params,
        }

    async def open(self) -> int | None:
        """Get ready to call. Returns how many calls it can take at once, if it has a limit."""
        importing = asyncio.ensure_future(call_function(load_litellm))
        endpoint = await call_function(embedded.serve, self._settings.model) if self._local else None
        await importing
        if endpoint is None:
            return None
        self._arguments |= {"model": "openai/embedded", "api_base": endpoint.url, "api_key": endpoint.api_key}
        return int(endpoint.slots)

    async def send(self, request: Request) -> Reply:
        arguments: dict[str, Any] = {"max_tokens": LOCAL_MAX_TOKENS} if self._local else {}
        arguments = {**arguments, **request.defaults, **self._arguments, "messages": self._marked(request.messages)}
        if request.affordable_tokens:
            arguments["max_tokens"] = min(arguments.get("max_tokens", math.inf), request.affordable_tokens)
        if request.schema:
            arguments["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        if request.tools:
            arguments["tools"] = list(request.tools)
        await self._spacer.wait()
        try:
            response = await load_litellm().acompletion(**arguments)
        except Exception as error:
            raise self._sort(error) from None
        self._spacer.note_reply()
        return self._read(response)

    def _marked(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        """Claude caches only what is marked; other providers find the stable start by themselves."""
        copies = [dict(message) for message in messages]
        if self._marks_cache and copies[0]["role"] == "system":
            block = {"type": "text", "text": copies[0]["content"], "cache_control": {"type": "ephemeral"}}
            copies[0]["content"] = [block]
        return copies

    def _read(self, response: Any) -> Reply:
        usage = getattr(response, "usage", None)
        sent, received = (
            (usage.prompt_tokens, usage.completion_tokens) if usage and usage.total_tokens else (None, None)
        )
        paid: dict[str, Any] = {
            "input_tokens": sent,
            "output_tokens": received,
            "cached_tokens": getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", None),
            "usd": self._cost(response, sent, received),
        }
        if not response.choices:
            return Reply("", unusable="the reply held no answer", **paid)
        message, ending = response.choices[0].message, response.choices[0].finish_reason
        refusal = (getattr(message, "provider_specific_fields", None) or {}).get("refusal")
        text = self._secrets.redact_reply(message.content or refusal or "")
        calls = [
            {"id": c.id, "name": c.function.name, "arguments": self._secrets.redact_reply(c.function.arguments or "{}")}
            for c in message.tool_calls or ()
        ]
        unusable = None
        if ending == "content_filter":
            unusable = "the provider's content filter withheld the reply"
        elif not calls and _only_reasoning(text, ending, message):
            unusable = "every token went to reasoning, and none to an answer; raise `max_tokens`"
        elif not calls and message.content is None and not refusal:
            unusable = "the reply held no answer"
        return Reply(text, calls, cut_off=ending == "length", unusable=unusable, **paid)

    def _cost(self, response: Any, sent: int | None, received: int | None) -> float | None:
        if self._price is None or sent is None or received is None:
            return 0.0 if self._price == (0, 0) else None
        # litellm's own figure knows the discounts for cached tokens.
        listed = response._hidden_params.get("response_cost") if self._priced_by_litellm else None
        return float(listed or self._price.of(sent, received))

    def _sort(self, error: Exception) -> Exception:
        litellm = load_litellm()
        detail = " ".join(self._secrets.redact(str(error)).split())[:400]
        said = f"{error} {getattr(error, 'body', '')}".lower()
        status, model = getattr(error, "status_code", None), self._settings.model
        if status == 402 or any(word in said for word in _QUOTA_WORDS):
            return ModelError(f"The quota for {model} is used up. Add credit, then run the same name again. {detail}")
        if status == 403 and any(word in said for word in _MODERATION_WORDS):
            return CallFailed(f"{model} refused this input. {detail}")
        if status in (401, 403) or "missing credentials" in said:
            variable = self._settings.api_key_env or f"{self._name.upper()}_API_KEY"
            if self._settings.api_base and not self._settings.api_key_env:
                variable = "`api_key_env`, which a model with `api_base` needs for a key to be sent"
            return ModelError(f"The API key for {model} is missing or was refused. Check {variable}. {detail}")
        if status == 404 or any(word in said for word in _UNKNOWN_MODEL_WORDS):
            return ModelError(f"The model {model} is unknown. Check its name (provider/model) and api_base. {detail}")
        if isinstance(error, litellm.ContextWindowExceededError):
            return CallFailed(f"The prompt does not fit the context of {model}. {detail}")
        if isinstance(error, litellm.Timeout):
            return Transient(f"{model} timed out; raise its `timeout`. {detail}", "timeout")
        if status and 400 <= status < 500 and status not in (408, 409, 429):
            return CallFailed(f"{model} rejected the request. {detail}")
        return Transient(f"{model}: {detail}", "rate_limit" if status == 429 else "unavailable", _retry_after(error))


def _only_reasoning(text: str, ending: str, message: Any) -> bool:
    if text.lstrip().startswith("<think>") and "</think>" not in text:
        return True
    return not text.strip() and (ending == "length" or bool(getattr(message, "reasoning_content", None)))


def _retry_after(error: Exception) -> float | None:
    value = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return None
