"""A scratch folder for one sample, which starts with the case's files."""

import filecmp
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.errors import CallFailed, StudyError
from workbench.domain.matching import BINARY, path_matches
from workbench.formats.files import MAX_FOLDER_FILES, read_text, visible_files
from workbench.runners.references import listing, page, reading_parameters
from workbench.runners.tools.tool import Arguments, Tool, ToolError, as_text, text_parameters
from workbench.user_files.confine import confine

FILE_CHECKS = ("file_exists", "file_matches")
UNREAD_FOLDERS = (".git", ".venv", "node_modules", "__pycache__")


def checks_files(case: Case) -> bool:
    return any(criterion.kind in FILE_CHECKS for criterion in case.criteria)


def fixtures(case: Case, folder: Path) -> dict[str, Path]:
    """The case's files, by their path in the workspace, which is their path from the study's folder."""
    root = folder.resolve()
    named = (confine(root, name) for name in case.files)
    files = (file for path in named for file in (visible_files(path) if path.is_dir() else [path]))
    return {file.relative_to(root).as_posix(): confine(root, file) for file in files}


def text_or_binary(path: Path) -> str:
    try:
        return read_text(path)
    except StudyError:
        return BINARY


@contextmanager
def fresh_workspace(case: Case, folder: Path) -> Iterator["Workspace"]:
    with TemporaryDirectory(prefix="workbench-", ignore_cleanup_errors=True) as scratch:
        yield Workspace(Path(scratch).resolve() / "workspace", case, folder)


class Workspace:
    def __init__(self, path: Path, case: Case, folder: Path) -> None:
        self.path, self._case, self._fixtures = path, case, fixtures(case, folder)
        path.mkdir()
        try:
            for name, source in self._fixtures.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, path / name)
                (path / name).chmod(source.stat().st_mode | 0o600)
        except OSError as error:
            raise CallFailed(f"The files of case `{case.id}` cannot be copied: {error}") from None

    def is_unchanged(self, name: str) -> bool:
        """Whether it is one of the case's files, as it was."""
        return name in self._fixtures and filecmp.cmp(self._fixtures[name], self.path / name, shallow=False)

    def is_checked(self, name: str) -> bool:
        return any(
            c.kind == "python" or (c.kind == "file_matches" and path_matches(name, c.argument["path"]))
            for c in self._case.criteria
        )


def entries(root: Path, leave_out: Path | None = None) -> tuple[list[str], list[str]]:
    """Plain files and empty folders, whose names end in a slash; then links and devices, which may lead anywhere."""
    found: list[str] = []
    links: list[str] = []
    if root.is_symlink():
        return [], ["."]
    for parent, folders, names in os.walk(root):
        here = Path(parent)
        is_empty = not folders and not names and here != root
        folders[:] = [] if here.name in UNREAD_FOLDERS else [name for name in folders if here / name != leave_out]
        if is_empty or here.name in UNREAD_FOLDERS:
            found.append(f"{here.relative_to(root).as_posix()}/")
            continue
        for path in (here / name for name in (*names, *folders)):
            if path.is_symlink() or not path.is_dir():
                (links if path.is_symlink() or not path.is_file() else found).append(path.relative_to(root).as_posix())
        if len(found) + len(links) > MAX_FOLDER_FILES:
            raise CallFailed(f"The workspace holds more than {MAX_FOLDER_FILES:,} files, too many to store.")
    return sorted(found), sorted(links)


def _list_files(arguments: Arguments, root: Path) -> str:
    wanted = str(arguments.get("path") or ".")
    return listing([name for name in entries(root)[0] if path_matches(name, wanted)]) or "There are no files."


def _read_file(arguments: Arguments, root: Path) -> str:
    path = confine(root, str(arguments["path"]))
    if not path.is_file():
        raise ToolError(f"there is no such file. The workspace holds: {listing(entries(root)[0]) or 'nothing'}")
    if (text := text_or_binary(path)) == BINARY:
        raise ToolError("that is not a UTF-8 text file.")
    return page(text, arguments)


def _write_file(arguments: Arguments, root: Path) -> str:
    path = confine(root, str(arguments["path"]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_text(arguments["content"]).encode())
    return f"Wrote {path.relative_to(root).as_posix()}."


def _on_disk(action: Callable[[Arguments, Path], str], name: str, description: str, schema: dict[str, Any]) -> Tool:
    async def call(arguments: Arguments, workspace: Path | None) -> str:
        assert workspace is not None
        try:
            return action(arguments, workspace)
        except OSError as error:  # its own text holds the scratch path, which differs every time
            raise ToolError(f"{error.strerror}.") from None

    return Tool(name, description, schema, call, needs_workspace=True)


WORKSPACE_TOOLS = (
    _on_disk(_list_files, "list_files", "List the files in the workspace.", text_parameters({}, {"path": "A folder."})),
    _on_disk(_read_file, "read_file", "Read a text file in the workspace.", reading_parameters()),
    _on_disk(
        _write_file, "write_file", "Write a text file in the workspace.", text_parameters({"path": "", "content": ""})
    ),
)
