"""Tells from a record's fields whether its user complained."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.domain.conversations import flat_fields
from workbench.formats.logs.chat import plain

_OPINIONS = {"feedback", "thumbs", "thumb", "vote", "rating", "reaction", "sentiment", "helpful", "liked", "satisfied"}
_BAD = {"down", "thumbs_down", "thumbsdown", "downvote", "dislike", "disliked", "negative", "bad", "unhelpful"}
_BAD |= {"not_helpful", "no", "false"}
_FLAGS = {"complaint", "complained", "is_complaint", "thumbs_down", "flagged", "escalated"}


def is_complaint(fields: Mapping[str, Any], marks: Mapping[str, Sequence[str]]) -> bool:
    """`marks` are the study's own values for each field. Without any, the usual ones are looked for."""
    flat = flat_fields(fields)
    if marks:
        return any(_same(flat.get(name), mark) for name, values in marks.items() for mark in values)
    return any(_objects(plain(name), value) for name, value in flat.items())


def _same(value: Any, mark: str) -> bool:
    written = f"{value:g}" if isinstance(value, float) else str(value)
    return value is not None and mark.casefold() in (written.casefold(), str(value))


def _objects(name: str, value: Any) -> bool:
    if any(name == flag or name.endswith(f"_{flag}") for flag in _FLAGS):
        return str(value).lower() in ("true", "yes", "1")
    if _OPINIONS.isdisjoint(name.split("_")):
        return False
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value <= (2 if name.endswith("rating") else 0)  # of five stars, or else of a thumb
    return "👎" in str(value) or plain(str(value)[:20]) in _BAD
