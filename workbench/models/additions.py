"""What the workbench adds to a user's settings. A model that refuses one is asked again without it."""

import math
import re
import time
from collections.abc import Collection, Mapping
from typing import Any

from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.failures import Rejected
from workbench.models.messages import Message, Request

CACHE_SECONDS = 300  # for which Claude keeps a marked text after its last use
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
# With the words by which an error names each. One that names none sheds them in this order.
_NAMED_BY = {
    "response_format": "response.?format|schema|structured.output|output_(format|config)|json.mode|grammar",
    "temperature": "temperature",
    "seed": "seed",
    "stop": r"\bstop",
    "strict": "strict",
    "cache_control": "cach(e|ing)",
    "ceiling": "max_?(completion_?|output_?|new_)?tokens|context",
}
_RENAMED = "max_completion_tokens"


class Additions:
    def __init__(self, settings: ModelSettings, abilities: catalogue.Abilities) -> None:
        self.refused: set[str] = set()  # by this model, so they are not tried again
        self._longest_reply = abilities.longest_reply or math.inf
        self._least = abilities.lowest_limit
        self._marks_cache = abilities.caches_only_marked
        self._cached_until: dict[int, float] = {}  # by the hash of a system prompt
        # The Responses API makes a tool strict unless told otherwise, and its optional arguments then required.
        self._loosens_tools = catalogue.provider_name(settings) in ("openai", "azure", "azure_ai")

    def apply(
        self, given: Mapping[str, Any], request: Request, shed: Collection[str], *, reread: bool
    ) -> tuple[dict[str, Any], list[str]]:
        """litellm's arguments for this request, and the names of the additions among them."""
        ours, extra_body = dict(request.defaults), given.get("extra_body") or {}
        if request.schema:
            ours["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        left_out = {*self.refused, *shed}
        ours = {name: value for name, value in ours.items() if name not in {*left_out, *given, *extra_body}}
        added = list(ours)
        arguments = {**ours, **given, "messages": [dict(message) for message in request.messages]}
        first = arguments["messages"][0]
        if self._marks_cache and "cache_control" not in left_out and self._worth_marking(first, reread):
            first["content"] = [{"type": "text", "text": first["content"], "cache_control": {"type": "ephemeral"}}]
            added.append("cache_control")
        if request.tools:
            arguments["tools"] = list(request.tools)
            if self._loosens_tools and "strict" not in left_out:
                arguments["tools"] = [{**t, "function": {**t["function"], "strict": False}} for t in request.tools]
                added.append("strict")
        ceiling = None if "ceiling" in shed else request.affordable_tokens
        if ceiling and self._lower_limit(arguments, max(ceiling, self._least)):
            added.append("ceiling")
        if _RENAMED in self.refused and "max_tokens" in arguments:
            arguments[_RENAMED] = arguments.pop("max_tokens")
        return arguments, added

    def to_shed(self, rejection: Rejected, arguments: Mapping[str, Any], added: Collection[str]) -> str | None:
        """The addition to blame for this error, if there is one left."""
        said = rejection.said
        if "max_tokens" in arguments and re.search(r"(use|supported)\b.{0,60}max_completion_tokens", said):
            return _RENAMED
        suspects = [name for name in _NAMED_BY if name in added]
        named = [name for name in suspects if re.search(_NAMED_BY[name], said)]
        # Leaving out the ceiling is safe only when it was too high; and nothing else shortens a prompt.
        unnamed = [name for name in suspects if (name == "ceiling") == rejection.too_long]
        return next(iter(named or unnamed), None)

    def note_refused_ceiling(self, request: Request, said: str) -> None:
        """If it was too high, no reply can be longer than it and the prompt, and such a ceiling is needless."""
        if re.search("budget_tokens|minimum|at least", said):
            return
        prompt = len(str(request.messages)) / catalogue.CHARACTERS_PER_TOKEN
        self._longest_reply = min(self._longest_reply, 0.95 * ((request.affordable_tokens or 0) + prompt))

    def _worth_marking(self, first: Message, reread: bool) -> bool:
        """Writing to the cache costs a quarter more. A text that is still there is read only if it is marked again."""
        if first["role"] != "system":
            return False
        text, now = hash(first["content"]), time.monotonic()
        if reread or now < self._cached_until.get(text, 0):
            self._cached_until[text] = now + CACHE_SECONDS
            return True
        return False

    def _lower_limit(self, arguments: dict[str, Any], ceiling: int) -> bool:
        """Whichever name the user's own limit has, the ceiling takes its place."""
        if ceiling >= self._longest_reply:
            return False
        if "extra_body" in arguments:
            arguments["extra_body"] = dict(arguments["extra_body"])
        places = (arguments, arguments.get("extra_body", {}))
        limits = [(place, name) for place in places for name in _LIMITS if place.get(name)]
        too_high = [(place, name) for place, name in limits if not 0 < place[name] <= ceiling]
        for place, name in too_high if limits else [(arguments, "max_tokens")]:
            place[name] = ceiling
        return bool(too_high or not limits)
