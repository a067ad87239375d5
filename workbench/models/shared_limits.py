"""One budget, and one limit on calls at once for each provider, shared through files by any number of processes."""

import asyncio
import json
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from workbench.domain.digest import digest
from workbench.domain.errors import BudgetSpent, WorkbenchError
from workbench.domain.settings import Budget, Settings
from workbench.models.messages import Reply

VARIABLE = "WORKBENCH_SHARED_LIMITS"
POLL_SECONDS = 0.01
_LEDGER_BYTES = 80  # always overwritten whole and in place, so a kill or a full disk cannot leave half of it


class Spent(NamedTuple):
    calls: int = 0
    usd: float = 0.0


class SharedLimits:
    """A call is entered before it is sent. One that dies with its process stays entered, since it may be billed."""

    def __init__(self, folder: Path) -> None:
        limits = json.loads((folder / "limits.json").read_bytes())
        self.folder, self._budget, self._concurrency = folder, limits["budget"], limits["concurrency"]
        self.refused: str | None = None  # the limit that has turned a call away
        self._ledger_lock = filelock.FileLock(folder / "spent.lock")
        self._dearest: defaultdict[str, float] = defaultdict(float)
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots: dict[str, list[filelock.BaseFileLock]] = {}

    @classmethod
    def create(cls, folder: Path, budget: Mapping[str, float], concurrency: Mapping[str, int]) -> "SharedLimits":
        """Set the limits. What was spent under earlier ones still counts."""
        (folder / "slots").mkdir(parents=True, exist_ok=True)
        (folder / "spent.json").touch()
        (folder / "limits.json").write_text(json.dumps({"budget": budget, "concurrency": concurrency}))
        return cls(folder)

    @classmethod
    def from_environment(cls) -> "SharedLimits | None":
        return cls(Path(folder)) if (folder := os.environ.get(VARIABLE)) else None

    def spent(self) -> Spent:
        return self._enter(0, 0.0)

    async def pay(self, provider: str, model: str, send: Callable[[], Awaitable[Reply]]) -> Reply:
        async with self._slot(provider):
            expected = self._dearest[model]
            self._enter(1, expected)
            try:
                reply = await send()
            except WorkbenchError:
                self._enter(-1, -expected)
                raise
        self._dearest[model] = max(self._dearest[model], reply.usd or 0.0)
        if extra := (reply.usd or 0.0) - expected:
            self._enter(0, extra)
        return reply

    def _enter(self, calls: int, usd: float) -> Spent:
        with self._ledger_lock.acquire(poll_interval=0.001), (self.folder / "spent.json").open("r+b", 0) as file:
            before = Spent(**json.loads(file.read() or "{}"))
            after = Spent(before.calls + calls, before.usd + usd)
            for unit, limit in self._budget.items() if calls > 0 else ():
                if getattr(after, unit) > limit:
                    self.refused = f"{Budget.model_validate({unit: limit})} for the whole batch"
                    raise BudgetSpent(self.refused)
            if after != before:
                file.seek(0)
                file.write(json.dumps(after._asdict()).ljust(_LEDGER_BYTES).encode())
        return after

    @asynccontextmanager
    async def _slot(self, provider: str) -> AsyncIterator[None]:
        """Each slot is a file lock, which a killed process gives up by itself."""
        async with self._queues[provider]:  # only the first in line polls
            while not (slot := self._take_free_slot(provider)):
                await asyncio.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            slot.release()

    def _take_free_slot(self, provider: str) -> filelock.BaseFileLock | None:
        if provider not in self._slots:
            numbers = range(self._concurrency.get(provider, Settings().concurrency))
            self._slots[provider] = [filelock.FileLock(self.folder / f"slots/{digest(provider)}-{n}") for n in numbers]
        for slot in self._slots[provider]:
            if not slot.is_locked:
                with suppress(filelock.Timeout):
                    slot.acquire(timeout=0)
                    return slot
        return None
