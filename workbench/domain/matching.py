"""Whether a path fits a pattern, and whether a tool call has the arguments wanted."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

# What stands in Output.files for a file whose text it lacks.
NOT_STORED = "(content not stored)"
BINARY = "(not a text file)"
UNREADABLE = "(a document that cannot be opened)"


def path_matches(path: str, pattern: str) -> bool:
    """`*` stays within a name and `**` spans folders. A plain name also covers everything under it."""
    names, wanted = path_parts(path), path_parts(pattern)
    if names[: len(wanted)] == wanted:
        return True
    reached = {0}  # how many names the pattern so far can have covered
    for part in (*wanted, "*") if wanted[-1] == "**" else wanted:
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
    return len(names) in reached


def path_ends_with(path: str, pattern: str) -> bool:
    """Like `path_matches`, but the pattern may leave out the folders at the start."""
    return path_matches(path, pattern) or path_matches(path, f"**/{pattern}")


def path_parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.strip().replace("\\", "/").lstrip("/")).parts


def has_arguments(given: Any, wanted: Any, *, ignore_case: bool = False) -> bool:
    """Further keys in `given` are allowed, and 5 is "5", since models and YAML both blur the two."""
    if isinstance(wanted, Mapping):
        return isinstance(given, Mapping) and all(
            key in given and has_arguments(given[key], value, ignore_case=ignore_case) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        if not isinstance(given, list) or len(given) != len(wanted):
            return False
        return all(has_arguments(*pair, ignore_case=ignore_case) for pair in zip(given, wanted, strict=True))
    if isinstance(given, str) and isinstance(wanted, str):
        return given.casefold() == wanted.casefold() if ignore_case else given == wanted
    try:
        return str(given).lower() == str(wanted).lower() or float(str(given)) == float(str(wanted))
    except ValueError:
        return False
