"""Content hashes, used as ids."""

import hashlib

import orjson


def digest(*parts: object) -> str:
    """A short, stable id for JSON-like values and dataclasses."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS
    return hashlib.sha256(orjson.dumps(parts, default=str, option=options)).hexdigest()[:12]
