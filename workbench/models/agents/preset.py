"""What the workbench needs to know of a coding agent's program."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from workbench.domain.errors import ModelError
from workbench.domain.samples import Turn
from workbench.models.messages import Reply
from workbench.user_files.programs import EndedProgram

StreamEvent = Mapping[str, Any]
# Failures that every later run would meet too, and their cures.
_FATAL = {
    r"not logged in|/login|log ?in again|sign in again|invalid api key|401 unauthorized|failed to authenticate": (
        "is not signed in. Start it once in a terminal and sign in"
    ),
    r"hit your [\w -]*limit|usage limit|out of (extra usage|credits)|credit balance|quota exceeded": (
        "has reached the limit of its plan. Wait until that resets"
    ),
    r"unknown option|unexpected argument": "does not know one of its flags. Update it",
    r"issue with the selected model|model is not supported|model_not_found": "cannot use that model. Name another",
}


class Installed(NamedTuple):
    """A skill in an agent's working folder."""

    workspace: Path
    folder: str  # from there

    @property
    def instruction(self) -> str:
        return (
            f"Before anything else, read {self.folder}/SKILL.md, and follow that skill for this request. "
            f"Name its files and run its scripts by their paths from the working folder, which start {self.folder}/."
        )


class Preset:
    program: str
    skills_folder: str  # where it looks for skills, in a project or in the user's home
    keys: tuple[str, ...]  # that it is given, if they are set
    reports_cost: bool
    tools: tuple[str, ...] = ()  # all whose every call it reports, MCP tools aside, if they can be listed
    answering_variables: Mapping[str, str] = {}

    def acting(self, given: Sequence[str], skill: Installed | None, max_turns: int, usd: float | None) -> list[str]:
        """What to add to the user's command, in which any of the defaults may be set otherwise, to run a skill."""
        raise NotImplementedError

    def answering(self) -> list[str]:
        """The arguments with which it only answers standard input, with no tools."""
        raise NotImplementedError

    def read_events(self, events: Iterable[StreamEvent], skill: str | None) -> tuple[Reply | None, list[Turn]]:
        """The result, if there is one, and the turns before it. `skill` is the installed folder."""
        raise NotImplementedError

    def read(self, ended: EndedProgram, skill: str | None = None) -> tuple[Reply, list[Turn]]:
        """Raises ModelError for a failure that only the user can cure, so that a resumed run asks again."""
        reply, turns = self.read_events(_events(ended.stdout), skill)
        reply = reply or Reply("", unusable=ended.failure or f"it printed no result event. {ended.last_words}".strip())
        for pattern, cure in _FATAL.items() if reply.unusable and not reply.text else ():
            if re.search(pattern, str(reply.unusable), re.IGNORECASE):
                raise ModelError(f"`{self.program}` {cure}, then run the same name again. {reply.unusable}")
        return replace(reply, seconds=ended.seconds), turns


def flags_unless_given(given: Sequence[str], defaults: Mapping[str, str | None]) -> list[str]:
    taken = {argument.partition("=")[0] for argument in given}
    return [part for flag, value in defaults.items() if value and flag not in taken for part in (flag, value)]


def _events(stdout: str) -> Iterator[StreamEvent]:
    for line in stdout.split("\n"):
        with suppress(orjson.JSONDecodeError):
            if isinstance(event := orjson.loads(line), dict):
                yield event
