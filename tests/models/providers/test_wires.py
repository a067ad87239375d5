"""Every provider, in its own wire format."""

import socket
import threading
import time
from collections import Counter

import pytest

from tests.models.providers.asking import JUDGED, STOCK, outputs, sender, study_on
from tests.models.providers.chat_wires import Azure, DeepSeek, OpenAIChat, OpenRouter
from tests.models.providers.hosted import REASONED, SENT, WRITTEN, Denied, Turn, role_of, scripted_turn
from tests.models.providers.own_wires import Anthropic, Gemini, Ollama, Responses
from tests.support.studies import CRITERIA, make_study
from workbench.domain.errors import CallFailed, ModelError
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.messages import Transient


def assert_all_reported(hosted, result):
    paid = len(hosted.answered)
    assert (result["errors"], result["calls"]) == (0, paid)
    assert (result["tokens"]["input"], result["tokens"]["output"]) == (SENT * paid, (REASONED + WRITTEN) * paid)
    assert len(hosted.requests) - paid == len(hosted.denied) <= 1, hosted.denied


def test_the_target_calls_a_tool_and_is_judged(hosted, tmp_path):
    cases = [{"id": "kind", "input": "Hello"}, {"id": "curt", "input": "Bolts?"}]
    run = study_on(hosted.model(), tmp_path, cases, criteria=JUDGED, tools=[STOCK], concurrency=1).baseline()
    assert Counter(map(role_of, hosted.answered)) == {"target": 4, "judge": 2}
    assert {output.text for output in outputs(run)} == {"Noted: Hello 12 left", "Noted: Bolts? 12 left"}
    assert run.score == 0.5
    assert run.result["usd"] > 0 or isinstance(hosted, Ollama)
    assert_all_reported(hosted, run.result)


def test_the_proposers_edit_is_kept(hosted, tmp_path):
    models = {"target": {"python": "scripted.py:reply"}, "proposer": hosted.model()}
    run = make_study(tmp_path, 10, criteria=CRITERIA[:1], models=models, concurrency=1, budget={"rounds": 1}).improve()
    assert "Start with Hello" in run.diff
    assert list(run.calls["role"]).count("proposer") == len(hosted.answered) > 0
    assert len(hosted.requests) - len(hosted.answered) <= 1


def test_reasoning_goes_back_after_a_resume(hosted, tmp_path):
    def out_of_credit(asked):
        if asked.tool_result:
            raise Denied("Your credit balance is too low.", 402)
        return scripted_turn(asked)

    study, hosted.answer = study_on(hosted.model(), tmp_path, tools=[STOCK]), out_of_credit
    with pytest.raises(ModelError, match="quota"):
        study.baseline("night")
    hosted.answer = scripted_turn
    result = study.baseline("night").result
    assert (result["score"], result["calls"], len(hosted.answered), len(hosted.denied)) == (1, 2, 2, 1)


def test_reasoning_goes_back_in_a_conversation(hosted, tmp_path):
    turns = [{"role": "user", "content": "first"}, {"role": "user", "content": "second"}]
    run = study_on(hosted.model(), tmp_path, [{"id": "talk", "input": turns}], tools=[STOCK]).baseline()
    assert (run.score, run.result["calls"], hosted.denied) == (1, 3, [])


def test_what_the_target_withholds_is_paid_once_and_scored(hosted, tmp_path):
    endings = ["length"] if isinstance(hosted, Ollama) else ["length", "filter", "refusal"]
    by_input = {f"request {number}": Turn(ending=ending) for number, ending in enumerate(endings)}
    hosted.answer = lambda asked: by_input.get(asked.user) or Turn("Noted")
    run = study_on(hosted.model(), tmp_path, 5).baseline()
    assert run.score == pytest.approx(1 - len(endings) / 5)
    assert (run.result["errors"], run.result["calls"], len(hosted.requests)) == (0, 5, 5)
    expected = {
        Ollama: {"reasoning": 1},
        Anthropic: {"reasoning": 1, "refusal": 2},
        Gemini: {"reasoning": 1, "filter": 2},
    }.get(type(hosted), {"reasoning": 1, "filter": 1, "refusal": 1})
    assert Counter(output.withheld for output in outputs(run) if output.withheld) == expected
    assert all(output.cut_off for output in outputs(run) if not output.text)


def test_an_empty_answer_is_an_output(hosted):
    hosted.answer = lambda asked: Turn()
    reply = sender(hosted.model())()
    assert (reply.text, reply.unusable, reply.output_tokens) == ("", None, REASONED + WRITTEN)


def test_the_token_criterion_leaves_out_reasoning_and_the_cost_does_not(hosted, tmp_path):
    hosted.answer = lambda asked: Turn("x" * 4 * WRITTEN)
    model = hosted.model(input_price=0, output_price=1e6)
    run = study_on(model, tmp_path, criteria=[{"id": "short", "max_tokens": 20}]).baseline()
    assert (run.score, outputs(run)[0].tokens) == (1, WRITTEN)
    assert run.result["usd"] == (0.002 if isinstance(hosted, OpenRouter) else REASONED + WRITTEN)


@pytest.mark.parametrize("own", [{}, {"max_tokens": 9000}, {"max_completion_tokens": 9000}])
def test_the_budgets_ceiling_bounds_the_reply_and_is_valid(hosted, own):
    model = hosted.model(params=hosted.options.get("params", {}) | own)
    ask = sender(model)
    for affordable in (5000, 1, 5_000_000):
        ask(affordable_tokens=affordable)
    bounded, least, ample = (asked.limit for asked in hosted.answered)
    assert (bounded, least) == (5000, catalogue.abilities(ModelSettings(**model)).lowest_limit)
    assert ample == 9000 or not own
    assert not hosted.denied or isinstance(hosted, Azure)


@pytest.mark.parametrize(
    ("wire", "denial"),
    [
        (Anthropic, Denied("You have reached your specified API usage limits.")),
        (Anthropic, Denied("You have reached your specified workspace API usage limits.")),
        (Anthropic, Denied("Paused.", 429, details={"error_code": "enforced_spend_limit_reached"})),
        (Gemini, Denied("Your prepayment credits are depleted.", 429)),
        (Gemini, Denied("Your project has exceeded its monthly spending cap.", 429)),
        (Gemini, Denied("Quota.", 429, details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}])),
        (OpenAIChat, Denied("Paused.", 429, code="project_spend_limit_exceeded")),
        (Responses, Denied("Paused.", 429, code="credit_balance_exhausted")),
        (OpenRouter, Denied("Key limit exceeded (total limit).", 403)),
        (DeepSeek, Denied("Insufficient Balance", 402)),
    ],
)
def test_a_spend_cap_stops_the_run_at_once(wire, denial, tmp_path):
    with wire() as hosted:
        hosted.answer = denial.throw
        with pytest.raises(ModelError, match="quota"):
            study_on(hosted.model(), tmp_path, 5, concurrency=1).baseline()
    assert len(hosted.requests) == 1


@pytest.mark.parametrize(
    ("wire", "denial"),
    [
        (Azure, Denied("The prompt triggered our content management policy.", code="content_filter")),
        (OpenAIChat, Denied("Your prompt was flagged as potentially violating our policy.", code="invalid_prompt")),
        (OpenRouter, Denied("This model requires moderation. Your input was flagged for violence.", 403)),
        (DeepSeek, Denied("Content Exists Risk")),
        (Anthropic, Denied("Output blocked by content filtering policy")),
    ],
)
def test_a_moderated_input_fails_and_cannot_pass_a_ban(wire, denial, tmp_path):
    with wire() as hosted:
        hosted.answer = lambda asked: denial.throw() if asked.user == "request 0" else Turn("Noted")
        run = study_on(hosted.model(), tmp_path, 4, criteria=[{"id": "calm", "not_contains": "!"}]).baseline()
    assert (run.score, run.result["errors"], run.result["calls"], len(hosted.requests)) == (0.75, 0, 4, 4)


def test_a_call_that_gemini_garbles_is_its_paid_output():
    with Gemini() as hosted:
        hosted.answer = lambda asked: Turn(ending="garbled")
        reply = sender(hosted.model())()
    assert (reply.text, reply.unusable, reply.output_tokens) == ("", None, REASONED + WRITTEN)
    assert reply.usd > 0


def test_a_refused_connection_is_not_blamed_on_what_was_added(hosted):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(Transient):
        sender(hosted.model(api_base=address))(schema={"type": "object"}, defaults={"temperature": 0})


def test_gemini_names_a_bad_key(tmp_path):
    with Gemini() as hosted:
        hosted.answer = Denied("API key not valid.", details=[{"reason": "API_KEY_INVALID"}]).throw
        with pytest.raises(ModelError, match="API key"):
            study_on(hosted.model(), tmp_path).baseline()


def test_the_wait_in_geminis_body_holds_for_every_call(tmp_path):
    opens = []

    def limited(asked):
        opens[:] = opens or [time.monotonic() + 1]
        if (wait := opens[0] - time.monotonic()) > 0:
            retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait:.3f}s"}
            raise Denied("You exceeded your current quota.", 429, details=[retry])
        return Turn("Noted")

    with Gemini() as hosted:
        hosted.answer = limited
        result = study_on(hosted.model(), tmp_path, 12, concurrency=4).baseline().result
    assert (result["score"], result["errors"], result["calls"]) == (1, 0, 12)
    assert 1 <= len(hosted.denied) <= 4


@pytest.mark.parametrize(
    ("charge", "usd"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 0.25}}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
    ],
)
def test_openrouters_own_charge_is_the_cost(charge, usd):
    with OpenRouter() as hosted:
        hosted.charge = charge
        assert sender(hosted.model())().usd == usd


def test_ollama_reads_a_long_prompt_whole_or_says_that_it_cannot(tmp_path):
    with Ollama() as hosted:
        assert sender(hosted.model())("word " * 10_000).usd == 0
        assert hosted.requests[0]["options"]["num_ctx"] == catalogue.abilities(ModelSettings(model=hosted.name)).context
        with pytest.raises(CallFailed, match="does not fit the context"):
            sender(hosted.model(context=8000))("word " * 10_000)


@pytest.mark.parametrize("wire", [OpenAIChat, Responses, Anthropic, Gemini, Ollama])
def test_only_a_request_that_we_gave_up_on_is_unanswered(wire):
    release = threading.Event()
    with wire() as hosted:
        sender(hosted.model())()
        for answer, unanswered in ((Denied("Timeout", 408).throw, False), (lambda _: release.wait(9), True)):
            hosted.answer = answer
            with pytest.raises(Transient) as failure:
                sender(hosted.model(timeout=0.2 if unanswered else 9))()
            assert failure.value.unanswered == unanswered
        release.set()
