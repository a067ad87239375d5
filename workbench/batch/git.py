"""Commits a run's versions on a branch of its own. The working files, the index and HEAD are never touched."""

import json
import os
import re
import subprocess
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.domain.errors import StoreError
from workbench.run import Run
from workbench.views.progress_bar import printable
from workbench.views.summary import summarise_run

FOLDER = ".workbench"  # at the top of the repository; hidden, so never taken for a skill's reference files
_CLOSES_ISSUE = re.compile(r"\b(clos|fix|resolv)\w*:? #", re.IGNORECASE)  # GitHub would obey "fixes #3"
_NOBODY = {"NAME": "workbench", "EMAIL": "workbench@localhost"}


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, path: Path) -> "Repository":
        path = path.resolve()
        try:
            return cls(Path(cls(path if path.is_dir() else path.parent).git("rev-parse", "--show-toplevel")).resolve())
        except StoreError as error:
            raise StoreError(f"{path} is in no git repository. Run `git init` there first. {error}") from None

    def git(self, *arguments: str, given: str = "", env: Mapping[str, str] = {}, check: bool = True) -> str:
        try:
            done = subprocess.run(
                ["git", "--literal-pathspecs", "-C", self.root, *arguments],
                input=given.encode(),
                capture_output=True,
                env={**os.environ, **env},
            )
        except FileNotFoundError:
            raise StoreError("git is not installed.") from None
        if done.returncode and check:
            raise StoreError(f"git {arguments[0]} says: {done.stderr.decode(errors='replace').strip()}")
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def find(self, revision: str) -> str | None:
        return self.git("rev-parse", "--quiet", "--verify", revision, check=False) or None

    def store(self, path: str, text: str) -> str:
        """The blob of this text, with the line ends that the repository wants for that path."""
        return self.git("hash-object", "-w", "--stdin", f"--path={path}", given=text)

    def commit(self, parent: str | None, files: Mapping[str, str], message: str) -> str | None:
        """A commit that changes just these files, made in an index of its own. If none differs, the parent."""
        with TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self.git("read-tree", parent or "--empty", env=env)
            for path, text in files.items():
                mode = "100755" if self.git("ls-files", "--stage", "--", path, env=env)[:6] == "100755" else "100644"
                self.git("update-index", "--add", "--cacheinfo", mode, self.store(path, text), path, env=env)
            tree = self.git("write-tree", env=env)
        if parent and tree == self.find(f"{parent}^{{tree}}"):
            return parent
        unknown = [role for role in ("AUTHOR", "COMMITTER") if not self.git("var", f"GIT_{role}_IDENT", check=False)]
        identity = {f"GIT_{role}_{part}": value for role in unknown for part, value in _NOBODY.items()}
        return self.git("commit-tree", tree, *(["-p", parent] if parent else []), given=message, env=identity)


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
