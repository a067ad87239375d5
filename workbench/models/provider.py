"""One attempt at one call through litellm."""

import asyncio
import gc
import json
import os
import time
import warnings
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any

from workbench.domain.params import litellm_arguments
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.additions import Additions
from workbench.models.failures import Moderated, Rejected, sort_failure
from workbench.models.local import embedded
from workbench.models.messages import Reply, Request
from workbench.models.reasoning import without_reasoning
from workbench.models.replies import Json, holds_answer, read_reply, reported_cost
from workbench.models.secrets import Secrets
from workbench.models.throttle import Spacer
from workbench.user_files.functions import call_function

TIMEOUT = 600  # replies are not streamed, and a model may think for minutes
LOCAL_TIMEOUT = 900
LOCAL_MAX_TOKENS = 512  # a small model can loop until its context is full
OLLAMA_AT_ONCE = 8  # it queues what it cannot serve, and the wait counts toward the timeout
# litellm spends a quarter of a call's CPU looking for an unlisted model's price. This one is never reported.
_SKIP_PRICE_SEARCH = {"input_cost_per_token": 1e-9, "output_cost_per_token": 1e-9}
_body: ContextVar[dict[str, Any]] = ContextVar("body")  # of the response to this task's call, as the provider sent it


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

    from litellm.integrations.custom_logger import CustomLogger

    class BodyKeeper(CustomLogger):
        def log_post_api_call(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
            with suppress(LookupError, ValueError, TypeError):
                _body.get().update(json.loads(kwargs["original_response"]))

    litellm.input_callback.append(BodyKeeper())
    litellm.suppress_debug_info = True
    # These are about litellm's own types, and one quotes the reply.
    warnings.filterwarnings("ignore", "Pydantic serializer warnings|Items? .* the `ReadOnly` qualifier")
    return litellm


class Provider:
    def __init__(self, settings: ModelSettings, abilities: catalogue.Abilities, secrets: Secrets) -> None:
        self._settings = settings
        self._spacer = Spacer()
        self._additions = Additions(settings, abilities)
        self._price = abilities.price
        self._local, self._ollama = abilities.local, catalogue.is_ollama(settings)
        bare = "/" not in settings.model
        listing = catalogue.listing(settings)
        self._priced_by_litellm = bool(listing) and settings.input_price is None and not self._ollama
        self._name = catalogue.provider_name(settings)
        self._arguments: dict[str, Any] = {
            "model": f"openai/{settings.model}" if bare and settings.api_base else settings.model,
            "api_key": None if self._local else secrets.key_for(settings, self._name),
            "timeout": settings.timeout or (LOCAL_TIMEOUT if self._local or self._ollama else TIMEOUT),
            "max_retries": 0,
            "drop_params": True,
            **(_SKIP_PRICE_SEARCH if (self._local or settings.api_base) and not listing else {}),
            **settings.model_dump(include={"temperature", "max_tokens", "api_base"}, exclude_none=True),
            **litellm_arguments(settings.params),
        }
        if self._name in ("openai", "azure", "") and not listing and "reasoning_effort" in settings.params:
            self._arguments.setdefault("allowed_openai_params", ["reasoning_effort"])  # or litellm drops it
        if self._ollama:
            self._arguments |= _ollama_arguments(settings, abilities.context, self._arguments.get("extra_body", {}))

    async def open(self) -> int | None:
        importing = asyncio.ensure_future(call_function(load_litellm))
        endpoint = await call_function(embedded.serve, self._settings.model) if self._local else None
        litellm = await importing
        if self._ollama:  # litellm asks localhost about an unlisted model, whatever `api_base` says
            litellm.model_cost.setdefault(self._arguments["model"], {"litellm_provider": "ollama_chat", "mode": "chat"})
        if endpoint is None:
            self._arguments["api_key"] = self._arguments["api_key"] or _key_in_place_of_openais(self._settings.model)
            return OLLAMA_AT_ONCE if self._ollama else None
        self._arguments |= {"model": "openai/embedded", "api_base": endpoint.url, "api_key": endpoint.api_key}
        return int(endpoint.slots)

    async def send(self, request: Request, reread: bool = False) -> Reply:
        """A rejected request costs nothing, so it is sent again without what the workbench added to it."""
        if self._local:
            request = replace(request, defaults={"max_tokens": LOCAL_MAX_TOKENS, **request.defaults})
        additions, shed = self._additions, dict[str, str]()  # with the error that each was blamed for
        while True:
            await self._spacer.wait()
            arguments, added = additions.apply(self._arguments, request, shed, reread=reread)
            try:
                reply = await self._call(arguments, request)
            except Rejected as rejection:
                blamed = additions.to_shed(rejection, arguments, added)
                if not blamed or blamed in shed:
                    additions.refused -= shed.keys()  # they were not the cause after all
                    raise
                shed[blamed] = rejection.said
                additions.refused.add(blamed)
                continue
            additions.refused |= shed.keys()
            if "response_format" in added and not (reply.text.strip() or reply.unusable or reply.withheld):
                additions.refused.add("response_format")  # some servers take a schema, and then write nothing
            if "ceiling" in shed:
                additions.note_refused_ceiling(request, shed["ceiling"])
            self._spacer.note_reply()
            return reply

    async def _call(self, arguments: dict[str, Any], request: Request) -> Reply:
        body: dict[str, Any] = {}
        _body.set(body)
        response, start = None, time.monotonic()
        try:
            response = await load_litellm().acompletion(**arguments)
        except Exception as error:
            if not holds_answer(body):
                failure = sort_failure(error, self._settings, time.monotonic() - start)
                if not isinstance(failure, Moderated):
                    raise failure from None
                return Reply("", cut_off=True, withheld="filter", usd=0.0 if self._price else None)
        reply, reasoned = read_reply(response.model_dump(warnings=False) if response else {}, body)
        reply = replace(reply, carried=reply.carried if request.tools else {}, usd=self._cost(reply, response, body))
        return without_reasoning(reply, request, reasoned=reasoned)

    def _cost(self, reply: Reply, response: Any, body: Json) -> float | None:
        reported = reported_cost(body)
        if reported is not None and (self._name == "openrouter" or self._settings.input_price is None):
            return reported
        if self._price is None or reply.input_tokens is None or reply.output_tokens is None:
            return 0.0 if self._price == (0, 0) else None
        # litellm's own figure knows the discounts for cached tokens.
        listed = response._hidden_params.get("response_cost") if response and self._priced_by_litellm else None
        return float(listed or self._price.of(reply.input_tokens, reply.output_tokens))


def _key_in_place_of_openais(model: str) -> str | None:
    """litellm sends OPENAI_API_KEY to an OpenAI-compatible provider whose own key is not set."""
    litellm, provider = load_litellm(), model.partition("/")[0]
    compatible = {*litellm.openai_compatible_providers, "anyscale", "custom_openai", "aiohttp_openai"} - {"azure_ai"}
    if provider not in compatible or "OPENAI_API_KEY" not in os.environ:
        return None
    return str(litellm.get_llm_provider(model)[2] or "no-key")


def _ollama_arguments(settings: ModelSettings, context: int, extra_body: Json) -> dict[str, Any]:
    """Only its chat route has real tool calls. Unless told not to, it cuts prompts to a small context."""
    return {
        "model": f"ollama_chat/{settings.model.partition('/')[2]}",
        "num_ctx": context,
        "extra_body": {"truncate": False, "shift": False, **extra_body},
    }
