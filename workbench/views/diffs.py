"""What changed between two texts, line by line, with the changed words marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from workbench.views.markup import Html, clip, muted, tag
from workbench.views.style import GREEN, RED, tint

MOST_WORDS_COMPARED = 2000
ALIKE = 0.5  # lines less alike than this are not compared word by word


def diff_view(before: str, after: str, context: int = 3) -> Html:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return muted("The text is unchanged.")
    lines: list[Html] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context):
        lines += [tag("div", "  ⋯", class_="muted")] * (group[0][1] > 0)
        for change, i, j, k, m in group:
            if change == "equal":
                lines += [tag("div", "  ", clip(line), style="white-space:pre-wrap") for line in old[i:j]]
            else:
                lines += _changed("−", old[i:j], new[k:m], RED)
                lines += _changed("+", new[k:m], old[i:j], GREEN)
    return tag("div", lines, class_="card diff code")


def _changed(sign: str, lines: list[str], others: list[str], colour: str) -> Iterator[Html]:
    for number, line in enumerate(lines):
        words = _mark_words(line, others[number], colour) if number < len(others) else clip(line)
        yield tag("div", f"{sign} ", words, style=f"white-space:pre-wrap;background-color:{tint(colour, 0.14)}")


def _mark_words(line: str, other: str, colour: str) -> object:
    mine, theirs = (re.findall(r"\w+\s*|\W\s*", text) for text in (line, other))
    matcher = SequenceMatcher(None, mine, theirs, autojunk=False)
    if len(mine) + len(theirs) > MOST_WORDS_COMPARED or matcher.ratio() < ALIKE:
        return clip(line)
    style = f"background-color:{tint(colour, 0.3)}"
    pieces = (("".join(mine[i:j]), change) for change, i, j, _, _ in matcher.get_opcodes() if j > i)
    return [clip(text) if change == "equal" else tag("b", clip(text), style=style) for text, change in pieces]
