"""Tells from a record's fields whether its user complained."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.domain.conversations import flat_fields
from workbench.formats.logs.chat import plain

_OPINIONS = {"feedback", "thumbs", "thumb", "vote", "rating", "reaction", "sentiment", "helpful", "liked", "satisfied"}
_MEASURES = {*_OPINIONS, "score", "value", "stars", "up"}  # how a name ends if its number is no id or count
_BAD = {"down", "thumbs_down", "thumbsdown", "downvote", "dislike", "disliked", "negative", "bad", "unhelpful"}
_BAD |= {"not_helpful", "no", "false"}
_FLAGS = {"complaint", "complained", "is_complaint", "thumbs_down", "flagged", "escalated"}
FEW_STARS = 2


class Complaints:
    """`marks` are the study's own values for each field. Without any, the usual ones are looked for."""

    def __init__(self, marks: Mapping[str, Sequence[str]]) -> None:
        self._marks = marks
        self._unseen = set(marks)
        self._stars: dict[str, bool] = {}
        self._counted = defaultdict[str, set[bool]](set)  # for each field, how its 1s were taken

    def learn(self, fields: Mapping[str, Any]) -> None:
        """A 1 is one star or a thumb up, and only the field's other values tell which."""
        for name, value in _plain_fields(fields):
            if (number := _rating(name, value)) is not None and not 0 < number <= 1:
                self._stars[name] = self._stars.get(name, False) or number > 1

    def is_complaint(self, fields: Mapping[str, Any]) -> bool:
        if not self._marks:
            return any(self._objects(name, value) for name, value in _plain_fields(fields))
        flat = flat_fields(fields)
        found = {name: _field(flat, name) for name in self._marks}
        self._unseen -= {name for name, value in found.items() if value is not None}
        return any(_same(found[name], mark) for name, values in self._marks.items() for mark in values)

    def notes(self) -> Iterator[str]:
        for name in sorted(self._unseen):
            yield f"No record has the field `{name}`, which the study names under `complaints`."
        for name in (name for name, taken in self._counted.items() if len(taken) > 1):
            yield f"A 1 in `{name}` was read both as one star and as a thumb up. List the bad values in `complaints`."

    def _objects(self, name: str, value: Any) -> bool:
        if any(name == flag or name.endswith(f"_{flag}") for flag in _FLAGS):
            return str(value).lower() in ("true", "yes", "1")
        if (number := _rating(name, value)) is not None:
            objects = number <= (FEW_STARS if self._stars.get(name, name.endswith("rating")) else 0)
            if number == 1:
                self._counted[name].add(objects)
            return objects
        return not _OPINIONS.isdisjoint(name.split("_")) and ("👎" in str(value) or plain(str(value)[:20]) in _BAD)


def _plain_fields(fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((plain(name), value) for name, value in flat_fields(fields).items())


def _field(flat: Mapping[str, Any], name: str) -> Any:
    """That of this very name, or else one that differs only in case or punctuation."""
    alike = (value for key, value in flat.items() if plain(name) and plain(key) == plain(name))
    return flat[name] if name in flat else next(alike, None)


def _same(value: Any, mark: str) -> bool:
    written = f"{value:g}" if isinstance(value, float) else str(value)
    return value is not None and mark.casefold() in (written.casefold(), str(value))


def _rating(name: str, value: Any) -> float | None:
    """Its number, even one saved as text, if the field holds an opinion."""
    words = name.split("_")
    if _OPINIONS.isdisjoint(words) or words[-1] not in _MEASURES or isinstance(value, bool):
        return None
    try:
        return float(value)
    except (OverflowError, TypeError, ValueError):
        return None
