"""Claude Code's headless mode: its flags, and how to read its stream-json output."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.domain.samples import Step, Turn
from workbench.domain.tools import REFERENCE_TOOL, TOOL_ERROR
from workbench.models.agents.preset import Installed, Preset, StreamEvent, flags_unless_given
from workbench.models.messages import Reply

_ALWAYS = ("--print", "--verbose", "--output-format", "stream-json", "--no-session-persistence", "--strict-mcp-config")
# Any command may run in its sandbox. Where that cannot start, the skill's own scripts may still run.
_SANDBOX = '{"sandbox":{"enabled":true,"autoAllowBashIfSandboxed":true,"allowUnsandboxedCommands":false}}'
_INTERPRETERS = ("", "python ", "python3 ", "uv run ", "node ", "bash ", "sh ")


class ClaudeCode(Preset):
    program = "claude"
    skills_folder = ".claude/skills"
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    reports_cost = True
    # No CLAUDE.md, skills, hooks or memory; and an `@path` in a graded output does not fetch that file.
    answering_variables = {"CLAUDE_CODE_SAFE_MODE": "1", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}

    def acting(self, given: Sequence[str], skill: Installed | None, max_turns: int, usd: float | None) -> list[str]:
        unconfined = {"Bash", "--dangerously-skip-permissions", "bypassPermissions"}
        defaults = {
            "--setting-sources": "project",  # so that a copy in the user's home cannot shadow the candidate
            "--permission-mode": "acceptEdits",
            "--settings": None if unconfined & set(re.split("[ ,=]", " ".join(given))) else _SANDBOX,
            "--max-turns": str(max_turns),
            "--max-budget-usd": None if usd is None else f"{usd:g}",
            "--append-system-prompt": skill.instruction if skill else None,
        }
        folders = (skill.folder, f"./{skill.folder}", skill.workspace / skill.folder) if skill else ()
        scripts = [f"Bash({interpreter}{folder}/*)" for folder in folders for interpreter in _INTERPRETERS]
        return [*_ALWAYS, *flags_unless_given(given, defaults), "--allowedTools", ",".join(["Skill", *scripts])]

    def answering(self) -> list[str]:
        told = "You answer one request, which holds its own instructions."  # in place of those for a coding agent
        return [*_ALWAYS, "--tools", "", "--setting-sources", "project", "--system-prompt", told]

    def read_events(self, events: Iterable[StreamEvent], skill: str | None) -> tuple[Reply | None, list[Turn]]:
        steps: dict[str, Step] = {}
        said_before: dict[str, str] = {}
        unplaced: list[str] = []  # words since the last call
        result, last_words = None, ""
        for event in events:
            if event.get("type") == "result":
                result = event
            is_own = event.get("type") == "assistant" and not event.get("parent_tool_use_id")  # not a subagent's
            for block in _blocks(event):
                if block.get("type") == "tool_use":
                    steps[str(block.get("id"))] = _step(block, skill)
                    said_before[str(block.get("id"))], unplaced = "\n".join(unplaced), []
                elif block.get("type") == "tool_result" and (call := str(block.get("tool_use_id"))) in steps:
                    text = (TOOL_ERROR if block.get("is_error") else "") + _content(block.get("content"))
                    steps[call] = replace(steps[call], result=text)
                elif block.get("type") == "text" and is_own:
                    last_words = str(block.get("text"))
                    unplaced.append(last_words)
        turns = [Turn(said_before[call], (step,)) for call, step in steps.items()]
        return None if result is None else _reply(result, last_words), turns


def _blocks(event: StreamEvent) -> list[Mapping[str, Any]]:
    message = event.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _step(block: Mapping[str, Any], skill: str | None) -> Step:
    """Reading one of the skill's files is recorded as it is with any other runner."""
    tool, arguments = str(block.get("name")), block.get("input") or {}
    path = Path(str(arguments.get("file_path", "")))
    if tool == "Read" and skill and path.is_relative_to(skill):
        return Step(REFERENCE_TOOL, {"path": path.relative_to(skill).as_posix()}, "")
    return Step(tool, arguments, "")


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in content if isinstance(part, dict))
    return str(content or "")


def _reply(result: StreamEvent, last_words: str) -> Reply:
    usage, ending = result.get("usage") or {}, result.get("subtype")
    sent = (usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_"))
    out_of_turns = ending == "error_max_turns"
    refused = result.get("stop_reason") == "refusal"
    failed = not out_of_turns and not refused and (result.get("is_error") or ending != "success")
    failure = str(result.get("result") or result.get("errors") or ending)[:400] if failed else None
    return Reply(
        text="" if failed else str(result.get("result") or last_words),
        cut_off=out_of_turns or refused,
        withheld="refusal" if refused else None,
        unusable=failure or _blocked(result.get("permission_denials") or ()),
        input_tokens=sum(sent) if usage else None,
        output_tokens=usage.get("output_tokens"),
        reasoning_tokens=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
        cached_tokens=usage.get("cache_read_input_tokens"),
        usd=result.get("total_cost_usd"),
    )


def _blocked(denials: Sequence[Mapping[str, Any]]) -> str | None:
    if not denials:
        return None
    tools = ", ".join(dict.fromkeys(str(denial.get("tool_name")) for denial in denials))
    asked = str(next(iter((denials[0].get("tool_input") or {}).values()), ""))
    return (
        f"it was denied permission for {tools} (`{asked[:120]}`), so its answer says nothing of the skill. To allow "
        f"that, give the study `runner: {{preset: claude-code, command: [claude, --allowedTools, {tools}]}}`."
    )
