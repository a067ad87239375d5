"""How tool calls pass between a model and the runner: by the provider's own means, or written in the text."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.messages import Message, Reply, Request
from workbench.runners.tools.tool import Tool, as_text
from workbench.user_files.functions import load_function, read_function

_END_OF_CALL = "</tool_call>"
EMPTY = "(empty)"  # providers refuse a turn with no text


class RequestedCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON text


def calls_tools(model: ModelSettings, folder: Path, *, may_run: bool = True) -> bool:
    """Whether the model has tool calling of its own. One that is not listed is taken to have it."""
    if model.tool_calling is not None:
        return model.tool_calling
    if model.python and not model.function and not may_run:
        signature = read_function(model.python, folder).signature
        return signature is None or "tools" in signature.parameters
    if model.is_function:
        return "tools" in inspect.signature(model.function or load_function(model.python or "", folder)).parameters
    return catalogue.abilities(model).calls_tools


def assistant_message(reply: Reply, calls: Sequence[RequestedCall] = ()) -> Message:
    """The reply as a turn of the conversation. Providers want their reasoning and its signatures back unchanged."""
    message = {"role": "assistant", "content": reply.text or None, **reply.carried}
    originals = message.pop("tool_calls", None) or [{}] * len(calls)
    if not calls:
        return message | {"content": message["content"] or EMPTY}
    made = (
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _valid(call.arguments)}}
        for call in calls
    )
    return message | {"tool_calls": [{**original, **call} for original, call in zip(originals, made, strict=True)]}


class NativeCalling:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self.declarations = [tool.declaration for tool in tools]

    def instructions(self) -> str:
        return ""

    def request(self, messages: Sequence[Message]) -> Request:
        return Request(list(messages), tools=[{"type": "function", "function": d} for d in self.declarations] or None)

    def calls(self, reply: Reply) -> list[RequestedCall]:
        made = enumerate(reply.tool_calls if self.declarations else ())
        return [RequestedCall(c.get("id") or f"call_{n}", c["name"] or "", as_text(c["arguments"])) for n, c in made]

    def words(self, reply: Reply) -> str:
        """What a reply says beside its calls."""
        return reply.text

    def exchange(self, reply: Reply, results: Sequence[tuple[RequestedCall, str]]) -> list[Message]:
        """The messages that record a reply's calls and their results."""
        answers = ({"role": "tool", "tool_call_id": call.id, "content": text or EMPTY} for call, text in results)
        return [assistant_message(reply, [call for call, _ in results]), *answers]


class PromptedCalling(NativeCalling):
    """In the tags that most open models were trained on."""

    def instructions(self) -> str:
        if not self.declarations:
            return ""
        first = self.declarations[0]
        arguments = dict.fromkeys(first["parameters"].get("required", ()), "...")
        text = Path(__file__).with_name("prompted_tools.md").read_text(encoding="utf-8").strip()
        example = json.dumps({"name": first["name"], "arguments": arguments})
        return text.format(tools="\n".join(map(_signature, self.declarations)), example=example)

    def request(self, messages: Sequence[Message]) -> Request:
        return Request(list(messages), defaults={"stop": [_END_OF_CALL]} if self.declarations else {})

    def calls(self, reply: Reply) -> list[RequestedCall]:
        blocks = re.findall(r"<tool_call>(.*?)(?:</tool_call>|\Z)", reply.text, re.DOTALL)
        calls = [call for block in blocks or [_opening_json(reply.text)] for call in _written_calls(block)]
        names = {declaration["name"] for declaration in self.declarations}
        # Without its tags, a reply is a call only if it opens with one.
        return calls if names and (blocks or all(call.name in names for call in calls)) else []

    def words(self, reply: Reply) -> str:
        before, tag, _ = reply.text.partition("<tool_call>")
        return before.strip() if tag else ""

    def exchange(self, reply: Reply, results: Sequence[tuple[RequestedCall, str]]) -> list[Message]:
        # Whatever follows the last call was written before its result was known.
        before, tag, last = reply.text.rpartition("<tool_call>")
        call = last.partition(_END_OF_CALL)[0] if tag else _opening_json(last)
        written = f"{before}<tool_call>{call}{_END_OF_CALL}"
        answers = "\n".join(f"<tool_response>{text}</tool_response>" for _, text in results)
        return [{"role": "assistant", "content": written}, {"role": "user", "content": answers}]


def _signature(declaration: Mapping[str, Any]) -> str:
    """Shown a tool's JSON schema, a small model writes the schema back in place of a call."""
    schema, parts = declaration["parameters"], []
    for name, field in schema.get("properties", {}).items():
        details = {key: value for key, value in field.items() if key != "title" and (key, value) != ("type", "string")}
        optional = "" if name in schema.get("required", ()) else "?"
        parts.append(f"{name}{optional}: {as_text(details)}" if details else f"{name}{optional}")
    definitions = f" {as_text({'$defs': schema['$defs']})}" if "$defs" in schema else ""
    return f"- {declaration['name']}({', '.join(parts)}): {declaration['description']}{definitions}"


def _written_calls(block: str) -> list[RequestedCall]:
    parsed = _parse(block)
    items = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(item, Mapping) and isinstance(item.get("name"), str) for item in items):
        return [RequestedCall("", "(unreadable)", block)]
    return [RequestedCall("", item["name"], as_text(item.get("arguments") or {})) for item in items]


def _opening_json(text: str) -> str:
    """Small models go on to make up the result."""
    try:
        return text.lstrip()[: json.JSONDecoder(strict=False).raw_decode(text.lstrip())[1]]
    except (ValueError, RecursionError):
        return text


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)  # models put bare line ends in strings
    except (ValueError, RecursionError):
        return None


def _valid(arguments: str) -> str:
    """Providers refuse a conversation that holds broken arguments, even their own model's."""
    return arguments if isinstance(_parse(arguments), dict) else "{}"
