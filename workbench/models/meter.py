"""Keeps a run within its budget, counting the calls in flight as well as those paid."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from workbench.domain.errors import BudgetError, BudgetSpent
from workbench.domain.results import Spend
from workbench.domain.settings import Budget
from workbench.models.shared_limits import SharedLimits


class Meter:
    def __init__(self, budget: Budget, spend: Spend) -> None:
        self.budget, self._spend = budget, spend
        self.shared = SharedLimits.from_environment()  # a batch's, which hold as well as this budget
        self._started = time.monotonic() - spend.seconds
        self._in_flight: Counter[str] = Counter()
        self._dearest: dict[str, float] = {}  # by role, the highest cost of one call
        self._settled = asyncio.Condition()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def calls_left(self) -> float:
        """How many more calls fit; for dollars and hours, at the rate so far. Infinite if nothing says."""
        return min(self._left_by_limit().values(), default=math.inf)

    def spent_error(self) -> BudgetSpent:
        """For work that the budget cut short. It names the batch's budget, if that is the one to raise."""
        return BudgetSpent((self.shared and self.shared.refused) or str(self.budget))

    def tightest_limit(self) -> str:
        left = self._left_by_limit()
        return min(left, key=left.__getitem__, default="rounds")

    def note_cost(self, role: str, usd: float | None) -> None:
        if usd is None and self.budget.usd:
            raise BudgetError(f"The {role} reports no token counts, so a dollar budget cannot hold. Use `calls`.")
        self._dearest[role] = max(self._dearest.get(role, 0.0), usd or 0.0)

    @asynccontextmanager
    async def permit(self, role: str) -> AsyncIterator[None]:
        """Waits while calls in flight might use up the budget, and raises BudgetSpent once they have."""
        while limit := self._blocking_limit(role):
            if not self._in_flight.total():
                raise BudgetSpent(limit)
            async with self._settled:
                await self._settled.wait()
        self._in_flight[role] += 1
        try:
            yield
        finally:
            self._in_flight[role] -= 1
            async with self._settled:
                self._settled.notify_all()

    def _blocking_limit(self, role: str) -> str | None:
        budget, spend = self.budget, self._spend
        if budget.call_limit and spend.calls + self._in_flight.total() >= budget.call_limit:
            return f"{budget.call_limit:,} calls"
        if budget.hours and self.elapsed >= budget.hours * 3600:
            return f"{budget.hours:g} hours"
        if budget.usd:
            # Until one call has shown its cost, a role's calls go singly.
            promised = sum(self._dearest.get(r, math.inf) * count for r, count in self._in_flight.items() if count)
            if spend.priced_usd + promised + self._dearest.get(role, 0.0) > budget.usd:
                return f"${budget.usd:g}"
        return None

    def _left_by_limit(self) -> dict[str, float]:
        budget, spend = self.budget, self._spend
        if self.shared and self.shared.refused:
            return {"calls": 0}
        left: dict[str, float] = {}
        if budget.call_limit:
            left["calls"] = budget.call_limit - spend.calls
        if budget.usd and spend.priced_usd:
            left["usd"] = (budget.usd / spend.priced_usd - 1) * spend.calls
        if budget.hours and spend.calls:
            left["hours"] = (budget.hours * 3600 / self.elapsed - 1) * spend.calls
        return {limit: max(calls, 0) for limit, calls in left.items()}
