"""The commands that read stored runs: the list, the failure patterns and the report."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.common import Outcome, command, name_option
from workbench.cli.options import takes_study

if TYPE_CHECKING:
    from workbench.study import Study

FRAMES = (
    "runs",
    "samples",
    "verdicts",
    "edits",
    "calls",
    "cases",
    "criteria",
    "versions",
    "references",
    "traces",
    "files",
    "conversations",
)
TABLES = (
    "criteria",
    "themes",
    "rules",
    "cases",
    "by_version",
    "by_model",
    "by_tag",
    "over_time",
    "together",
    "edits",
    "headline",
    "totals",
    "audit",
)
_file = click.Path(dir_okay=False, path_type=Path)


@command
@click.argument("names", nargs=-1)
@click.option("--output", type=_file, help="Write a frame to this .csv or .xlsx file.")
@click.option("--frame", type=click.Choice(FRAMES), default="runs", show_default=True, help="The frame for --output.")
def runs(names: tuple[str, ...], output: Path | None, frame: str, runs_dir: Path | None) -> Outcome:
    """List all runs, or the named ones, and export their frames."""
    from workbench.analysis.export import export
    from workbench.analysis.frames import load_runs
    from workbench.analysis.summaries import json_rows
    from workbench.views.run_list import describe_runs

    if frame != "runs" and not output:
        raise click.UsageError("--frame goes with --output.")
    loaded = load_runs(runs_dir, names or None, warn=False, to_list=frame == "runs")
    path = export({frame: getattr(loaded, frame)}, output) if output else None
    listed = describe_runs(loaded.runs) if len(loaded) else f"There are no runs in {loaded.runs_dir}."
    text = "\n".join([listed, *loaded.skipped])
    if path:
        text += f"\nWrote {path}"
    return Outcome({"runs": json_rows(loaded.runs), "skipped": loaded.skipped, "path": path}, text)


@command
@click.argument("name", required=False)
@click.option("--study", type=click.Path(path_type=Path), help="Whose runs to read. [default: the latest run's]")
@click.option("--version", help="original, best, measured, all, or a version's id. [default: original]")
@click.option("--model", help="Only this target model's outputs.")
@click.option("--tag", help="Only cases with this tag.")
@click.option("--output", type=_file, help="Write every table to this .xlsx file, or one to this .csv file.")
@click.option("--table", type=click.Choice(TABLES), default="criteria", show_default=True, help="The table for a .csv.")
def failures(output: Path | None, table: str, runs_dir: Path | None, **choices: str | None) -> Outcome:
    """Show what fails most and why, in the run NAME or in all of a study's runs."""
    from workbench.analysis.export import export
    from workbench.analysis.patterns import failure_patterns
    from workbench.analysis.summaries import json_rows, pattern_frames
    from workbench.views.patterns import describe_patterns

    patterns = failure_patterns(runs_dir, **choices)
    text = "\n".join(describe_patterns(patterns))
    if not (output or click.get_current_context().params["as_json"]):
        return Outcome({}, text)  # the tables take longer than the words
    frames = pattern_frames(patterns)
    path = export({table: frames[table]} | frames, output) if output else None
    data = {"scope": patterns.scope, "notes": patterns.notes, "overall": patterns.overall, "path": path}
    if path:
        text += f"\n\nWrote {path}"
    by_id = {"version": "label", "version_id": "version"}  # a program passes the id back as --version
    return Outcome(data | {name: json_rows(frames[name].rename(columns=by_id)) for name in TABLES}, text)


@command
@takes_study
@name_option
def themes(study: "Study", name: str | None) -> Outcome:
    """Have a model group a study's criteria into themes, for `failures` to use."""
    return Outcome.of(study.name_themes(name))


@command
@click.argument("name")
@click.option("--output", type=_file, help="The file to write. [default: report.html in the run's folder]")
def report(name: str, output: Path | None, runs_dir: Path | None) -> Outcome:
    """Write a run as one HTML file, verdict first."""
    from workbench.run import Run

    path = Run.load(name, runs_dir).report(output)
    return Outcome({"path": path}, f"Wrote {path}")
