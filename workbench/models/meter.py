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
        self._settled = asyncio.Condition()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def calls_left(self) -> float:
        """How many more calls fit; for dollars and hours, at the rate so far. Infinite if nothing says."""
        budget, spend, left = self.budget, self._spend, [math.inf]
        if self.shared and self.shared.refused:
            return 0
        if budget.call_limit:
            left.append(budget.call_limit - spend.calls)
        if budget.usd and spend.priced_usd:
            left.append((budget.usd / spend.priced_usd - 1) * spend.calls)
        if budget.hours and spend.calls:
            left.append((budget.hours * 3600 / self.elapsed - 1) * spend.calls)
        return max(min(left), 0)

    def spent_error(self) -> BudgetSpent:
        """For work that the budget cut short. It names the batch's budget, if that is the one to raise."""
        return BudgetSpent((self.shared and self.shared.refused) or str(self.budget))

    def require_time(self) -> None:
        """A permitted call may still wait long, for its turn at the provider or for a retry."""
        if self.budget.hours and self.elapsed >= self.budget.hours * 3600:
            raise BudgetSpent(f"{self.budget.hours:g} hours")

    def require_cost(self, role: str, usd: float | None) -> None:
        if usd is None and self.budget.usd:
            raise BudgetError(f"The {role} reports no token counts, so a dollar budget cannot hold. Use `calls`.")

    @asynccontextmanager
    async def permit(self, role: str) -> AsyncIterator[None]:
        """Waits while calls in flight might use up the budget, and raises BudgetSpent once they have."""
        while limit := self._blocking_limit(role):
            if not self._in_flight.total():
                raise BudgetSpent(limit)
            async with self._settled:
                await self._settled.wait()
        self.require_time()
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
        if budget.usd:
            # Until one call has shown its cost, a role's calls go singly.
            promised = sum(spend.dearest.get(r, math.inf) * count for r, count in self._in_flight.items() if count)
            if spend.priced_usd + promised + spend.dearest.get(role, 0.0) > budget.usd:
                return f"${budget.usd:g}"
        return None
