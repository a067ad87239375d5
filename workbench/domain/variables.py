"""The {{variables}} in a skill, a template or a case's text."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d][\w -]*?)\s*\}\}")
_WITH_PARTS = re.compile(r"\{\{\s*([^\W\d][\w .\[\]-]*?)\s*\}\}")  # also {{user.name}} and {{items[0]}}


def placeholders(text: str) -> list[str]:
    """The names in double braces, each once."""
    return list(dict.fromkeys(_WITH_PARTS.findall(text)))


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    """A {{name}} that is no variable stays, since it may be the text's own."""
    return _WITH_PARTS.sub(lambda match: variables.get(match[1], match[0]), text)


def values_in(text: str, template: str) -> dict[str, str] | None:
    """What fills the template's placeholders to give this text. None if it was not made from it."""
    start, *parts = _WITH_PARTS.split(template.strip())
    rest, found = text.strip(), {}
    if not rest.startswith(start):
        return None
    rest = rest[len(start) :]
    for number, (name, after) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
        end = rest.rfind(after) if 2 * number == len(parts) else rest.find(after)
        if end < 0:
            return None
        found[name], rest = rest[:end], rest[end + len(after) :]
    return None if rest else found


def as_lines(variables: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in variables.items())
