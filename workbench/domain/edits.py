"""Find-and-replace edits to the parts of a skill, and what the search decided about them."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from workbench.domain.digest import digest
from workbench.domain.skill import MAIN, Skill

Status = Literal["kept", "discarded", "undecided", "refused"]


class EditDoesNotApply(ValueError):
    """The text to find is missing, or occurs more than once."""


@dataclass(frozen=True)
class Edit:
    find: str  # empty to add at the end
    replace: str  # empty to delete
    criterion: str = ""
    hypothesis: str = ""
    seen: tuple[str, ...] = ()  # the cases that its proposer was shown
    cures: tuple[str, ...] = ()  # those of them that it is meant for, if its proposer said so
    general: bool = False  # its proposer says that it bears on every case
    reply: str = ""  # the same for edits that were written together
    part: str = MAIN  # of the skill

    @cached_property
    def id(self) -> str:
        """The same for edits that differ only in spacing or letter case."""
        words = self.find.casefold().split(), self.replace.casefold().split()
        return digest(*words) if self.part == MAIN else digest(*words, self.part)

    @property
    def kind(self) -> str:
        if not self.replace.strip():
            return "delete"
        return "add" if self.find in self.replace else "reword"

    def apply(self, body: str) -> str:
        """`body` is the text of the part that it names."""
        if not self.find:
            addition = self.replace.strip("\n")
            kept = body.rstrip("\n")
            joins_list = addition.startswith(("- ", "* ")) and kept.rpartition("\n")[2].startswith(("- ", "* "))
            gap = "\n" if joins_list else "\n\n" if kept else ""
            return f"{kept}{gap}{addition}\n"
        if (count := body.count(self.find)) != 1:
            raise EditDoesNotApply(f"the text to find occurs {count} times")
        whole_lines = f"\n{self.find}\n"
        if not self.replace and whole_lines in body:
            return body.replace(whole_lines, "\n")
        return body.replace(self.find, self.replace)


@dataclass(frozen=True)
class Decision:
    """The search's present view of an edit. Its effect helped to choose, so it is no proof of a gain."""

    edit: str
    status: Status
    reason: str = ""
    effect: float | None = None  # on the score, as a fraction of 1
    low: float | None = None
    high: float | None = None


def apply_edits(body: str, edits: Iterable[Edit]) -> str:
    """Apply edits in turn, so a later one may reword what an earlier one added."""
    for edit in edits:
        body = edit.apply(body)
    return body


def edited(skill: Skill, edits: Iterable[Edit]) -> Skill:
    """The skill with each edit applied in turn to the part that it names."""
    original, changed = skill.parts, dict[str, str]()
    for edit in edits:
        changed[edit.part] = edit.apply(changed.get(edit.part, original[edit.part]))
    return skill.with_parts(changed)


def unified_diff(before: str, after: str, old_name: str = "original", new_name: str = "new") -> str:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), old_name, new_name, lineterm="")
    return "".join(f"{line}\n" for line in lines)
