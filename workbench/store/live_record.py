"""Adds to a run's journal, and keeps its record up to date."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.domain import events
from workbench.domain.cases import criteria_of
from workbench.domain.events import Event
from workbench.domain.redaction import may_hold_key, redacted
from workbench.store.encoding import decode, encode
from workbench.store.journal import Writer
from workbench.store.produced import ProducedFiles
from workbench.store.record import Record

# A skill's text, which a promotion writes back, and the fields that lead to other events or to files.
_NEVER_REDACTED = ("skill", "parts", "edit", "scope", "key", "files", "path", "archived")


class LiveRecord(Record):
    """The one record that may add to its run. Use it in a `with` block."""

    def __init__(self, folder: Path, near: Path | None = None) -> None:
        self._writer = Writer(folder)
        ProducedFiles(folder).forget_size()
        self.listeners: list[Callable[[Event], None]] = []
        try:
            super().__init__(folder, near)
            self._writer.cut_off_after(self._reader.offset)
        except BaseException:
            self._writer.close()
            raise

    def log(self, event: Event) -> None:
        """Journal an event without any key that it holds, then apply it as a reader would."""
        line = encode(event)
        if may_hold_key(line):
            line = encode(self._without_keys(event))
        event = decode(line)
        if self._reader.format_1:  # a second header tells readers where the new format begins
            self._writer.append(encode(self._reader.format_1.header))
            self._reader.format_1 = None
        self._writer.append(line)
        self.apply(event)
        for listener in self.listeners:
            listener(event)

    def add_version(self, edits: Sequence[str] = (), parts: Mapping[str, str] | None = None) -> str:
        """The id of the original with these edits, or with these parts in place of its own."""
        version = (self.skill_with(edits) if parts is None else self.skill.with_parts(parts)).version
        if version not in self.versions or (parts is not None and version not in (self.skill.version, *self._parts)):
            self.log(events.VersionMade(version, tuple(edits), parts))
        return version

    def choose(self, key: str, make: Callable[[], Any]) -> Any:
        """What `make` gave the first time that this was asked, as plain JSON."""
        if key not in self.choices:
            self.log(events.Chosen(key, make()))
        return self.choices[key]

    def move_to(self, study: Path, skill: Path) -> None:
        """Tie the run to this study, unless it is already."""
        if (study, skill) != (self.recorded.study, self.recorded.skill) or self.place != self.recorded:
            self.near = study.parent
            self.log(events.Moved(study, skill, self.folder.parent))

    def _without_keys(self, event: Event) -> Event:
        cases = (event.whole_cases() if isinstance(event, events.StudyRead) else self.cases).values()
        ids = {self.skill.name, *(case.id for case in cases), *(c.id for c in criteria_of(cases))}
        kept = {name: getattr(event, name) for name in _NEVER_REDACTED if hasattr(event, name)}
        return replace(redacted(event, ids), **kept)

    def start_over(self) -> None:
        self._writer.cut_off_after(0)
        super().__init__(self.folder, self.near)

    def refresh(self) -> bool:
        return not self.kind and super().refresh()

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> "LiveRecord":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
