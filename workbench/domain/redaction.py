"""The keys that this process has met, and the one way that they are taken out of what is stored or shown."""

import copy
import html
import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import fields, is_dataclass
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import quote

import orjson

T = TypeVar("T")
MARK = "[key]"
SHORTEST_REAL_KEY = 12  # shorter values are placeholders such as "none", which a reply may hold by chance
_SHORTEST_IN_MESSAGE = 6
# How much of a key gives it away. A model's text is scored, so it is changed only where chance is ruled out.
_PART_IN_MESSAGE, _PART_IN_TEXT = 12, 24
_PIECE = _PART_IN_MESSAGE // 2  # so every part that counts holds a whole piece
_MESSAGES = frozenset({"reason", "evidence", "error", "message", "unusable", "notes", "problems", "models"})

_adding = Lock()
_pieces: dict[str, set[tuple[str, int]]] = {}  # for each, the keys that it is of, and where in them
_encoded: tuple[bytes, ...] = ()  # the pieces as JSON has them


def hide(keys: Iterable[str]) -> None:
    """From now on, redact these, also as Python, JSON, an address or a page would escape them."""
    global _pieces, _encoded
    with _adding:
        pieces = dict(_pieces)  # other threads may be reading it
        for key in (key.encode(errors="replace").decode() for key in keys):
            if len(key) < (SHORTEST_REAL_KEY if key.isalpha() else _SHORTEST_IN_MESSAGE):
                continue
            in_json = json.dumps(key)[1:-1]
            escaped = (repr(key)[1:-1], in_json, in_json.replace("/", "\\/"), quote(key), quote(key, ""))
            for form in {key, *escaped, html.escape(key)}:
                for start in range(0, len(form) - _PIECE + 1, _PIECE):
                    piece = form[start : start + _PIECE]
                    pieces[piece] = {*pieces.get(piece, ()), (form, start)}
        _pieces, _encoded = pieces, tuple(orjson.dumps(piece)[1:-1] for piece in pieces)


def may_hold_key(encoded: bytes) -> bool:
    """A quick look at some JSON, which spares nearly every event the walk through its values."""
    return any(piece in encoded for piece in _encoded)


def redact(text: str, *, message: bool = True) -> str:
    """The text without keys, whole or shortened, and without lone surrogates, which no file can hold."""
    spans = []
    for piece, places in _pieces.items():
        at = text.find(piece)
        while at >= 0:
            for key, offset in places:
                start, end = _shared_span(text, at, key, offset)
                if end - start >= _enough(key, message):
                    spans.append((start, end))
            at = text.find(piece, at + 1)
    kept, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            kept += [text[done:start], MARK]
        done = max(done, end)
    return "".join([*kept, text[done:]]).encode(errors="replace").decode()


def redacted(value: T, ids: Container[str] = (), *, message: bool = False) -> T:
    """A copy of some JSON or a dataclass, with every text redacted that is not one of the `ids`."""

    def part(name: object, item: Any) -> Any:
        return redacted(item, ids, message=message or name in _MESSAGES)

    made: Any = value
    if isinstance(value, str):
        made = value if value in ids else redact(value, message=message)
    elif isinstance(value, Mapping):
        made = {part(None, name): part(name, item) for name, item in value.items()}
    elif isinstance(value, list | tuple):
        made = getattr(value, "_make", type(value))(part(None, item) for item in value)
    elif is_dataclass(value):
        made = copy.copy(value)
        for field in fields(value):
            object.__setattr__(made, field.name, part(field.name, getattr(value, field.name)))
    return made


def _shared_span(text: str, at: int, key: str, offset: int) -> tuple[int, int]:
    """How far the text and the key agree on both sides of a piece."""
    start, end, shift = at, at + _PIECE, offset - at
    while start > max(0, -shift) and text[start - 1] == key[start - 1 + shift]:
        start -= 1
    while end < min(len(text), len(key) - shift) and text[end] == key[end + shift]:
        end += 1
    return start, end


def _enough(key: str, message: bool) -> int:
    """A path or an address shares long parts with harmless ones, so it counts only whole."""
    part = len(key)
    if not key.startswith(("/", "~", "http")):
        part = min(part, _PART_IN_MESSAGE if message else _PART_IN_TEXT)
    return part if message else max(part, SHORTEST_REAL_KEY)
