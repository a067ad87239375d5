"""Writes a small study that the scripted model can improve from a third to full marks."""

import shutil

import yaml

from tests.support import scripted
from workbench import Study

SKILL = "---\nname: notes\ndescription: Write a note.\n---\n# Notes\n\n- Repeat the request.\n"
CRITERIA = [
    {"id": "greets", "contains": "Hello"},
    {"id": "signs", "contains": "Regards"},
    {"id": "notes", "contains": "Noted"},
]


def write_study(folder, cases=10, **keys):
    """`cases` is a count or a list. Other keys go into study.yaml. Returns the study's folder."""
    folder = folder / "study"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "notes.md").exists():
        (folder / "notes.md").write_bytes(SKILL.encode())
    shutil.copy(scripted.__file__, folder)
    if isinstance(cases, int):
        cases = [{"id": f"c{number}", "input": f"request {number}"} for number in range(cases)]
    models = {"target": {"python": "scripted.py:reply"}}
    study = {"skill": "notes.md", "cases": cases, "criteria": CRITERIA, "models": models, **keys}
    (folder / "study.yaml").write_text(yaml.safe_dump(study), encoding="utf-8")
    return folder


def make_study(folder, cases=10, *, functions=None, **keys):
    """The loaded study, with runs in folder/runs. `functions` are models by role."""
    return Study.load(write_study(folder, cases, **keys), folder / "runs", models=functions)
