"""Finds the JSON in a reply."""

import re
from typing import Any

import orjson


def parse_json(text: str) -> Any:
    """The JSON object in a reply, which models often wrap in a code fence or a sentence."""
    match = re.search(r"\{.*\}", text, re.DOTALL)
    return orjson.loads(match.group() if match else text)
