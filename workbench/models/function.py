"""A Python function as a model."""

import asyncio
import inspect
from pathlib import Path

from workbench.domain.errors import ModelError
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.messages import Reply, Request, Transient
from workbench.models.provider import TIMEOUT
from workbench.models.reasoning import without_reasoning
from workbench.user_files.functions import call_function, load_function


class FunctionModel:
    """Calls `function(messages)`, adding `schema` and `tools` if it takes them. It returns text or a Reply."""

    def __init__(self, settings: ModelSettings, price: catalogue.Price | None, folder: Path) -> None:
        self._settings = settings
        self._function = settings.function or load_function(settings.python or "", folder)
        self._takes = {"schema", "tools"} & inspect.signature(self._function).parameters.keys()
        self._price = price

    async def open(self) -> None:
        """A function needs no setting up, and has no limit of its own on calls at once."""

    async def send(self, request: Request, reread: bool = False) -> Reply:
        extras = {name: getattr(request, name) for name in self._takes}
        messages, name = [dict(message) for message in request.messages], self._settings.model
        limit = asyncio.timeout(self._settings.timeout or TIMEOUT)
        try:
            async with limit:
                answer = await call_function(self._function, messages, **extras)
        except Exception as error:
            raise Transient(f"{name} raised {error!r}", "function", unanswered=limit.expired()) from None
        if isinstance(answer, Reply):
            return without_reasoning(answer, request)
        if not isinstance(answer, str):
            raise ModelError(f"{name} returned {type(answer).__name__}. A model function returns the reply's text.")
        usd = None
        if self._price:  # no tokenizer is known, so the cost goes by length
            texts, image_tokens = request.apart_from_images()
            sent = (
                sum(len(str(message["content"])) for message in texts) + image_tokens * catalogue.CHARACTERS_PER_TOKEN
            )
            usd = self._price.of(sent, len(answer)) / catalogue.CHARACTERS_PER_TOKEN
        return without_reasoning(Reply(answer, usd=usd), request)
