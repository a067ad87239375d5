"""The commands for CI: the check for drift, the comparison, and what a schedule calls."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.common import Outcome, command, name_option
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
        from workbench.formats.outputs import in_use, require_output
        from workbench.views.verify_reports import write_reports

        write = functools.partial(write_reports, function.__name__, junit, markdown)
        in_use.update(_skill_files([arguments[side] for side in "ab" if side in arguments], arguments["path"]))
        for path in filter(None, (junit, markdown)):
            require_output(path, arguments["runs_dir"], arguments["path"])
        write("The check was stopped before it ended.")
        try:
            outcome = function(**arguments)
        except click.ClickException:
            raise
        except Exception as error:  # uncaught, Python would exit with the status that means drift
            failure = error if isinstance(error, WorkbenchError) else WorkbenchError(f"{type(error).__name__}: {error}")
            write(str(failure))
            raise failure from None
        assert outcome.run
        write(outcome.run.record)
        return outcome

    return run


def _skill_files(sides: list[str], study: Path) -> Iterator[Path]:
    """All that the sides of a comparison may name, from here or from the study's folder."""
    from workbench.formats.files import visible_files
    from workbench.formats.values import exists

    for path in filter(
        exists, (base / Path(side).expanduser() for side in sides for base in (Path(), study, study.parent))
    ):
        unit = path.parent if path.name == "SKILL.md" else path
        yield from visible_files(unit) if unit.is_dir() else [unit]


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
@reported
@takes_study
@click.argument("a")
@click.argument("b")
@name_option
def compare(study: "Study", a: str, b: str, name: str | None) -> Outcome:
    """Say whether B is better than A, and exit with 1 if it is worse. Each is a skill's path, git:REF or model:NAME."""
    return Outcome.of(study.compare(a, b, name))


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
