"""The preset for Claude Code's headless mode: its flags, and how to read its stream-json output."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.samples import Step, Turn
from workbench.domain.tools import REFERENCE_TOOL, TOOL_ERROR
from workbench.models.messages import Reply
from workbench.runners.tools.tool import clipped

PROGRAM = "claude"
SKILLS_FOLDER = ".claude/skills"
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_ALWAYS = ("--print", "--verbose", "--output-format", "stream-json", "--no-session-persistence", "--strict-mcp-config")


def flags(given: Sequence[str], skill: str | None, max_turns: int, usd: float | None) -> list[str]:
    """What to add to the user's command, in which any of the defaults may be set otherwise."""
    use_skill = f"Before anything else, read {skill}/SKILL.md, and follow that skill for this request."
    defaults = {
        "--setting-sources": "project",  # so that a copy of the skill in the user's home cannot shadow the candidate
        "--permission-mode": "acceptEdits",
        "--max-turns": str(max_turns),
        "--max-budget-usd": None if usd is None else f"{usd:g}",
        "--append-system-prompt": use_skill if skill else None,
    }
    taken = {argument.partition("=")[0] for argument in given}
    chosen = (part for flag, value in defaults.items() if value and flag not in taken for part in (flag, value))
    return [*_ALWAYS, *chosen]


def read_stream(stdout: str, skill: str | None) -> tuple[Reply, list[Turn]] | None:
    """The result and the turns before it, or None if the stream holds no result. `skill` is the installed folder."""
    steps: dict[str, Step] = {}
    said_before: dict[str, str] = {}
    unplaced: list[str] = []  # words since the last call
    result, last_words = None, ""
    for event in _events(stdout):
        if event.get("type") == "result":
            result = event
        is_own = event.get("type") == "assistant" and not event.get("parent_tool_use_id")  # not a subagent's
        for block in _blocks(event):
            if block.get("type") == "tool_use":
                steps[str(block.get("id"))] = _step(block, skill)
                said_before[str(block.get("id"))], unplaced = "\n".join(unplaced), []
            elif block.get("type") == "tool_result" and (call := str(block.get("tool_use_id"))) in steps:
                text = (TOOL_ERROR if block.get("is_error") else "") + _content(block.get("content"))
                steps[call] = replace(steps[call], result=clipped(text))
            elif block.get("type") == "text" and is_own:
                last_words = str(block.get("text"))
                unplaced.append(last_words)
    turns = [Turn(said_before[call], (step,)) for call, step in steps.items()]
    return None if result is None else (_reply(result, last_words), turns)


def _events(stdout: str) -> Iterator[Mapping[str, Any]]:
    for line in stdout.split("\n"):
        with suppress(orjson.JSONDecodeError):
            if isinstance(event := orjson.loads(line), dict):
                yield event


def _blocks(event: Mapping[str, Any]) -> list[Mapping[str, Any]]:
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


def _reply(result: Mapping[str, Any], last_words: str) -> Reply:
    usage, ending = result.get("usage") or {}, result.get("subtype")
    sent = (usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_"))
    out_of_turns = ending == "error_max_turns"
    refused = result.get("stop_reason") == "refusal"
    failed = not out_of_turns and not refused and (result.get("is_error") or ending != "success")
    return Reply(
        text=str(result.get("result") or last_words),
        cut_off=out_of_turns or refused,
        withheld="refusal" if refused else None,
        unusable=str(result.get("result") or result.get("errors") or ending)[:400] if failed else None,
        input_tokens=sum(sent) if usage else None,
        output_tokens=usage.get("output_tokens"),
        reasoning_tokens=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
        cached_tokens=usage.get("cache_read_input_tokens"),
        usd=result.get("total_cost_usd"),
    )
