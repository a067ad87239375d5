"""The commands that draft and approve criteria and cases, and that check and tune the judge."""

import shlex
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from workbench.cli import init
from workbench.cli.common import Outcome, command, name_option
from workbench.cli.options import takes_study

if TYPE_CHECKING:
    from workbench.drafting.judge_check import JudgeCheck
    from workbench.drafting.paid_calls import PaidCalls
    from workbench.study import Study

takes_draft = partial(takes_study, draft=True)
MOST_LISTED = 10


@command
@takes_draft
@name_option
@click.option("--failure", help='Start from one real failure, such as "I asked for T3NPB and got nothing".')
@click.option("--failed-input", help="The input that failed, if you have it.")
@click.option("--failed-output", help="The output that it got, if you have it.")
@click.option("--cases", type=click.IntRange(0), help="How many cases to draft. [default: a few, if the study has few]")
@click.option("--samples", type=click.IntRange(1), help="How many outputs to try each criterion on. [default: 6]")
@click.option("--more", is_flag=True, help="Draft more, although drafts await approval.")
@click.option("--add", multiple=True, metavar="QUESTION", help="Add a yes/no question of your own to the drafts.")
@click.option("--rewrite", multiple=True, metavar="ID", help="Take the rewrite on offer for this criterion.")
def draft(
    study: "Study", name: str | None, samples: int | None, add: tuple[str], rewrite: tuple[str], **asked: Any
) -> Outcome:
    """Draft criteria and cases for approval, and try them on real outputs."""
    from workbench.drafting.drafter import Drafter
    from workbench.views.drafts import awaiting

    drafter = Drafter(study, name, samples=samples, progress=True)
    drafter.add(*add)
    for criterion in rewrite:
        drafter.use_rewrite(criterion)
    review = drafter.draft(**asked)
    waiting = f"{awaiting(review.draft)} Edit it if you like, then run `workbench approve {_place(study)}`."
    return _with_spending(review.data, [repr(review), waiting if review.draft.ids else ""], drafter.paid)


@command
@takes_draft
@click.argument("ids", nargs=-1)
def approve(study: "Study", ids: tuple[str, ...]) -> Outcome:
    """Move the drafts with these IDS, or all of them, into the study."""
    from workbench.drafting.study_editor import StudyEditor

    editor = StudyEditor(study)
    approved, left, path = editor.approve(ids or None), editor.draft_file().ids, editor.study.spec.path
    text = f"Approved, and now in {path}: {', '.join(approved)}."
    if left:
        text += f" {len(left)} drafts still wait."
    return Outcome({"study": str(path), "approved": approved, "awaiting_approval": left}, text)


@command
@takes_draft
@click.option("--pass", "passes", multiple=True, metavar="ID", help="Label this output as passing.")
@click.option("--fail", "fails", multiple=True, metavar="ID", help="Label this output as failing.")
@click.option("--clear", multiple=True, metavar="ID", help="Take this label back.")
@click.option("--note", default="", help="Why, which helps to tune the judge.")
@click.option("--more", type=click.IntRange(1), help="First run and judge this many more outputs.")
def label(
    study: "Study", passes: tuple[str], fails: tuple[str], clear: tuple[str], note: str, more: int | None
) -> Outcome:
    """Label outputs pass or fail, the doubtful first, and see how far the judge agrees."""
    from workbench.tasks.drafting.forms import to_label

    check = _judge_check(study)
    given = [(item, passed) for items, passed in ((passes, True), (fails, False), (clear, None)) for item in items]
    for item, passed in given:
        check.label(item, passed, note)
    if more:
        check.fetch_more(more)
    if init.on_terminal() and not given:
        _ask_for_labels(check)
    check.judge_labelled()
    agreement, queue = check.agreement(), [item for item, _ in check.queue()]
    listed = [
        {"item": item.id, "question": to_label(item.criterion), "input": item.case.input, "output": item.output.text}
        for item in queue[:MOST_LISTED]
    ]
    lines = ["{item}: {question}\n  Input: {input:.200}\n  Output: {output:.400}".format(**each) for each in listed]
    advice = "Label with --pass ID or --fail ID." if queue else "Get more with --more 10."
    data = agreement.data | {"unlabelled": len(queue), "next": listed}
    return _with_spending(
        data, [*lines, f"{len(queue)} are left to label. {advice}", repr(agreement)], check.drafter.paid
    )


@command
@takes_draft
@name_option
@click.option("--adopt", metavar="NAME", help="Tune nothing, and use the unproven instructions that this run saved.")
def tune_judge(study: "Study", name: str | None, adopt: str | None) -> Outcome:
    """Improve the judge's own instructions against your labels."""
    from workbench.run import Run

    check = _judge_check(study)
    run = Run.load(adopt, study.runs_dir) if adopt else check.tune(name)
    if adopt:
        check.adopt(run)
    adopted = bool(adopt) or run.verdict == "improved"
    outcome = Outcome.of(run)
    text = outcome.text
    if adopted:
        text += f"\n{run.saved} is now `judge_instructions`."
    elif run.saved:
        text += f"\nTo use it anyway: `workbench tune-judge {_place(study)} --adopt {run.name}`."
    return Outcome({**outcome.data, "adopted": adopted}, text, outcome.status)


def _judge_check(study: "Study") -> "JudgeCheck":
    from workbench.drafting.drafter import Drafter
    from workbench.drafting.judge_check import JudgeCheck

    return JudgeCheck(Drafter(study, progress=True))


def _ask_for_labels(check: "JudgeCheck") -> None:
    from workbench.tasks.drafting.forms import to_label
    from workbench.views.progress_bar import printable

    for item, _ in check.queue():
        shown = f"\nInput: {item.case.input}\nOutput: {item.output.text}\n{to_label(item.criterion)}"
        click.echo(printable(shown), err=True)
        answer = click.prompt(
            "[p]ass, [f]ail, [s]kip or [q]uit", type=click.Choice("pfsq"), err=True, show_choices=False
        )
        if answer == "q":
            return
        if answer != "s":
            check.label(item, answer == "p")


def _with_spending(data: dict[str, Any], blocks: list[str], paid: "PaidCalls") -> Outcome:
    spent = paid.run.result if paid.run else {"run": None, "calls": 0, "usd": 0.0}
    return Outcome(data | spent, "\n\n".join(filter(None, [*blocks, repr(paid.run) if paid.run else ""])))


def _place(study: "Study") -> str:
    return shlex.quote(str(study.spec.path))
