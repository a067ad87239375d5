"""The `workbench` command: arguments in, a summary out.

Each module here imports the rest of the workbench inside its commands, so that `--help` is instant.
"""

import atexit
import gc
import json
from typing import Any

import click

from workbench.cli import analyse, batch, draft, export, init, measure, review, rules, triggers, verify, versions, watch
from workbench.cli.install_skill import install_skill

SECTIONS = {
    "Set up": [
        init.init,
        draft.draft,
        draft.approve,
        rules.add_rule,
        export.exact,
        draft.label,
        draft.tune_judge,
        measure.check,
    ],
    "Let your coding agent drive": [install_skill],
    "Measure and improve": [
        measure.logs,
        measure.baseline,
        measure.improve,
        verify.compare,
        measure.audit,
        measure.condense,
        triggers.triggers,
        watch.watch,
        watch.stop,
    ],
    "Understand": [
        versions.show,
        analyse.report,
        analyse.failures,
        rules.spot_check,
        analyse.themes,
        analyse.runs,
        export.export,
    ],
    "Choose a version": [
        review.review,
        review.fill_in,
        review.vote,
        versions.promote,
        versions.rollback,
        review.keep,
        versions.discard,
    ],
    "Run unattended": [verify.verify, batch.batch, verify.scheduled],
}


class _Sections(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """As a program of its own. Nearly all that it makes lives to the end, so looking for garbage is wasted."""
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.ClickException as error:  # a wrong option is found before the command's own handling begins
            if as_json:
                click.echo(json.dumps({"error": error.format_message()}))
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:10}", command.get_short_help_str(200)) for command in commands])


main = _Sections(
    "workbench",
    help="Measure an LLM skill, and make it better. Start with `workbench init my-study`.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    commands=[command for commands in SECTIONS.values() for command in commands],
)
click.version_option(package_name="skill-workbench")(main)
