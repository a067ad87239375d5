"""The command that sets up a study, asking on a terminal for whatever its flags leave out."""

import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from workbench.cli.common import Outcome, command
from workbench.cli.options import takes_models
from workbench.domain.errors import StudyError

if TYPE_CHECKING:
    from workbench.drafting.scaffold import Answers

T = TypeVar("T")
_PATH = click.Path(path_type=Path)


@command
@click.argument("folder", type=_PATH, default=".")
@click.option("--example", help="Start from a bundled example, such as ticket-triage.")
@takes_models
@click.option("--skill", type=_PATH, help="Your skill: a Markdown file, or a folder with SKILL.md.")
@click.option("--logs", type=_PATH, multiple=True, help="Recorded conversations. Their system prompt can be the skill.")
@click.option("--cases", type=_PATH, help="A file or folder of cases.")
@click.option("--case", multiple=True, help="One sample input. Repeat it for more.")
@click.option("--criteria", type=_PATH, help="A file of criteria.")
@click.option("--criterion", multiple=True, help="One yes/no question about an output. Repeat it for more.")
@click.option("--duration", help="How long a run may go on: 300 calls, $5, 2 hours or 10 rounds.")
@click.option("--calls", type=click.IntRange(1), help="The duration, in calls.")
@click.option("--schedule", is_flag=True, help="Also write a GitHub Actions workflow that runs every week.")
@click.option("--task", type=click.Choice(["improve", "verify"]), help="What --schedule does. [default: improve]")
@click.option("--no-input", is_flag=True, help="Ask nothing, even on a terminal.")
def init(folder: Path, example: str | None, no_input: bool, runs_dir: Path | None, **flags: Any) -> Outcome:
    """Make a study and its notebooks, or update the notebooks of a study. Nothing of yours is overwritten."""
    from workbench.drafting.notebook_upgrade import upgrade_notebooks
    from workbench.drafting.scaffold import create_study
    from workbench.tasks.would_use import key_variable

    answers = _from_flags(flags)
    if on_terminal() and not (no_input or example or answers.logs or (folder / "study.yaml").exists()):
        _ask(answers, folder)
    spec = create_study(folder, answers, example)
    notebooks, place = spec.folder / "notebooks", shlex.quote(str(folder))
    verb = "improve" if spec.cases and all(case.criteria for case in spec.cases) else "draft"
    verb = "logs" if spec.logs else verb
    needs_key = any(key_variable(model) for _, model in spec.settings.models if model)
    lines = [
        f"{spec.path} has {len(spec.cases)} cases and {len(spec.criteria)} criteria for {spec.skill.path.name}.",
        f"Next: `workbench {verb} {place}`, or open the notebooks with `jupyter lab {place}`.",
        *([f"Keys go in the environment, or in {spec.folder / '.env'}."] if needs_key else []),
    ]
    upgrades = upgrade_notebooks(notebooks)
    updated = [str(each.path) for each in upgrades if each.changed]
    warnings = [warning for each in upgrades for warning in each.warnings]
    lines += [f"Updated {path} to use `wb.` names. Your cells, parameters and outputs are kept." for path in updated]
    lines += [f"Warning: {warning}" for warning in warnings]
    made = {"study": str(spec.path), "notebooks": str(notebooks), "updated": updated, "warnings": warnings}
    if flags["schedule"] or flags["task"]:
        from workbench.batch.workflow import key_variables, write_workflow

        made["workflow"] = str(write_workflow(spec, flags["task"] or "improve"))
        lines.append(f"Commit {made['workflow']}, the study and the .workbench folder to the default branch.")
        lines += [f"Add {key} to the repository's secrets." for key in key_variables(spec)]
    return Outcome(made, "\n".join(lines))


def on_terminal() -> bool:
    return sys.stdin.isatty()


def _from_flags(flags: dict[str, Any]) -> "Answers":
    from workbench.drafting.scaffold import Answers, read_duration

    for many, one in (("cases", "case"), ("criteria", "criterion")):
        if flags[many] and flags[one]:
            raise StudyError(f"Give --{many} or --{one}, not both.")
    budget = read_duration(flags["duration"]) if flags["duration"] else {}
    budget |= {"calls": flags["calls"]} if flags["calls"] else {}
    cases, criteria = flags["cases"] or flags["case"], flags["criteria"] or flags["criterion"]
    return Answers(flags["skill"], cases, criteria, flags["models"], budget, flags["logs"])


def _ask(answers: "Answers", folder: Path) -> None:
    from workbench.drafting.scaffold import find_skill, read_duration

    click.echo("Five questions. Press Enter to skip one, or to take what is in brackets.", err=True)
    if "target" not in answers.models:
        model = _prompt(
            "1. Model, such as openai/gpt-5.4-mini; claude-code, codex and embedded need no key", str.strip, "embedded"
        )
        answers.models = {**({} if model == "embedded" else {"target": model}), **answers.models}
    answers.skill = answers.skill or find_skill(folder) or _prompt("2. Your skill's file or folder", _existing_path)
    answers.cases = (
        answers.cases
        or _prompt("3. A file of sample inputs, such as a CSV or Excel sheet", _existing_path)
        or list(_lines("   Or type a sample input"))
    )
    answers.criteria = answers.criteria or list(_lines("4. A yes/no question about an output; skip to draft them"))
    answers.budget = answers.budget or _prompt("5. Duration, in calls, $, hours or rounds", read_duration, "300 calls")


def _prompt(question: str, read: Callable[[str], T], default: str = "") -> T:
    while True:
        try:
            return read(click.prompt(question, default, show_default=bool(default), err=True))
        except StudyError as error:
            click.echo(error, err=True)


def _lines(question: str) -> Iterator[str]:
    while line := _prompt(question, str.strip):
        yield line
        question = "   Another"


def _existing_path(text: str) -> Path | None:
    """A file dragged onto a terminal arrives in quotes, or with its spaces escaped."""
    if not text.strip():
        return None
    path = Path(text.strip().strip("'\"").replace("\\ ", " ")).expanduser()
    if not path.exists():
        raise StudyError(f"{path} does not exist.")
    return path
