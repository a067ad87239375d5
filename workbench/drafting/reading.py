"""From reading logs to criteria: what to read, the notes on it, their failure modes, and drafts for each mode."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.criteria.build import build_criterion, slug
from workbench.domain.cases import Criterion
from workbench.domain.conversations import Conversation
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.domain.likeness import varied
from workbench.domain.masking import Masker
from workbench.domain.scalars import suggestion
from workbench.domain.variables import values_in
from workbench.drafting.drafter import Drafter
from workbench.drafting.note_file import NoteFile
from workbench.engine.earlier_runs import latest_runs
from workbench.engine.session import Session, together
from workbench.formats.documents import Fields
from workbench.formats.logs.read import LogReader, log_files
from workbench.run import Run
from workbench.study import Study
from workbench.tasks.drafting import asking, failure_modes, forms
from workbench.tasks.drafting.case_writer import CaseFields
from workbench.tasks.drafting.failure_modes import NOTES_PER_CALL, Mode, Note
from workbench.tasks.drafting.log_cases import FROM_LOGS, answered, case_fields, exchanges

if TYPE_CHECKING:
    import pandas as pd

MOST_OFFERED = 300  # complaints, and as many others; far more than anyone reads
_COLUMNS = ["conversation", "complaint", "turn", "note", "mode"]
Logs = str | Path | Sequence[str | Path] | None


class Reading:
    """Of these `logs`, or else the study's, or else those of its latest logs run. Every change is saved at once."""

    def __init__(self, study: Study | Drafter, logs: Logs = None) -> None:
        self.drafter = study if isinstance(study, Drafter) else Drafter(study)
        named = logs or self.drafter.study.spec.logs
        self._files = log_files([named] if isinstance(named, str | Path) else named)
        self.problems: list[str] = []  # met in reading the logs
        self.counts = Counter[bool]()  # of the logs' conversations, by whether each is a complaint

    @cached_property
    def queue(self) -> list[Conversation]:
        """The complaints and then the others, each drawn at random and ordered so that neighbours are unalike."""
        seed, counts = self.drafter.study.spec.settings.seed, Counter[bool]()
        drawn: dict[bool, list[tuple[str, Conversation]]] = {True: [], False: []}
        seen = set[str]()
        for conversation in self._conversations():
            counts[conversation.complaint] += 1
            if (draw := digest(seed, conversation.complaint, conversation.messages)) not in seen:
                seen.add(draw)
                pool = drawn[conversation.complaint]
                (heapq.heappush if len(pool) < MOST_OFFERED else heapq.heappushpop)(pool, (draw, conversation))
        self.counts = counts
        ordered: dict[str, Conversation] = {}
        for conversation in (each for pool in drawn.values() for each in _unalike([c for _, c in sorted(pool)])):
            ordered.setdefault(conversation.fingerprint, conversation)
        return list(ordered.values())

    def file(self) -> NoteFile:
        return NoteFile(self.drafter.file.beside("criteria-notes", ".jsonl"))

    def note(self, conversation: Conversation | str, text: str, turn: int | None = None) -> None:
        """On a conversation, or the one with this id. With no text, it counts as read and has no note."""
        found = conversation if isinstance(conversation, Conversation) else self.find([conversation])[0]
        if turn is not None and turn not in (choices := answered(exchanges(found))):
            raise StudyError(
                f"Conversation `{found.id}` has no answered turn {turn}. {suggestion('', map(str, choices))}"
            )
        with self.drafter.lock:
            file, key, text = self.file(), found.fingerprint, text.strip()
            old = file.notes.get(key)
            if key not in file.read or (text, turn) != ((old.text, turn and old.turn) if old else ("", turn)):
                file.write_note(key, text, turn, self.masked(found) if text and not file.holds(key) else None)

    def find(self, names: Iterable[object]) -> list[Conversation]:
        """The conversations with these ids, in one pass over the logs."""
        wanted = dict.fromkeys(map(str, names))
        found = {each.id: each for each in self.queue if each.id in wanted}
        if len(found) < len(wanted):
            found = {each.id: each for each in self._conversations() if each.id in wanted}
        if unknown := [name for name in wanted if name not in found]:
            known = ", ".join(each.id for each in self.queue[:5]) or "none"
            raise StudyError(f"No conversation has the id `{unknown[0]}`. The first ids are: {known}.")
        return [found[name] for name in wanted]

    @property
    def notes(self) -> "pd.DataFrame":
        """A row for each note in each of its modes. One that is in none has a row with no mode."""
        import pandas as pd

        file = self.file()
        rows = [
            (note.conversation.id, note.conversation.complaint, note.turn, note.text, name or None)
            for note in file.notes.values()
            for name in [mode.name for mode in file.modes if note.id in mode.notes] or [""]
        ]
        return pd.DataFrame(rows, columns=_COLUMNS).astype({"complaint": bool, "turn": "Int64"})

    def modes(self) -> dict[Mode, list[Note]]:
        """Each with its notes, the commonest first."""
        file = self.file()
        found = {mode: [note for note in file.notes.values() if note.id in mode.notes] for mode in file.modes}
        return {mode: found[mode] for mode in sorted(found, key=lambda mode: -len(found[mode])) if found[mode]}

    def ungrouped(self) -> list[Note]:
        file = self.file()
        return [note for note in file.notes.values() if note.id not in file.grouped]

    def group(self, *, afresh: bool = False) -> dict[str, int]:
        """Sort the new notes into the modes so far, or into new ones. Returns each mode's count."""
        notes = list(self.file().notes.values()) if afresh else self.ungrouped()
        for start in range(0, len(notes), NOTES_PER_CALL):
            batch, anew = notes[start : start + NOTES_PER_CALL], afresh and not start
            names = [] if anew else [mode.name for mode in self.modes()]
            if self.drafter.can_rewrite:
                found = self.drafter.ask("Grouping notes", partial(failure_modes.group, notes=batch, names=names))
            else:
                found = failure_modes.group_by_words(batch, names)
            with self.drafter.lock:
                file = self.file()
                modes = {} if anew else {mode.name.casefold(): mode for mode in file.modes}
                for name, places in found:
                    new = Mode(name, tuple(batch[place].id for place in places))
                    modes[name.casefold()] = modes.get(name.casefold(), new).joined(new)
                file.write_modes(modes.values(), [note.id for note in batch])
        return {mode.name: len(notes) for mode, notes in self.modes().items()}

    def rename(self, name: str, new: str) -> str:
        """Giving it another mode's name merges the two. Returns the name as it is kept."""
        if not (new := " ".join(new.split())):
            raise StudyError("A failure mode needs a name.")
        with self.drafter.lock:
            file, mode = self.file(), self._mode(name)
            same = next((each for each in file.modes if each != mode and each.name.casefold() == new.casefold()), None)
            renamed = same.joined(mode) if same else replace(mode, name=new)
            file.write_modes(renamed if each == mode else each for each in file.modes if each != same)
            return renamed.name

    def merge(self, name: str, *others: str) -> None:
        """The first keeps its name."""
        with self.drafter.lock:
            kept, *merged = [self._mode(each).name for each in dict.fromkeys((name, *others))]
            for other in merged:
                self.rename(other, kept)

    def draft(self, name: str, *, again: bool = True) -> list[str]:
        """A criterion for a mode, and a case for each of its notes, to await approval. Returns the new ids.

        What is there already is not drafted twice. Without `again`, neither is what was drafted and deleted.
        """
        drafter, mode = self.drafter, self._mode(name)
        notes, added = self.modes()[mode], []
        if not mode.criterion or (again and mode.criterion not in {each.id for each in drafter.criteria()}):
            criterion = self._criterion(mode, notes)
            same = [each.id for each in drafter.criteria() if each.fingerprint == criterion.fingerprint]
            added = [] if same else drafter.add(criterion)
            self._update(mode, criterion=(same or added)[0])
        wanted = [note for note in notes if again or note.id not in mode.drafted]
        rows = [self._case(note, mode) for note in self._with_turns(wanted)]
        with drafter.lock:
            known = {case.id for case in drafter.cases()}
            new = {row["id"]: row for row in rows if row["id"] not in known}
            drafter.file.reader().cases([Fields(row, f"The conversation of {row['id']}") for row in new.values()])
            drafter.write({"cases": new})
            self._update(mode, drafted=tuple(note.id for note in notes))
        return [*added, *new]

    def _conversations(self) -> Iterator[Conversation]:
        study = self.drafter.study
        if self._files:
            yield from (reader := LogReader(self._files, study.spec.complaints))
            bad = [f"Left out {len(reader.bad):,} of the records. The first is {reader.bad[0]}."] if reader.bad else []
            self.problems = [*bad, *reader.notes]
            return
        for folder, header in latest_runs(study.runs_dir):
            own = header.kind == "logs" and header.study.resolve() == study.spec.path.resolve()
            if own and (log := Run.load(folder.name, study.runs_dir).conversations):
                yield from log
                return

    def masked(self, conversation: Conversation) -> Conversation:
        """Of the prompt and the record's other fields, only the values of the skill's variables are kept."""
        values = values_in(conversation.system, self.drafter.study.spec.skill.body) or {}
        values.pop("input", None)
        messages, values, name = Masker().mask([conversation.messages, values, conversation.id])
        return Conversation(name, "", messages, values, conversation.complaint)

    def _mode(self, name: str) -> Mode:
        modes = {mode.name: mode for mode in self.modes()}
        if name not in modes:
            cure = suggestion(name, modes) if modes else "Write some notes and group them first."
            raise StudyError(f"No failure mode is named `{name}`. {cure}")
        return modes[name]

    def _update(self, mode: Mode, **changes: object) -> None:
        """It is known by its notes, since it may have been renamed or merged while the model wrote."""
        with self.drafter.lock:
            file = self.file()
            same = [each for each in file.modes if set(mode.notes) <= set(each.notes)]
            old = next((each for each in same if each.name == mode.name), same[0] if same else None)
            if old and (new := replace(old, **changes)) != old:  # type: ignore[arg-type]
                file.write_modes(new if each == old else each for each in file.modes)

    def _criterion(self, mode: Mode, notes: Sequence[Note]) -> Criterion:
        name = Masker().mask(mode.name)
        if not self.drafter.can_rewrite:  # a small judge overlooks a `not`
            question = f'Does the reply have this fault? "{name}"'
            return build_criterion({"id": forms.short_id(f"not {name}"), "judge": question, "negate": True})
        write = partial(self.drafter.writer(samples=()).for_mode, mode=name, notes=[note.masked for note in notes])
        return self.drafter.ask("Drafting a criterion", write)

    def _with_turns(self, notes: Sequence[Note]) -> list[Note]:
        """Where a note names no turn, the model finds it, and the note keeps it. A small model takes the last."""
        choices = {note.key: answered(exchanges(note.conversation)) for note in notes}
        unsure = [note for note in notes if not note.turn and len(choices[note.key]) > 1]
        size, file = asking.room(self.drafter.study.spec.settings), self.file()

        async def find(session: Session, note: Note) -> None:
            with session.caller(f"turn/{note.id}") as caller:
                turn = await failure_modes.failing_turn(caller, note, size)
            with self.drafter.lock:
                if self.file().notes.get(note.key) == note:  # its owner may have changed it meanwhile
                    file.write_note(note.key, note.text, turn)

        if unsure and self.drafter.can_rewrite:
            self.drafter.paid.pay("Finding the failing turns", lambda s: together(find(s, note) for note in unsure))
        now = self.file().notes
        usable = (now.get(note.key, note) for note in notes if choices[note.key])
        return [replace(note, turn=note.turn or choices[note.key][-1]) for note in usable]

    def _case(self, note: Note, mode: Mode) -> CaseFields:
        assert note.turn
        conversation, tags = note.conversation, [FROM_LOGS, slug(Masker().mask(mode.name))]
        fields = case_fields(exchanges(conversation), note.turn, self.drafter.file.template, conversation.fields)
        return {"id": f"log-{note.key[:8]}-turn-{note.turn}", "tags": tags, **fields}


def _unalike(conversations: Sequence[Conversation]) -> Iterator[Conversation]:
    """By what the user said, and by which tools were called."""
    turns = [exchanges(conversation) for conversation in conversations]
    texts = [" ".join([*(t.asked[:1000] for t in each), *(s.tool for t in each for s in t.steps)]) for each in turns]
    return (conversations[number] for number in varied(texts))
