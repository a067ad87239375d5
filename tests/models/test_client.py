import asyncio
import threading
import time
from types import SimpleNamespace

import pytest

from tests.support.server import Refusal
from tests.support.studies import CRITERIA, make_study, write_study
from workbench.domain.errors import BudgetError, Inconclusive, ModelError, ProviderDown, StudyError
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue, model, throttle
from workbench.models.background import background_loop

KEY = "sk-test-0123456789abcdef"


def study_on(server, tmp_path, cases=4, model=None, **keys):
    models = {"target": server.model(**model or {})}
    return make_study(tmp_path, cases, **{"criteria": CRITERIA[2:], "repeats": 1, "models": models, **keys})


def failing_first(*failures):
    waiting = list(failures)
    return lambda request: waiting.pop(0) if waiting else "Noted"


def test_passing_faults_change_neither_score_nor_calls(server, tmp_path):
    server.answer = failing_first(Refusal(429), Refusal(503), Refusal(None), Refusal(500), Refusal(408))
    result = study_on(server, tmp_path).baseline().result
    assert (result["score"], result["errors"], result["calls"], len(server.requests)) == (1, 0, 4, 9)


def test_retry_after_is_obeyed(server, tmp_path):
    times = []
    answer = failing_first(Refusal(429, headers={"Retry-After": "0.4"}))
    server.answer = lambda request: times.append(time.monotonic()) or answer(request)
    study_on(server, tmp_path, 1).baseline()
    assert times[1] - times[0] >= 0.4


@pytest.mark.parametrize("sliding", [False, True])
def test_one_calls_wait_holds_for_all_so_a_low_rate_limit_draws_few_refusals(server, tmp_path, monkeypatch, sliding):
    minute, answered, lock = 1.5, [], threading.Lock()

    def ten_a_minute(request):
        with lock:
            now = time.monotonic()
            recent = [at for at in answered if (now - at < minute if sliding else at // minute == now // minute)]
            if len(recent) < 10:
                answered.append(now)
                return "Noted"
        wait = recent[0] + minute - now if sliding else minute - now % minute
        return Refusal(429, headers={"Retry-After": f"{wait:.3f}"})

    monkeypatch.setattr(throttle, "CALM_SECONDS", minute / 60)
    server.answer = ten_a_minute
    result = study_on(server, tmp_path, 60).baseline().result
    assert (result["score"], result["errors"], result["calls"]) == (1, 0, 60)
    assert len(server.requests) - 60 < 60


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (Refusal(401), "API key"),
        (Refusal(404, code="model_not_found"), "is unknown"),
        (Refusal(429, code="insufficient_quota"), "quota"),
        (Refusal(429, "Your team has reached its monthly spending limit."), "quota"),
        (Refusal(429, "Suspended due to insufficient balance."), "quota"),
        (Refusal(429, "Rate limit exceeded: free-models-per-day."), "quota"),
        (Refusal(400, "Budget has been exceeded! Current cost: 11, Max budget: 10"), "quota"),
        (Refusal(429, code="budget_exceeded"), "quota"),
    ],
)
def test_a_hopeless_failure_stops_at_once(server, tmp_path, refusal, words):
    server.answer = lambda request: refusal
    with pytest.raises(ModelError, match=words):
        study_on(server, tmp_path, 50, concurrency=2).baseline()
    assert len(server.requests) <= 2


@pytest.mark.parametrize("status", [200, 400, 401, 503])
def test_a_key_that_the_server_echoes_reaches_no_file_or_message(server, cli, tmp_path, status):
    def echo(request):
        text = f"Noted {request['headers']['authorization']}"
        return text if status == 200 else Refusal(status, text)

    server.answer = echo
    study = write_study(tmp_path, 2, models={"target": server.model(api_key_env="MY_SECRET")})
    (study / ".env").write_text(f"\ufeffMY_SECRET={KEY}\r\n", encoding="utf-8")
    result = cli("baseline", study, "--name", "echo")
    assert server.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"
    journal = (tmp_path / "runs/echo/journal.jsonl").read_text(encoding="utf-8")
    assert "[key]" in journal
    assert KEY not in journal + result.stdout + result.stderr


def test_a_misspelt_model_can_be_put_right_under_the_same_name(server, tmp_path):
    server.answer = lambda request: "Noted" if request["model"] == "right" else Refusal(404)
    with pytest.raises(ModelError):
        study_on(server, tmp_path, model={"name": "rihgt"}).baseline("first")
    assert study_on(server, tmp_path, model={"name": "right"}).baseline("first").score == 1


def test_a_providers_key_is_not_sent_to_another_address(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    study_on(server, tmp_path, 1).baseline()
    assert KEY not in str(server.requests)


def test_a_missing_key_is_named_before_any_call_or_run(server, tmp_path):
    with pytest.raises(StudyError, match="MY_SECRET.*is not set"):
        study_on(server, tmp_path, model={"api_key_env": "MY_SECRET"}).baseline()
    assert not server.requests
    assert not (tmp_path / "runs").exists()


def test_a_context_overflow_is_unscored_without_a_retry(server, tmp_path):
    overflow = Refusal(400, "This model's maximum context length is 8 tokens", "context_length_exceeded")
    server.answer = lambda request: overflow if "request 0" in str(request["messages"]) else "Noted"
    run = study_on(server, tmp_path, 5).baseline()
    assert (run.score, run.result["errors"], len(server.requests)) == (1, 1, 5)
    assert "does not fit the context" in run.record.select("baseline")[0].error
    server.answer = lambda request: overflow
    with pytest.raises(Inconclusive, match="does not fit the context"):
        study_on(server, tmp_path, 5).baseline()


def test_an_outage_that_ends_is_waited_out(server, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "OUTAGE_PATIENCE", 100)
    server.answer = failing_first("Noted", *[Refusal(503)] * 30)
    result = study_on(server, tmp_path, concurrency=1).baseline().result
    assert (result["score"], result["errors"], result["calls"]) == (1, 0, 4)


def test_an_outage_that_lasts_has_its_own_status_and_the_run_resumes(server, tmp_path):
    study = study_on(server, tmp_path, 6, concurrency=1)
    server.answer = lambda request: "Noted" if len(server.requests) <= 2 else Refusal(503)
    with pytest.raises(ProviderDown) as failure:
        study.baseline("night")
    assert failure.value.exit_status == 3
    server.answer = lambda request: "Noted"
    result = study.baseline("night").result
    assert (result["score"], result["errors"], result["calls"]) == (1, 0, 6)


def test_a_call_that_hangs_times_out(server, tmp_path):
    release = threading.Event()
    server.answer = lambda request: "Noted" if len(server.requests) > 1 else str(release.wait(60))
    assert study_on(server, tmp_path, 1, model={"timeout": 2}).baseline().score == 1
    release.set()


def test_cost_and_cached_tokens_are_reported(server, tmp_path):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    server.answer = lambda _: {"content": "Noted", "usage": {**usage, "prompt_tokens_details": {"cached_tokens": 60}}}
    result = study_on(server, tmp_path, model={"input_price": 10, "output_price": 100}).baseline().result
    assert result["usd"] == pytest.approx(4 * 0.002)
    assert result["tokens"] == {"input": 400, "output": 40, "cached": 240}


def test_an_unlisted_models_cost_is_unknown_and_no_price_is_sent(server, tmp_path):
    assert study_on(server, tmp_path, 1).baseline().result["usd"] is None
    assert set(server.requests[0]) == {"model", "messages", "headers"}


def test_a_dollar_budget_holds_when_calls_cost_more_than_estimated(server, tmp_path):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0, "total_tokens": 100_000}
    server.answer = lambda request: {"content": "Noted", "usage": usage}
    study = study_on(server, tmp_path, 40, model={"input_price": 1, "output_price": 1}, budget={"usd": 0.55})
    with pytest.raises(BudgetError, match="0.55"):
        study.baseline()
    assert len(server.requests) == 5


def test_a_dollar_budget_needs_a_price(server, tmp_path):
    with pytest.raises(BudgetError, match="input_price"):
        study_on(server, tmp_path, budget={"usd": 1}).baseline()


def test_listed_prices_are_found_with_or_without_the_provider():
    assert (
        catalogue.abilities(ModelSettings(model="openai/gpt-4o")).price
        == catalogue.abilities(ModelSettings(model="gpt-4o")).price
    )
    assert catalogue.abilities(ModelSettings(model="gpt-4o")).price.input > 0
    assert catalogue.abilities(ModelSettings(model="openai/no-such-model")).price is None


@pytest.mark.parametrize(("name", "marked"), [("anthropic/claude-sonnet-4-5", True), ("openai/gpt-5-mini", False)])
def test_only_claude_gets_a_cache_mark_and_it_is_on_the_skill(server, tmp_path, name, marked):
    server.answer = lambda request: Refusal(401)
    with pytest.raises(ModelError):
        study_on(server, tmp_path, 2, model={"model": name}).baseline()
    request = server.requests[0]
    assert ("cache_control" in str(request)) == marked
    assert ("cache_control" in str(request.get("system"))) == marked


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_provider_whose_key_is_not_set_is_named(server, tmp_path, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_API_BASE", server.url)
    server.answer = lambda request: Refusal(401)
    with pytest.raises(ModelError, match=f"{provider.upper()}_API_KEY"):
        make_study(tmp_path, 1, models={"target": f"{provider}/any-model"}).baseline()


def test_a_model_with_no_provider_is_named(tmp_path):
    with pytest.raises(ModelError, match="no-such-model is unknown"):
        make_study(tmp_path, 1, models={"target": "no-such-model"}).baseline()


def test_a_quota_for_the_minute_is_a_rate_limit(server, tmp_path):
    server.answer = failing_first(Refusal(429, "You exceeded your current quota. Retry in 1s.", "RESOURCE_EXHAUSTED"))
    assert study_on(server, tmp_path, 1).baseline().score == 1


@pytest.mark.parametrize("address", ["localhost:8000/v1", "http://[::1/v1"])
def test_an_address_that_is_no_url_is_refused_at_once(tmp_path, address):
    with pytest.raises(StudyError, match="models.target"):
        make_study(tmp_path, models={"target": {"model": "openai/any", "api_base": address}})


@pytest.mark.parametrize("variable", ["OPENAI_API_BASE", "OPENAI_BASE_URL"])
def test_a_key_meant_for_an_address_in_the_env_file_is_not_sent_elsewhere(tmp_path, variable):
    study = make_study(tmp_path, models={"target": "openai/gpt-4o"})
    (study.spec.folder / ".env").write_text(f"OPENAI_API_KEY={KEY}\n{variable}=http://127.0.0.1/v1\n")
    with pytest.raises(StudyError, match=f"{variable}.*`api_base`"):
        study.check()


def test_calls_that_are_ready_together_start_apart(monkeypatch):
    waits = []

    async def record(seconds):
        waits.append(seconds)

    monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: 100.0))
    monkeypatch.setattr(throttle, "asyncio", SimpleNamespace(sleep=record))
    spacer = throttle.Spacer()
    for _ in range(3):
        asyncio.run_coroutine_threadsafe(spacer.wait(), background_loop()).result()
    assert waits == pytest.approx([throttle.FIRST_GAP, 2 * throttle.FIRST_GAP])
