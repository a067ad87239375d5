"""Finds where a run's study is now, since a folder may be copied or renamed with or without its runs."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

VERSIONS = "skill-versions"
# In a hidden folder, as in .claude/skills or .config/opencode/commands.
_AGENTS_READ = ("skills", "commands", "agents", "rules", "prompts", "instructions", "plugins", "extensions")


@dataclass(frozen=True)
class Place:
    study: Path  # the study's file
    skill: Path  # the skill's Markdown file
    runs: Path | None = None  # the runs folder at the time; format 1 did not record it
    doubt: str | None = None  # why it is not certain that this skill is the one meant

    @property
    def root(self) -> Path:
        folder = self.study.parent
        return folder.parent if folder.name.lower() == "evals" else folder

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


def locate(
    recorded: Place, run: Path, near: Path | None, text: Callable[[], str], earlier: Iterable[Place] = ()
) -> Place:
    """The copy that came along with the runs, or the one around `near`, by default the working folder.

    `text` gives the skill's text as the run knew it, and `earlier` is where the study has been before.
    """
    home = _along_with_runs(recorded, run, text)
    # A study that this run was copied from has its own.
    sources = {old.study for old in earlier if old.runs and old.runs != run.parent and (old.runs / run.name).exists()}
    with suppress(FileNotFoundError):  # the working folder may be gone
        here = _nearest(recorded, near or Path.cwd())
        if here and here.skill != home.skill and here.study not in sources and _is_copy(here, text):
            mine, theirs = saved_diffs(here, run), saved_diffs(home, run)
            came_along = mine & theirs if theirs else mine
            return here if came_along or not home.study.exists() else _unsure(home, here, run)
    return home if home.study.exists() else _renamed(recorded, home, run, text)


def _along_with_runs(recorded: Place, run: Path, text: Callable[[], str]) -> Place:
    if recorded.runs:
        moved = carried(recorded.study, recorded.runs, run.parent)
        return recorded.with_study(moved) if moved.exists() else recorded
    other = _nearest(recorded, run.parent)
    if other is None or not _is_copy(other, text):
        return recorded
    # Without the old runs folder, a run that was copied looks like one that was only stored here.
    stayed_behind = saved_diffs(recorded, run) and not saved_diffs(other, run)
    return _unsure(recorded, other, run) if stayed_behind else other


def _renamed(recorded: Place, gone: Place, run: Path, text: Callable[[], str]) -> Place:
    """The one folder beside the old that holds the skill."""
    copies = [place for place in _siblings(recorded) if _is_copy(place, text)]
    copies = [place for place in copies if saved_diffs(place, run)] or copies
    if len(copies) == 1 and not gone.root.exists():
        return copies[0]
    if gone.skill.exists():  # only the study's file is gone
        return gone
    found = f", and {' and '.join(str(place.root) for place in copies)} hold the same skill" if copies else ""
    cure = "Work in the folder that you mean, or run its study with this name again."
    return replace(gone, doubt=f"Run `{run.name}` is of {gone.study}, which is gone{found}. {cure}")


def _is_copy(place: Place, text: Callable[[], str]) -> bool:
    is_saved_version = place.skill.parent == place.root and re.search(r"-v\d+$", place.root.name)
    return place.study.is_file() and not is_saved_version and _alike(text(), place.skill)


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


def versions_home(skill: Path, is_folder: bool) -> Path:
    """Beside the skill's file or folder, unless an agent would load a copy there as a second skill."""
    for parent in reversed(skill.parents):
        hidden = next((above for above in parent.parents[:2] if above.name.startswith(".")), None)
        if parent.name.lower() in _AGENTS_READ and hidden:
            return hidden.parent / VERSIONS
    is_loaded = is_folder and skill.parent.name.lower() == "skills"  # as in a plugin
    return skill.parent.with_name(VERSIONS) if is_loaded else skill.parent


def saved_diffs(place: Place, run: Path) -> set[bytes]:
    """The diffs that this run saved. Earlier releases always put them beside the skill."""
    unit = place.skill.parent if place.skill.name.lower() == "skill.md" else place.skill
    homes = {unit.parent, versions_home(unit, unit != place.skill)}
    with suppress(OSError):
        diffs = (diff.read_bytes() for home in homes for diff in home.glob("*-v*.diff"))
        return {diff for diff in diffs if diff.startswith(f"Run {run.name}: ".encode())}
    return set()
