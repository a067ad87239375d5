import asyncio
import subprocess
import sys

import pytest

from tests.support.studies import make_study
from workbench.domain.errors import BudgetSpent
from workbench.models.allowance import Claim
from workbench.models.shared_limits import VARIABLE, SharedLimits

KILLED = """
import asyncio, os, pathlib, sys
from workbench.models.shared_limits import Claim, SharedLimits

async def die():
    async with SharedLimits(pathlib.Path(sys.argv[1])).permit("a", Claim(0.25, 0.25, 1)):
        os._exit(0)

asyncio.run(die())
"""


def test_each_provider_has_one_limit_for_all_holders(tmp_path):
    holders = [SharedLimits.create(tmp_path, {}, {"a": 3, "b": 1}) for _ in range(3)]
    active, most = {"a": 0, "b": 0}, {"a": 0, "b": 0}

    async def call(limits, provider):
        async with limits.permit(provider, Claim(0, 0, 1)) as permit:
            active[provider] += 1
            most[provider] = max(most[provider], active[provider])
            await asyncio.sleep(0.001)
            active[provider] -= 1
            permit.paid = 0

    async def all_calls():
        await asyncio.gather(*(call(limits, provider) for provider in "ab" * 4 for limits in holders))

    asyncio.run(all_calls())
    assert (most, holders[0].spent().calls) == ({"a": 3, "b": 1}, 24)


def test_a_refused_call_is_free_and_a_killed_one_counts_without_its_allowance(tmp_path):
    async def pay(usd):
        async with limits.permit("a", Claim(0.25, 0.25, 1)) as permit:
            permit.paid = usd

    limits = SharedLimits.create(tmp_path, {"usd": 1}, {})
    asyncio.run(pay(0.375))
    asyncio.run(pay(None))
    assert limits.spent() == (1, 0.375)
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True)
    assert limits.spent() == (2, 0.625)
    asyncio.run(pay(0.25))
    with pytest.raises(BudgetSpent):
        asyncio.run(pay(0.25))
    assert limits.spent() == (3, 0.875)


def test_any_run_keeps_to_the_shared_budget_and_names_it(tmp_path, monkeypatch):
    limits = SharedLimits.create(tmp_path, {"calls": 7}, {})
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with pytest.raises(BudgetSpent, match="7 calls for the whole batch"):
        make_study(tmp_path).baseline("cut")
    SharedLimits.create(tmp_path, {"calls": 70}, {})
    assert make_study(tmp_path).baseline("cut").result["calls"] == 30
    assert make_study(tmp_path).improve().result["calls"] == 40
    assert limits.spent().calls == 70
