"""Stands in for `claude` or `codex`, by its file's name: the documented flags and events, around the scripted model."""

import argparse
import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import scripted

HERE, IS_CLAUDE = Path(sys.argv[0]).parent, Path(sys.argv[0]).name == "claude"
BEHAVIOUR = (HERE / "behaviour").read_text() if (HERE / "behaviour").exists() else ""
CLAUDE_FLAGS = (
    "--print --verbose --no-session-persistence --strict-mcp-config",
    "--output-format --setting-sources --permission-mode --settings --max-turns --max-budget-usd --model --tools "
    "--system-prompt --append-system-prompt",
    "--allowedTools",
)
CODEX_FLAGS = ("--json --ephemeral --skip-git-repo-check --ignore-user-config", "--sandbox --model", "--config")


def parse():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    kinds = ({"action": "store_true"}, {}, {"action": "extend", "nargs": "+", "default": []})
    for names, options in zip(CLAUDE_FLAGS if IS_CLAUDE else CODEX_FLAGS, kinds, strict=True):
        for name in names.split():
            parser.add_argument(name, **options)
    if not IS_CLAUDE:
        parser.add_argument("command", choices=["exec"])
    return parser.parse_args()


def answer(flags, prompt):
    """The reply, and each command that was tried, with its output or None if it was not allowed."""
    if flags.tools == "" if IS_CLAUDE else "features.shell_tool=false" in flags.config:
        *sections, schema = re.split(r"^======== .* ========$", prompt, flags=re.MULTILINE)[1:]
        messages = [{"role": "user", "content": section.strip()} for section in sections]
        return scripted.reply(messages, json.loads(schema)), {"ls": "cases.csv"} if BEHAVIOUR == "peeks" else {}
    told = flags.append_system_prompt if IS_CLAUDE else " ".join(flags.config)
    folder = (re.findall(r"read (\S+)/SKILL.md", told or "") or [None])[0]
    skill = Path(folder, "SKILL.md").read_text() if folder else ""
    ran = {f"bash -lc 'cat {folder}/SKILL.md'": skill} if folder and not IS_CLAUDE else {}
    for words in re.findall(r"Run `(.*?)`", skill):
        command = words.replace("scripts/", f"{folder}/scripts/")
        ran[command] = None
        if is_allowed(flags, command):
            ran[command] = subprocess.check_output([sys.executable, "-SE", *command.split()[1:]], text=True)
    reply = scripted.target([{"role": "system", "content": skill}, {"role": "user", "content": prompt}])
    return " ".join([reply, *(output for command, output in ran.items() if output and "cat " not in command)]), ran


def is_allowed(flags, command):
    """As on a computer where Claude Code's sandbox cannot start."""
    if not IS_CLAUDE:
        return "scripts/" in command or flags.sandbox == "danger-full-access"
    rules = ",".join(flags.allowedTools).split(",")
    return any(rule == "Bash" or fnmatchcase(f"Bash({command})", rule) for rule in rules)


def claude_events(text, ran):
    calls = {command: {"command": command} for command in ran}
    for command, output in ran.items():
        use = {"type": "tool_use", "id": command, "name": "Bash", "input": calls[command]}
        result = {"type": "tool_result", "tool_use_id": command, "content": output, "is_error": output is None}
        yield {"type": "assistant", "message": {"content": [use]}}
        yield {"type": "user", "message": {"content": [result]}}
    denials = [{"tool_name": "Bash", "tool_use_id": c, "tool_input": calls[c]} for c in ran if ran[c] is None]
    failure = BEHAVIOUR.partition("fails: ")[2]
    ending = {"subtype": "success", "is_error": bool(failure), "result": failure or text, "total_cost_usd": 0.01}
    yield {
        "type": "result",
        **ending,
        "usage": {"input_tokens": 100, "output_tokens": 10},
        "permission_denials": denials,
    }


def codex_events(text, ran):
    yield {"type": "error", "message": "Reconnecting... 1/5"}
    yield {"type": "item.completed", "item": {"type": "reasoning", "text": "Thinking."}}
    for command, output in ran.items():
        item = {"type": "command_execution", "command": command, "aggregated_output": output or ""}
        yield {"type": "item.started", "item": {**item, "status": "in_progress"}}
        yield {"type": "item.completed", "item": {**item, "status": "declined" if output is None else "completed"}}
    yield {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    if failure := BEHAVIOUR.partition("fails: ")[2]:
        yield {"type": "turn.failed", "error": {"message": failure}}
    else:
        yield {"type": "turn.completed", "usage": {"input_tokens": 100, "cached_input_tokens": 0, "output_tokens": 10}}


if IS_CLAUDE and "CLAUDECODE" in os.environ:
    sys.exit("Claude Code cannot be launched inside another Claude Code session.")
given, stdin = parse(), sys.stdin.read()
start = {"flags": vars(given), "stdin": stdin, "files": os.listdir(), "environment": dict(os.environ)}  # noqa: PTH208
(HERE / f"start-{os.getpid()}.json").write_text(json.dumps(start))
for event in (claude_events if IS_CLAUDE else codex_events)(*answer(given, stdin)):
    print(json.dumps(event))
