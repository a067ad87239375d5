"""The commands that check, measure, improve and audit a study."""

from functools import partial
from typing import TYPE_CHECKING

import click

from workbench.cli.common import Outcome, command, name_option
from workbench.cli.options import takes_study

if TYPE_CHECKING:
    from workbench.study import Study

untested_option = click.option("--cut-untested", is_flag=True, help="Let rules go that no criterion exercises.")


@command
@takes_study
def check(study: "Study") -> Outcome:
    """Read a study, and print its plan and estimated cost. Calls no model."""
    from workbench.views.check import summarise_check

    checked = study.checked()
    return Outcome(checked.as_dict(), summarise_check(checked))


@command
@partial(takes_study, draft=True)
@click.argument("files", metavar="FILE...", nargs=-1, type=click.Path())
@name_option
@click.option("--rules/--no-rules", default=None, help="Check each rule of the skill. [default: if it has no criteria]")
def logs(study: "Study", files: tuple[str, ...], name: str | None, rules: bool | None) -> Outcome:
    """Score recorded conversations. The target is never called."""
    return Outcome.of(study.logs(files, name=name, rules=rules))


@command
@takes_study
@name_option
@click.option("--no-skill", is_flag=True, help="Also run the cases with no skill, to see what it adds.")
@click.option("--fresh", is_flag=True, help="Sample anew, even if only the criteria changed since the last baseline.")
def baseline(study: "Study", name: str | None, no_skill: bool, fresh: bool) -> Outcome:
    """Score the skill as it stands."""
    return Outcome.of(study.baseline(name, no_skill=no_skill, fresh=fresh))


@command
@takes_study
@name_option
@click.option("--git", is_flag=True, help="Commit each kept edit and the results on the branch workbench/NAME.")
def improve(study: "Study", name: str | None, git: bool) -> Outcome:
    """Search for a better version, confirm it, and save it beside the original."""
    if not git:
        return Outcome.of(study.improve(name))
    from workbench.batch.git import Repository, commit_run

    Repository.around(study.spec.skill.path)  # fails before anything is paid for
    run = study.improve(name)
    outcome, branch = Outcome.of(run), commit_run(run)
    said = f"Committed on the branch {branch}." if branch else "No version was saved, so nothing is committed."
    return Outcome({**outcome.data, "branch": branch}, f"{outcome.text}\n{said}", outcome.status)


@command
@takes_study
@name_option
@untested_option
def audit(study: "Study", name: str | None, cut_untested: bool) -> Outcome:
    """Measure what each rule is worth, and offer a shorter skill."""
    return Outcome.of(study.audit(name, cut_untested=cut_untested))


@command
@takes_study
@click.option("--to", required=True, metavar="SIZE", help='Such as 60%, "800 tokens", "500 words" or "200 lines".')
@name_option
@untested_option
def condense(study: "Study", to: str, name: str | None, cut_untested: bool) -> Outcome:
    """Have the proposer merge and reword the skill towards a size, and confirm that it scores as well."""
    return Outcome.of(study.condense(to, name, cut_untested=cut_untested))
