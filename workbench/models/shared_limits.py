"""One budget, and one limit on calls at once for each provider, shared through files by any number of processes."""

import asyncio
import json
import math
import os
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

import filelock

from workbench.domain.digest import digest
from workbench.domain.errors import BudgetSpent
from workbench.domain.settings import Budget, Settings
from workbench.models.allowance import Claim, Permit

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
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots: dict[str, list[filelock.BaseFileLock]] = {}

    @classmethod
    def create(cls, folder: Path, budget: Mapping[str, float], concurrency: Mapping[str, int]) -> "SharedLimits":
        """Set the limits. What was spent under earlier ones still counts."""
        for name in ("slots", "held"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / "spent.json").touch()
        (folder / "limits.json").write_text(json.dumps({"budget": budget, "concurrency": concurrency}))
        return cls(folder)

    @classmethod
    def from_environment(cls) -> "SharedLimits | None":
        return cls(Path(folder)) if (folder := os.environ.get(VARIABLE)) else None

    def spent(self) -> Spent:
        return self._enter(0, 0.0)

    @asynccontextmanager
    async def permit(self, provider: str, claim: Claim) -> AsyncIterator[Permit]:
        """A call is entered at its likely cost. Its allowance is a locked file's name, and so dies with its process."""
        async with self._slot(provider):
            while not (admitted := self._admit(claim)):
                await asyncio.sleep(POLL_SECONDS)
            permit, hold = admitted
            try:
                yield permit
            finally:
                with self._locked():
                    self._enter(-(permit.paid is None), (permit.paid or 0.0) - claim.likely)
                    if hold:
                        hold.release()

    def _admit(self, claim: Claim) -> tuple[Permit, filelock.BaseFileLock | None] | None:
        """None while the calls in flight leave no room."""
        with self._locked():
            spent, usd, hold = self.spent(), claim.most, None
            if spent.calls >= self._budget.get("calls", math.inf):
                self._refuse("calls")
            if "usd" in self._budget:
                held = self._held()
                if (granted := claim.grant(self._budget["usd"], spent.usd, sum(held))) is None:
                    return None if held else self._refuse("usd")
                usd, hold = granted, filelock.FileLock(self.folder / f"held/{uuid.uuid4().hex}_{granted}")
                hold.acquire()
            self._enter(1, claim.likely)
        return Permit(usd), hold

    def _held(self) -> list[float]:
        held = []
        for path in list((self.folder / "held").glob("*_*")):
            try:
                with filelock.FileLock(path, timeout=0):
                    path.unlink()
            except filelock.Timeout:
                held.append(float(path.name.partition("_")[2]))
        return held

    def _refuse(self, unit: str) -> NoReturn:
        self.refused = f"{Budget.model_validate({unit: self._budget[unit]})} for the whole batch"
        raise BudgetSpent(self.refused)

    def _locked(self) -> AbstractContextManager[object]:
        return self._ledger_lock.acquire(poll_interval=0.001)

    def _enter(self, calls: int, usd: float) -> Spent:
        with self._locked(), (self.folder / "spent.json").open("r+b", 0) as file:
            before = Spent(**json.loads(file.read() or "{}"))
            after = Spent(before.calls + calls, before.usd + usd)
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
