"""Takes a note on each conversation by keyboard, and shows the failure modes. Its logic is the reading's."""

import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import ipywidgets as widgets

from workbench.domain.errors import StudyError
from workbench.domain.wording import count
from workbench.drafting.reading import Reading
from workbench.views.html import Html, join, ui
from workbench.views.reading import html
from workbench.widgets.actions import ActionQueue, StatusLine, button, row, show

SAVE_AFTER = 1.5  # seconds without a key
BACK = "<"
_KEYS = f"Enter saves the note and goes on. Start it with 2: to name the turn that failed. {BACK} and Enter goes back."


def split_turn(typed: str) -> tuple[str, int | None]:
    """A note, and the turn that it starts with, as in `2: promised a refund`."""
    found = re.match(r"\s*(\d{1,3}):(?!\d)(.*)", typed, re.DOTALL)
    return (found[2].strip(), int(found[1])) if found else (typed.strip(), None)


class NoteTaker:
    def __init__(self, reading: Reading, actions: ActionQueue) -> None:
        self._reading, self._queue, self._status = reading, reading.queue, StatusLine(actions)
        read = reading.file().read
        self._place = next((n for n, each in enumerate(self._queue) if each.fingerprint not in read), 0)
        self._entered, self._saved, self._loading = "", "", False
        self._timer = threading.Timer(0, self._save)
        self._title, self._dialogue = widgets.HTML(layout={"flex": "1"}), widgets.HTML()
        # A one-line box reports Enter apart from its text, and the two can arrive in either order.
        self.note = widgets.Textarea(placeholder="What went wrong? Leave it empty if nothing did", rows=2)
        self.note.layout.width = "auto"
        self.note.observe(self._typed, "value")
        others = next((n for n, each in enumerate(self._queue) if not each.complaint), 0)
        self._jump = button("Skip the complaints", lambda: self._go(others))
        moves = button("Back", lambda: self._go(self._place - 1)), button("Next", lambda: self._go(self._place + 1))
        parts = [row(self._title, self._jump, *moves), self._dialogue, self.note, widgets.HTML(ui.muted(_KEYS).page)]
        self.box = widgets.VBox([*parts, self._status.box], layout={"max_width": "1000px"})
        self._others = others
        self._load()

    def _typed(self, change: Mapping[str, Any]) -> None:
        if self._loading:
            return
        self._timer.cancel()
        text, entered = change["new"], self._entered
        if entered and text.startswith(entered) and text != entered:  # typed before the page had moved on
            self._fill(self._saved + text[len(entered) :].strip("\n"))
            return
        self._entered = ""
        plain = text.replace("\n", "")
        if text.endswith("\n") or (plain == change["old"] != text):
            typed = text.rstrip("\n") if text.endswith("\n") else plain
            back = typed.strip() in (BACK, self._saved + BACK)
            self._fill(self._saved if back else typed)
            self._entered = text
            self._go(self._place + (-1 if back else 1), read=not back)
        elif not text.endswith(BACK):
            self._timer = threading.Timer(SAVE_AFTER, self._save_quietly)
            self._timer.start()

    def _go(self, place: int, *, read: bool = False) -> None:
        def go() -> Html | None:
            with self._reading.drafter.lock:
                self._save(read=read)
                self._place = min(max(place, 0), len(self._queue) - 1)
                self._load()
            return ui.note("That was the last conversation.") if place > self._place else None

        self._status.now(go, only=("modes",))

    def _save(self, *, read: bool = False) -> None:
        with self._reading.drafter.lock:
            conversation, typed = self._queue[self._place], self.note.value
            # An untouched box never replaces a note, which another tab may have written since.
            if typed != self._saved or (read and conversation.fingerprint not in self._reading.file().read):
                text, turn = split_turn(typed)
                try:
                    self._reading.note(conversation, text, turn)
                except StudyError:  # there is no such turn, but the words are kept
                    self._reading.note(conversation, text)
                    raise
                self._saved = typed

    def _save_quietly(self) -> None:
        """A fault shows when Enter is pressed."""
        with suppress(StudyError):
            self._save()

    def _load(self) -> None:
        file, conversation = self._reading.file(), self._queue[self._place]
        note = file.notes.get(conversation.fingerprint)
        self._saved = "" if note is None else f"{note.turn}: {note.text}" if note.turn else note.text
        self._fill(self._saved)
        self._title.value = html.title(
            conversation, self._place + 1, len(self._queue), len(file.read), len(file.notes)
        ).page
        self._dialogue.value = html.window(conversation).page
        show(self._jump, self._place < self._others)

    def _fill(self, text: str) -> None:
        self._loading = True
        self.note.value = text
        self._loading = False


class ModeList:
    def __init__(self, reading: Reading, actions: ActionQueue) -> None:
        self._reading, self._actions, self._status = reading, actions, StatusLine(actions)
        self._rows: list[_ModeRow] = []
        self._list, self._rest = widgets.VBox(), widgets.HTML()
        self._group = button("", lambda: self._status.later(reading.group), main=True)
        self._merge = button("Merge the ticked", lambda: self._status.now(self._merge_ticked))
        self._afresh = button("Group all afresh", lambda: self._status.later(lambda: reading.group(afresh=True)))
        parts = [row(self._group, self._merge, self._afresh), self._status.box, self._list, self._rest]
        self.box = widgets.VBox(parts, layout={"max_width": "1000px"})
        actions.redraws["modes"] = self.redraw
        self.redraw()

    def redraw(self) -> None:
        with self._reading.drafter.lock:
            modes, new = self._reading.modes(), self._reading.ungrouped()
            self._group.description, self._group.disabled = f"Group {count(len(new), 'new note')}", not new
            show(self._merge, len(modes) > 1)
            show(self._afresh, modes)
            placed = {note.key for notes in (*modes.values(), new) for note in notes}
            rest = [note for key, note in self._reading.file().notes.items() if key not in placed]
            self._rest.value = join(html.notes(rest, f"{len(rest)} in no mode") if rest else None).page
            # Rows are kept, or the click that ends a renaming would land on nothing.
            known = {made.name: made for made in self._rows}
            self._rows = [known.get(mode.name) or _ModeRow(mode.name, self._reading, self._actions) for mode in modes]
            for made, notes in zip(self._rows, modes.values(), strict=True):
                made.notes.value = html.notes(notes).page
            self._list.children = [made.box for made in self._rows]

    def _merge_ticked(self) -> None:
        if len(ticked := [made for made in self._rows if made.tick.value]) < 2:
            raise StudyError("Tick two or more modes to merge.")
        self._reading.merge(*(made.name for made in ticked))
        ticked[0].tick.value = False


class _ModeRow:
    def __init__(self, name: str, reading: Reading, actions: ActionQueue) -> None:
        self.name, self._reading, status = name, reading, StatusLine(actions)
        self.tick = widgets.Checkbox(indent=False, tooltip="To merge", layout={"width": "24px"})
        self.notes = widgets.HTML(layout={"margin": "0 0 8px 32px"})
        self._title = widgets.Text(name, continuous_update=False, tooltip="Type to rename", layout={"flex": "1"})
        self._title.observe(lambda _: status.now(self._rename), "value")
        draft = button("Draft a criterion and cases", lambda: status.later(self._draft))
        self.box = widgets.VBox([row(self.tick, self._title, draft), self.notes, status.box]).add_class("wb-mode")

    def _rename(self) -> None:
        self.name = self._reading.rename(self.name, self._title.value)

    def _draft(self) -> str:
        added = self._reading.draft(self.name)
        self._reading.drafter.try_out()
        return f"Drafted below: {', '.join(added)}." if added else "Its criterion and cases are there already."
