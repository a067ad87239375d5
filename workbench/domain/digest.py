"""Content hashes, used as ids."""

import hashlib
from collections.abc import Iterable

import orjson

_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS


def digest(*parts: object) -> str:
    """A short, stable id for JSON-like values and dataclasses."""
    return hashlib.sha256(orjson.dumps(parts, default=str, option=_OPTIONS)).hexdigest()[:12]


def digest_of_list(items: Iterable[object]) -> str:
    """The same as `digest(list(items))`, without holding them all."""
    hashed = hashlib.sha256(b"[[")
    for number, item in enumerate(items):
        hashed.update(b"," * bool(number) + orjson.dumps(item, default=str, option=_OPTIONS))
    hashed.update(b"]]")
    return hashed.hexdigest()[:12]
