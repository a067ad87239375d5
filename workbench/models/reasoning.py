"""Parts an answer from the reasoning that a model wrote before it."""

import math
import re
from dataclasses import replace

from workbench.models.messages import Reply, Request

_BYTES_PER_TOKEN = 4  # for an answer that the provider does not count apart from its reasoning
_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think", "budget:thinking")
_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in _NAMES},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}


def without_reasoning(reply: Reply, request: Request, *, reasoned: bool = False) -> Reply:
    """`reasoned` says that the provider has already set some reasoning apart."""
    asked = "\n".join(str(message["content"]) for message in request.messages if message["role"] != "assistant")
    text = reply.text
    while (answer := _after_reasoning(text, asked)) is not None:
        text, reasoned = answer.lstrip(), True
    reply = replace(reply, text=text)
    if reasoned and not reply.reasoning_tokens and reply.output_tokens:
        written = "".join([text, *(str(call["arguments"]) for call in reply.tool_calls)]).encode(errors="replace")
        reply = replace(
            reply, reasoning_tokens=max(reply.output_tokens - math.ceil(len(written) / _BYTES_PER_TOKEN), 0)
        )
    if (reasoned or reply.cut_off) and not (text.strip() or reply.tool_calls or reply.withheld or reply.unusable):
        return replace(reply, withheld="reasoning", cut_off=True)
    return reply


def _after_reasoning(text: str, asked: str) -> str | None:
    """Tags that the prompt speaks of are part of the task, except for the <think> that models open by themselves."""
    for opening, closing in _TAGS.items():
        opens = text.lstrip().startswith(opening)
        if not (opens or closing in text) or (
            (opening in asked or closing in asked) and not (opens and opening == "<think>")
        ):
            continue
        before, *after = re.split(rf"{re.escape(closing)}(?!`)", text, maxsplit=1)
        # Some chat templates put the opening tag in the prompt, so that only the closing one is written.
        if opens or (after and opening not in before):
            return "".join(after)
    return None
