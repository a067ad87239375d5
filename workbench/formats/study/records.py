"""Turns a table's rows, whatever their columns are called, into cases."""

import ast
import difflib
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from workbench.criteria.checks import CHECKS
from workbench.domain.cases import JUDGED_KINDS
from workbench.domain.scalars import Unquoted, is_null
from workbench.domain.variables import PLACEHOLDER
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.study.cases import CASE_KEYS, CaseReader
from workbench.formats.tables.excel import cell_text
from workbench.formats.values import plain_name

# The names that stand for each key of a case, likeliest first.
OTHER_NAMES = {
    "id": ("id", "case_id", "eval_id", "test_id"),
    "input": (
        *("input", "inputs", "prompt", "query", "question", "user_input", "user_prompt", "user_message"),
        *("message", "request", "text", "task"),
    ),
    "expected": (
        *("expected", "expected_output", "expected_answer", "expected_response", "expected_result"),
        *("ground_truth", "reference_answer", "ideal", "answer"),
    ),
    "tags": ("tags", "tag"),
}
# These are as often something else, so one is the answer only in a study that cannot do without.
LAST_RESORTS = ("answers", "target", "targets", "label", "gold", "reference", "correct_answer", "solution")
_ANY_OF = ("ideal", "target", "targets", "answers")  # OpenAI's evals and Inspect list the right answers under these
_COLUMN_KEYS = tuple(key for key in CASE_KEYS if key != "answers")
_BETWEEN_ITEMS = r"[;\n]|(?<!\d),|,(?!\d{3}\b)"  # not within 1,000


def is_case_column(name: str, template: str | None) -> bool:
    known = {*_COLUMN_KEYS, *(other for names in OTHER_NAMES.values() for other in names), *_placeholders(template)}
    return plain_name(name) in known or name.startswith("__")


def frame_records(frame: Any, parent: Fields) -> list[Fields]:
    """The rows of a pandas DataFrame, with missing values left empty."""
    frame = frame.reset_index() if any(frame.index.names) and frame.index.name not in frame.columns else frame
    if not frame.columns.is_unique:
        raise parent.error("two columns of the DataFrame have the same name. Rename one.", "cases")
    columns = {str(name): _frame_cells(column) for name, column in frame.items()}
    records = [
        Fields(dict(zip(columns, cells, strict=True)), "The DataFrame", number, "row")
        for number, cells in enumerate(zip(*columns.values(), strict=True), 1)
    ]
    return [record for record in records if any(record.values())]


def _frame_cells(column: Any) -> list[Any]:
    present = column.dropna()
    # Only NumPy's own scalars remember that they are narrow floats.
    cells = map(_plain, present.to_numpy() if present.to_numpy().dtype.kind == "f" else present)
    cells_or_none = (next(cells) if is_there else None for is_there in column.notna())
    return [cell if isinstance(cell, list | tuple | Mapping) else cell_text(cell) for cell in cells_or_none]


def _plain(value: Any) -> Any:
    """A float32 is read by its digits: widened, its 0.1 would be 0.100000001490116."""
    if isinstance(value, list | tuple) or getattr(value, "shape", None):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "dtype"):
        return float(str(value)) if value.dtype.kind == "f" else value.tolist()
    return value


def record_rows(records: list[Fields], reader: CaseReader, *, typed_by_hand: bool = False) -> list[Fields]:
    """A column that is no key of a case is a variable for the template, or a check of that name."""
    if not records:
        return []
    columns = list(dict.fromkeys(name for record in records for name in record))
    wanted = _placeholders(reader.template)
    in_skill = {plain_name(name): name for name in reader.in_skill}
    keys = _keys(columns, wanted, records[0], in_skill, has_template=reader.template is not None)
    texts = (record.get(column) for record in records for column in columns if keys.get(column) == "input")
    inline = {plain_name(name): name for text in texts if isinstance(text, str) for name in PLACEHOLDER.findall(text)}
    wanted = wanted if reader.template else inline
    unused = [column for column in columns if column not in keys and plain_name(column) not in wanted | in_skill]
    has_checks = reader.shared or any(key in (*CHECKS, *JUDGED_KINDS, "criteria") for key in keys.values())
    by_code = reader.checks_expected or any(key in CHECKS and CHECKS[key].needs_expected for key in keys.values())
    found = [column for column in unused if plain_name(column) in LAST_RESORTS]
    if (by_code or not has_checks) and "expected" not in keys.values() and len(found) == 1:
        keys[found[0]], by_code = "expected", True
        unused.remove(found[0])
    keys |= {column: "answers" for column in keys if by_code and plain_name(column) in _ANY_OF}
    for column in unused if typed_by_hand else ():
        if difflib.get_close_matches(column.lower(), _COLUMN_KEYS, cutoff=0.8):
            holder = next(record for record in records if column in record)
            values.refuse_unknown(holder.adopt({column: holder[column]}), CASE_KEYS, "a case")
    if unused:
        cure = "Name the one with the answer `expected`. To send one to the model, put {{its name}} in `template`."
        reader.notes.append(f"{records[0].file}: these columns are not used: {', '.join(unused)}. {cure}")
    forbidden = [
        (record, record.get(column)) for record in records for column in keys if keys[column] == "not_contains"
    ]
    if listing := [record for record, cell in forbidden if isinstance(cell, str) and re.search(_BETWEEN_ITEMS, cell)]:
        cure = "If it is a list, name the column `banned_words`."
        reader.notes.append(f"{listing[0].place()}: `not_contains` takes its whole cell as one phrase. {cure}")
    return [_row(record, keys, wanted, in_skill) for record in records]


def _placeholders(template: str | None) -> dict[str, str]:
    return {plain_name(name): name for name in PLACEHOLDER.findall(template or "")}


def _keys(
    columns: list[str], wanted: Mapping[str, str], first: Fields, in_skill: Mapping[str, str], *, has_template: bool
) -> dict[str, str]:
    """What each column is: a key of a case, or a check."""
    free = {plain_name(column): column for column in columns}
    free = {name: column for name, column in free.items() if name not in wanted or name in _COLUMN_KEYS}
    keys = {column: name for name, column in free.items() if name in (*_COLUMN_KEYS, *CHECKS, *JUDGED_KINDS)}
    like_expected = [column for name, column in free.items() if name.startswith("expected_")]
    for key, names in OTHER_NAMES.items():
        found = [free[name] for name in names if name in free]
        if key == "expected" and not found and len(like_expected) == 1:
            found = like_expected
        if key in keys.values() or (key == "input" and has_template and key not in wanted):
            continue
        if len(found) > 1 and key in ("input", "expected"):
            raise first.error(f"both `{found[0]}` and `{found[1]}` could be the {key}. Rename one to `{key}`.")
        keys |= dict.fromkeys(found[:1], key)
    if {"input", "input_file"}.isdisjoint(keys.values()) and (not has_template or "input" in wanted):
        rest = [column for column in free.values() if column not in keys]
        if len(rest) != 1 or len(columns) == 1:
            if not has_template and rest and all(plain_name(column) in in_skill for column in rest):
                return keys
            rest = [column for column in rest if plain_name(column) not in (*in_skill, *LAST_RESORTS)] or rest
        if len(rest) != 1 or len(columns) == 1:
            cure = "Name the one that holds it `input`, or add to the study, say, template: '{{%s}}'."
            found_columns = ", ".join(column[:40] for column in columns)
            raise first.error(
                f"no column is the input. The header has: {found_columns}. {cure % (rest or columns)[0][:40]}"
            )
        keys[rest[0]] = "input"
    return keys


def _row(record: Fields, keys: Mapping[str, str], wanted: Mapping[str, str], in_skill: Mapping[str, str]) -> Fields:
    row = record.adopt({})
    variables, criteria = {}, []
    for column, cell in record.items():
        key = keys.get(column)
        if (name := wanted.get(plain_name(column))) and key != "input":
            variables[name] = "" if is_null(cell) else values.as_written(cell)
        elif key is None and isinstance(cell, str):
            variables[column] = cell
        if (name := in_skill.get(plain_name(column))) and key in (None, "input"):  # never the answer
            variables[name] = "" if is_null(cell) else values.as_written(cell)
        if key is None or is_null(cell) or cell == "":
            continue
        if key in CHECKS or key in JUDGED_KINDS:
            is_list = key in ("contains_any", "contains_all", "banned_words", "tool_order")
            argument = Unquoted(cell) if isinstance(cell, str) else cell
            criteria.append({"id": key.replace("_", "-"), key: _split(cell, _BETWEEN_ITEMS) if is_list else argument})
        elif key == "criteria":
            criteria += _split(cell, r"\n") if isinstance(cell, str) else values.list_of(record, column)
        elif key == "answers":
            row[key] = _answers(cell)
        elif key == "expected":
            row[key] = cell if isinstance(cell, list | tuple) else values.as_written(cell)
        else:
            row[key] = _split(cell, _BETWEEN_ITEMS) if key in ("tags", "files") else cell
    row.update(variables=variables | values.mapping_of(row, "variables"), criteria=criteria)
    return row


def _answers(cell: Any) -> list[Any]:
    """The items of a list, which a CSV file holds as text."""
    if isinstance(cell, str) and cell.startswith(('["', "['")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            cell = ast.literal_eval(" ".join(cell.split()))
    is_flat = isinstance(cell, list | tuple) and all(isinstance(item, str | int | float) for item in cell)
    return list(cell) if is_flat else [values.as_written(cell)]


def _split(cell: Any, separators: str) -> Any:
    return [part.strip() for part in re.split(separators, cell) if part.strip()] if isinstance(cell, str) else cell
