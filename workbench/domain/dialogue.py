"""A case and its output as one conversation, in the order that it happened."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import orjson

from workbench.domain.cases import Case
from workbench.domain.samples import Output, Step, Turn


class Line(NamedTuple):
    # `given` is an assistant's turn that came with the case; `input` and `output` are the last of each side.
    part: Literal["user", "given", "reply", "tools", "input", "output"]
    text: str


def dialogue(case: Case, output: Output) -> Iterator[Line]:
    """The model replies between two turns of the user's, and after the last."""
    turns = list(output.turns)
    for turn, following in pairwise([*case.history, {"role": "user"}]):
        yield Line("user" if turn["role"] == "user" else "given", turn["content"])
        if turn["role"] == following["role"] == "user":
            answered = next((number for number, each in enumerate(turns, 1) if not each.steps), 0)
            yield from _lines(turns[:answered])
            del turns[:answered]
    yield Line("input", case.prompt)
    yield from _lines(turns)
    yield Line("output", output.text)


def _lines(turns: list[Turn]) -> Iterator[Line]:
    for turn in turns:
        if turn.is_spoken:
            yield Line("reply", turn.text)
        if turn.steps:
            yield Line("tools", "\n".join(map(_call, turn.steps)))


def _call(step: Step) -> str:
    return f"{step.tool}({orjson.dumps(step.arguments).decode()}) -> {step.result}"
