"""The judge for a tiny model. It mixes up several questions, so it gets them one at a time.

With no worked turns it says no to nearly everything. The output comes before the question, so its tokens are read
once however many questions follow.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import orjson

from workbench.domain.cases import Criterion
from workbench.domain.errors import CallFailed
from workbench.models.client import Caller
from workbench.models.messages import Request
from workbench.models.prompts import read_turns

PROMPT = Path(__file__).with_suffix(".md")
_TITLES = {"INPUT": "Request", "OUTPUT": "Reply"}


async def answer(
    sections: Sequence[tuple[str, str]], instructions: str, caller: Caller, temperature: float, criterion: Criterion
) -> dict[str, str]:
    """In the form that a capable judge gives it, but with no quote: such a model invents them."""
    shown = (f"{_TITLES.get(title, title.capitalize())}: {orjson.dumps(s).decode()}" for title, s in sections)
    messages = [
        {"role": "system", "content": instructions.strip()},
        *(read_turns(PROMPT)[1:] if criterion.kind == "judge" else ()),
        {"role": "user", "content": "\n".join([*shown, _question(criterion)])},
    ]
    reply = await caller.ask("judge", Request(messages, defaults={"temperature": temperature, "max_tokens": 3}))
    allowed = r"[1-5]" if criterion.kind == "rubric" else "yes|no"
    if not (match := re.match(rf"\W*({allowed})\b", reply.text, re.IGNORECASE)):
        raise CallFailed(f"The small judge gave no answer to `{criterion.id}`: {reply.text!r}. Name a stronger judge.")
    return {"answer": match[1], "reason": f"The small judge answered {match[1].lower()}."}


def _question(criterion: Criterion) -> str:
    text = " ".join(str(criterion.argument).split())
    if criterion.kind == "rubric":
        return f"Rate the reply from 1 (not at all) to 5 (fully): {text} Answer with one digit."
    return text if "?" in text else f"Is this true of the reply: {text.rstrip('.')}?"
