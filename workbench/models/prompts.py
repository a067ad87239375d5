"""Reads a prompt from its Markdown file."""

import re
from functools import cache
from pathlib import Path

from workbench.models.messages import Message


@cache
def read_turns(path: Path) -> tuple[Message, ...]:
    """The system prompt, then the worked turns that stand under `## user` and `## assistant`."""
    parts = ["system", *re.split(r"(?m)^## (user|assistant)$", path.read_text(encoding="utf-8"))]
    return tuple({"role": role, "content": said.strip()} for role, said in zip(parts[::2], parts[1::2], strict=True))
