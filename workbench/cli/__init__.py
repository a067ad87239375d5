"""The `workbench` command: arguments in, a summary out.

Each module here imports the rest of the workbench inside its commands, so that `--help` is instant.
"""

import click

from workbench.cli import analyse, audit, batch, draft, export, init, measure, review, triggers, verify, versions, watch

main = click.Group(
    "workbench",
    help="Measure an LLM skill, and make it better.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    commands=[
        init.init,
        draft.draft,
        draft.approve,
        draft.label,
        draft.tune_judge,
        measure.check,
        measure.baseline,
        measure.improve,
        analyse.runs,
        analyse.failures,
        analyse.themes,
        analyse.report,
        audit.audit,
        triggers.triggers,
        batch.batch,
        verify.verify,
        verify.scheduled,
        export.export,
        export.exact,
        watch.watch,
        watch.stop,
        versions.show,
        review.review,
        review.vote,
        review.fill_in,
        review.keep,
        versions.promote,
        versions.rollback,
        versions.discard,
    ],
)
click.version_option(package_name="skill-workbench")(main)
