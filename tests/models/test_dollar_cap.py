import json
import threading
import time

import pytest

from tests.support.billing import Biller, billed_study, log_normal, spend_all
from tests.support.server import Refusal
from workbench.models import failures
from workbench.models.shared_limits import VARIABLE, SharedLimits

LENGTHS = {
    "log-normal": lambda: log_normal(1),
    "a short first case": lambda: log_normal(2, first=5),
    "many short, then long": lambda: lambda case: 5 if case < 40 else 6000,
    "one huge": lambda: lambda case: 400_000 if case == 30 else 300,
    "a huge first": lambda: lambda case: 400_000 if case == 0 else 300,
}


@pytest.mark.parametrize("concurrency", [1, 32, 256])
@pytest.mark.parametrize("lengths", LENGTHS)
def test_the_cap_holds_and_is_mostly_used_and_no_cut_reply_is_scored(server, tmp_path, lengths, concurrency):
    server.answer = biller = Biller(LENGTHS[lengths](), seconds=0.003)
    record = spend_all(billed_study(server, tmp_path, concurrency=concurrency))
    assert 0.39 <= biller.usd <= 0.55
    assert (record.spend.usd, record.spend.calls) == (pytest.approx(biller.usd), biller.calls)
    assert all(sample.output.text == "Noted" for sample in record.samples.values())


def test_long_inputs_count_before_they_are_sent(server, tmp_path):
    server.answer = biller = Biller(lambda case: 5)
    cases = [{"id": f"c{n}", "input": f"request {n} " + "word " * (20_000 if n > 20 else 1)} for n in range(50)]
    spend_all(billed_study(server, tmp_path, cases))
    assert 0.39 <= biller.usd <= 0.55


@pytest.mark.parametrize("max_tokens", [None, 50])
def test_a_server_that_ignores_the_ceiling_is_held_by_what_it_has_cost(server, tmp_path, max_tokens):
    server.answer = biller = Biller(lambda case: 3000 if case else 5, obeys=False)
    spend_all(billed_study(server, tmp_path, model={"max_tokens": max_tokens}))
    assert 0.39 <= biller.usd <= 0.55


def test_a_long_reply_that_the_budget_can_pay_for_is_scored_whole(server, tmp_path):
    server.answer = biller = Biller(lambda case: 20_000 if case == 50 else 20)
    result = billed_study(server, tmp_path, 60).baseline().result
    assert (result["score"], result["errors"], result["cut_off"], biller.cut, result["calls"]) == (1, 0, 0, 1, 61)


def test_a_cut_reply_is_not_replayed_under_a_larger_budget(server, tmp_path):
    server.answer = Biller(lambda case: 80_000 if case == 1 else 20)
    assert len(spend_all(billed_study(server, tmp_path, 2)).samples) == 1
    record = spend_all(billed_study(server, tmp_path, 2, budget={"usd": 5}))
    assert [sample.output.text for sample in record.samples.values()] == ["Noted", "Noted"]


def test_the_studys_own_limit_still_cuts_an_output_off(server, tmp_path):
    server.answer = Biller(lambda case: 500)
    result = billed_study(server, tmp_path, 4, model={"max_tokens": 100}).baseline().result
    assert (result["score"], result["cut_off"], result["calls"]) == (0, 4, 4)


@pytest.mark.parametrize("concurrency", [2, 8])
def test_an_ordinary_run_keeps_its_calls_at_once(server, tmp_path, concurrency):
    server.answer = biller = Biller(lambda case: 100, seconds=0.3)
    billed_study(server, tmp_path, 3 * concurrency, concurrency=concurrency).baseline()
    assert (biller.most_at_once, biller.cut) == (concurrency, 0)


def test_a_server_that_refuses_so_high_a_ceiling_is_still_used(server, tmp_path):
    biller, too_high = Biller(lambda case: 100), Refusal(400, "max_tokens is too large")
    server.answer = lambda request: too_high if request.get("max_tokens", 0) > 4096 else biller(request)
    result = billed_study(server, tmp_path, 20, budget={"usd": 50}).baseline().result
    assert (result["score"], result["errors"], result["calls"]) == (1, 0, 20)


def test_tool_turns_are_held_too(server, tmp_path):
    biller = Biller(lambda case: 2500)

    def answer(request):
        paid = biller({**request, "messages": [*request["messages"], {"content": "request 0"}]})
        call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": json.dumps({})}}
        return paid if paid["finish_reason"] == "length" else paid | {"tool_calls": [call], "content": None}

    server.answer = answer
    tools = [{"name": "look", "description": "Look.", "reply": "word " * 2000}]
    spend_all(billed_study(server, tmp_path, 10, tools=tools, model={"tool_calling": True}))
    assert 0.39 <= biller.usd <= 0.55


def test_runs_with_no_limit_of_their_own_keep_to_a_batchs(server, tmp_path, monkeypatch):
    limits = SharedLimits.create(tmp_path, {"usd": 0.5}, {})
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    server.answer = biller = Biller(log_normal(3, first=5))
    studies = [billed_study(server, tmp_path / str(n), budget={"calls": 300}) for n in range(3)]
    threads = [threading.Thread(target=spend_all, args=[study]) for study in studies]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert 0.39 <= biller.usd <= 0.55
    assert limits.spent() == (biller.calls, pytest.approx(biller.usd))


def test_a_request_that_times_out_counts_and_a_refused_one_does_not(server, tmp_path):
    refusals, release = [Refusal(429), Refusal(None), Refusal(504)], threading.Event()
    server.answer = lambda request: refusals.pop() if refusals else str(release.wait(60))
    record = spend_all(billed_study(server, tmp_path, 4, model={"timeout": 1}, budget={"calls": 4}))
    release.set()
    assert (len(server.requests), record.spend.calls) == (3 + 4, 4)
    assert record.spend.usd == pytest.approx(0.04, rel=0.05)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "openrouter", "ollama"])
@pytest.mark.parametrize("status", [None, 504, 524])
def test_a_request_that_breaks_off_after_a_wait_counts(server, tmp_path, monkeypatch, provider, status):
    monkeypatch.setattr(failures, "LONG_WAIT", 0.05)
    server.answer = lambda request: time.sleep(0.05) or Refusal(status)
    record = spend_all(billed_study(server, tmp_path, 4, model={"model": f"{provider}/any"}, budget={"calls": 4}))
    assert (len(server.requests), record.spend.calls) == (4, 4)
