"""A run's progress on standard error: a bar, and a line for each edit decided."""

import re
import sys
import textwrap

from workbench.domain.calls import Call
from workbench.domain.events import Decided, Event, Planned, Progressed, RoundEnded
from workbench.store.record import Record
from workbench.views.words import PHASES

LOG_PHASES = {"read": "Reading the log", "check": "Running the code checks", "judge": "Judging a sample"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A model's text with nothing that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


class Progress:
    """Listens to a live record."""

    def __init__(self, record: Record, expected_calls: int | None) -> None:
        from tqdm import tqdm

        self._record = record
        self._announced: dict[str, str] = {}
        self._step = ""  # of a logs run, whose bar counts conversations
        interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar = tqdm(
            desc=record.name,
            total=None if record.kind == "logs" else expected_calls,
            initial=record.spend.calls,
            unit=" conversations" if record.kind == "logs" else " calls",
            file=sys.stderr,
            mininterval=0.3 if interactive else 5,
            miniters=1,
            leave=False,
        )

    def __call__(self, event: Event) -> None:
        match event:
            case Call() if self._record.kind != "logs":
                self._bar.update()
            case Progressed(doing=step):
                if step != self._step:
                    self._step, self._bar.total = step, event.total
                    self._bar.set_description(f"{self._record.name}: {LOG_PHASES[step]}", refresh=False)
                    self._bar.reset()
                self._bar.update(event.done - self._bar.n)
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
