"""Limits calls at once to a provider, and lowers that limit while it answers 429."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

RECOVERY = 0.25  # added to the limit by each reply
CALM_SECONDS = 1.0  # refusals this close together are one event


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = most
        self.limit = float(most)
        self._active = 0
        self._slowed = float("-inf")
        self._changed = asyncio.Condition()

    def cap(self, most: int) -> None:
        self._most = min(self._most, most)
        self.limit = min(self.limit, most)

    def slow_down(self) -> None:
        if time.monotonic() - self._slowed > CALM_SECONDS:
            self._slowed = time.monotonic()
            self.limit = max(1.0, min(self.limit, self._active + 1) / 2)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._changed:
            await self._changed.wait_for(lambda: self._active < int(self.limit))
            self._active += 1
        try:
            yield
            self.limit = min(self._most, self.limit + RECOVERY)
        finally:
            self._active -= 1
            async with self._changed:
                self._changed.notify(max(1, int(self.limit) - self._active))
