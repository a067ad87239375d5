"""Reads the cells of an Excel workbook as the text that Excel shows."""

import datetime
import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from workbench.domain.errors import StudyError
from workbench.formats.files import MAX_FILE_BYTES, MAX_VALUES, read_bytes
from workbench.formats.tables.excel_formats import number_text, time_text

MAX_UNPACKED_BYTES = 4 * MAX_FILE_BYTES


class TableRow(NamedTuple):
    number: int
    cells: list[str]


def read_sheets(path: Path) -> dict[str, list[TableRow]]:
    """The rows that are not empty, of each visible sheet that has any."""
    content = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise StudyError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES / 1e6:g} MB. Make it smaller.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            return _sheets(content, path)
    except StudyError:
        raise
    except Exception as error:  # a damaged workbook fails in any of zip's, XML's or openpyxl's ways
        cure = "Open it in Excel and save it as .xlsx with no password, or as CSV UTF-8."
        raise StudyError(f"{path} cannot be read as an Excel workbook ({error}). {cure}") from None


def _sheets(content: bytes, path: Path) -> dict[str, list[TableRow]]:
    from openpyxl import load_workbook

    with (
        closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as results,
        closing(load_workbook(io.BytesIO(content), read_only=True)) as formulas,
    ):
        visible = [sheet for sheet in results.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: _rows(sheet, formulas[sheet.title], path) for sheet in visible}
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(results: Any, formulas: Any, path: Path) -> list[TableRow]:
    rows, size = [], 0
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # some programs save a wrong size, which would cut the table short
    for number, (cells, written) in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        if (size := size + len(cells) + 1) > MAX_VALUES:
            raise StudyError(f"{path} holds more than {MAX_VALUES:,} cells. Make it smaller.")
        for cell, source in zip(cells, written, strict=True):
            unsaved = source.data_type == "f" and cell.value is None and cell.data_type == "n"
            if unsaved or cell.data_type == "e":
                problem = "a formula with no saved result" if unsaved else f"the error {cell.value}"
                cure = "Open the file in Excel, correct the cell if need be, and save it."
                raise StudyError(f"{path}, sheet {results.title}, cell {source.coordinate}: it holds {problem}. {cure}")
        if any(texts := [cell_text(cell.value, cell.number_format or "") for cell in cells]):
            rows.append(TableRow(number, texts))
    with results._get_source() as source:
        _fill_merged(rows, source.read())
    return rows


def _fill_merged(rows: list[TableRow], sheet_xml: bytes) -> None:
    """A cell that is merged downwards speaks for each of its rows. openpyxl's read-only mode does not report them."""
    from openpyxl.utils import column_index_from_string

    numbers = [row.number for row in rows]
    for letters, first, last in re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', sheet_xml):
        column = column_index_from_string(letters.decode()) - 1
        spanned = rows[bisect_left(numbers, int(first)) : bisect_right(numbers, int(last))]
        for row in spanned[1:] if spanned and any(spanned[0].cells[column : column + 1]) else ():
            row.cells.extend([""] * (column + 1 - len(row.cells)))
            row.cells[column] = spanned[0].cells[column]


def trimmed(text: str) -> str:
    """Without the space around it, except that the first of several lines keeps its indent, as code needs."""
    return (
        text.rstrip()[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]
        if "\n" in text.strip()
        else text.strip()
    )


def cell_text(value: Any, number_format: str = "") -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.time | datetime.timedelta):
        return time_text(value, number_format)
    if isinstance(value, int | float):
        return number_text(value, number_format)
    return trimmed(str(value).replace("_x000D_", "").replace("\r\n", "\n"))
