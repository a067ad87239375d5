"""Langfuse's exports of traces, observations and scores: from a table, a trace's page, the API or blob storage."""

from contextlib import suppress
from typing import Any

import orjson

from workbench.formats.logs.chat import plain
from workbench.formats.logs.traces import Traced, Traces

_TRACE_SIGNS = ("bookmarked", "html_path", "public", "project_id", "scores")
_NO_FIELDS = {"id", "input", "output", "type", "observations", "scores", "tool_calls", "tool_definitions"}


def take(record: dict[str, Any], place: str, traces: Traces) -> bool:
    """False if it is not Langfuse's."""
    names = {plain(key): key for key in record}  # the API writes traceId, and blob storage trace_id

    def get(name: str) -> Any:
        return record.get(names.get(name, ""))

    def has(*wanted: str) -> bool:
        return all(name in names for name in wanted)

    owner, session = str(get("trace_id") or ""), str(get("session_id") or "")
    if "messages" in names:
        return False
    if isinstance(get("trace"), dict) and has("observations"):
        take(record["trace"], place, traces)
    elif owner and has("start_time") and str(get("type")).isupper():
        trace, step = traces.by_id[owner], _step(record, get("start_time"), place)
        trace.session = trace.session or session
        if get("type") == "GENERATION":
            trace.calls[str(get("id") or place)] = step
        elif not get("parent_observation_id") and step.record["input"] is not None:
            trace.outer["root"] = step
    elif has("name", "value") and (has("data_type") or has("source")) and (owner or session) and not has("input"):
        scored = traces.by_id[owner].fields if owner else traces.session_fields[session]
        label = get("string_value") if get("data_type") not in ("NUMERIC", "BOOLEAN") else None
        scored[str(get("name"))] = label or get("value")
    elif has("id", "timestamp") and (has("observations") or (has("input", "output") and any(map(has, _TRACE_SIGNS)))):
        trace, step = traces.by_id[str(get("id"))], _step(record, get("timestamp"), place)
        trace.session = trace.session or session
        trace.fields |= {key: value for key, value in step.record.items() if key not in _NO_FIELDS}
        trace.outer["root"] = step
    else:
        return False
    within = {"traceId": record.get("trace", record).get("id")}
    for part in (part for name in ("observations", "scores") if isinstance(get(name), list) for part in get(name)):
        if isinstance(part, dict):
            take(within | part, place, traces)
    return True


def _step(record: dict[str, Any], time: Any, place: str) -> Traced:
    fields = {key: value for key, value in record.items() if plain(key) not in _NO_FIELDS and value not in ("", None)}
    return Traced(str(time), place, fields | {name: _payload(record.get(name)) for name in ("input", "output")})


def _payload(value: Any) -> Any:
    """An export may write even plain text as JSON, in quotes."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return orjson.loads(value)
    return None if value == "" else value
