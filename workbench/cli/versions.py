"""The commands that act on a stored run and its version."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.common import Outcome, command

if TYPE_CHECKING:
    from workbench.run import Run


def _load(name: str, runs_dir: Path | None) -> "Run":
    from workbench.run import Run

    return Run.load(name, runs_dir)


@command
@click.argument("name")
def show(name: str, runs_dir: Path | None) -> Outcome:
    """Print a run's result again."""
    run = _load(name, runs_dir)
    return Outcome(run.result, repr(run))


@command
@click.argument("name")
def promote(name: str, runs_dir: Path | None) -> Outcome:
    """Put a run's version in place, and archive the original."""
    from workbench.views.review_words import cautions

    run = _load(name, runs_dir)
    archived, skill = run.promote(), run.record.skill.path
    changed = list(run.record.promotion.files or ()) if run.record.promotion else []
    lines = [f"{skill} is now the new version. The original is in {archived}.", *cautions(run.record)]
    if run.record.skill.folder:
        lines.insert(1, f"Files changed: {', '.join(changed)}.")
    return Outcome({"run": name, "skill": skill, "archived": archived, "changed": changed}, "\n".join(lines))


@command
@click.argument("name")
def rollback(name: str, runs_dir: Path | None) -> Outcome:
    """Undo a promotion."""
    skill = _load(name, runs_dir).rollback()
    return Outcome({"run": name, "skill": skill}, f"{skill} is the original again.")


@command
@click.argument("name")
def discard(name: str, runs_dir: Path | None) -> Outcome:
    """Drop a run's saved version."""
    saved = _load(name, runs_dir).discard()
    return Outcome({"run": name, "discarded": saved}, f"{saved} is discarded.")
