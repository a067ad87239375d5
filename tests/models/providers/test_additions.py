"""What the workbench adds to a request never makes a model unusable."""

import pytest

from tests.models.providers.asking import JUDGED, STOCK, sender, study_on
from tests.support.server import Refusal
from workbench.domain.errors import CallFailed

JUDGING = {"schema": {"type": "object"}, "defaults": {"temperature": 0}}


def refusing(*names, words=None, status=400):
    def answer(request):
        found = [name for name in names if name in request]
        return Refusal(status, words or f"{found[0]} is not offered here") if found else "Noted"

    return answer


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        (refusing("temperature"), {"response_format"}),
        (refusing("response_format"), {"temperature"}),
        (refusing("response_format", status=500), {"temperature"}),
        (refusing("response_format", status=403), {"temperature"}),
        (refusing("response_format", words="No endpoints take the requested parameters.", status=404), {"temperature"}),
        (refusing("response_format", words="Bad request.", status=422), {"temperature"}),
        (refusing("temperature", "response_format", words="Bad request."), set()),
    ],
)
def test_a_refused_addition_is_left_out_from_then_on(server, answer, kept):
    server.answer, ask = answer, sender(server.model())
    assert [ask(**JUDGING).text for _ in range(3)] == ["Noted"] * 3
    assert len(server.requests) == 3 + 2 - len(kept)
    assert server.requests[-1].keys() & {"temperature", "response_format"} == kept


def test_a_judge_that_writes_nothing_under_a_schema_is_asked_without_one(server, tmp_path):
    def answer(request):
        if request["model"] != "judge":
            return "Hello"
        return "" if "response_format" in request else '{"q1": {"evidence": "Hello", "reason": "So.", "answer": "yes"}}'

    server.answer = answer
    result = study_on(server.model(), tmp_path, 3, server.model("judge"), criteria=JUDGED).baseline().result
    assert (result["score"], result["errors"], result["calls"]) == (1, 0, len(server.requests))


def test_the_users_settings_are_neither_dropped_nor_overwritten(server):
    params = {"response_format": {"type": "json_object"}, "reasoning_effort": "low", "min_p": 0.1, "own_knob": 3}
    server.answer = refusing("temperature")
    with pytest.raises(CallFailed, match="temperature is not offered"):
        sender(server.model(temperature=0.3, params=params))(**JUDGING)
    (request,) = server.requests
    assert request.items() >= {"temperature": 0.3, **params}.items()


def test_one_bad_request_does_not_cost_the_others_their_additions(server):
    server.answer = lambda request: Refusal(400, "Bad input.") if "bad" in str(request["messages"]) else "Noted"
    ask = sender(server.model())
    with pytest.raises(CallFailed, match="Bad input"):
        ask("bad", **JUDGING)
    ask(**JUDGING)
    assert server.requests[-1].keys() >= {"temperature", "response_format"}


def test_an_endpoint_that_knows_no_strict_tools_gets_plain_ones(server, tmp_path):
    server.answer = lambda request: (
        Refusal(400, "Extra input: strict") if "strict" in str(request["tools"]) else "Noted"
    )
    assert study_on(server.model(), tmp_path, tools=[STOCK]).baseline().score == 1


@pytest.mark.parametrize("words", ["max_tokens is too large", "This model's maximum context length is 8192 tokens"])
def test_a_ceiling_above_an_unlisted_models_limit_is_left_out_and_a_lower_one_is_kept(server, words):
    server.answer = lambda request: Refusal(400, words) if request.get("max_tokens", 0) > 8192 else "Noted"
    ask = sender(server.model())
    for affordable in (100_000, 99_000, 5000):
        ask(affordable_tokens=affordable)
    assert [request.get("max_tokens") for request in server.requests] == [100_000, None, None, 5000]


def test_a_ceiling_that_was_too_low_does_not_remove_higher_ones(server):
    too_low = Refusal(400, "max_tokens must be at least 50")
    server.answer = lambda request: too_low if request.get("max_tokens", 50) < 50 else "Noted"
    ask = sender(server.model())
    for affordable in (20, 5000):
        ask(affordable_tokens=affordable)
    assert [request.get("max_tokens") for request in server.requests] == [20, None, 5000]


def test_the_ceiling_lowers_a_limit_in_the_extra_body(server):
    ask = sender(server.model(params={"extra_body": {"max_tokens": 900}}))
    server.answer = lambda request: "Noted"
    for affordable in (100, 2000):
        ask(affordable_tokens=affordable)
    assert [request["max_tokens"] for request in server.requests] == [100, 900]
