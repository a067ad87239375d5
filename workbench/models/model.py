"""A model that retries: the one place that decides whether a failure is worth another attempt."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

from workbench.domain.errors import CallFailed, ProviderDown
from workbench.domain.settings import ModelSettings
from workbench.models.catalogue import Abilities
from workbench.models.messages import Reply, Request, Transient
from workbench.models.throttle import Throttle

if TYPE_CHECKING:
    from tenacity import RetryCallState

ATTEMPTS = {"unavailable": 8, "rate_limit": 12, "timeout": 3, "function": 3}
FIRST_WAIT = 0.2
LONGEST_WAIT = 4.0
LONGEST_RETRY_AFTER = 120.0
OUTAGE_PATIENCE = 100.0  # seconds to wait for a provider that worked and then stopped answering anything
LOSSES_THAT_MEAN_DOWN = 8  # calls in a row that ran out of attempts
Send = Callable[[int | None], Awaitable[Reply]]  # takes the most tokens that the budget lets it write
Pay = Callable[[Send], Awaitable[Reply]]


@dataclass
class _Attempts:
    failures: int = 0  # not counting those in an outage that has ended
    last_failed: float | None = None


class Source(Protocol):
    """Where replies come from: a provider, a Python function or files."""

    async def open(self) -> int | None:
        """Get ready to call. Returns how many calls it can take at once, if it has a limit."""

    async def send(self, request: Request, reread: bool = False) -> Reply:
        """One attempt. `reread` says that other calls will start with the same system prompt."""


class Model:
    def __init__(self, settings: ModelSettings, abilities: Abilities, source: Source, throttle: Throttle) -> None:
        self.settings, self.abilities, self.source = settings, abilities, source
        self._throttle = throttle
        self._opening: asyncio.Future[int | None] | None = None
        self._last_reply: float | None = None
        self._down_since: float | None = None
        self._patient = True
        self._losses = 0

    async def complete(self, request: Request, pay: Pay, *, reread: bool) -> Reply:
        """One reply, with each attempt made through `pay`. Raises CallFailed if this call is lost, and a fatal
        error if every call will be."""
        import tenacity

        self._opening = self._opening or asyncio.ensure_future(self.source.open())
        if slots := await asyncio.shield(self._opening):
            self._throttle.cap(slots)
        attempts = _Attempts()
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=lambda state: self._gives_up(attempts, _failure(state)),
            wait=_wait,
            reraise=True,
        )
        try:
            return await retrying(self._attempt, partial(self._send, request, reread), pay)
        except Transient as failure:
            outage = failure.kind != "function"
            self._losses += outage
            if self._losses >= LOSSES_THAT_MEAN_DOWN and (self._down_since or not self._last_reply):
                raise provider_down(str(failure)) from None
            raise CallFailed(str(failure), outage=outage) from None

    async def _attempt(self, send: Send, pay: Pay) -> Reply:
        async with self._throttle.slot():
            return await pay(send)

    async def _send(self, request: Request, reread: bool, affordable_tokens: int | None) -> Reply:
        start = time.monotonic()
        try:
            reply = await self.source.send(replace(request, affordable_tokens=affordable_tokens), reread)
        except Transient as failure:
            if failure.kind == "rate_limit":
                wait = failure.retry_after or 0
                self._throttle.slow_down(wait if wait <= LONGEST_RETRY_AFTER else 0)
            raise
        self._last_reply, self._down_since, self._losses = time.monotonic(), None, 0
        return replace(reply, seconds=self._last_reply - start)

    def _gives_up(self, attempts: _Attempts, failure: Transient) -> bool:
        now = time.monotonic()
        if (failure.retry_after or 0) > LONGEST_RETRY_AFTER:
            return True
        # A request that fails while others are answered is at fault itself. One that first fails
        # after the last answer may have met an outage.
        if attempts.last_failed is None and self._last_reply and failure.kind in ("unavailable", "rate_limit"):
            self._down_since = self._down_since or now
        attempts.last_failed = now
        attempts.failures += 1
        if self._patient and self._down_since:
            if now - self._down_since < OUTAGE_PATIENCE:
                attempts.failures = min(attempts.failures, ATTEMPTS[failure.kind] // 2)
                return False
            self._patient = False
        return attempts.failures >= ATTEMPTS[failure.kind]


def provider_down(detail: str) -> ProviderDown:
    return ProviderDown(
        f"The provider is not answering. Check the connection and api_base, then run the same name to resume. {detail}"
    )


def _failure(state: "RetryCallState") -> Transient:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, Transient)
    return failure


def _wait(state: "RetryCallState") -> float:
    import tenacity

    backoff = tenacity.wait_exponential(FIRST_WAIT, LONGEST_WAIT) + tenacity.wait_random(0, FIRST_WAIT)
    return max(backoff(state), _failure(state).retry_after or 0)
