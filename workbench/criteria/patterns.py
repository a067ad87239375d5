"""Regular expressions that cannot hang a run."""

from collections import Counter
from functools import lru_cache
from typing import Annotated

import regex
from pydantic import AfterValidator, Field

TIMEOUT_SECONDS = 1.0
MAX_PATTERN_CHARACTERS = 10_000
MAX_REPEATS = 100_000
_timeouts: Counter[str] = Counter()
_compiled = lru_cache(1024)(regex.compile)  # the library's own cache takes longer than most searches


def search(pattern: str, text: str, *, ignore_case: bool = False) -> "regex.Match[str] | None":
    """The first match. Raises TimeoutError, which `run_check` records as unscored."""
    # A pattern that keeps running out gets ever less time, or a large study would wait on it for an hour.
    seconds = TIMEOUT_SECONDS / min(1 + _timeouts[pattern], 50)
    try:
        return _compiled(pattern, regex.IGNORECASE if ignore_case else 0).search(text, timeout=seconds)
    except TimeoutError:
        _timeouts[pattern] += 1
        raise


def validate_pattern(pattern: str) -> str:
    if "\b" in pattern:
        raise ValueError("inside double quotes, \\b is a backspace; use single quotes in YAML, and \\\\b in JSON")
    if regex.fullmatch(r"/.+/[gim]{1,3}(?<!img)", pattern):
        raise ValueError("leave out the slashes and the flags after them; start it with (?i) to ignore letter case")
    if _unrolled_size(pattern) > MAX_REPEATS:
        raise ValueError(f"its counted repeats come to more than {MAX_REPEATS:,}; use smaller counts, or + or *")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise ValueError(
            f"it is not a regular expression ({error}); put \\ before a sign such as ( or * to match the sign itself"
        ) from None
    return pattern


def _unrolled_size(pattern: str) -> float:
    """Compiling writes out each required repeat, and has no timeout, so nested counts are bounded first."""
    groups: list[list[float]] = [[]]
    for token in regex.finditer(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{(\d{1,99})(?:,\d*)?\}|.", pattern):
        if token[0] == "(":
            groups.append([])
        elif token[0] == ")" and len(groups) > 1:
            inner = groups.pop()
            groups[-1].append(sum(inner))
        elif token[1] and groups[-1]:
            groups[-1][-1] *= max(int(token[1]), 1)
        elif not token[0].isspace():
            groups[-1].append(1.0)
    return sum(map(sum, groups))


Pattern = Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_CHARACTERS), AfterValidator(validate_pattern)]
