"""Reads the queries that should and should not make an agent pick the skill."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.domain.cases import TriggerQuery
from workbench.domain.scalars import is_null
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.tables.read import read_data
from workbench.formats.values import plain_name, with_plain_keys

_QUERY_KEYS = ("query", "prompt", "input", "text", "question", "request", "message")
_LISTS = {
    **dict.fromkeys(("should_trigger", "should_trigger_queries", "positive"), True),
    **dict.fromkeys(("should_not_trigger", "should_not_trigger_queries", "negative", "near_misses"), False),
}
_CONTAINERS = ("triggers", "queries", "trigger_queries", "trigger_evals", "evals", "tests", "cases")
_SHAPE = "Write each as {query: text, should_trigger: true}, or list them under should_trigger and should_not_trigger."


def read_triggers(value: Any, parent: Fields, notes: list[str]) -> tuple[TriggerQuery, ...]:
    answers: dict[str, bool] = {}
    for query in _queries(value, parent, notes):
        if answers.setdefault(query.query, query.should_trigger) != query.should_trigger:
            raise parent.error(f"the query `{query.query[:80]}` both should and should not trigger. Keep one.")
    return tuple(TriggerQuery(query, answer) for query, answer in answers.items())


def read_trigger_file(path: Path, notes: list[str]) -> tuple[TriggerQuery, ...]:
    document = read_data(path, lambda name: plain_name(name) in (*_QUERY_KEYS, *_LISTS), notes)
    return read_triggers(document, Fields((), path), notes)


def drafted_file(skill: Path, skill_folder: Path | None) -> Path:
    """Where drafted queries are saved, and found again."""
    name = "drafted-triggers.json"
    return skill_folder / "evals" / name if skill_folder else skill.with_name(f"{skill.stem}-{name}")


def _queries(value: Any, parent: Fields, notes: list[str]) -> list[TriggerQuery]:
    if isinstance(value, TriggerQuery):
        return [value]
    if isinstance(value, list | tuple):
        return [query for item in value for query in _queries(item, parent, notes)]
    if is_null(value):
        return []
    if not isinstance(value, Mapping):
        raise parent.error(f"a trigger query does not say whether it should trigger. {_SHAPE}", "triggers")
    fields = with_plain_keys(parent.adopt(value, "triggers"))
    if any(key in fields for key in _QUERY_KEYS):
        if (answer := values.truth(fields.get("should_trigger"))) is None:
            raise fields.error("a trigger query needs `should_trigger`, as true or false.", "should_trigger")
        return [TriggerQuery(_text(fields, fields), answer)]
    # One query alone, such as a table's cell, stands for a list. An answer alone has lost its query.
    lists = [key for key in fields if key in _LISTS and values.truth(fields[key]) is None]
    containers = [key for key in fields if key in _CONTAINERS and not is_null(fields[key])]
    if not lists and not containers:
        raise fields.error(f"no trigger query is among the keys {values.keys_found(value)}. {_SHAPE}")
    if unread := [key for key in fields if key not in (*lists, *containers) and isinstance(fields[key], list | dict)]:
        notes.append(f"{fields.place()}: no trigger query is read from {', '.join(unread)}. {_SHAPE}")
    listed = [(item, _LISTS[key]) for key in lists for item in values.list_of(fields, key) if item != ""]
    contained = _queries([fields[key] for key in containers], fields, notes)
    return [*(TriggerQuery(_text(item, fields), answer) for item, answer in listed), *contained]


def _text(item: Any, parent: Fields) -> str:
    fields = with_plain_keys(parent.adopt(item if isinstance(item, Mapping) else {"query": item}))
    if fields.keys().isdisjoint(_QUERY_KEYS):
        cure = "Put its text under `query`, or in quotes if it holds a colon."
        raise fields.error(f"a trigger query has only the keys {values.keys_found(item)}. {cure}")
    if not (text := (values.text_of(fields, values.first_key(fields, *_QUERY_KEYS) or "query") or "").strip()):
        raise fields.error(f"a trigger query is empty. {_SHAPE}")
    return text
