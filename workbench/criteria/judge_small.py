"""The judge's request for a small model, which loses track of numbered questions and invents its quotes.

Each question is a key of the reply's schema, so the model reads it just before it answers. A quote is a choice
among the output's own sentences.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from workbench.domain.cases import Criterion

QUOTE_WORDS = 8
MOST_QUOTES = 30
_TITLES = {"INPUT": "Request", "OUTPUT": "Reply"}


def prompt(sections: Mapping[str, str]) -> str:
    lines = (f"{_TITLES.get(title, title.capitalize())}: {orjson.dumps(s).decode()}" for title, s in sections.items())
    return "\n".join([*lines, "Answer the questions about the reply, in JSON."])


def fields(criteria: Sequence[Criterion], text: str) -> dict[str, Any]:
    """All the answers come first, so that no quote sways one."""
    sentences = re.findall(r"\w[^.!?\n\"\\]*", text)
    openings = (match.group() for each in sentences if (match := re.match(rf"\S+( \S+){{0,{QUOTE_WORDS - 1}}}", each)))
    quotes = list(dict.fromkeys(opening[:80] for opening in openings))[:MOST_QUOTES] or [""]
    answers = {_question(c): list("12345") if c.kind == "rubric" else ["Yes", "No"] for c in criteria}
    choices = answers | {_quote_key(number): quotes for number in range(len(criteria))}
    return {key: {"type": "string", "enum": options} for key, options in choices.items()}


def most_tokens(asked: Mapping[str, Any]) -> int:
    return sum(len(key.encode()) + len(max(field["enum"], key=len).encode()) + 12 for key, field in asked.items())


def answers(criteria: Sequence[Criterion], reply: Mapping[str, Any]) -> list[dict[str, Any]]:
    """In the form that a capable judge gives them."""
    found = []
    for number, criterion in enumerate(criteria):
        answer = reply[_question(criterion)]
        evidence = "" if answer == "No" else reply.get(_quote_key(number))
        found.append({"answer": answer, "evidence": evidence, "reason": f"The small judge answered {answer}."})
    return found


def _question(criterion: Criterion) -> str:
    text = " ".join(str(criterion.argument).split())
    if criterion.kind == "rubric":
        return f"From 1 (not at all) to 5 (fully): {text}"
    return text if "?" in text else f"Is this true of the reply: {text.rstrip('.')}?"


def _quote_key(number: int) -> str:
    return f"Quote for answer {number + 1}"
