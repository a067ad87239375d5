"""What a run has done to the files of a skill: which versions are saved, discarded or promoted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.domain.digest import digest
from workbench.domain.events import Discarded, FileEvent, Promoted, RolledBack, Saved
from workbench.domain.skill import Skill
from workbench.store.content import content_id, content_of
from workbench.store.places import Place, saved_diffs
from workbench.store.swap import is_half_changed


class SkillFiles:
    """Copies of a study may share one journal. What was done to another holds as far as this one's files show it."""

    def __init__(self, skill: Skill, place: Place, run: Path, history: Sequence[tuple[FileEvent, Place]] = ()) -> None:
        self._skill, self._place, self._run = skill, place, run
        self.saved: dict[str, str] = {}  # the file of each saved version
        self.copied: dict[str, Mapping[str, str] | None] = {}  # for each, the content ids of the original's files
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
                self.copied[event.version] = event.files
                self.discarded.discard(event.version)
            case Discarded() if own or not saved_diffs(self._place, self._run):
                self.saved.pop(event.version, None)
                self.discarded.add(event.version)
            case Promoted() if self._took_effect(event, own):
                self.promotion = replace(event, archived=self._here(event.archived, done_at))
            case RolledBack() if self._took_effect(event, own):
                self.promotion = None

    def promoted_ids(self, promotion: Promoted) -> Mapping[str, tuple[str, str]]:
        """The content ids, before and after, of each file that it changed."""
        if promotion.files is not None:
            return promotion.files
        content = self._content(self._skill.path.name)  # earlier releases changed this alone, and noted its hash
        after = content_id(content) if content is not None and digest(content.hex()) == promotion.content else "other"
        return {self._skill.path.name: (content_id(self._skill.text.encode()), after)}

    def shared(self, path: Path) -> bool:
        """Whether this file was saved for another copy of the skill, as it is when both are folders side by side."""
        places = (place for event, place in self.history if isinstance(event, Saved) and event.path == str(path))
        return any(place.skill != self._skill.path and place.skill.exists() for place in places)

    def _here(self, path: str, done_at: Place) -> str:
        return str(done_at.follow(Path(path), done_at.skill, self._skill.path))

    def _took_effect(self, event: Promoted | RolledBack, own: bool) -> bool:
        if own and not event.begun:
            return True
        promotion = event if isinstance(event, Promoted) else self.promotion
        if promotion is None or is_half_changed(self._skill.path.parent):
            return False
        ids = self.promoted_ids(promotion)
        now = {name: content_id(self._content(name)) for name in ids}
        is_original, is_new = (all(now[name] == pair[side] for name, pair in ids.items()) for side in (0, 1))
        if isinstance(event, Promoted):
            return is_new if event.begun else not is_original
        return is_original if event.begun else not is_new

    def _content(self, name: str) -> bytes | None:
        try:
            return content_of(self._skill.path.parent / name)
        except OSError:
            return None
