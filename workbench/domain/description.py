"""Changes the `description` in a skill's front matter, and no other byte of its file."""

import math
import re
from functools import lru_cache

import yaml

LONGEST_DESCRIPTION = 1024  # characters, by the Agent Skills specification
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^description:[ \t]*(.*?)(?=^[\w-]+:|^#|\Z)", re.DOTALL | re.MULTILINE)


def one_line(description: str) -> str:
    """As an agent's list of skills shows it, and as it is saved."""
    return " ".join(description.split())


@lru_cache(maxsize=256)  # each sample of a version asks for it
def with_description(text: str, description: str) -> str:
    """`text` is a skill's file or its front matter, which already has a description."""
    front = _FRONT_MATTER.search(re.sub(r"\r(?!\n)", "\n", text))
    assert front is not None
    start, end = _value_span(front[1])
    end = start + len(front[1][start:end].rstrip())
    quoted = yaml.dump(one_line(description), default_style='"', allow_unicode=True, width=math.inf).strip()
    before = text[: front.start(1) + start]
    return f"{before}{' ' * before.endswith(':')}{quoted}{text[front.start(1) + end :]}"


def _value_span(front: str) -> tuple[int, int]:
    try:
        root = yaml.compose(front)
        assert root is not None
        value = next(value for key, value in root.value if key.value == "description")
    except yaml.YAMLError:  # most often an unquoted colon
        entry = _ENTRY.search(front)
        assert entry is not None
        return entry.span(1)
    return value.start_mark.index, value.end_mark.index
