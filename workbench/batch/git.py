"""Commits a run's versions on a branch of its own. The working files, the index and HEAD are never touched."""

import json
import re
import textwrap
from collections.abc import Container, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from workbench.formats.study.skill_file import RESOURCE_FOLDERS
from workbench.run import Run
from workbench.store import saved_copy, versions
from workbench.store.content import File
from workbench.store.git import Repository
from workbench.store.record import Record
from workbench.views.progress_bar import printable
from workbench.views.summary import summarise_run

FOLDER = ".workbench"  # at the top of the repository; hidden, so never taken for a skill's reference files
_CLOSES_ISSUE = re.compile(r"\b(clos|fix|resolv)\w*:? #", re.IGNORECASE)  # GitHub would obey "fixes #3"


class _Step(NamedTuple):
    files: Mapping[str, File | None]  # by path within the skill, those that differ from the original
    message: str
    figures: str = ""


def commit_run(run: Run) -> str | None:
    """One commit for each kept edit, and one for the owner's changes. Returns the branch, if a version is saved."""
    if not run.saved:
        return None
    skill, name = run.record.skill, re.sub(r"[^\w+=,-]+", "-", run.name)
    repository, branch = Repository.around(skill.path), f"workbench/{name}"
    steps = list(_steps(run))
    if own := versions.own_changes(run.record):
        steps.append(
            _Step({**steps[-1].files, **own}, f"Change the version of run {run.name} by hand\n\nNot measured.\n")
        )
    changed = dict.fromkeys(file for step in steps for file in step.files)
    original = changed | _original_files(run.record, run.saved, changed)
    paths = {file: (skill.path.parent / file).resolve().relative_to(repository.root).as_posix() for file in original}
    steps = [step._replace(files={file: step.files.get(file, original[file]) for file in changed}) for step in steps]
    steps.insert(0, _Step(original, f"Start from the skill as run {run.name} found it\n"))

    def is_at(commit: str, step: _Step) -> bool:
        blobs = {paths[n]: file and repository.store(paths[n], file.content) for n, file in step.files.items()}
        return all(repository.find(f"{commit}:{path}") == blob for path, blob in blobs.items())

    earlier = repository.find(f"refs/heads/{branch}")
    tip = earlier or repository.find("HEAD")
    # A resumed run adds to its branch, and never rewrites it.
    if earlier and (done := next((n for n, step in enumerate(steps, 1) if is_at(earlier, step)), 0)):
        steps = steps[min(done, len(steps) - 1) :]
    for files, message, figures in steps:
        results = {f"{FOLDER}/results/{name}.json": File(figures.encode())} if figures else {}
        tip = repository.commit(tip, {paths[file]: files[file] for file in files} | results, message)
    if tip and tip != earlier:
        repository.git("branch", "--force", branch, tip)  # which git refuses while that branch is checked out
    return branch


def hypotheses(run: Run) -> list[str]:
    """Why each edit of the run's version was made, on one line each."""
    record = run.record
    edits = (record.edits[edit] for edit in record.versions[record.final_version])
    reasons = (e.hypothesis.strip() or f"{e.kind.capitalize()}: {e.replace.strip() or e.find}" for e in edits)
    return [_CLOSES_ISSUE.sub(r"\g<0> ", " ".join(printable(reason).split())) for reason in reasons]


def _original_files(record: Record, saved: Path, changed: Container[str]) -> dict[str, File | None]:
    """Those that the skill uses, committed or not, so that the branch holds the version that was measured."""
    skill = record.skill
    archived = Path(record.promotion.archived) if record.promotion else saved
    used = (skill.path.name, *skill.references, *RESOURCE_FOLDERS)
    found = {
        name: saved_copy.original_file(skill, name, wanted, (skill.path, archived, saved))
        for name, wanted in saved_copy.original_ids(record, saved).items()
        if name in changed or name in used or name.partition("/")[0] in used
    }
    return {name: file for name, file in found.items() if file}


def _steps(run: Run) -> Iterator[_Step]:
    """One for each kept edit. Only the last version was confirmed."""
    record, result = run.record, run.result | {"saved": None}  # that path means nothing on another machine
    edits = record.versions[record.final_version]
    for count, hypothesis in enumerate(hypotheses(run), 1):
        kept = [
            asdict(record.edits[e]) | {"search": asdict(record.decisions[e]) if e in record.decisions else None}
            for e in edits[:count]
        ]
        if count == len(edits):
            figures, outcome = result, summarise_run(record)
        else:
            figures = {"run": run.name}
            outcome = f"Edit {count} of {len(edits)} in run {run.name}; not confirmed alone."
        subject = textwrap.shorten(hypothesis, 100, placeholder=" ...")
        message = "\n\n".join(dict.fromkeys([subject, hypothesis, printable(outcome)]))
        files = saved_copy.version_files(record, record.skill_with(edits[:count]))
        results = json.dumps(figures | {"edits": kept}, indent=2, ensure_ascii=False)
        yield _Step({name: File(content) for name, content in files.items()}, f"{message}\n", f"{results}\n")
