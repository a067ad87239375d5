"""What changed between two texts, line by line, with the changed words marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from workbench.domain.edits import Changes
from workbench.views.html import Html, Template, ui

MOST_WORDS_COMPARED = 2000
ALIKE = 0.5  # lines less alike than this are not compared word by word
Pieces = list[tuple[str, bool]]  # a line's stretches, and whether each is marked
_page = Template("diffs")


def changes_view(changes: Changes) -> Html:
    """Each file under its path."""
    views = [
        (name, "added" if old is None else "deleted" if new is None else "", diff_view(old or "", new or ""))
        for name, (old, new) in changes.items()
    ]
    return _page.files(views) if views else diff_view("", "")


def diff_view(before: str, after: str) -> Html:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return ui.muted("The text is unchanged.")
    lines: list[tuple[str, Pieces]] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes():
        if group[0][1] > 0:
            lines.append(("skipped", []))
        for change, i, j, k, m in group:
            if change == "equal":
                lines += [("same", [(line, False)]) for line in old[i:j]]
            else:
                lines += _changed("removed", old[i:j], new[k:m])
                lines += _changed("added", new[k:m], old[i:j])
    return _page.diff(lines)


def _changed(kind: str, lines: list[str], others: list[str]) -> Iterator[tuple[str, Pieces]]:
    for number, line in enumerate(lines):
        yield kind, _mark_words(line, others[number]) if number < len(others) else [(line, False)]


def _mark_words(line: str, other: str) -> Pieces:
    mine, theirs = (re.findall(r"\w+\s*|\W\s*", text) for text in (line, other))
    matcher = SequenceMatcher(None, mine, theirs, autojunk=False)
    if len(mine) + len(theirs) > MOST_WORDS_COMPARED or matcher.ratio() < ALIKE:
        return [(line, False)]
    return [("".join(mine[i:j]), change != "equal") for change, i, j, _, _ in matcher.get_opcodes() if j > i]
