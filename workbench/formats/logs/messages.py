"""Messages in any provider's form, turned into OpenAI's chat form."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from workbench.domain.conversations import Message

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "bot", "agent"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
ROLE_KEYS = ("role", "from", "speaker", "sender", "author")
CONTENT_KEYS = ("content", "parts", "text", "value", "message", "refusal")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "function_call")
_RESULTS = ("tool_result", "tool_call_response", "function_call_output")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")  # which the user never saw


class Unreadable(ValueError):
    """Why one record gives no conversation."""


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and _role(value) is not None


def is_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def chat_messages(given: Iterable[Any]) -> list[Message]:
    messages: list[Message] = []
    for number, item in enumerate(given, 1):
        if not isinstance(item, dict):
            raise Unreadable(f"message {number} is not an object")
        if len(item) == 2 and item.get("role") in ("user", "assistant") and isinstance(item.get("content"), str):
            messages.append(item)  # most are in that form already
        elif role := _role(item):
            messages += _messages(role, item)
        elif item.get("type") in _CALLS:  # the Responses API gives calls and results apart from any message
            same_reply = messages.pop() if messages and messages[-1]["role"] == "assistant" else {}
            messages += _messages("assistant", same_reply | {"tool_calls": [*same_reply.get("tool_calls", ()), item]})
        elif item.get("type") in _RESULTS:
            messages += _messages("tool", {"content": [item]})
        elif "role" in item or "type" not in item:
            raise Unreadable(f"message {number} has no role of system, user, assistant or tool")
    return messages


def text_of(content: Any) -> str:
    """Of text, a list of parts, or any other JSON."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(map(_is_part, content)):
        return "\n".join(filter(None, map(_part_text, content)))
    return "" if content is None else orjson.dumps(content).decode()


def first(fields: dict[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def _role(item: dict[str, Any]) -> str | None:
    named = first(item, *ROLE_KEYS) or ("content" in item and item.get("type"))
    return _ROLES.get(named.strip().lower()) if isinstance(named, str) else None


def _messages(role: str, item: dict[str, Any]) -> Iterator[Message]:
    """Anthropic puts tools' results inside the user's message, so one may become several."""
    content = first(item, *CONTENT_KEYS)
    calls = item.get("tool_calls") or ([item["function_call"]] if item.get("function_call") else [])
    results = []
    if isinstance(content, list):
        kinds = [str(part.get("type")) if isinstance(part, dict) else "" for part in content]
        calls = calls or [part for part, kind in zip(content, kinds, strict=True) if kind in _CALLS]
        results = [part for part, kind in zip(content, kinds, strict=True) if kind.endswith(_RESULTS)]
        content = [part for part, kind in zip(content, kinds, strict=True) if not kind.endswith((*_CALLS, *_RESULTS))]
    text = text_of(content)
    if role == "assistant":
        said = {"content": text or None, "tool_calls": list(map(_call, calls))} if calls else {"content": text}
        yield {"role": role, **said}
    for part in results:
        answer = text_of(first(part, "content", "response", "result", "output"))
        yield {"role": "tool", "tool_call_id": _call_id(part), "content": answer}
    if role != "assistant" and (text or not results):
        answers = {"tool_call_id": str(item.get("tool_call_id") or "")} if role == "tool" else {}
        yield {"role": role, **answers, "content": text}


def _call(given: Any) -> dict[str, Any]:
    function = given.get("function", given) if isinstance(given, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise Unreadable("a tool call has no name")
    arguments = first(function, "arguments", "input", "args") or {}
    written = arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
    return {"id": _call_id(given), "type": "function", "function": {"name": function["name"], "arguments": written}}


def _call_id(part: dict[str, Any]) -> str:
    return str(first(part, "tool_use_id", "call_id", "id") or "").strip()


def _is_part(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and ("type" in part or "text" in part))


def _part_text(part: Any) -> str:
    if isinstance(part, str):
        return part
    kind = part.get("type", "text")
    if kind in ("text", "input_text", "output_text", "refusal"):
        return text_of(first(part, "text", "content", "refusal"))
    if kind in _THOUGHTS:
        return ""
    is_media = any(word in str(kind) for word in ("image", "audio", "file", "document", "blob", "uri"))
    return f"[{kind}]" if is_media else orjson.dumps(part).decode()
