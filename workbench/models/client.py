"""How the rest of the workbench calls models: by role, within the budget, and journalled."""

import asyncio
import copy
import itertools
import json
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from workbench.domain.calls import Call
from workbench.domain.digest import digest
from workbench.domain.errors import BudgetSpent, CallFailed
from workbench.domain.events import Retrying
from workbench.domain.redaction import redacted
from workbench.domain.results import Spend
from workbench.domain.settings import Role, Settings
from workbench.models import catalogue
from workbench.models.agents.source import AgentModel
from workbench.models.allowance import Permit, Quote, ran_out
from workbench.models.function import FunctionModel
from workbench.models.handoff import Handoff
from workbench.models.json_reply import read_json
from workbench.models.messages import WITHHELD, Reply, Request, Transient
from workbench.models.meter import Meter
from workbench.models.model import Model, Send, Source
from workbench.models.provider import Provider
from workbench.models.secrets import Secrets
from workbench.models.throttle import Throttle

REPLY_ATTEMPTS = 3  # for a reply that arrives, and is paid for, but cannot be used
T = TypeVar("T")
_REPLY_FIELDS = Reply.__slots__


class Client:
    """A run's models. `log_call` is handed every paid call as it ends, and the first fault of each outage."""

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        spend: Spend,
        log_call: Callable[[Call | Retrying], None],
        run_folder: Path = Path(),
    ) -> None:
        self.settings, self.log_call = settings, log_call
        self._folder, self.run_folder = folder, run_folder
        self.secrets = Secrets(folder)
        self.meter = Meter(settings, spend)
        self.failing: set[Role] = set()  # whose last attempt failed
        self._models: dict[Role, Model] = {}
        self._throttles: dict[str, Throttle] = {}
        self._waiting: dict[Path, Path] = {}  # for each request that is handed off, the reply that it lacks

    def with_models(self, settings: Settings) -> "Client":
        """It shares this one's budget, throttles and hand-offs."""
        other = copy.copy(self)
        other.settings, other._models = settings, {}
        return other

    def model(self, role: Role) -> Model:
        if role not in self._models:
            settings = self.settings.models.for_role(role)
            abilities = catalogue.abilities(settings)
            source: Source
            if settings.is_handoff:
                source = Handoff(role, self.run_folder, self._waiting)
            elif settings.preset:
                source = AgentModel(settings, abilities.price, self.secrets)
            elif settings.is_function:
                source = FunctionModel(settings, abilities.price, self._folder)
            else:
                source = Provider(settings, abilities, self.secrets)
            throttle = self._throttles.setdefault(settings.provider, Throttle(self.settings.concurrency))
            self._models[role] = Model(settings, abilities, source, throttle)
        return self._models[role]


class Caller:
    """Makes the calls of one piece of work, such as a sample. Replies already paid for are replayed."""

    def __init__(self, client: Client, scope: str, paid: Iterable[Call] = (), *, shares_prompt: bool = False) -> None:
        """`shares_prompt` says that other samples are planned with the same system prompt."""
        self.client, self._scope, self._paid = client, scope, list(paid)
        self._shares_prompt = shares_prompt

    async def ask(self, role: Role, request: Request) -> Reply:
        """A reply that holds an answer, or that the target withheld. Otherwise CallFailed."""
        return await self.ask_until(role, request, lambda reply: reply)

    async def ask_json(self, role: Role, request: Request, read: Callable[[Any], T]) -> T:
        return await self.ask_until(role, request, lambda reply: read(read_json(reply)))

    async def ask_until(self, role: Role, request: Request, read: Callable[[Reply], T]) -> T:
        """`read` turns the reply into a value, and raises ValueError, KeyError or TypeError if it cannot."""
        model, problem, request_id = self.client.model(role), None, digest(role, request.question)
        quote, failing = Quote.of(model.settings, model.abilities, request), self.client.failing

        async def pay(send: Send) -> Reply:
            name = model.settings.model
            try:
                reply = await self._buy(
                    role, name, request_id, quote, lambda usd: send(quote.ceiling(usd)), quote.cut_off
                )
            except Transient as failure:
                if role not in failing:
                    failing.add(role)
                    self.client.log_call(Retrying(role, str(failure)))
                raise
            failing.discard(role)
            return reply

        reread = self._shares_prompt or role == "judge" or bool(request.tools)
        handoff = model.source if isinstance(model.source, Handoff) else None
        for _ in itertools.count() if handoff else range(REPLY_ATTEMPTS):  # a hand-off ends by raising Waiting
            replayed = self._replay(request_id)
            try:
                reply = replayed or await model.complete(request, pay, reread=reread)
            except BudgetSpent:
                if problem is None:
                    raise
                break  # still an error to be counted, or the hard cases would drop out unseen
            problem = reply.unusable or (WITHHELD[reply.withheld] if reply.withheld and role != "target" else None)
            if problem is None:
                try:
                    return read(reply)
                except (ValueError, KeyError, TypeError) as error:
                    problem = _fault(reply, error)
            if handoff and not replayed:
                handoff.ask_again(request, problem)
        raise CallFailed(f"The {role} ({model.settings.model}) gave nothing usable: {problem}")

    async def pay_for(
        self, role: Role, model: str, request: object, send: Callable[[float | None], Awaitable[Reply]]
    ) -> Reply:
        """One budgeted, journalled reply from a program, unless this same request has already been paid for.

        `send` is told the dollars that it may spend, if there is a limit.
        """
        request_id = digest(role, request)
        return self._replay(request_id) or await self._buy(
            role, model, request_id, Quote(), lambda usd: send(None if math.isinf(usd) else usd), ran_out
        )

    def _replay(self, request_id: str) -> Reply | None:
        for index, call in enumerate(self._paid):
            if call.request == request_id:
                del self._paid[index]
                return Reply(**{name: getattr(call, name) for name in _REPLY_FIELDS})
        return None

    async def _buy(
        self,
        role: Role,
        model: str,
        request_id: str,
        quote: Quote,
        send: Callable[[float], Awaitable[Reply]],
        cut_short: Callable[[float, Reply], bool],
    ) -> Reply:
        """Both functions take the call's allowance. A reply that it cut short says nothing, and is asked for again."""
        meter, cut_at = self.client.meter, 0.0

        def log(permit: Permit, reply: Reply, request: str | None) -> None:
            """A call with no `request` is counted, but never replayed."""
            permit.paid = reply.usd or 0.0
            fields = {name: getattr(reply, name) for name in _REPLY_FIELDS}
            self.client.log_call(Call(self._scope, role, model, request, time.time(), meter.elapsed, **fields))

        async def send_and_log(permit: Permit) -> Reply:
            nonlocal cut_at
            try:
                reply = redacted(await send(permit.usd))
            except (asyncio.CancelledError, Transient) as failure:
                if not isinstance(failure, Transient) or failure.unanswered:
                    usd = quote.if_dropped(meter.spend, role)
                    lost = Reply("", unusable="it was dropped or timed out", usd=usd and min(usd, permit.usd))
                    log(permit, lost, None)
                raise
            cut_at = (reply.usd or permit.usd) if cut_short(permit.usd, reply) else 0.0
            log(permit, reply, None if cut_at else request_id)
            meter.require_cost(role, reply.usd)
            return reply

        while True:
            reply = await meter.call(role, quote, cut_at, send_and_log)
            if not cut_at:
                return reply


def require_usable(settings: Settings, folder: Path, roles: Iterable[Role]) -> None:
    """Raise now for a missing key or a broken model function, before anything is paid for."""
    client = Client(settings, folder, Spend(), log_call=lambda call: None)
    for role in roles:
        client.model(role)


def _fault(reply: Reply, error: Exception) -> str:
    if reply.cut_off:
        return f"its reply was cut off; raise `max_tokens`: {reply.text[:120]!r}"
    detail = str(error)
    if isinstance(error, KeyError):
        detail = f"{error} is missing"
    elif isinstance(error, json.JSONDecodeError):
        detail = f"it is not valid JSON: {error}"
    return f"its reply is not in the form asked for ({detail[:200]}): {reply.text[:120]!r}"
