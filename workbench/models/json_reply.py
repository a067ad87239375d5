"""Finds the JSON in a reply."""

import json
from typing import Any

import orjson

from workbench.models.messages import Reply


def read_json(reply: Reply) -> Any:
    """The reply's last JSON object, since drafts come first. Models often wrap it in a code fence or a sentence."""
    text, found = reply.text, reply.text
    # In a reply that was cut off, any object among other words may be a draft.
    start = -1 if reply.cut_off else text.find("{")
    while start >= 0:
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
            found = text[start:end]
        except json.JSONDecodeError as error:
            end = max(error.pos, start + 1)
            # A broken object may be the real answer, so it hides those before it. Braces in a sentence do not.
            found = text if text[start + 1 :].lstrip().startswith('"') else found
        except RecursionError:
            raise ValueError("nested too deeply") from None
        start = text.find("{", end)
    return orjson.loads(found)
