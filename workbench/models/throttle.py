"""Limits calls at once to a provider, slows down while it answers 429, and spaces their starts."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

RECOVERY = 0.25  # added to the limit by each reply
CALM_SECONDS = 1.0  # refusals this close together are one event
FIRST_GAP, LONGEST_GAP = 0.008, 0.015  # seconds between the starts of two calls


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = most
        self.limit = float(most)
        self._active = 0
        self._slowed = self._paused_until = float("-inf")
        self._changed = asyncio.Condition()

    def cap(self, most: int) -> None:
        self._most = min(self._most, most)
        self.limit = min(self.limit, most)

    def slow_down(self, pause: float) -> None:
        """The wait that the provider asks of one call holds for all, which would only be refused as well."""
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        if time.monotonic() - self._slowed > CALM_SECONDS:
            self._slowed = time.monotonic()
            self.limit = max(1.0, min(self.limit, self._active + 1) / 2)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._active < int(self.limit))
            if (pause := self._paused_until - time.monotonic()) <= 0:
                break
            await asyncio.sleep(pause)
        self._active += 1
        try:
            yield
            self.limit = min(self._most, self.limit + RECOVERY)
        finally:
            self._active -= 1
            async with self._changed:
                self._changed.notify(max(1, int(self.limit) - self._active))


class Spacer:
    """Starts calls as far apart as the CPU time that each one takes.

    Calls that start together return together, and the event loop then finishes none until it has finished all,
    so every slot waits on the CPU time of every other.
    """

    def __init__(self) -> None:
        self._gap = FIRST_GAP
        self._next_start = 0.0
        self._cpu_at_last_reply: float | None = None

    async def wait(self) -> None:
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + self._gap
        if start > now:
            await asyncio.sleep(start - now)

    def note_reply(self) -> None:
        cpu, before = time.thread_time(), self._cpu_at_last_reply
        self._cpu_at_last_reply = cpu
        if before is not None:
            self._gap += 0.05 * (min(cpu - before, LONGEST_GAP) - self._gap)
