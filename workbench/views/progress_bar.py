"""A run's progress on standard error: a bar, and a line for each edit decided."""

import re
import sys
import textwrap
from collections.abc import Iterable
from typing import Any

from workbench.domain.calls import Call
from workbench.domain.events import Decided, Event, Planned, RoundEnded
from workbench.store.record import Record
from workbench.views.words import PHASES

LOG_PHASES = {"read": "Reading the log", "check": "Running the code checks", "judge": "Judging a sample"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A model's text with nothing that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _bar(items: Iterable[Any] | None = None, **options: Any) -> Any:
    from tqdm import tqdm

    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(items, file=sys.stderr, mininterval=0.3 if interactive else 5, miniters=1, leave=False, **options)


def track_conversations(conversations: Iterable[Any], doing: str, total: int | None) -> Iterable[Any]:
    """With a bar, once they have taken a second."""
    yield from _bar(conversations, desc=doing, total=total, unit=" conversations", delay=1)


class Progress:
    """Listens to a live record."""

    def __init__(self, record: Record, expected_calls: int | None) -> None:
        self._record = record
        self._announced: dict[str, str] = {}
        self._bar = _bar(desc=record.name, total=expected_calls, initial=record.spend.calls, unit=" calls")

    def __call__(self, event: Event) -> None:
        match event:
            case Call():
                self._bar.update()
            case Planned(phase=phase) if phase in PHASES:
                self._bar.set_description(f"{self._record.name}: {PHASES[phase]}", refresh=False)
            case RoundEnded():
                self._say(f"Round {len(self._record.rounds) - 1}: best so far {event.round.score:.0%}")
            case Decided(decision=decision) if decision.status in ("kept", "discarded"):
                if self._announced.get(decision.edit) != decision.status:
                    self._announced[decision.edit] = decision.status
                    edit = self._record.edits[decision.edit]
                    self._say(textwrap.shorten(f"{decision.status}: {edit.replace or f'delete {edit.find}'}", 110))

    def close(self) -> None:
        self._bar.close()

    def _say(self, line: str) -> None:
        self._bar.write(printable(line), file=sys.stderr)
