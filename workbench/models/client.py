"""How the rest of the workbench calls models: by role, within the budget, and journalled."""

import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from workbench.domain.digest import digest
from workbench.domain.errors import BudgetSpent, CallFailed
from workbench.domain.results import Spend
from workbench.domain.settings import Role, Settings
from workbench.models.json_reply import parse_json
from workbench.models.messages import Reply, Request
from workbench.models.meter import Meter
from workbench.models.model import Model
from workbench.models.secrets import Secrets
from workbench.models.throttle import Throttle

REPLY_ATTEMPTS = 3  # for a reply that arrives, and is paid for, but cannot be used
T = TypeVar("T")
_REPLY_FIELDS = Reply.__slots__


class Client:
    """A run's models. `log_call` is handed every paid reply as it returns."""

    def __init__(self, settings: Settings, folder: Path, spend: Spend, log_call: Callable[..., None]) -> None:
        self.settings, self._folder, self.log_call = settings, folder, log_call
        self.secrets = Secrets(folder)
        self.meter = Meter(settings.budget, spend)
        self._models: dict[Role, Model] = {}
        self._throttles: dict[str, Throttle] = {}

    def model(self, role: Role) -> Model:
        if role not in self._models:
            settings = self.settings.models.for_role(role)
            throttle = self._throttles.setdefault(settings.provider, Throttle(self.settings.concurrency))
            self._models[role] = Model(settings, self.secrets, self._folder, throttle)
        return self._models[role]


class Caller:
    """Makes the calls of one piece of work, such as a sample. Replies already paid for are replayed."""

    def __init__(self, client: Client, scope: str, paid: Iterable[dict[str, Any]] = ()) -> None:
        self.client, self._scope, self._paid = client, scope, list(paid)

    async def ask(self, role: Role, request: Request) -> Reply:
        """A reply that holds an answer, or CallFailed."""
        return await self._until_usable(role, request, lambda reply: reply)

    async def ask_json(self, role: Role, request: Request, read: Callable[[Any], T]) -> T:
        """`read` turns the reply's JSON into a value, and raises ValueError, KeyError or TypeError if it cannot."""
        return await self._until_usable(role, request, lambda reply: read(parse_json(reply.text)))

    async def pay(self, role: Role, model: str, request: object, send: Callable[[], Awaitable[Reply]]) -> Reply:
        """One budgeted, journalled reply from `send`, unless this same request has already been paid for."""
        request_id = digest(role, request)
        for index, call in enumerate(self._paid):
            if call["request"] == request_id:
                del self._paid[index]
                return Reply(**{name: call[name] for name in _REPLY_FIELDS if name in call})
        meter = self.client.meter
        async with meter.permit(role):
            provider = self.client.settings.models.for_role(role).provider if meter.shared else ""
            reply = await (meter.shared.pay(provider, model, send) if meter.shared else send())
            self.client.log_call(
                scope=self._scope,
                role=role,
                model=model,
                request=request_id,
                time=time.time(),
                elapsed=meter.elapsed,
                **{name: getattr(reply, name) for name in _REPLY_FIELDS},
            )
            meter.require_cost(role, reply.usd)
        return reply

    async def _until_usable(self, role: Role, request: Request, read: Callable[[Reply], T]) -> T:
        model, problem = self.client.model(role), None
        send = partial(model.complete, request, self.client.meter.require_time)
        for _ in range(REPLY_ATTEMPTS):
            try:
                reply = await self.pay(role, model.settings.model, request, send)
            except BudgetSpent:
                if problem is None:
                    raise
                break  # still an error to be counted, or the hard cases would drop out unseen
            problem = reply.unusable
            if problem is None:
                try:
                    return read(reply)
                except (ValueError, KeyError, TypeError):
                    cause = "was cut off; raise `max_tokens`" if reply.cut_off else "is not in the form asked for"
                    problem = f"its reply {cause}: {reply.text[:120]!r}"
        raise CallFailed(f"The {role} ({model.settings.model}) gave nothing usable: {problem}")


def require_usable(settings: Settings, folder: Path, roles: Iterable[Role]) -> None:
    """Raise now for a missing key or a broken model function, before anything is paid for."""
    secrets = Secrets(folder)
    for role in roles:
        Model(settings.models.for_role(role), secrets, folder, Throttle(1))
