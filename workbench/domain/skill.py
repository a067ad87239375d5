"""A skill is named parts: its main text, its description, and each reference file under its path."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from workbench.domain.description import with_description
from workbench.domain.digest import digest

MAIN, DESCRIPTION = "<main>", "<description>"
_NO_REFERENCES = digest({})
_HEAD = re.compile(r"\ufeff?(?:\s*---[ \t]*[\r\n](?:.*?[\r\n])??(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z))?", re.DOTALL)
_LINE = re.compile(r".*\n|.+")


@dataclass(frozen=True)
class Skill:
    path: Path  # the Markdown file
    body: str  # the main text, with \n line ends
    head: str = ""  # the byte-order mark and front matter, exactly as saved
    newline: str = "\n"
    name: str = ""
    description: str = ""
    folder: Path | None = None  # set for a skill folder
    references: Mapping[str, str] = field(default_factory=dict)  # text by path within the folder
    mixed_body: str = ""  # the body as saved, if its lines end in more than one way
    tail: str = ""  # the other prompts of a promptfoo file, exactly as saved
    stored_references: str = ""  # their hash, in a stored run, which may lack their exact text

    @classmethod
    def from_text(cls, path: Path, text: str) -> "Skill":
        """Split a file's text, read with its line ends untouched."""
        head = match.group() if (match := _HEAD.match(text)) else ""
        newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        if "\r" in text and "\n" not in text:
            return replace(cls.from_text(path, text.replace("\r", "\n")), head=head, newline="\r")
        folder = path.parent if path.name.lower() == "skill.md" else None
        name = folder.name if folder else path.stem
        saved = text[len(head) :]
        body = saved.replace("\r\n", "\n")
        mixed = "" if body.replace("\n", newline) == saved else saved
        return cls(path, body, head, newline, name, folder=folder, mixed_body=mixed)

    @property
    def text(self) -> str:
        """The whole file, with the original's line ends."""
        return self.head + self._body_as_saved() + self.tail

    def _body_as_saved(self) -> str:
        """Each line that the original has keeps its own end."""
        if not self.mixed_body:
            return self.body.replace("\n", self.newline)
        saved, lines = _LINE.findall(self.mixed_body), _LINE.findall(self.body)
        ended = [line.replace("\n", self.newline) for line in lines]
        original = [line.replace("\r\n", "\n") for line in saved]
        for old, new, size in SequenceMatcher(None, original, lines, autojunk=False).get_matching_blocks():
            ended[new : new + size] = saved[old : old + size]
        return "".join(ended)

    @property
    def parts(self) -> dict[str, str]:
        return {MAIN: self.body, DESCRIPTION: self.description, **self.references}

    def with_parts(self, parts: Mapping[str, str]) -> "Skill":
        """With the text of these parts changed. A new description is also written into the front matter."""
        files = {name: text for name, text in parts.items() if name not in (MAIN, DESCRIPTION)}
        skill = replace(self, body=parts.get(MAIN, self.body))
        if (description := parts.get(DESCRIPTION, self.description)) != self.description:
            skill = replace(skill, description=description, head=with_description(self.head, description))
        if files:
            skill = replace(skill, references={**self.references, **files}, stored_references="")
        return skill

    def with_body(self, body: str) -> "Skill":
        return replace(self, body=body)

    @cached_property
    def file_hash(self) -> str:
        """Of the main text and the front matter, however the file's lines end."""
        return digest(self.head.lstrip("\ufeff").replace("\r\n", "\n"), self.body)

    @cached_property
    def references_hash(self) -> str:
        return self.stored_references or digest(dict(self.references))

    @property
    def version(self) -> str:
        return version_id(self.file_hash, self.references_hash)


def version_id(file_hash: str, references_hash: str) -> str:
    return file_hash if references_hash == _NO_REFERENCES else digest(file_hash, references_hash)
