"""The command that measures and improves whether a skill gets picked."""

from functools import partial
from typing import TYPE_CHECKING

import click

from workbench.cli.common import Outcome, command, name_option
from workbench.cli.options import takes_study

if TYPE_CHECKING:
    from workbench.study import Study


@command
@partial(takes_study, draft=True)
@name_option
@click.option("--improve", is_flag=True, help="Search for a better description, confirm it and save it.")
@click.option("--draft", is_flag=True, help="Have a model write queries, half of them near misses, for you to read.")
@click.option("--count", type=click.IntRange(2, 200), default=40, show_default=True, help="Queries to draft.")
def triggers(study: "Study", name: str | None, improve: bool, draft: bool, count: int) -> Outcome:
    """Measure whether a model picks the skill from among its rivals."""
    if draft and improve:
        raise click.UsageError("Draft first, read the queries, and then run --improve.")
    trigger_study = study.triggers()
    if draft:
        return Outcome.of(trigger_study.draft(count, name))
    return Outcome.of(trigger_study.improve(name) if improve else trigger_study.measure(name))
