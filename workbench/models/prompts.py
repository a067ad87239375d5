"""Reads a prompt from its Markdown file, and asks for one line with it."""

import re
from functools import cache
from pathlib import Path

from workbench.models.client import Caller
from workbench.models.messages import Message, Request


@cache
def read_turns(path: Path) -> tuple[Message, ...]:
    """The system prompt, then the worked turns that stand under `## user` and `## assistant`."""
    parts = ["system", *re.split(r"(?m)^## (user|assistant)$", path.read_text(encoding="utf-8"))]
    return tuple({"role": role, "content": said.strip()} for role, said in zip(parts[::2], parts[1::2], strict=True))


async def ask_line(caller: Caller, prompt: Path, request: str, *, tokens: int, temperature: float, seed: int) -> str:
    """One line from a proposer that only copies worked turns, or nothing if it ran on."""
    messages = [*read_turns(prompt), {"role": "user", "content": request}]
    defaults = {"max_tokens": tokens, "temperature": temperature, "stop": ["\n"], "seed": seed}
    reply = await caller.ask("proposer", Request(messages, defaults=defaults))
    return "" if reply.cut_off else reply.text.strip()
