"""Langfuse's exports of traces, observations and scores: from a table, a trace's page, the API or blob storage."""

from contextlib import suppress
from typing import Any

import orjson

from workbench.formats.logs.chat import plain
from workbench.formats.logs.traces import Traced, Traces

_TRACE_SIGNS = {"bookmarked", "html_path", "observations", "public", "project_id"}
_NO_FIELDS = {"id", "input", "output", "type", "observations", "scores", "tool_calls", "tool_definitions"}


def take(record: dict[str, Any], place: str, traces: Traces) -> bool:
    """False if it is not Langfuse's."""
    names = {plain(key): key for key in record}  # the API writes traceId, and blob storage trace_id

    def get(name: str) -> Any:
        return record.get(names.get(name, ""))

    if isinstance(get("trace"), dict) and "observations" in names:
        take(record["trace"], place, traces)
    elif "trace_id" in names and "start_time" in names and str(get("type")).isupper():
        trace, step = traces.by_id[str(get("trace_id"))], _step(record, get("start_time"), place)
        trace.session = trace.session or str(get("session_id") or "")
        if get("type") == "GENERATION":
            trace.calls[str(get("id") or place)] = step
        elif not get("parent_observation_id") and step.record["input"] is not None:
            trace.outer["root"] = step
    elif {"name", "value"} <= names.keys() and {"data_type", "source"} & names.keys() and "input" not in names:
        about = (
            traces.by_id[str(get("trace_id"))].fields
            if get("trace_id")
            else traces.session_fields[str(get("session_id"))]
        )
        about[str(get("name"))] = (
            get("value") if get("data_type") in ("NUMERIC", "BOOLEAN") else get("string_value") or get("value")
        )
    elif (
        {"id", "timestamp"} <= names.keys() and _TRACE_SIGNS & names.keys() and {"input", "observations"} & names.keys()
    ):
        trace, step = traces.by_id[str(get("id"))], _step(record, get("timestamp"), place)
        trace.session = trace.session or str(get("session_id") or "")
        trace.fields |= {key: value for key, value in step.record.items() if key not in _NO_FIELDS}
        trace.outer["root"] = step
    else:
        return False
    owner = {"traceId": record.get("trace", record).get("id")}
    for part in (part for name in ("observations", "scores") if isinstance(get(name), list) for part in get(name)):
        if isinstance(part, dict):
            take(owner | part, place, traces)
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
