"""What a run has done to the files of a skill: which versions are saved, discarded or promoted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.domain.digest import digest
from workbench.domain.events import Discarded, FileEvent, Promoted, RolledBack, Saved
from workbench.domain.skill import Skill
from workbench.store.places import Place, saved_diffs


class SkillFiles:
    """Copies of a study may share one journal. What was done to another holds as far as this one's files show it."""

    def __init__(self, skill: Skill, place: Place, run: Path, history: Sequence[tuple[FileEvent, Place]] = ()) -> None:
        self._skill, self._place, self._run = skill, place, run
        self.saved: dict[str, str] = {}  # the file of each saved version
        self.discarded: set[str] = set()
        self.promotion: Promoted | None = None
        self.history: list[tuple[FileEvent, Place]] = []
        for event, done_at in history:
            self.add(event, done_at)

    def add(self, event: FileEvent, done_at: Place) -> None:
        self.history.append((event, done_at))
        own = done_at.skill == self._skill.path
        match event:
            case Saved():
                self.saved[event.version] = self._here(event.path, done_at)
                self.discarded.discard(event.version)
            case Discarded() if own or not saved_diffs(self._place, self._run):
                self.saved.pop(event.version, None)
                self.discarded.add(event.version)
            case Promoted() if own or self._content() != self._skill.text.encode():
                self.promotion = replace(event, archived=self._here(event.archived, done_at))
            case RolledBack() if own or not self._holds_promoted():
                self.promotion = None

    def shared(self, path: Path) -> bool:
        """Whether this file was saved for another copy of the skill, as it is when both are folders side by side."""
        places = (place for event, place in self.history if isinstance(event, Saved) and event.path == str(path))
        return any(place.skill != self._skill.path and place.skill.exists() for place in places)

    def _here(self, path: str, done_at: Place) -> str:
        return str(done_at.follow(Path(path), done_at.skill, self._skill.path))

    def _holds_promoted(self) -> bool:
        return self.promotion is not None and digest(self._content().hex()) == self.promotion.content

    def _content(self) -> bytes:
        try:
            return self._skill.path.read_bytes()
        except OSError:
            return b""
