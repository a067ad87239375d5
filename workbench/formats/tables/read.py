"""Reads CSV, TSV and Excel tables as people save them. Every cell stays text."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from statistics import median_low
from typing import Any

from workbench.domain.errors import StudyError
from workbench.formats.documents import DOCUMENT_SUFFIXES, Fields, read_document
from workbench.formats.files import MAX_FILE_BYTES, read_text
from workbench.formats.tables.excel import TableRow, read_sheets, trimmed
from workbench.formats.values import plain_name

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *EXCEL_SUFFIXES)
DATA_SUFFIXES = (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES)
_HEADER_WITHIN = 30  # rows that are not empty

Recogniser = Callable[[str], bool]


def read_data(path: Path, known: Recogniser, notes: list[str]) -> Any:
    """A table's rows, or what a YAML or JSON file holds."""
    if path.suffix.lower() not in DATA_SUFFIXES:
        kinds = ", ".join((*DOCUMENT_SUFFIXES, ".csv", ".tsv", ".xlsx"))
        raise StudyError(f"{path}: this kind of file cannot be read. Save it as one of {kinds}.")
    return read_table(path, known, notes) if path.suffix.lower() in TABLE_SUFFIXES else read_document(path, notes)


def read_table(
    path: Path, known: Recogniser = lambda name: False, notes: list[str] | None = None, split: list[int] | None = None
) -> list[Fields]:
    """The rows under the header, by column name. `known` names help to tell the header from a title above it.

    A row with too many cells is refused, unless there is a list `split` to take its line.
    """
    notes = [] if notes is None else notes
    if path.suffix.lower() not in EXCEL_SUFFIXES:
        return _records(_delimited_rows(path, known), str(path), "line", known, notes, split)
    sheets = read_sheets(path)
    chosen = max(sheets, key=lambda name: (_fit(sheets[name], known)[0], len(sheets[name]) > 1), default="")
    if others := [name for name in sheets if name != chosen]:
        notes.append(f"{path.name}: only the sheet {chosen} is read, not {', '.join(others)}.")
    return _records(sheets.get(chosen, []), f"{path}, sheet {chosen}", "row", known, notes)


def _delimited_rows(path: Path, known: Recogniser) -> list[TableRow]:
    """The rows as split by the delimiter that gives the best header."""
    text = read_text(path)
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiters = ",;\t|" if path.suffix.lower() == ".csv" else "\t,;|"
    best = max(delimiters, key=lambda sign: _fit(_split(text[:200_000], sign, path, strict=False), known))
    return _split(text, best, path, strict=True)


def _split(text: str, delimiter: str, path: Path, *, strict: bool) -> list[TableRow]:
    # Space after a closing quote is harmless, but the strict reader refuses it.
    cell = rf'( *+"(?:[^"]++|"")*+") *+|[^{delimiter}\n]++'
    text = re.sub(cell, lambda match: match[1] or match[0], text) if strict and '" ' in text else text
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    rows, line = [], 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(TableRow(line, list(map(trimmed, cells))))
            line = reader.line_num + 1
    except csv.Error:
        cure = 'Put the whole cell in quotes, and write each quote inside it twice ("").'
        raise StudyError(
            f"{path}, line {line}: a cell's opening quote is not closed where the cell ends. {cure}"
        ) from None
    return rows


def _filled(row: TableRow) -> int:
    return sum(map(bool, row.cells))


def _header_index(rows: list[TableRow], known: Recogniser) -> int:
    """The first row with the most known names. Failing that, the first that is as full as the rest."""
    usual = median_low(map(_filled, rows[-200:])) if len(rows) > 2 else max(map(_filled, rows))

    def merit(index: int) -> tuple[int, bool]:
        cells = rows[index].cells
        names, above = sum(map(known, set(cells) - {""})), rows[index - 1]
        # One known word right under a full row is a value, such as the label "question".
        is_value = names == 1 < usual and above.number == rows[index].number - 1 and _filled(above) >= usual
        return names - is_value, _filled(rows[index]) + (not cells[0] and usual > 2) >= usual

    return max(range(min(len(rows), _HEADER_WITHIN)), key=merit)


def _fit(rows: list[TableRow], known: Recogniser) -> tuple[int, bool, int, int, int]:
    """How well rows read as a table: by known names, no row outrunning the header, rows of its width, and that width.

    Counting rows tells semicolons from the decimal commas between them, which the header lacks.
    """
    if not rows:
        return 0, False, 0, 0, 0
    header, *body = rows[_header_index(rows, known) :]
    fits = not any(any(row.cells[len(header.cells) :]) for row in body)
    names = sum(map(known, filter(None, header.cells)))
    if _filled(header) == 1 and not names:
        return 0, False, 0, 0, 1 if fits else 0
    alike = sum(len(row.cells) == len(header.cells) for row in body)
    return names, fits, alike, alike - len(body), _filled(header)


def _records(
    rows: list[TableRow], file: str, unit: str, known: Recogniser, notes: list[str], split: list[int] | None = None
) -> list[Fields]:
    if not rows:
        raise StudyError(f"{file} is empty. Give it a header row, and a row for each entry.")
    start = _header_index(rows, known)
    header, *body = rows[start:]
    if start:
        notes.append(f"{file}: the header is on {unit} {header.number}, and what is above it is not read.")
    names = [plain_name(name) or name for name in header.cells]
    if twice := [header.cells[index] for index, name in enumerate(names) if name and name in names[:index]]:
        raise StudyError(f"{file}, {unit} {header.number}: two columns are named `{twice[0]}`. Rename one.")
    records, unnamed = [], set()
    # Where rows end in an empty cell, one split in two makes a longer row that still has nothing past the header.
    ends_empty = any(len(row.cells) == len(names) and not row.cells[-1] for row in body)
    for row in body:
        if row.cells == header.cells:
            continue
        if unit == "line" and (extra := row.cells[len(names) :]) and (ends_empty or any(extra)):
            if split is not None:
                split.append(row.number)
                continue
            counts = f"{len(row.cells)} cells, but the header has {len(names)}"
            raise StudyError(
                f"{file}, line {row.number}: this row has {counts}. Put quotes around a cell that holds the separator."
            )
        unnamed |= {index + 1 for index, cell in enumerate(row.cells) if cell and not any(names[index : index + 1])}
        cells = row.cells + [""] * len(names)
        record = Fields(
            {name: cell for name, cell in zip(header.cells, cells, strict=False) if name}, file, row.number, unit
        )
        if any(record.values()):
            records.append(record)
    if unnamed:
        notes.append(f"{file}: column {', '.join(map(str, sorted(unnamed)))} has no header, so it is not read.")
    return records
