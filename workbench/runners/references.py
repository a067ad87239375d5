"""A skill's reference files, offered through a tool or put in the prompt."""

from collections.abc import Mapping
from pathlib import Path

from workbench.domain.matching import path_parts
from workbench.domain.skill import Skill
from workbench.domain.tools import REFERENCE_TOOL
from workbench.formats.files import MAX_SKILL_BYTES, visible_files
from workbench.runners.tools.tool import LONGEST_RESULT, Arguments, Tool, ToolError, text_parameters

MOST_LISTED = 200
PAGE = LONGEST_RESULT - 200  # characters, leaving room to say how to go on


def reference_tool(references: Mapping[str, str]) -> Tool:
    """Reads from memory, so no path that a model writes ever reaches the disk."""

    async def read(arguments: Arguments, workspace: Path | None) -> str:
        asked = path_parts(str(arguments["path"]))
        exact = [path for path in references if path_parts(path) == asked]
        found = exact or [path for path in references if asked and path_parts(path)[-len(asked) :] == asked]
        if len(found) != 1:
            raise ToolError(f"that is not one of the skill's files, which are: {listing(references)}")
        arguments["path"] = found[0]  # so that the trace names the file that was read
        return page(references[found[0]], arguments)

    description = f"Read one of the skill's own files: {listing(references)}"
    return Tool(REFERENCE_TOOL, description, reading_parameters(), read)


def reading_parameters() -> dict[str, object]:
    schema = text_parameters({"path": ""})
    schema["properties"]["page"] = {"type": "integer", "description": "Only for a file too long for one reply."}
    return schema


def page(text: str, arguments: Arguments) -> str:
    asked, pages = str(arguments.get("page") or 1), max(-(-len(text) // PAGE), 1)
    if asked not in map(str, range(1, pages + 1)):
        raise ToolError(f"`page` goes from 1 to {pages}.")
    shown = text[(int(asked) - 1) * PAGE : int(asked) * PAGE]
    return shown if pages == 1 else f"{shown}\n[page {asked} of {pages}]"


def listing(paths: Mapping[str, object] | list[str]) -> str:
    names = list(paths)
    rest = f", and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + rest


def those_that_fit(references: Mapping[str, str], instructions: str, room: int) -> dict[str, str]:
    """As many whole files as fit in `room` bytes, first those that the instructions name."""
    chosen = {}
    for path in sorted(references, key=lambda path: (Path(path).name not in instructions, not path.endswith(".md"))):
        if (size := len(inline({path: references[path]}).encode())) <= room:
            chosen[path], room = references[path], room - size
    return chosen


def unreadable_note(skill: Skill) -> list[str]:
    """Of the files that the instructions name, and that are there, but are no references."""
    names = [file.relative_to(skill.folder).as_posix() for file in visible_files(skill.folder)] if skill.folder else []
    unread = [name for name in names if name in skill.body and name not in (*skill.references, skill.path.name)]
    cure = f"It reads only UTF-8 text of up to {MAX_SKILL_BYTES / 1e6:g} MB, and none of a study's own files."
    return [f"The target cannot read {listing(unread)}, which {skill.path.name} names. {cure}"] if unread else []


def inline(files: Mapping[str, str]) -> str:
    return "\n\n".join(f'<file path="{path}">\n{text.strip()}\n</file>' for path, text in files.items())
