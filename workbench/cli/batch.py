"""The command that runs a batch."""

from pathlib import Path

import click

from workbench.cli.common import Outcome, command

SOME_FAILED = 6


@command
@click.argument("path", metavar="BATCH", type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The batch's name. [default: its file's, or for batch.yaml its folder's]")
@click.option("--jobs", type=click.IntRange(1), help="Jobs at once on this machine. [default: 4]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster, such as tcp://head:8786.")
def batch(path: Path, runs_dir: Path | None, name: str | None, jobs: int | None, scheduler: str | None) -> Outcome:
    """Run notebooks over a grid of studies, models, seeds and parameters. Exit with 6 if a job failed."""
    from workbench.batch.run import run_batch

    done = run_batch(path, runs_dir, name=name, jobs=jobs, scheduler=scheduler)
    return Outcome(done.result, repr(done), SOME_FAILED if done.failed else 0)
