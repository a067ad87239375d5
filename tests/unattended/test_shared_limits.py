import asyncio

import pytest

from tests.support.studies import make_study
from workbench.domain.errors import BudgetSpent, CallFailed
from workbench.models.messages import Reply
from workbench.models.shared_limits import VARIABLE, SharedLimits


def test_each_provider_has_one_limit_for_all_holders(tmp_path):
    holders = [SharedLimits.create(tmp_path, {}, {"a": 3, "b": 1}) for _ in range(3)]
    active, most = {"a": 0, "b": 0}, {"a": 0, "b": 0}

    async def call(limits, provider):
        async def send():
            active[provider] += 1
            most[provider] = max(most[provider], active[provider])
            await asyncio.sleep(0.001)
            active[provider] -= 1
            return Reply("")

        await limits.pay(provider, "model", send)

    async def all_calls():
        await asyncio.gather(*(call(limits, provider) for provider in "ab" * 4 for limits in holders))

    asyncio.run(all_calls())
    assert (most, holders[0].spent().calls) == ({"a": 3, "b": 1}, 24)


def test_a_refused_call_is_free_and_an_abandoned_one_is_not(tmp_path):
    def pay(limits, outcome):
        async def send():
            if isinstance(outcome, BaseException):
                raise outcome
            return Reply("", usd=outcome)

        return asyncio.run(limits.pay("a", "model", send))

    limits = SharedLimits.create(tmp_path, {"usd": 1}, {})
    pay(limits, 0.25)
    for error in (CallFailed("refused"), asyncio.CancelledError()):
        with pytest.raises(type(error)):
            pay(limits, error)
    assert limits.spent() == (2, 0.5)
    resumed = SharedLimits.create(tmp_path, {"usd": 1}, {})
    pay(resumed, 0.375)
    with pytest.raises(BudgetSpent):
        pay(resumed, 0.375)
    assert resumed.spent() == (3, 0.875)


def test_any_run_keeps_to_the_shared_budget_and_names_it(tmp_path, monkeypatch):
    limits = SharedLimits.create(tmp_path, {"calls": 7}, {})
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with pytest.raises(BudgetSpent, match="7 calls for the whole batch"):
        make_study(tmp_path).baseline("cut")
    SharedLimits.create(tmp_path, {"calls": 70}, {})
    assert make_study(tmp_path).baseline("cut").result["calls"] == 30
    assert make_study(tmp_path).improve().result["calls"] == 40
    assert limits.spent().calls == 70
