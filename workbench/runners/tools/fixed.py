"""Fixed replies, which stand in for a tool."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.domain.digest import digest
from workbench.domain.matching import has_arguments
from workbench.domain.tools import ToolSettings
from workbench.runners.tools.tool import Arguments, Tool, ToolError, text_parameters


def declared_tool(settings: ToolSettings) -> Tool:
    """A tool with nothing behind it but the study's `reply` and each case's `replies`."""
    given, name = settings.parameters, settings.name or ""
    if given.get("type") == "object":
        schema = {"properties": {}, **given}
    else:
        schema = text_parameters(
            {key: "" if isinstance(value, Mapping) else str(value) for key, value in given.items()}
        )
        schema["properties"] |= {key: value for key, value in given.items() if isinstance(value, Mapping)}
    bare = Tool(name, settings.description or name.replace("_", " "), schema, _no_reply, fixed=True)
    return bare if settings.reply is None else with_reply(bare, settings.reply)


def implied_tool(name: str, reply: Any) -> Tool:
    """For a tool that only a case's `replies` name. Its parameters are those that `when` looks at."""
    keys = {key: "" for when in rule_conditions(reply) for key in when}
    return Tool(name, name.replace("_", " "), text_parameters({}, keys), _no_reply, fixed=True)


def with_reply(tool: Tool, reply: Any) -> Tool:
    """The same tool to the model, but whatever was behind it is never called."""
    rules = _rules(reply)

    async def answer(arguments: Arguments, workspace: Path | None) -> Any:
        for rule in rules:
            if has_arguments(arguments, rule.get("when", {}), ignore_case=True):
                return rule["reply"]
        return await _no_reply(arguments, workspace)

    return replace(tool, call=answer, fixed=True, source=digest(reply), needs_workspace=False)


def rule_conditions(reply: Any) -> list[Mapping[str, Any]]:
    return [rule["when"] for rule in _rules(reply) if "when" in rule]


def is_broken_rule(reply: Any) -> bool:
    """Whether it was meant as rules, yet would be given to the model whole, with every answer in it."""
    items = [item for item in (reply if isinstance(reply, list) else [reply]) if isinstance(item, Mapping)]
    meant = any(isinstance(item.get("when"), Mapping) or {"when", "reply"} <= item.keys() for item in items)
    return meant and not rule_conditions(reply)


def _rules(reply: Any) -> list[Mapping[str, Any]]:
    """A reply is any value, or a list of {when: arguments, reply: value}, of which the first that fits is used."""
    items = reply if isinstance(reply, list) else [reply]
    is_rules = all(isinstance(item, Mapping) and {"reply"} <= item.keys() <= {"when", "reply"} for item in items)
    whens = [item["when"] for item in items if "when" in item] if is_rules else []
    return items if whens and all(isinstance(when, Mapping) for when in whens) else [{"reply": reply}]


async def _no_reply(arguments: Arguments, workspace: Path | None) -> Any:
    raise ToolError("nothing was found.")
