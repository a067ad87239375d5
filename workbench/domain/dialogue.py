"""A case and its output as one conversation, in the order that it happened."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import orjson

from workbench.domain.cases import Case
from workbench.domain.conversations import Conversation, Message, RecordedCase
from workbench.domain.samples import Output, Step, Turn

# `given` is an assistant's turn that came with the case; `input` and `output` are the last of each side.
Part = Literal["user", "given", "reply", "tools", "input", "output"]


class Line(NamedTuple):
    part: Part
    text: str


def dialogue(case: Case, output: Output) -> Iterator[Line]:
    for part, turn in _recorded(case.conversation) if isinstance(case, RecordedCase) else _in_order(case, output):
        if turn.is_spoken:
            yield Line(part, turn.text)
        if turn.steps:
            yield Line("tools", "\n".join(map(_call, turn.steps)))


def as_messages(case: Case, output: Output, system: str = "") -> list[Message]:
    """In OpenAI's chat form, and safe to change."""
    messages: list[Message] = []
    if isinstance(case, RecordedCase):
        system, messages = case.conversation.system, orjson.loads(orjson.dumps(case.conversation.messages))
    else:
        for part, turn in _in_order(case, output):
            role = "user" if part in ("user", "input") else "assistant"
            messages += _chat_form(role, turn, len(messages))
    return [{"role": "system", "content": system}, *messages] if system else messages


def _chat_form(role: str, turn: Turn, place: int) -> list[Message]:
    if not turn.steps:
        return [{"role": role, "content": turn.text}]
    calls, results = [], []
    for number, step in enumerate(turn.steps, place):
        function = {"name": step.tool, "arguments": orjson.dumps(step.arguments).decode()}
        calls.append({"id": f"call_{number}", "type": "function", "function": function})
        results.append({"role": "tool", "tool_call_id": f"call_{number}", "content": step.result})
    return [{"role": role, "content": turn.text or None, "tool_calls": calls}, *results]


def _in_order(case: Case, output: Output) -> Iterator[tuple[Part, Turn]]:
    """The model replies between two turns of the user's, and after the last."""
    turns = list(output.turns)
    for turn, following in pairwise([*case.history, {"role": "user"}]):
        yield "user" if turn["role"] == "user" else "given", Turn(turn["content"])
        if turn["role"] == following["role"] == "user":
            answered = next((number for number, each in enumerate(turns, 1) if not each.steps), 0)
            yield from (("reply", each) for each in turns[:answered])
            del turns[:answered]
    yield "input", Turn(case.prompt)
    yield from (("reply", each) for each in turns)
    yield "output", Turn(output.text)


def _recorded(conversation: Conversation) -> Iterator[tuple[Part, Turn]]:
    """Either side may speak first, last or twice running."""
    last, turns = conversation.last_reply, list(conversation.turns())
    asked = max((index for index, role, _ in turns if role == "user" and index < last), default=None)
    for index, role, turn in turns:
        if role == "assistant":
            yield "output" if index == last else "reply", turn
        else:
            yield "input" if index == asked else "user", Turn(f"[system] {turn.text}") if role == "system" else turn


def _call(step: Step) -> str:
    return f"{step.tool}({orjson.dumps(step.arguments).decode()}) -> {step.result}"
