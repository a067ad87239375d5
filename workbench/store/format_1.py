"""Turns the lines of a format 1 journal into those of format 2, as they are read. The file is never rewritten.

In format 1 a version's id left the references out, a trigger run had its description for a main text and its whole
file for front matter, and a `note` held whatever had no event of its own.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import orjson

from workbench.domain.edits import Edit, apply_edits
from workbench.domain.events import Cached, Chosen, Event, FillsIn, Header, Kept, Moved, Rescored, VersionMade, Voted
from workbench.domain.samples import Output
from workbench.domain.skill import DESCRIPTION, MAIN, Skill, version_id
from workbench.store.encoding import decode, encode
from workbench.store.places import carried

Fields = dict[str, Any]
_ID = re.compile(rb'(?<=["/])[0-9a-f]{12}(?=["/])')  # alone, or within a scope or a key
_UNCHANGED = (b'{"type":"call"', b'{"type":"plan"', b'{"type":"done"')


class Format1:
    """Made from a journal's first two lines. `upgrade` takes every line after the first, in order."""

    def __init__(self, header: Fields, second_line: bytes) -> None:
        self._part = DESCRIPTION if header["kind"] in ("triggers", "triggers-improve") else MAIN
        self._new_ids: dict[bytes, bytes] = {}  # of the versions and edits whose id has changed
        self._versions: dict[str, str] = {}  # the old id for each new one
        self._edits: dict[str, Edit] = {}
        self._skill = Skill(Path(), "")
        fingerprint = header["fingerprint"]
        with suppress(ValueError, KeyError):  # the line is torn or damaged, as the reader will find
            self._skill = self._read_skill(orjson.loads(second_line)["skill"], fingerprint["references"])
        if self._part == DESCRIPTION:
            fingerprint = fingerprint | {"skill": self._skill.file_hash, "references": self._skill.references_hash}
        models = {role: _model(fields) for role, fields in header["models"].items()}
        new = {"format": 2, "skill_path": self._skill.path, "models": models, "fingerprint": fingerprint}
        self.header = cast(Header, decode(encode(header | new)))
        self._rename_version(header["fingerprint"]["skill"], self.header.original)
        self._place: tuple[Path, Path] | None = None  # of the study and the skill

    def upgrade(self, line: bytes) -> bytes:
        if self._new_ids:
            line = _ID.sub(lambda found: self._new_ids.get(found[0], found[0]), line)
        one_turn = line.startswith(b'{"type":"sample"') and b'"trace":[],' in line and b'"earlier":[]}' in line
        if one_turn or line.startswith(_UNCHANGED):  # nearly all lines, which are then parsed only once
            return line
        return encode(self._upgrade(orjson.loads(line)))

    def _upgrade(self, event: Fields) -> Event | Fields:
        match event["type"]:
            case "study":
                return self._study(event)
            case "version":
                return self._version(event["id"], tuple(event["edits"]), event["body"])
            case "edit":
                edit = Edit(**event["edit"], part=self._part)
                self._edits[edit.id] = edit
                self._rename(event["id"], edit.id)
                return event | {"edit": edit}
            case "sample" if event["output"]:
                return event | {"output": Output.from_dict(event["output"])}
            case "note":
                return self._note(event["key"], event["value"])
            case "failure" if event["message"].startswith("Stopped."):
                return event | {"kind": "stopped"}
        return event

    def _read_skill(self, fields: Fields, references_hash: str) -> Skill:
        path, folder = Path(fields["path"]), Path(fields["folder"]) if fields["folder"] else None
        if self._part == DESCRIPTION:
            skill = Skill.from_text(path, fields["head"])
            return replace(skill, name=fields["name"], description=fields["body"], folder=folder)
        kept = {name: value for name, value in fields.items() if name != "edits_description"}
        kept |= {"path": path, "folder": folder}
        return Skill(**kept, stored_references=references_hash)

    def _study(self, event: Fields) -> Event | Fields:
        """It was journalled again whenever the skill had moved."""
        skill = Path(event["skill"]["path"])
        if self._place is None:
            self._place = self.header.study, skill
            return event | {"skill": self._skill, "part": self._part}
        old_study, old_skill = self._place
        self._place = carried(old_study, old_skill.parent, skill.parent), skill
        return Moved(*self._place, runs=None)

    def _version(self, old_id: str, edits: tuple[str, ...], text: str | None) -> VersionMade:
        parts = None if text is None else {self._part: text}
        if old_id in self._versions:  # journalled again with its text, and so already renamed
            return VersionMade(old_id, edits, parts)
        if self._part == MAIN:
            return VersionMade(self._rename_version(old_id, self._with_references(old_id)), edits, parts)
        if text is None:
            text = apply_edits(self._skill.description, (self._edits[edit] for edit in edits))
        new_id = self._skill.with_parts({DESCRIPTION: text}).version
        return VersionMade(self._rename_version(old_id, new_id), edits, parts)

    def _with_references(self, old_id: str) -> str:
        return version_id(old_id, self.header.fingerprint.references)

    def _rename_version(self, old: str, new: str) -> str:
        if new in self._versions:  # two descriptions that differ only in spacing each keep their own samples
            new = old
        self._versions[new] = old
        self._rename(old, new)
        return new

    def _rename(self, old: str, new: str) -> None:
        if old != new:
            self._new_ids[old.encode()] = new.encode()

    def _note(self, key: str, value: Any) -> Event:
        match key.split("/"):
            case _ if self.header.kind == "draft":
                return Cached(key, Output.from_dict(value) if key.startswith("output/") else value)
            case ["vote", pair]:
                return Voted(pair, value)
            case ["kept"]:
                return Kept(value)
            case ["rescored_from"]:
                return Rescored(value)
            case ["of"]:
                return FillsIn(value)
            case ["reference", run, version, *sample] if version not in self._versions:  # a version of another run
                return Chosen("/".join(["reference", run, self._with_references(version), *sample]), value)
        return Chosen(key, value)


def _model(fields: Fields) -> Fields:
    identity = {name: value for name, value in fields.items() if name != "description"}
    return {
        "name": fields.get("model") or fields["description"],
        "description": fields["description"],
        "identity": identity,
    }
