"""Keeps a run within its budget, counting the calls in flight as well as those paid."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace

from workbench.domain.errors import BudgetError, BudgetSpent
from workbench.domain.results import Spend
from workbench.domain.settings import Role, Settings
from workbench.models.allowance import Claim, Permit, Quote
from workbench.models.messages import Reply
from workbench.models.shared_limits import SharedLimits


class Meter:
    def __init__(self, settings: Settings, spend: Spend) -> None:
        self.budget, self.spend, self._settings = settings.budget, spend, settings
        self.shared = SharedLimits.from_environment()  # a batch's, which hold as well as this budget
        self.sent: set[asyncio.Task[Reply]] = set()  # the calls that are with a provider now
        self._started = time.monotonic() - spend.seconds
        self._held: list[float] = []  # the allowance of each call in flight
        self._line, self._settled = asyncio.Lock(), asyncio.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def calls_left(self) -> float:
        """How many more calls fit; for dollars and hours, at the rate so far. Infinite if nothing says."""
        budget, spend, left = self.budget, self.spend, [math.inf]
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

    def require_cost(self, role: str, usd: float | None) -> None:
        if usd is None and self.budget.usd:
            raise BudgetError(f"The {role} reports no token counts, so a dollar budget cannot hold. Use `calls`.")

    async def call(self, role: Role, quote: Quote, cut_at: float, send: Callable[[Permit], Awaitable[Reply]]) -> Reply:
        """Run `send` within the budget. Once begun it outlives a caller that is cancelled, since it is paid for.

        `cut_at` is what the same request has just cost, if its allowance cut it off.
        """

        async def permitted() -> Reply:
            async with self._permit(role, quote, cut_at) as permit:
                self.sent.add(task)
                return await send(permit)

        def forget(_: object) -> None:
            self.sent.discard(task)
            if not task.cancelled():
                task.exception()  # or asyncio would print a failure that came after its caller had gone

        task = asyncio.ensure_future(permitted())
        task.add_done_callback(forget)
        try:
            await asyncio.wait([task])
        finally:
            if task not in self.sent:
                task.cancel()
        return task.result()

    async def settle(self, patience: float | None) -> None:
        """Wait until the calls that were sent are journalled. Those that take longer than this are dropped."""
        if self.sent:
            await asyncio.wait(self.sent, timeout=patience)
        if self.sent:
            self.drop()
            await asyncio.wait(self.sent)

    def drop(self) -> None:
        for task in self.sent:
            task.cancel()

    @asynccontextmanager
    async def _permit(self, role: Role, quote: Quote, cut_at: float) -> AsyncIterator[Permit]:
        """Waits while calls in flight might use up the budget, and raises BudgetSpent once they have."""
        async with self._line:  # in turn, so that small calls cannot keep a large one waiting
            while isinstance(usd := self._allowance(claim := self._claim(role, quote, cut_at)), BudgetSpent):
                if not self._held:
                    raise usd
                self._settled.clear()
                await self._settled.wait()
        self._held.append(usd)
        try:
            shared, provider = self.shared, self._settings.models.for_role(role).provider
            permitting = shared.permit(provider, replace(claim, most=usd)) if shared else nullcontext(Permit(usd))
            async with permitting as permit:
                if self.budget.hours and self.elapsed >= self.budget.hours * 3600:
                    raise BudgetSpent(f"{self.budget.hours:g} hours")
                yield permit
        finally:
            self._held.remove(usd)
            self._settled.set()

    def _claim(self, role: Role, quote: Quote, cut_at: float) -> Claim:
        if cut_at:  # it gets all that is left, so that it is cut off no second time
            return Claim(cut_at, cut_at, 1, margin=math.inf)
        likely, dearest = max(self.spend.usual(role), quote.least), max(self.spend.dearest.get(role, 0), quote.prompt)
        # A few replies say little about the next, so a role's first call goes alone, then three at once, then nine.
        sharers = min(1 + 2 * self.spend.by_role[role], self._settings.concurrency)
        return Claim(likely, dearest, sharers, most=0 if quote.token == dearest == 0 else math.inf)

    def _allowance(self, claim: Claim) -> float | BudgetSpent:
        budget = self.budget
        if budget.call_limit and self.spend.calls + len(self._held) >= budget.call_limit:
            return BudgetSpent(f"{budget.call_limit:,} calls")
        if not budget.usd:
            return claim.most
        usd = claim.grant(budget.usd, self.spend.priced_usd, sum(self._held))
        return BudgetSpent(f"${budget.usd:g}") if usd is None else usd
