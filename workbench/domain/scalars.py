"""Values such as `no`, `007` and `1.10`, whose type depends on where they are used."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(?P<fraction>(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?)")
_WORDS = {"true": True, "false": False, "null": None, "~": None}
COMMA_HINT = " Inside { }, text that holds a comma needs quotes."  # for a stray key that has no value


class Unquoted(str):
    """Written without quotes: text where text is wanted, and otherwise whatever JSON would make of it."""

    __slots__ = ()


def looks_typed(text: str) -> bool:
    return len(text) < 40 and (text.lower() in _WORDS or _NUMBER.fullmatch(text) is not None)


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Unquoted) and value.lower() in ("null", "~"))


def typed(value: Any) -> Any:
    """Plain JSON, with each unquoted number, truth value and null given its type."""
    if isinstance(value, Unquoted):
        if number := _NUMBER.fullmatch(value):
            return float(value) if number["fraction"] else int(value)
        return _WORDS.get(value.lower(), str(value))
    if isinstance(value, Mapping):
        return {str(key): typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [typed(item) for item in value]
    return value


def settle(value: Any) -> Any:
    """Type what validation left unquoted, which is whatever sits in a field that takes any value."""
    if isinstance(value, BaseModel):
        vars(value).update({name: settle(item) for name, item in vars(value).items()})
        return value
    if isinstance(value, dict):
        return {key: settle(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(settle(item) for item in value)
    return typed(value)


def suggestion(word: object, known: Iterable[str]) -> str:
    """The cure for a name that is not known."""
    names = list(known)
    if close := difflib.get_close_matches(str(word).lower(), names, n=1, cutoff=0.7):
        return f"Did you mean `{close[0]}`?"
    return f"Use one of: {', '.join(names)}."


def complaint(error: ValidationError) -> str:
    """The first thing that validation found wrong, in words."""
    first = error.errors()[0]
    if first["type"] == "extra_forbidden":
        return f"unknown key `{first['loc'][-1]}`"
    if first["type"] == "missing":
        return f"`{first['loc'][-1]}` is missing"
    message = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return re.sub(r", unable to .*| or instance of \w+", "", message).rstrip(".")
