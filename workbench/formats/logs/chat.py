"""One record as a conversation: it holds a list of messages, or an input and an output."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from workbench.domain.conversations import Conversation, Message
from workbench.formats.logs.messages import CONTENT_KEYS, Unreadable, chat_messages, is_message, is_messages, text_of
from workbench.formats.values import keys_found, plain_name

_NAMES = {
    "input": "input prompt question query user user_message user_input request",
    "output": "output response answer completion reply assistant assistant_message assistant_response choices",
    "system": "system system_prompt system_message system_instructions instructions",
    "messages": "messages conversation",
    "id": "id conversation_id session_id thread_id trace_id",
}
NAMES = {part: names.split() for part, names in _NAMES.items()}
_KNOWN = {*" ".join(_NAMES.values()).split(), "role", *CONTENT_KEYS, "expected"} - {"value"}
DEEPEST = 3  # levels of a record in which messages are looked for
plain = lru_cache(4096)(plain_name)


def is_known_column(name: str) -> bool:
    return plain(name) in _KNOWN


def holds_conversation(record: dict[str, Any]) -> bool:
    return bool(_message_lists(record, DEEPEST) or (key_for("input", record) and key_for("output", record)))


def key_for(part: str, fields: dict[str, Any]) -> str | None:
    """The key that holds a part, such as the input, under any of its usual names."""
    return next((key for key in _keys_for(part, tuple(fields)) if fields[key] is not None), None)


@lru_cache(4096)  # a log's records have few shapes
def _keys_for(part: str, keys: tuple[str, ...]) -> list[str]:
    return [key for name in NAMES[part] for key in keys if plain(key) == name]


def conversation_of(record: Any, place: str) -> Conversation:
    """What it takes is removed from the record, and the rest are its fields. The id is empty if it has none."""
    fields = {"messages": record} if isinstance(record, list) else record
    if not isinstance(fields, dict):
        raise Unreadable("it is not an object")
    for part in ("messages", "input"):
        if key := key_for(part, fields):
            fields[key] = _unpacked(fields[key])
    found = _message_lists(fields, DEEPEST)
    if not found and not key_for("input", fields):
        found = [(fields, key) for key, value in fields.items() if is_messages(value)]
    if len(found) > 1:
        found = [(holder, key) for holder, key in found if plain(key) in (*NAMES["messages"], "input")] or found
    if len(found) > 1:
        raise Unreadable(f"it holds several lists of messages ({', '.join(key for _, key in found)}). Keep one")
    (holder, listed), asked = found[0] if found else (fields, ""), key_for("input", fields)
    if not (listed or asked):
        raise Unreadable(f"it has no list of messages and no input. Its keys are {keys_found(fields)}")
    is_request = asked is not None and (asked == listed or fields[asked] is holder)
    messages = chat_messages(holder.pop(listed)) if listed else []
    if asked and not is_request and (not listed or "history" in plain(listed)):
        messages.append({"role": "user", "content": text_of(fields.pop(asked))})
    if (is_request or not messages or messages[-1]["role"] != "assistant") and (key := key_for("output", fields)):
        reply = _reply(fields.pop(key))
        if reply[: len(messages)] == messages:  # an agent may return the whole conversation
            messages = reply
        elif messages[-len(reply) :] != reply:
            messages += reply
    prompts = [text_of(each.pop(key)) for each in (holder, fields) if (key := key_for("system", each))]
    name = text_of(fields[key]) if (key := key_for("id", fields)) else ""
    if not any(message["role"] == "assistant" for message in messages):
        raise Unreadable("it has no reply from the assistant")
    start = next(index for index, message in enumerate(messages) if message["role"] != "system")
    prompts = [*prompts, *(message["content"] for message in messages[:start])]
    return Conversation(name, "\n\n".join(dict.fromkeys(filter(None, prompts))), messages[start:], fields, place=place)


def _unpacked(value: Any) -> Any:
    """Exports often write messages, or a whole response, as JSON within a text. Other JSON is what was said."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            inner = orjson.loads(value)
            holds = isinstance(inner, dict) and ("choices" in inner or _message_lists(inner, DEEPEST))
            if holds or is_messages(inner) or (is_message(inner) and {"content", "tool_calls"} & inner.keys()):
                return inner
    return value


def _message_lists(fields: dict[str, Any], depth: int) -> list[tuple[dict[str, Any], str]]:
    """Each with the mapping that holds it. The shallowest win, and the output is not among them."""
    asked = {key: value for key, value in fields.items() if plain(key) not in NAMES["output"]}
    found = [(fields, key) for key, value in asked.items() if is_messages(value)]
    if found or depth == 1:
        return found
    return [each for value in asked.values() if isinstance(value, dict) for each in _message_lists(value, depth - 1)]


def _reply(value: Any) -> list[Message]:
    """From text, a message, a list of them, or a provider's whole response."""
    value = _unpacked(value)
    if isinstance(value, list) and value and isinstance(value[0], dict) and is_message(value[0].get("message")):
        value = value[0]["message"]
    if is_messages(value):
        return chat_messages(value)
    if isinstance(value, dict):
        if "role" in value and is_message(value):
            return chat_messages([value])
        for key in ("choices", "output", "body", "message", "messages"):
            if isinstance(value.get(key), dict | list):
                return _reply(value[key])
        if {"content", "tool_calls"} & value.keys():
            return chat_messages([{**value, "role": "assistant"}])
    is_blocks = isinstance(value, list) and all(isinstance(part, dict) and "type" in part for part in value)
    return chat_messages([{"role": "assistant", "content": value if is_blocks else text_of(value)}])
