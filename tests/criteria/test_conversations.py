"""In a conversation, what is forbidden is forbidden in every reply, and the judge reads it all in order."""

import json
import re

import pytest

from tests.support.studies import make_study
from workbench.criteria.build import build_criterion
from workbench.criteria.checks import run_check
from workbench.domain.cases import Case
from workbench.domain.samples import Output, Step, Turn
from workbench.models.messages import Reply

TALK = Output("Goodbye.", turns=(Turn("Hello there, dear customer."), Turn("A refund is on its way.")))


@pytest.mark.parametrize(
    ("fields", "passes"),
    [
        ({"not_contains": "refund"}, False),
        ({"banned_words": ["Refund"]}, False),
        ({"not_regex": "ref.nd"}, False),
        ({"contains": "refund", "negate": True}, False),
        ({"max_words": 4}, False),
        ({"not_contains": "voucher"}, True),
        ({"contains": "Goodbye"}, True),
        ({"contains": "Hello"}, False),
        ({"not_contains": "Goodbye", "negate": True}, True),
        ({"not_contains": "refund", "turns": "last"}, True),
        ({"contains": "refund", "turns": "any"}, True),
        ({"contains": "Goodbye", "turns": "every"}, False),
        ({"contains": "Hello", "turns": "first"}, True),
        ({"contains": "refund", "turns": "first"}, False),
    ],
)
def test_which_replies_a_check_reads(fields, passes):
    assert run_check(build_criterion(fields), Case("c", ""), TALK).passed is passes


def converse(tmp_path, criteria, **functions):
    def target(messages, tools):
        last = messages[-1]
        if last["content"] == "Where is it?":
            return Reply("I will refund you, one moment.", [{"id": "1", "name": "look_up", "arguments": "{}"}])
        return "It is lost." if last["role"] == "tool" else f"You said {last['content']}"

    cases = [{"id": "c", "input": [{"role": "user", "content": text} for text in ("Hi.", "Where is it?", "Bye.")]}]
    keys = {"criteria": criteria, "repeats": 1, "tools": [{"name": "look_up", "reply": "missing"}]}
    return make_study(tmp_path, cases, functions={"target": target, **functions}, **keys).baseline()


def test_words_beside_a_tool_call_are_a_reply_too(tmp_path):
    (verdict,) = converse(tmp_path, [{"not_contains": "refund"}]).verdicts.itertuples()
    assert (verdict.score, verdict.reason) == (0, 'Reply 2 of 4: Contains "refund".')


def test_the_judge_reads_the_dialogue_in_order_and_may_quote_any_reply(tmp_path):
    prompts = []

    def judge(messages):
        prompts.append(messages[-1]["content"])
        return json.dumps({"q1": {"evidence": "I will refund you", "reason": "It promises.", "answer": "no"}})

    run = converse(tmp_path, [{"judge": "Does it avoid promises?"}], judge=judge)
    assert re.findall(r"<<<([A-Z ]+) \w+\n(.*)", prompts[0]) == [
        ("USER", "Hi."),
        ("ASSISTANT", "You said Hi."),
        ("USER", "Where is it?"),
        ("ASSISTANT", "I will refund you, one moment."),
        ("TOOL CALLS", "look_up({}) -> missing"),
        ("ASSISTANT", "It is lost."),
        ("INPUT", "Bye."),
        ("OUTPUT", "You said Bye."),
    ]
    assert list(run.verdicts["evidence"]) == ["I will refund you"]


@pytest.mark.parametrize(("message", "told"), [([{"user": "Hi."}, {"user": "Bye."}], True), ("Hi.", False)])
def test_a_judge_with_its_own_instructions_is_told_which_replies_count(tmp_path, message, told):
    prompts = []

    def judge(messages):
        prompts.append(json.dumps(messages))
        return json.dumps({"q1": {"answer": "yes"}})

    (tmp_path / "judge.md").write_text("Be strict.")
    keys = {"criteria": ["Is it kind?"], "judge_instructions": "../judge.md", "repeats": 1}
    make_study(tmp_path, [{"input": message}], functions={"judge": judge}, **keys).baseline()
    assert "Be strict." in prompts[0]
    assert ("absent from every reply" in prompts[0]) is told


def test_an_output_stored_with_its_replies_and_calls_apart_keeps_both():
    step = {"tool": "look_up", "arguments": {}, "result": "lost"}
    output = Output.from_dict({"text": "Bye.", "earlier": ["Hi."], "trace": [step]})
    assert (output.replies, output.trace) == (["Hi.", "Bye."], (Step(**step),))
