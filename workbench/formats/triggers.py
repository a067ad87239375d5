"""Reads the queries that should and should not make an agent pick the skill."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.domain.cases import TriggerQuery
from workbench.domain.scalars import is_null
from workbench.formats import values
from workbench.formats.documents import Fields, read_document
from workbench.formats.tables import TABLE_SUFFIXES, plain_name, read_table

_QUERY_KEYS = ("query", "prompt", "input", "text")
_LISTS = {
    **dict.fromkeys(("should_trigger", "should_trigger_queries", "positive"), True),
    **dict.fromkeys(("should_not_trigger", "should_not_trigger_queries", "negative"), False),
}
_CONTAINERS = ("triggers", "queries", "trigger_queries", "trigger_evals", "evals", "tests", "cases")
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SHAPE = "Write each as {query: text, should_trigger: true}, or list them under should_trigger and should_not_trigger."


def read_triggers(value: Any, parent: Fields) -> tuple[TriggerQuery, ...]:
    answers: dict[str, bool] = {}
    for query in _queries(value, parent):
        if answers.setdefault(query.query, query.should_trigger) != query.should_trigger:
            raise parent.error(f"the query `{query.query[:80]}` both should and should not trigger. Keep one.")
    return tuple(TriggerQuery(query, answer) for query, answer in answers.items())


def read_trigger_file(path: Path) -> tuple[TriggerQuery, ...]:
    if path.suffix.lower() in TABLE_SUFFIXES:
        rows = read_table(path, lambda name: plain_name(name) in (*_QUERY_KEYS, "should_trigger"))
        document = [row.adopt({plain_name(name): cell for name, cell in row.items()}) for row in rows]
    else:
        document = read_document(path)
    return read_triggers(document, Fields((), path))


def drafted_file(skill: Path, skill_folder: Path | None) -> Path:
    """Where drafted queries are saved, and found again."""
    name = "drafted-triggers.json"
    return skill_folder / "evals" / name if skill_folder else skill.with_name(f"{skill.stem}-{name}")


def _queries(value: Any, parent: Fields) -> list[TriggerQuery]:
    if isinstance(value, TriggerQuery):
        return [value]
    if isinstance(value, list | tuple):
        return [query for item in value for query in _queries(item, parent)]
    if is_null(value):
        return []
    if not isinstance(value, Mapping):
        raise parent.error(f"a trigger query does not say whether it should trigger. {_SHAPE}", "triggers")
    fields = parent.adopt(value, "triggers")
    if any(key in fields for key in _QUERY_KEYS):
        answer = _ANSWERS.get((values.text_of(fields, "should_trigger") or "").strip().lower())
        if answer is None:
            raise fields.error("a trigger query needs `should_trigger`, as true or false.", "should_trigger")
        return [TriggerQuery(_text(fields, fields), answer)]
    if lists := [key for key in fields if key in _LISTS and isinstance(fields[key], list | tuple)]:
        return [TriggerQuery(_text(item, fields), _LISTS[key]) for key in lists for item in fields[key]]
    if container := values.first_key(fields, *_CONTAINERS):
        return _queries(fields[container], fields)
    raise fields.error(f"no trigger query is among the keys {', '.join(map(str, fields))}. {_SHAPE}")


def _text(item: Any, parent: Fields) -> str:
    fields = parent.adopt(item if isinstance(item, Mapping) else {"query": item})
    if not (text := (values.text_of(fields, values.first_key(fields, *_QUERY_KEYS) or "query") or "").strip()):
        raise fields.error(f"a trigger query is empty. {_SHAPE}")
    return text
