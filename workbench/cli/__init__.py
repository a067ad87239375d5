"""The `workbench` command: arguments in, a summary out.

Each module here imports the rest of the workbench inside its commands, so that `--help` is instant.
"""

import click

from workbench.cli import audit, export, init, measure, verify, versions

main = click.Group(
    "workbench",
    help="Measure an LLM skill, and make it better.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    commands=[
        init.init,
        measure.check,
        measure.baseline,
        measure.improve,
        audit.audit,
        verify.verify,
        verify.scheduled,
        export.export,
        export.exact,
        versions.show,
        versions.promote,
        versions.rollback,
        versions.discard,
    ],
)
click.version_option(package_name="skill-workbench")(main)
