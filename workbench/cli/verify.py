"""The commands that check for drift, and that a schedule calls."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.common import Outcome, command
from workbench.cli.options import takes_study
from workbench.domain.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.study import Study

file = click.Path(dir_okay=False, path_type=Path)
minimum_option = click.option("--min-pass-rate", type=float, help="Also exit with 1 below this score, such as 0.8.")


def reported(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Writes the reports however the check ends, so that an old one is never taken for today's."""

    @click.option("--junit", type=file, help="Write JUnit XML here.")
    @click.option("--markdown", type=file, help="Write a Markdown summary here.")
    @functools.wraps(function)
    def run(junit: Path | None, markdown: Path | None, **arguments: Any) -> Outcome:
        from workbench.formats.outputs import require_output
        from workbench.views.verify_reports import write_reports

        for path in filter(None, (junit, markdown)):
            require_output(path, arguments["runs_dir"], arguments["path"])
        write_reports("The check was stopped before it ended.", junit, markdown)
        try:
            outcome = function(**arguments)
        except click.ClickException:
            raise
        except Exception as error:  # uncaught, Python would exit with the status that means drift
            failure = error if isinstance(error, WorkbenchError) else WorkbenchError(f"{type(error).__name__}: {error}")
            write_reports(str(failure), junit, markdown)
            raise failure from None
        assert outcome.run
        write_reports(outcome.run.record, junit, markdown)
        return outcome

    return run


@command
@reported
@takes_study
@click.option("--against", required=True, metavar="NAME", help="The baseline, improve or verify run to compare with.")
@click.option("--name", help="The run's name. The same name again resumes it, unless it has finished.")
@minimum_option
def verify(study: "Study", against: str, name: str | None, min_pass_rate: float | None) -> Outcome:
    """Run the cases afresh. Exit with 1 if the score or a criterion truly fell, and 3 if the provider is down."""
    return Outcome.of(study.verify(against, name, min_pass_rate=min_pass_rate))


@command
@takes_study
@click.option("--task", type=click.Choice(["improve", "verify", "baseline"]), required=True)
@minimum_option
@click.option("--markdown", type=file, help="Write a Markdown summary here.")
@click.option("--message", type=file, help="Write a commit message here.")
def scheduled(
    study: "Study", task: str, min_pass_rate: float | None, markdown: Path | None, message: Path | None
) -> Outcome:
    """Take one turn of a schedule, carrying on from the last. An `improved` version replaces the skill."""
    from workbench.batch.scheduled import take_turn
    from workbench.formats.files import write_text
    from workbench.formats.outputs import require_output
    from workbench.views.progress_bar import printable

    for output in filter(None, (markdown, message)):
        require_output(output, study.runs_dir, study.spec.path)
    turn = take_turn(study, task, min_pass_rate)
    for path, text in ((markdown, turn.markdown), (message, turn.message)):
        if path:
            write_text(path, printable(text))
    return Outcome.of(turn.run)
