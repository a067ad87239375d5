"""Commits a run's versions on a branch of its own. The working files, the index and HEAD are never touched."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import asdict

from workbench.run import Run
from workbench.store.git import Repository
from workbench.views.progress_bar import printable
from workbench.views.summary import summarise_run

FOLDER = ".workbench"  # at the top of the repository; hidden, so never taken for a skill's reference files
_CLOSES_ISSUE = re.compile(r"\b(clos|fix|resolv)\w*:? #", re.IGNORECASE)  # GitHub would obey "fixes #3"


def commit_run(run: Run) -> str | None:
    """One commit for each kept edit. Returns the branch, or None if the run saved no version."""
    if not run.saved:
        return None
    skill, name = run.record.skill, re.sub(r"[^\w+=,-]+", "-", run.name)
    repository, branch = Repository.around(skill.path), f"workbench/{name}"
    path, results = skill.path.resolve().relative_to(repository.root).as_posix(), f"{FOLDER}/results/{name}.json"
    steps = [(skill.text, None, f"Start from the skill as run {run.name} found it\n"), *_steps(run)]
    earlier = repository.find(f"refs/heads/{branch}")
    tip = earlier or repository.find("HEAD")
    blobs = [repository.store(path, text) for text, *_ in steps]
    held = repository.find(f"{tip}:{path}") if tip else None
    if earlier and held in blobs:  # a resumed run adds to its branch, and never rewrites it
        steps = steps[min(blobs.index(held) + 1, len(steps) - 1) :]
    for text, figures, message in steps:
        tip = repository.commit(tip, {path: text} | ({results: figures} if figures else {}), message)
    if tip and tip != earlier:
        repository.git("branch", "--force", branch, tip)  # which git refuses while that branch is checked out
    return branch


def hypotheses(run: Run) -> list[str]:
    """Why each edit of the run's version was made, on one line each."""
    record = run.record
    edits = (record.edits[edit] for edit in record.versions[record.final_version])
    reasons = (e.hypothesis.strip() or f"{e.kind.capitalize()}: {e.replace.strip() or e.find}" for e in edits)
    return [_CLOSES_ISSUE.sub(r"\g<0> ", " ".join(printable(reason).split())) for reason in reasons]


def _steps(run: Run) -> Iterator[tuple[str, str, str]]:
    """The skill's text, the results and the message after each kept edit. Only the last version was confirmed."""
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
        text = record.skill_with(edits[:count]).text
        yield text, json.dumps(figures | {"edits": kept}, indent=2, ensure_ascii=False) + "\n", f"{message}\n"
