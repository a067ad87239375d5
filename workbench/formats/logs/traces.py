"""Joins traced model calls into conversations. Each call repeats what came before it, which must count once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from workbench.domain.conversations import Conversation, Message
from workbench.formats.logs.chat import conversation_of
from workbench.formats.logs.messages import Unreadable
from workbench.formats.logs.records import Bad


class Traced(NamedTuple):
    time: str  # in any form that sorts
    place: str
    record: dict[str, Any]  # with `input`, `output` and perhaps `system`


@dataclass
class Trace:
    session: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    calls: dict[str, Traced] = field(default_factory=dict)  # to a model, by id
    outer: dict[str, Traced] = field(default_factory=dict)  # what went in and out of the whole, for want of calls


class Traces:
    """Gathers from all the files, since a trace's parts and scores may be in several."""

    def __init__(self) -> None:
        self.by_id: defaultdict[str, Trace] = defaultdict(Trace)
        self.session_fields: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    def conversations(self) -> Iterator[Conversation | Bad]:
        threads: defaultdict[tuple[str, bool], list[tuple[str, Conversation]]] = defaultdict(list)
        for name, trace in self.by_id.items():
            calls, bad = _read(trace.calls)
            if not calls and trace.outer:
                calls, bad = _read(trace.outer)
            yield from () if calls else bad[:1]  # beside an answer, a call with none was only tried again
            about = trace.fields | self.session_fields.get(trace.session, {})
            thread = threads[trace.session or name, bool(trace.session)]
            thread += [(time, replace(call, fields={**call.fields, **about})) for time, call in calls]
        for (name, is_session), timed in threads.items():
            joined: list[Conversation] = []
            for _, call in sorted(timed, key=lambda each: (each[0], len(each[1].messages))):
                _add(joined, replace(call, id=name), is_session)
            yield from joined


def _read(steps: dict[str, Traced]) -> tuple[list[tuple[str, Conversation]], list[Bad]]:
    calls, bad = [], []
    for time, place, record in steps.values():
        try:
            if record.get("input") is None or record.get("output") is None:
                raise Unreadable("its input or output was not recorded. Have the tracer capture messages")
            calls.append((time, conversation_of(record, place)))
        except Unreadable as error:
            bad.append(Bad(place, str(error)))
    return calls, bad


def _add(joined: list[Conversation], call: Conversation, is_session: bool) -> None:
    """To the conversation whose messages it repeats or, in a session, to the latest with its prompt."""
    latest_first, new = list(enumerate(joined))[::-1], _gist(call)
    places = ((number, *found) for number, each in latest_first if (found := _overlap(_gist(each), new)))
    alike = ((number, len(each.messages), 0) for number, each in latest_first if each.system == call.system)
    if not (place := next(places, None) or (is_session and next(alike, None))):
        joined.append(call)
        return
    number, kept, repeated = place
    old = joined[number]
    messages: list[Message] = [*old.messages[:kept], *call.messages[repeated:]]
    joined[number] = replace(old, messages=messages, fields={**old.fields, **call.fields})


def _gist(call: Conversation) -> list[tuple[str, str]]:
    return [(message["role"], (message["content"] or "").strip()) for message in call.messages]


def _overlap(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> tuple[int, int] | None:
    """How many of the old messages stand, and how many of the new repeat them."""
    for size in range(min(len(old), len(new) - 1), 0, -1):
        if old[-size:] == new[:size]:  # all of them, or as many as the application sends
            return len(old), size
    same = next((number for number, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
    return (same, same) if same > 1 else None  # a reply that was written again
