"""OpenTelemetry's GenAI spans and events: in OTLP's JSON, or one span to a record as the SDKs print them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from workbench.formats.logs.chat import holds_conversation
from workbench.formats.logs.messages import first, is_messages
from workbench.formats.logs.traces import Traced, Traces

_LEVELS = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))
_CONTENT = re.compile(
    r"gen_ai\.(input\.|output\.mes|system_instructions|prompt$|completion$|(prompt|completion)\.\d|tool\.)"
)
_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d+)\.(?:tool_calls\.(\d+)\.)?(\w+)")
_MODEL_CALLS = ("chat", "text_completion", "generate_content")


def take(record: dict[str, Any], place: str, traces: Traces) -> bool:
    """False if it holds no spans. Those that are not of a model or an agent are passed over."""
    if any(levels[0] in record for levels in _LEVELS):
        for span, resource in _within(record):
            _take_span(span, resource, place, traces)
    elif "attributes" in record and _is_span(record):
        _take_span(record, _attributes(record.get("resource") or {}), place, traces)
    else:
        return False
    return True


def _is_span(record: dict[str, Any]) -> bool:
    others = {key: value for key, value in record.items() if key not in ("attributes", "events")}
    return bool(_id(record, "trace") or "gen_ai." in str(record["attributes"])) and not holds_conversation(others)


def _within(batch: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for resources, scopes, items in _LEVELS:
        for group in batch.get(resources, ()):
            resource = _attributes(group.get("resource") or {})
            yield from ((span, resource) for scope in group.get(scopes, ()) for span in scope.get(items, ()))


def _take_span(span: dict[str, Any], resource: dict[str, Any], place: str, traces: Traces) -> None:
    attributes, name = _attributes(span), _id(span, "span") or place
    for event in span.get("events") or ():
        attributes |= _attributes(event)
    trace = traces.by_id[_id(span, "trace") or name]
    trace.session = trace.session or str(first(attributes, "gen_ai.conversation.id", "session.id") or "")
    if judged := attributes.get("gen_ai.evaluation.name"):
        trace.fields[judged] = first(attributes, "gen_ai.evaluation.score.label", "gen_ai.evaluation.score.value")
    asked, answered = (
        _decoded(first(attributes, f"gen_ai.{side}.messages", f"gen_ai.{old}")) or _numbered(attributes, old)
        for side, old in (("input", "prompt"), ("output", "completion"))
    )
    operation = attributes.get("gen_ai.operation.name", "chat" if asked else None)
    if operation not in _MODEL_CALLS and not (asked and operation == "invoke_agent"):
        return
    time = _time(first(span, "startTimeUnixNano", "timeUnixNano", "start_time", "startTime"))
    record = {key: value for key, value in (resource | attributes).items() if not _CONTENT.match(key)} | {
        "model": first(attributes, "gen_ai.response.model", "gen_ai.request.model"),
        "time": time or None,
        "system": _decoded(attributes.get("gen_ai.system_instructions")),
        "input": asked,
        # Several messages of a model's are choices, of which the first is used.
        "output": answered[:1] if answered and is_messages(answered) and operation in _MODEL_CALLS else answered,
    }
    steps = trace.calls if operation in _MODEL_CALLS else trace.outer
    if asked or name not in steps:  # its messages may have come as an event
        steps[name] = Traced(time, place if name == place else f"{place}, span {name}", record)


def _id(span: dict[str, Any], of: str) -> str:
    context = span["context"] if isinstance(span.get("context"), dict) else span
    return str(first(context, f"{of}Id", f"{of}_id") or "")


def _time(given: Any) -> str:
    if not str(given).isdigit():
        return str(given or "")
    return datetime.fromtimestamp(int(given) / 1e9, UTC).isoformat(timespec="microseconds")


def _attributes(holder: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    given = _decoded(holder.get(key)) or {}
    return dict(given) if isinstance(given, dict) else {pair["key"]: _value(pair.get("value") or {}) for pair in given}


def _value(typed: dict[str, Any]) -> Any:
    """OTLP wraps each value in its type's name, and writes integers as text."""
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values", ())]
    if "kvlistValue" in typed:
        return _attributes(typed["kvlistValue"], "values")
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()), None)


def _decoded(value: Any) -> Any:
    """Where an attribute cannot hold a structure, it holds JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            return orjson.loads(value)
    return value


def _numbered(attributes: dict[str, Any], side: str) -> list[dict[str, Any]] | None:
    """The earlier form, as in gen_ai.prompt.0.content."""
    messages: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if (match := _NUMBERED.fullmatch(key)) and match[1] == side:
            message = messages.setdefault(int(match[2]), {"role": "user" if side == "prompt" else "assistant"})
            (message.setdefault("calls", {}).setdefault(match[3], {}) if match[3] else message)[match[4]] = value
    return [each | {"tool_calls": [*each.get("calls", {}).values()]} for _, each in sorted(messages.items())] or None
