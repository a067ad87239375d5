"""Keeps a path from someone else's file, or from a model, inside a folder."""

from pathlib import Path, PureWindowsPath

from workbench.domain.errors import StudyError


class OutsideFolder(StudyError):
    """A path leads out of the folder that it has to stay in, or is no path at all."""


def confine(folder: Path, relative: str | Path) -> Path:
    """The real path of `relative` within `folder`, with links followed. It need not exist."""
    name = str(relative).replace("\\", "/")
    try:
        root = folder.resolve()
        path = (root / name).resolve()
        path.exists()  # raises for a name that the file system cannot hold
    except (OSError, RuntimeError, ValueError):
        raise OutsideFolder(f"{name[:200]!r} is not a usable path. Name a file inside the folder.") from None
    if not path.is_relative_to(root) or (PureWindowsPath(name).drive and not Path(name).is_absolute()):
        raise OutsideFolder(f"`{name}` leads outside the folder. Name a file inside it, by a relative path.")
    return path
