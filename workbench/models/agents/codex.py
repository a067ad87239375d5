"""Codex's non-interactive mode: the flags of `codex exec`, and how to read its JSON lines."""

import json
import re
from collections.abc import Iterable, Sequence

from workbench.domain.samples import Step, Turn
from workbench.domain.tools import REFERENCE_TOOL, TOOL_ERROR
from workbench.models.agents.preset import Installed, Preset, StreamEvent, flags_unless_given
from workbench.models.messages import Reply

_ALWAYS = ("--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config")
_NO_SKILL_LIST = "skills.include_instructions=false"  # so that a copy in the user's home cannot shadow the candidate
# It has no one switch for its tools. These are among those that it turns off for its own requests without tools.
_TOOL_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "code_mode", "apps", "plugins", "hooks", "memories"),
    *("multi_agent", "multi_agent_v2", "image_generation", "standalone_web_search", "tool_suggest"),
)
_NOT_TOOLS = ("agent_message", "reasoning", "todo_list", "error")
_ONLY_READS = re.compile(r"""(\S+ -l?c ['"])?(cat|sed|head|tail|nl) [^;&|]*""")


class Codex(Preset):
    program = "codex"
    skills_folder = ".agents/skills"
    keys = ("CODEX_API_KEY",)
    reports_cost = False
    tools = ("shell", "file_change", "web_search")

    def acting(self, given: Sequence[str], skill: Installed | None, max_turns: int, usd: float | None) -> list[str]:
        sandbox = flags_unless_given(given, {"--sandbox": None if "-s" in given else "workspace-write"})
        told = [f"developer_instructions={json.dumps(skill.instruction)}"] if skill else []
        return [*(flag for flag in ("exec", *_ALWAYS) if flag not in given), *sandbox, *_config(*told)]

    def answering(self) -> list[str]:
        off = [f"features.{name}=false" for name in _TOOL_FEATURES]
        return ["exec", *_ALWAYS, "--sandbox", "read-only", *_config(*off, 'web_search="disabled"')]

    def read_events(self, events: Iterable[StreamEvent], skill: str | None) -> tuple[Reply | None, list[Turn]]:
        turns, ending, last_words = list[Turn](), None, ""
        unplaced: list[str] = []  # words since the last call
        declined = []
        for event in events:
            item = event.get("item") if event.get("type") == "item.completed" else None
            if event.get("type") in ("turn.completed", "turn.failed"):
                ending = event
            elif item and item.get("type") == "agent_message":
                last_words = str(item.get("text"))
                unplaced.append(last_words)
            elif item and item.get("type") not in _NOT_TOOLS:
                turns.append(Turn("\n".join(unplaced), _steps(item, skill)))
                unplaced = []
                declined += [item.get("command")] if item.get("status") == "declined" else []
        if ending is None:
            return None, turns
        if ending["type"] == "turn.failed":
            return Reply("", unusable=str((ending.get("error") or {}).get("message") or "it failed")[:400]), turns
        usage = ending.get("usage") or {}
        reply = Reply(
            last_words,
            unusable=_blocked(str(declined[0])) if declined else None,
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            reasoning_tokens=usage.get("reasoning_output_tokens"),
            cached_tokens=usage.get("cached_input_tokens"),
        )
        return reply, turns


def _config(*settings: str) -> list[str]:
    return [part for setting in (_NO_SKILL_LIST, *settings) for part in ("--config", setting)]


def _steps(item: StreamEvent, skill: str | None) -> tuple[Step, ...]:
    """A command that only prints the skill's files is recorded as reading them is with any other runner."""
    error = TOOL_ERROR if item.get("status") in ("failed", "declined") else ""
    if item.get("type") == "command_execution":
        command, result = str(item.get("command")), error + str(item.get("aggregated_output") or "")
        reads = skill and _ONLY_READS.fullmatch(command) and re.findall(rf"""{re.escape(skill)}/([^\s'"]+)""", command)
        steps = tuple(Step(REFERENCE_TOOL, {"path": path}, result) for path in reads or ())
        return steps or (Step("shell", {"command": command}, result),)
    if item.get("type") == "mcp_tool_call":
        result = json.dumps(item.get("error") or item.get("result"), ensure_ascii=False)
        return (Step(f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments") or {}, error + result),)
    arguments = {key: value for key, value in item.items() if key not in ("id", "type", "status")}
    return (Step(str(item.get("type")), arguments, error),)


def _blocked(command: str) -> str:
    return (
        f"it was not allowed to run `{command[:120]}`, so its answer says nothing of the skill. If it should be, "
        "give the study `runner: {preset: codex, command: [codex, exec, --sandbox, danger-full-access]}`."
    )
