"""What counts as the answer in a reply."""

import json

import pytest

from tests.models.providers.asking import JUDGED, outputs, sender, study_on
from tests.support.studies import make_study
from workbench.domain.errors import Inconclusive
from workbench.models.json_reply import read_json
from workbench.models.messages import Reply

YES = json.dumps({"q1": {"evidence": "", "reason": "Fine.", "answer": "yes"}})
NO = YES.replace("yes", "no")
REASONED = [
    "<think>Bergen? No.</think>\nOslo",
    "Bergen? No.</think>\nOslo",
    "\n<thinking>Bergen?</thinking><think>No.</think> Oslo",
    "<thought>Bergen? No.</thought>Oslo",
    "<reasoning>Bergen? No.</reasoning>\n\nOslo",
    "[THINK]Bergen? No.[/THINK]Oslo",
    "<|channel|>analysis<|message|>Bergen? No.<|end|><|start|>assistant<|channel|>final<|message|>Oslo",
]
BLOCKS = [{"type": "thinking", "thinking": [{"type": "text", "text": "Bergen?"}]}, {"type": "text", "text": "Oslo"}]


@pytest.mark.parametrize("content", [*REASONED, BLOCKS, [{"type": "text", "text": word} for word in ("Os", "lo")]])
def test_reasoning_is_not_part_of_the_answer(server, content):
    server.answer = lambda request: {"content": content}
    reply = sender(server.model())()
    assert (reply.text, reply.withheld, reply.output_tokens, len(server.requests)) == ("Oslo", None, 10, 1)


def test_a_functions_reasoning_is_not_part_of_its_answer(tmp_path):
    cases = [{"id": f"c{number}", "input": str(number)} for number in range(len(REASONED))]
    functions = {"target": lambda messages: REASONED[int(messages[-1]["content"])]}
    study = make_study(tmp_path, cases, criteria=[{"id": "city", "equals": "Oslo"}], repeats=1, functions=functions)
    assert study.baseline().score == 1


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("Explain in <thinking> tags, then answer.", "<thinking>It is the capital.</thinking> Oslo"),
        ("What does </think> mean?", "The tag </think> ends reasoning."),
        ("How does it end?", "With `</think>`."),
        ("How is it marked?", "Like this: <think>hm</think> and then the answer."),
    ],
)
def test_tags_that_belong_to_the_answer_stay(server, prompt, text):
    server.answer = lambda request: text
    assert sender(server.model())(prompt).text == text


@pytest.mark.parametrize(
    ("message", "withheld"),
    [
        ({"content": None}, None),
        ({"content": ""}, None),
        ({"content": None, "finish_reason": "length"}, "reasoning"),
        ({"content": "", "reasoning_content": "Noted."}, "reasoning"),
        ({"content": "<think>Noted, but", "finish_reason": "length"}, "reasoning"),
        ({"content": "Noted, but</think>"}, "reasoning"),
    ],
)
def test_no_answer_is_a_failing_output_that_is_paid_for_once(server, tmp_path, message, withheld):
    server.answer = lambda request: message if "request 0" in str(request["messages"]) else "Noted"
    run = study_on(server.model(), tmp_path, 4).baseline()
    assert (run.score, run.result["errors"], run.result["calls"], len(server.requests)) == (0.75, 0, 4, 4)
    assert [(o.withheld, o.cut_off) for o in outputs(run) if not o.text] == [(withheld, bool(withheld))]


def test_a_fault_of_the_provider_is_not_the_targets_answer(server, tmp_path):
    answers = iter([{"content": "Half a", "finish_reason": "insufficient_system_resource"}, "Noted"])
    server.answer = lambda request: next(answers)
    result = study_on(server.model(), tmp_path).baseline().result
    assert (result["score"], result["calls"]) == (1, 2)


def test_reasoning_that_only_the_total_counts_is_paid_for(server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}
    server.answer = lambda request: {"content": "Noted", "usage": usage}
    reply = sender(server.model())()
    assert (reply.output_tokens, reply.answer_tokens) == (510, 10)


@pytest.mark.parametrize(
    "text",
    [
        YES,
        f"```json\n{YES}\n```",
        f"First {NO}, but then: {YES}",
        f"For {{q1}}: {YES} Done {{ok}}.",
        f'Fill {{"q1": ...}}: {YES}',
    ],
)
def test_the_last_json_object_is_the_answer(text):
    assert read_json(Reply(text)) == json.loads(YES)


@pytest.mark.parametrize(
    "reply", [Reply(f"First {YES} but then", cut_off=True), Reply(f"{YES} No: {NO[:-1]}"), Reply("Yes")]
)
def test_a_draft_is_never_the_answer(reply):
    with pytest.raises(json.JSONDecodeError):
        read_json(reply)


def test_a_judges_reasoning_may_hold_braces(server, tmp_path):
    server.answer = lambda request: f'I must fill in {{"q1": ...}}, perhaps {NO}.</think>\n{YES}'
    assert (
        study_on({"python": "scripted.py:reply"}, tmp_path, judge=server.model(), criteria=JUDGED).baseline().score == 1
    )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"content": f"First guess: {YES} But on a second look", "finish_reason": "length"}, "cut off"),
        ({"content": f"<think>{YES}", "finish_reason": "length"}, "max_tokens"),
        ({"content": None, "refusal": "I cannot."}, "refused"),
        ({"content": YES, "finish_reason": "content_filter"}, "content filter"),
    ],
)
def test_a_judge_that_gives_no_verdict_scores_nothing(server, tmp_path, message, cause):
    server.answer = lambda request: message
    with pytest.raises(Inconclusive, match=cause):
        study_on({"python": "scripted.py:reply"}, tmp_path, judge=server.model(), criteria=JUDGED).baseline()
