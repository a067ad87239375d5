"""A CSV, Excel or JSON table as a lookup tool."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.domain.scalars import suggestion, typed
from workbench.domain.tools import ToolSettings
from workbench.formats.tables.read import read_data
from workbench.formats.values import plain_name
from workbench.runners.tools.tool import Arguments, Tool, ToolError, as_text, safe_name, text_parameters

MOST_ROWS = 20
NO_MATCH = "No row matches."
Row = dict[str, Any]


def table_tool(settings: ToolSettings, folder: Path) -> Tool:
    path = folder / (settings.table or "")
    notes: list[str] = []
    rows = _read_rows(path, settings.key, notes)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    keys = [_column(key, columns, path) for key in settings.key] or columns[:1]
    parameters = {safe_name(plain_name(column)) or f"key{n}": column for n, column in enumerate(keys, 1)}

    def folded(value: Any) -> str:
        text = as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
        text = " ".join(unicodedata.normalize("NFC", text).split())  # as a model would type it
        return text if settings.match_case else text.casefold()

    index: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for number, row in enumerate(rows):
        for column in keys:
            cell = row.get(column, "")
            for value in cell if isinstance(cell, list) else [cell]:
                index[column, folded(value)].append(number)

    async def look_up(arguments: Arguments, workspace: Path | None) -> Any:
        asked = [
            (column, arguments[name]) for name, column in parameters.items() if arguments.get(name) not in (None, "")
        ]
        if not asked:
            raise ToolError(f"give {' or '.join(parameters)}.")
        found = sorted(set.intersection(*(set(index.get((column, folded(value)), ())) for column, value in asked)))
        rest = [f"and {len(found) - MOST_ROWS:,} more rows"] if len(found) > MOST_ROWS else []
        return [*(typed(rows[number]) for number in found[:MOST_ROWS]), *rest] or NO_MATCH

    described = dict.fromkeys(parameters, "")
    return Tool(
        settings.name or safe_name(f"lookup_{path.stem}"),
        settings.description or f"Look up rows of {path.stem} by {' or '.join(keys)}. Columns: {', '.join(columns)}.",
        text_parameters(described) if len(keys) == 1 else text_parameters({}, described),
        look_up,
        source=digest(typed(rows), keys, settings.match_case),
        notes=tuple(notes),
    )


def _read_rows(path: Path, keys: tuple[str, ...], notes: list[str]) -> list[Row]:
    table = read_data(path, lambda name: plain_name(name) in map(plain_name, keys), notes)
    if isinstance(table, Mapping):
        lists = [value for value in table.values() if _is_rows(value)]
        table = lists[0] if len(lists) == 1 else _keyed_rows(table, keys[0] if keys else "key")
    if not _is_rows(table):
        raise StudyError(f"{path} holds no rows. Give it a header and rows, a list of objects, or an object by key.")
    return [{str(column): value for column, value in row.items()} for row in table]


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and any(value) and all(isinstance(row, Mapping) for row in value)


def _keyed_rows(table: Mapping[Any, Any], key: str) -> list[Row]:
    rows = ((name, value if isinstance(value, Mapping) else {"value": value}) for name, value in table.items())
    return [{key: str(name), **row} for name, row in rows]


def _column(key: str, columns: list[str], path: Path) -> str:
    if found := [column for column in columns if plain_name(column) == plain_name(key)]:
        return found[0]
    raise StudyError(f"{path} has no column `{key}`, which its tool's `key` names. {suggestion(key, columns)}")
