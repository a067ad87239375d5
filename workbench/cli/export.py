"""The commands that carry criteria and results to and from other tools' files."""

from pathlib import Path

import click

from workbench.cli.common import Outcome, command


@command
@click.argument("source", metavar="NAME_OR_STUDY")
@click.option("--to", "folder", type=click.Path(path_type=Path), help="A new folder. [default: NAME-workspace]")
def export(source: str, folder: Path | None, runs_dir: Path | None) -> Outcome:
    """Write cases as skill-creator's evals.json, and a run's results as its grading.json files."""
    from workbench.formats.other_tools.export import export_named

    evals, gradings = export_named(source, runs_dir, folder)
    also = f", and {len(gradings)} grading.json files beside it" if gradings else ""
    data = {"path": evals.parent, "evals": evals, "gradings": gradings}
    return Outcome(data, f"Wrote {evals}{also}.")


@command
@click.argument("path", metavar="STUDY", type=click.Path(path_type=Path))
@click.option("--accept", multiple=True, metavar="ID", help="Approve the offer for this criterion, or `all`.")
def exact(path: Path, accept: tuple[str, ...], runs_dir: Path | None) -> Outcome:
    """Offer code checks for judge criteria such as "under 300 words". Calls no model."""
    from workbench.formats.load import load_spec
    from workbench.formats.study import prose

    spec = load_spec(path)
    approved = prose.approve(spec, accept) if accept else None
    offers = prose.offers((load_spec(path) if approved else spec).cases)
    lines = [f"Approved checks are in {approved}."] if approved else []
    lines += map(str, offers)
    lines.append("Approve with --accept ID, or --accept all." if offers else "No exact check is left to offer.")
    return Outcome({"offers": [vars(offer) for offer in offers], "approved": approved}, "\n".join(lines))
