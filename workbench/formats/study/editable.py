"""Reads `editable`: the files of a skill that edits may change."""

from collections.abc import Sequence

from workbench.domain.matching import path_matches
from workbench.domain.redaction import redact
from workbench.domain.skill import MAIN, Skill
from workbench.store.folders import own_files


def editable_parts(patterns: Sequence[str], skill: Skill, notes: list[str]) -> tuple[str, ...]:
    """Those that the patterns match, the main text first. A file that no version may hold stays frozen."""
    if not patterns:
        return (MAIN,)
    folder = skill.folder
    own = {name for name in own_files(folder) if not (folder / name).is_symlink()} if folder else set()
    files = {skill.path.name: MAIN}
    files |= {name: name for name, text in skill.references.items() if name in own and redact(text) == text}
    for pattern in patterns:
        if not any(path_matches(name, pattern) for name in files):
            notes.append(
                f"`editable` names {pattern}, which matches no file that can be edited. Give a path from the skill's "
                f"folder, such as {list(files)[-1]}. Links, key files and what git ignores are never edited."
            )
    return tuple(part for name, part in files.items() if any(path_matches(name, pattern) for pattern in patterns))
