"""Finds the JSON in a reply."""

import re
from typing import Any

import orjson

from workbench.models.messages import Reply


def parse_json(text: str) -> Any:
    """The JSON object in a reply, which models often wrap in a code fence or a sentence."""
    match = re.search(r"\{.*\}", text, re.DOTALL)
    return orjson.loads(match.group() if match else text)


def read_json(reply: Reply) -> Any:
    """In a reply that was cut off, JSON among other words may be a draft."""
    return orjson.loads(reply.text) if reply.cut_off else parse_json(reply.text)
