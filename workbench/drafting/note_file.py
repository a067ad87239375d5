"""The file of notes and failure modes, beside the study. A line is added for each change, and the latest counts."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from workbench.domain.conversations import Conversation
from workbench.domain.redaction import redacted
from workbench.drafting.line_file import append_line, read_lines
from workbench.tasks.drafting.failure_modes import Mode, Note


class NoteFile:
    """As it is now. It is stale after a write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.read: set[str] = set()  # the keys of the conversations that were read, with or without a note
        self.notes: dict[str, Note] = {}  # by key
        self.modes: list[Mode] = []
        self.grouped: set[str] = set()  # the ids of the notes that were grouped, some perhaps into no mode
        self._conversations: dict[str, Conversation] = {}
        read_lines(path, "a note", self._take)

    def write_note(self, key: str, text: str, turn: int | None, conversation: Conversation | None = None) -> None:
        """No text takes a note back. The conversation, which must be masked, goes with the first note on it."""
        held = {"conversation": asdict(conversation)} if conversation else {}
        append_line(self.path, redacted({"key": key, "note": text, "turn": turn, **held}, [key]))

    def write_modes(self, modes: Iterable[Mode], grouped: Iterable[str] = ()) -> None:
        append_line(self.path, {"modes": list(modes), "grouped": list(grouped)})

    def holds(self, key: str) -> bool:
        return key in self._conversations

    def _take(self, row: dict[str, Any]) -> None:
        if "modes" in row:
            self.modes = [Mode(str(m["name"]), (*m["notes"],), m["criterion"], (*m["drafted"],)) for m in row["modes"]]
            self.grouped.update(row["grouped"])
            return
        key = row["key"]
        self.read.add(key)
        if "conversation" in row:
            self._conversations[key] = Conversation(**row["conversation"])
        if row["note"]:
            self.notes[key] = Note(key, self._conversations[key], str(row["note"]), row["turn"])
        else:
            self.notes.pop(key, None)
