"""Keeps a skill's large references once for all the runs of a folder, and not in the journal of each."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import orjson

from workbench.domain.redaction import redacted
from workbench.domain.skill import Skill

FOLDER = ".references"
MOST_IN_JOURNAL = 50_000  # bytes


def shelve(skill: Skill, runs_dir: Path, editable: Container[str] = ()) -> Skill:
    """The skill as its journal holds it, with any file that may be edited. A redacted key leaves its version as is."""
    skill = replace(skill, references=redacted(dict(skill.references)), stored_references=skill.references_hash)
    content, path = orjson.dumps(skill.references), _path(skill, runs_dir)
    if len(content) <= MOST_IN_JOURNAL:
        return skill
    try:
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            draft = path.with_suffix(f".{uuid4().hex}")  # other runs may be writing the same file
            draft.write_bytes(content)
            draft.replace(path)
    except OSError:
        return skill
    return replace(skill, references={name: text for name, text in skill.references.items() if name in editable})


def unshelve(skill: Skill, runs_dir: Path) -> Skill:
    """With its references, if they are there. A run that was copied alone has only their hash, which is enough."""
    with suppress(OSError, ValueError):
        return replace(skill, references=orjson.loads(_path(skill, runs_dir).read_bytes()))
    return skill


def _path(skill: Skill, runs_dir: Path) -> Path:
    return runs_dir / FOLDER / f"{skill.references_hash}.json"
