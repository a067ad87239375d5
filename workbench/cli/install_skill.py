"""The command that installs the skill with which a coding agent drives the workbench."""

import os
import shlex
import sys
from pathlib import Path

import click

from workbench.cli.common import Outcome, command
from workbench.domain.errors import StudyError

NAME = "skill-workbench"


@command
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder of skills, such as .claude/skills. [default: Claude Code's and Codex's, in your home]",
)
@click.option("--force", is_flag=True, help="Replace a copy that differs.")
def install_skill(to: Path | None, force: bool, runs_dir: Path | None) -> Outcome:
    """Teach your coding agent to use the workbench, so that you can say "improve this skill"."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    folders = [to] if to else [claude / "skills", Path("~/.agents/skills")]
    files = [folder.expanduser().absolute() / NAME / "SKILL.md" for folder in folders]
    text = Path(__file__).with_name("agent_skill.md").read_text(encoding="utf-8")
    # An agent's shell seldom has the workbench's environment activated.
    content = text.replace("{command}", shlex.join([sys.executable, "-m", "workbench"])).encode()
    for file in () if force else files:
        if file.exists() and file.read_bytes() != content:
            raise StudyError(f"{file} was edited, or is from another installation. To replace it, add --force.")
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    lines = [*(f"Installed {file}" for file in files), 'Start your agent anew, and say "improve my skill NAME".']
    return Outcome({"installed": files}, "\n".join(lines))
