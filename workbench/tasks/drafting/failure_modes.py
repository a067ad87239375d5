"""An owner's notes on conversations, and the failure modes that a model sorts them into."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from workbench.criteria.judge import object_schema
from workbench.domain.conversations import Conversation
from workbench.domain.digest import digest
from workbench.domain.likeness import cluster
from workbench.domain.masking import Masker
from workbench.models.client import Caller
from workbench.search.propose.brief import clip
from workbench.tasks.drafting import asking
from workbench.tasks.drafting.log_cases import Exchange, answered, exchanges

NOTES_PER_CALL = 60
ALIKE = 0.3  # the likeness from which two notes share a mode, where no capable model groups them
Grouped = list[tuple[str, list[int]]]  # each mode's name, and the positions of its notes


@dataclass(frozen=True)
class Note:
    """It holds its conversation, masked, so it outlives the log."""

    key: str  # the conversation's fingerprint, before masking
    conversation: Conversation
    text: str
    turn: int | None = None  # where it went wrong

    @property
    def id(self) -> str:
        """A reworded note is another, and is grouped again."""
        return digest(self.key, self.text)

    @property
    def masked(self) -> str:
        """For a model, whose words end up in the study."""
        return Masker().mask(self.text)


@dataclass(frozen=True)
class Mode:
    name: str
    notes: tuple[str, ...]  # their ids
    criterion: str = ""  # the id of the one that was drafted for it
    drafted: tuple[str, ...] = ()  # the notes that cases were drafted from

    def joined(self, other: "Mode") -> "Mode":
        notes, drafted = dict.fromkeys(self.notes + other.notes), dict.fromkeys(self.drafted + other.drafted)
        return replace(self, notes=(*notes,), criterion=self.criterion or other.criterion, drafted=(*drafted,))


async def group(caller: Caller, notes: Sequence[Note], names: Sequence[str]) -> Grouped:
    """`names` are of the modes so far."""
    mode = object_schema({"name": asking.TEXT, "notes": asking.list_of({"type": "integer"}, len(notes))})
    parts = {
        "Modes in use": "\n".join(f"- {name}" for name in names),
        "Notes": "\n".join(f"{n}. {asking.one_line(note.masked, 600)}" for n, note in enumerate(notes, 1)),
    }

    def read(reply: Any) -> Grouped:
        found = [
            (" ".join(str(each["name"] or "").split()), [int(n) - 1 for n in each["notes"]]) for each in reply["modes"]
        ]
        if not all(name and set(places) <= set(range(len(notes))) for name, places in found):
            raise ValueError(f"a mode has no name, or a note that is not from 1 to {len(notes)}")
        return found

    schema = object_schema({"modes": asking.list_of(mode, 2 * len(notes))})
    return await asking.ask(caller, [asking.prompt("modes")], parts, schema, read)


def group_by_words(notes: Sequence[Note], names: Sequence[str]) -> Grouped:
    """A mode keeps its name, or takes that of its most typical note."""
    texts = [*names, *(note.masked for note in notes)]
    found = []
    for members in cluster(texts, ALIKE):
        name = texts[min(members)] if min(members) < len(names) else asking.one_line(texts[members[0]], 80)
        found.append((name, [number - len(names) for number in members if number >= len(names)]))
    return found


async def failing_turn(caller: Caller, note: Note, size: int) -> int:
    turns = exchanges(note.conversation)
    choices, each = answered(turns), size // sum(1 + len(turn.answers) + len(turn.steps) for turn in turns)
    shown = "\n\n".join(f"## Turn {n}\n" + "\n".join(_lines(turn, each)) for n, turn in enumerate(turns, 1))

    def read(reply: Any) -> int:
        if (turn := int(reply["turn"])) not in choices:
            raise ValueError(f"`turn` is not one of {choices}")
        return turn

    parts, schema = {"The conversation": shown, "The note": note.masked}, object_schema({"turn": {"type": "integer"}})
    return await asking.ask(caller, [asking.prompt("failing_turn")], parts, schema, read)


def _lines(turn: Exchange, size: int) -> Iterator[str]:
    yield f"User: {clip(turn.asked, size)}"
    for answer in turn.answers:
        if answer.text.strip():
            yield f"Assistant: {clip(answer.text, size)}"
        for step in answer.steps:
            yield clip(f"Tool: {step.tool}({json.dumps(step.arguments, ensure_ascii=False)}) -> {step.result}", size)
