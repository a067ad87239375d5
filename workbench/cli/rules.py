"""The commands that make a rule a criterion, and that correct a rate by a person's labels."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import init
from workbench.cli.common import Outcome, command
from workbench.cli.draft import takes_draft

if TYPE_CHECKING:
    from workbench.analysis.spot_check import Item, SpotCheck
    from workbench.study import Study

_KEYS = {"p": "pass", "f": "fail", "n": "neither"}


@command
@takes_draft
@click.argument("rule", metavar="ID")
def add_rule(study: "Study", rule: str) -> Outcome:
    """Make a rule that `workbench logs` listed a criterion of the study."""
    from workbench.drafting.rule_criterion import ADDED, add_rule

    name = add_rule(study, rule)
    return Outcome({"study": str(study.spec.path), "criterion": name}, ADDED.format(name))


@command
@click.argument("name")
@click.argument("item", required=False)
@click.argument("answer", type=click.Choice([*_KEYS.values(), "clear"]), required=False)
@click.option("--criterion", metavar="ID", help="A criterion or a rule. [default: the one that fails most]")
def spot_check(
    name: str, item: str | None, answer: str | None, criterion: str | None, runs_dir: Path | None
) -> Outcome:
    """Label a random sample of what the judge read in a run, to correct its rate for the judge's errors."""
    from workbench.run import Run
    from workbench.views.spot_check import ALL_LABELLED, describe_correction

    if item is not None and answer is None:
        raise click.UsageError("Give pass, fail, neither or clear after the item.")
    check = Run.load(name, runs_dir).spot_check(criterion)
    if item is not None:
        check.label(item, None if answer == "clear" else answer)
    asks = item is None and init.on_terminal()
    if asks:
        _ask(check)
    result, waiting = check.result, check.next()
    lines = [describe_correction(result, check.criteria[check.criterion])]
    if waiting is None:
        lines.append(ALL_LABELLED)
    elif not asks:
        how = f"workbench spot-check {shlex.join([name, waiting.id, 'pass', '--criterion', check.criterion])}"
        lines = [_shown(waiting), f"Label it with `{how}`, or with fail or neither.", *lines]
    upcoming = {"item": waiting.id, "text": _shown(waiting)} if waiting else None
    return Outcome({"run": name, **result, "next": upcoming}, "\n\n".join(lines))


def _ask(check: "SpotCheck") -> None:
    from workbench.views.progress_bar import printable

    while item := check.next():
        click.echo(printable(f"\n{'─' * 40}\n{_shown(item)}"), err=True)
        prompt = f"{len(check.labelled)} done. [p]ass, [f]ail, [n]either (does not apply, or cannot tell) or [q]uit"
        if (key := click.prompt(prompt, type=click.Choice("pfnq"), err=True, show_choices=False)) == "q":
            return
        check.label(item, _KEYS[key])


def _shown(item: "Item") -> str:
    from workbench.criteria.judge import sections
    from workbench.views.spot_check import question

    parts = (f"{title.capitalize()}: {text}" for title, text in sections(item.case, item.output))
    return "\n".join([*parts, "", question(item)])
