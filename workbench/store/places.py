"""Finds where a run's study is now, since a folder may be copied or renamed with or without its runs."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Place:
    study: Path  # the study's file
    skill: Path  # the skill's Markdown file
    runs: Path | None = None  # the runs folder at the time; format 1 did not record it
    doubt: str | None = None  # why it is not certain that this skill is the one meant

    @property
    def root(self) -> Path:
        return self.study.parents[self.study.parent.name.lower() == "evals"]

    def with_study(self, study: Path) -> "Place":
        return Place(study, self.follow(self.skill, self.study, study)) if study != self.study else self

    def follow(self, path: Path, old: Path, new: Path) -> Path:
        """Where a path is, now that the file `old` is at `new`. What lies outside the study may have stayed behind."""
        moved = carried(path, old.parent, new.parent)
        return moved if path.is_relative_to(self.root) or moved.exists() or not path.exists() else path


def carried(path: Path, old: Path, new: Path) -> Path:
    """What stands to the folder `new` as `path` stands to `old`."""
    try:
        return path if old == new else Path(os.path.normpath(new / os.path.relpath(path, old)))
    except ValueError:  # on another drive
        return path


def locate(recorded: Place, run: Path, near: Path | None, text: Callable[[], str]) -> Place:
    """The copy that came along with the runs, or the one around `near`, by default the working folder.

    `text` gives the skill's text as the run knew it.
    """

    def is_copy(place: Place) -> bool:
        a_version = place.skill.parent == place.root and re.search(r"-v\d+$", place.root.name)
        return place.study.is_file() and not a_version and _alike(text(), place.skill)

    home = recorded
    if recorded.runs:
        moved = carried(recorded.study, recorded.runs, run.parent)
        home = recorded.with_study(moved) if moved.exists() else recorded
    elif (other := _nearest(recorded, run.parent)) and is_copy(other):
        # Without the old runs folder, a run that was copied looks like one that was only stored here.
        home = _unsure(home, other, run) if saved_diffs(home, run) and not saved_diffs(other, run) else other
    with suppress(FileNotFoundError):  # the working folder may be gone
        here = _nearest(recorded, near or Path.cwd())
        if here and here.skill != home.skill and is_copy(here):
            mine, theirs = saved_diffs(here, run), saved_diffs(home, run)
            came_along = mine & theirs if theirs else mine
            return here if came_along or not home.study.exists() else _unsure(home, here, run)
    if home.study.exists():
        return home
    renamed = [place for place in _siblings(recorded) if is_copy(place)]
    renamed = [place for place in renamed if saved_diffs(place, run)] or renamed
    if len(renamed) == 1 and not home.root.exists():
        return renamed[0]
    if home.skill.exists():  # only the study's file is gone
        return home
    found = f", and {' and '.join(str(place.root) for place in renamed)} hold the same skill" * bool(renamed)
    cure = "Work in the folder that you mean, or run its study with this name again."
    return replace(home, doubt=f"Run `{run.name}` is of {home.study}, which is gone{found}. {cure}")


def _unsure(home: Place, other: Place, run: Path) -> Place:
    return replace(
        home,
        doubt=f"Run `{run.name}` is of {home.skill}, but {other.skill} may be the one meant. "
        "Run the study that you mean with this name again, which costs nothing and ties the run to it.",
    )


def _nearest(recorded: Place, start: Path) -> Place | None:
    """The closest study at or above `start` whose path ends as the recorded one's does, unless that is itself."""
    parts = recorded.study.parts[1:]
    endings = ["/".join(parts[skipped:]) for skipped in range(len(recorded.root.parts))]
    for folder in (start, *start.parents):
        if folder == recorded.root:
            break
        for ending in endings:
            if os.path.exists(f"{folder}/{ending}"):  # noqa: PTH110 - far quicker, and it never raises
                return recorded.with_study(folder / ending) if folder / ending != recorded.study else None
    return None


def _siblings(recorded: Place) -> Iterator[Place]:
    with suppress(OSError):
        for folder in sorted(recorded.root.parent.iterdir()):
            if os.path.exists(study := folder / recorded.study.relative_to(recorded.root)):  # noqa: PTH110
                yield recorded.with_study(study)


def _alike(text: str, skill: Path) -> bool:
    """Whether a file is this skill, perhaps edited or promoted since: most lines of the shorter are in both."""
    try:
        now = skill.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return not text
    before, after = ({line for line in each.splitlines() if re.search(r"\w", line)} for each in (text, now))
    return len(before & after) * 2 > min(len(before), len(after)) or not before


def saved_diffs(place: Place, run: Path) -> set[bytes]:
    """The diffs that this run saved beside the skill."""
    folder = place.skill.parents[place.skill.name.lower() == "skill.md"]
    with suppress(OSError):
        diffs = (diff.read_bytes() for diff in folder.glob("*-v*.diff"))
        return {diff for diff in diffs if diff.startswith(f"Run {run.name}: ".encode())}
    return set()
