"""Find-and-replace edits to the parts of a skill, and what the search decided about them."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from workbench.domain.digest import digest
from workbench.domain.skill import MAIN, Skill

Status = Literal["kept", "discarded", "undecided", "refused"]
Changes = dict[str, tuple[str | None, str | None]]  # by path, a file's text before and after; None if it is not there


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


def edited_parts(parts: Mapping[str, str], edits: Iterable[Edit]) -> dict[str, str]:
    """The parts that these edits name, with each edit applied in turn."""
    changed: dict[str, str] = {}
    for edit in edits:
        changed[edit.part] = edit.apply(changed.get(edit.part, parts[edit.part]))
    return changed


def edited(skill: Skill, edits: Iterable[Edit]) -> Skill:
    return skill.with_parts(edited_parts(skill.parts, edits))


def unified_diff(before: str, after: str, old_name: str = "original", new_name: str = "new") -> str:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), old_name, new_name, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def changed_files(before: Skill, after: Skill) -> Changes:
    """The main file has its front matter, so that a diff's line numbers are the file's."""
    old, new = ({before.path.name: skill.plain_head + skill.body, **skill.references} for skill in (before, after))
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}


def files_diff(changes: Changes) -> str:
    return "".join(
        unified_diff(
            old or "",
            new or "",
            "/dev/null" if old is None else f"a/{name}",
            "/dev/null" if new is None else f"b/{name}",
        )
        for name, (old, new) in changes.items()
    )
