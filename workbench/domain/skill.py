"""A skill: instructions that may be edited, and front matter and reference files that may not."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from workbench.domain.digest import digest

_HEAD = re.compile(r"\ufeff?(?:\s*---[ \t]*[\r\n](?:.*?[\r\n])??(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z))?", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    path: Path  # the Markdown file
    body: str  # the editable instructions, with \n line ends
    head: str = ""  # the byte-order mark and front matter, exactly as saved
    newline: str = "\n"
    name: str = ""
    description: str = ""
    folder: Path | None = None  # set for a skill folder
    references: Mapping[str, str] = field(default_factory=dict)  # text by path within the folder

    @classmethod
    def from_text(cls, path: Path, text: str) -> "Skill":
        """Split a file's text, read with its line ends untouched."""
        head = match.group() if (match := _HEAD.match(text)) else ""
        newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        if "\r" in text and "\n" not in text:
            return replace(cls.from_text(path, text.replace("\r", "\n")), head=head, newline="\r")
        folder = path.parent if path.name.lower() == "skill.md" else None
        name = folder.name if folder else path.stem
        return cls(path, text[len(head) :].replace("\r\n", "\n"), head, newline, name, folder=folder)

    @property
    def text(self) -> str:
        """The whole file, with the original's line ends."""
        return self.head + self.body.replace("\n", self.newline)

    @cached_property
    def version(self) -> str:
        return digest(self.head.lstrip("\ufeff").replace("\r\n", "\n"), self.body)

    def with_body(self, body: str) -> "Skill":
        return replace(self, body=body)
