"""A skill is named parts: its main text, its description, and each reference file under its path."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from workbench.domain.description import with_description
from workbench.domain.digest import digest
from workbench.domain.matching import path_parts

MAIN, DESCRIPTION = "<main>", "<description>"
PROSE = (".md", ".markdown", ".mdx", ".txt")  # the files that hold rules, as a script does not
_NO_REFERENCES = digest({})
_HEAD = re.compile(r"\ufeff?(?:\s*---[ \t]*[\r\n](?:.*?[\r\n])??(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z))?", re.DOTALL)
_MARK = re.compile("\ufeff?")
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
    def from_text(cls, path: Path, text: str, *, front_matter: bool = True) -> "Skill":
        """Split a file's text, read with its line ends untouched."""
        head = match.group() if (match := (_HEAD if front_matter else _MARK).match(text)) else ""
        newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        if "\r" in text and "\n" not in text:
            return replace(
                cls.from_text(path, text.replace("\r", "\n"), front_matter=front_matter), head=head, newline="\r"
            )
        folder = path.parent if path.name.lower() == "skill.md" else None
        name = folder.name if folder else path.stem
        saved = text[len(head) :]
        body = saved.replace("\r\n", "\n")
        mixed = "" if body.replace("\n", newline) == saved else saved
        return cls(path, body, head, newline, name, folder=folder, mixed_body=mixed)

    @property
    def stem(self) -> str:
        """What its versions are named after."""
        return self.folder.name if self.folder else self.path.stem

    @property
    def plain_head(self) -> str:
        """The front matter, with no byte-order mark or Windows line ends."""
        return self.head.lstrip("\ufeff").replace("\r\n", "\n")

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
        own = self.parts
        files = {
            name: text for name, text in parts.items() if name not in (MAIN, DESCRIPTION) and text != own.get(name)
        }
        skill = replace(self, body=parts.get(MAIN, self.body))
        if (description := parts.get(DESCRIPTION, self.description)) != self.description:
            skill = replace(skill, description=description, head=with_description(self.head, description))
        if files:
            skill = replace(skill, references={**self.references, **files}, stored_references="")
        return skill

    def changes_from(self, original: "Skill") -> dict[str, str]:
        """The parts that differ from the original's."""
        before = original.parts
        return {name: text for name, text in self.parts.items() if text != before.get(name)}

    def file_of(self, part: str) -> str:
        """The path, within the skill, of the file that holds this part."""
        return self.path.name if part in (MAIN, DESCRIPTION) else part

    def part_named(self, file: str) -> str:
        """The part that a path means, if it has folders too few or too many. If none does, the path itself."""
        asked = "/".join(path_parts(file))
        files = {self.path.name: MAIN, "SKILL.md": MAIN} | {name: name for name in self.references}
        alike = {part for name, part in files.items() if _ends_alike(asked.lower(), name.lower())}
        return files.get(asked) or (alike.pop() if len(alike) == 1 else file)

    @property
    def files(self) -> dict[str, str]:
        """The whole text of each file that a model reads, by its path within the skill."""
        return {self.path.name: self.text, **self.references}

    def with_body(self, body: str) -> "Skill":
        return replace(self, body=body)

    @cached_property
    def file_hash(self) -> str:
        """Of the main text and the front matter, however the file's lines end."""
        return digest(self.plain_head, self.body)

    @cached_property
    def references_hash(self) -> str:
        return self.stored_references or digest(dict(self.references))

    @property
    def version(self) -> str:
        return version_id(self.file_hash, self.references_hash)


def _ends_alike(one: str, other: str) -> bool:
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def version_id(file_hash: str, references_hash: str) -> str:
    return file_hash if references_hash == _NO_REFERENCES else digest(file_hash, references_hash)
