"""The commands that review a run's new version."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.common import Outcome, command
from workbench.cli.options import takes_study

if TYPE_CHECKING:
    from workbench.analysis.review import Review
    from workbench.study import Study


def _load(name: str, runs_dir: Path | None) -> "Review":
    from workbench.analysis.review import Review

    return Review.load(name, runs_dir)


@command
@click.argument("name")
def review(name: str, runs_dir: Path | None) -> Outcome:
    """Print a run's two versions: the diff, the outputs of each case, and the votes."""
    from workbench.views.review_words import summarise_review

    found = _load(name, runs_dir)
    return Outcome(found.facts(), summarise_review(found))


@command
@click.argument("name")
@click.argument("case", required=False)
@click.argument("choice", metavar="[A|B|tie]", required=False)
def vote(name: str, case: str | None, choice: str | None, runs_dir: Path | None) -> Outcome:
    """Cast a blind vote on a case, if one is given, and print the next pair of outputs."""
    from workbench.views.review_words import describe_ballot

    if case is not None and choice is None:
        raise click.UsageError("Give A, B or tie after the case.")
    found = _load(name, runs_dir)
    if case is not None and choice is not None:
        found.vote(case, choice)
    return Outcome(found.ballot_facts(), describe_ballot(found))


@command
@click.argument("name")
def keep(name: str, runs_dir: Path | None) -> Outcome:
    """Keep a run's version beside the original, even if it was discarded or showed no gain."""
    saved = _load(name, runs_dir).decide("keep")
    return Outcome({"run": name, "saved": saved}, f"Kept as {saved}.")


@command
@takes_study
@click.argument("name")
def fill_in(study: "Study", name: str) -> Outcome:
    """Run both versions of the run NAME on the cases that lack an output, so that all can be reviewed."""
    return Outcome.of(study.start_fill_in(name, progress=True).wait())
