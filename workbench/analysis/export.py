"""Writes frames as CSV or Excel files, in which no text becomes a formula."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.domain.errors import StudyError
from workbench.formats.files import writing
from workbench.formats.outputs import require_output

EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_575, 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA_SIGNS = ("=", "+", "-", "@")


def export(frames: pd.DataFrame | Mapping[str, pd.DataFrame], path: str | Path) -> Path:
    """An .xlsx file gets a sheet for each frame, and a .csv file the first frame.

    Excel shows the columns that a frame lists in `attrs["shares"]` as percentages.
    """
    given = {"table": frames} if isinstance(frames, pd.DataFrame | pd.Series) else frames
    sheets = {name: _flat(frame) for name, frame in given.items()}
    path = Path(str(path)).expanduser().resolve()
    write = {".csv": _write_csv, ".xlsx": _write_excel}.get(path.suffix.lower())
    if write is None:
        raise StudyError(f"Cannot export to {path.name}. End the name in .csv or .xlsx.")
    require_output(path)
    with writing(path):
        write(sheets, path)
    return path


def _flat(frame: "pd.DataFrame | pd.Series[Any]") -> pd.DataFrame:
    """What `groupby` and `pivot` put in the index is part of the table."""
    named = [name for name in frame.index.names if name is not None]
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    frame = frame.set_axis([_plain(column) for column in frame.columns], axis="columns")
    return frame.reset_index([name for name in named if name not in frame]) if named else frame


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(str, value))
    return None if pd.isna(value) else value


def _write_csv(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    """CSV has no types, so text that a spreadsheet would run gets an apostrophe in front."""

    def defused(value: Any) -> Any:
        value = _plain(value)
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_SIGNS) else value

    frame = next(iter(sheets.values()))
    texts = {name: frame[name].astype(object).map(defused) for name in frame if frame[name].dtype.kind not in "biufM"}
    safe = frame.copy()
    for name, column in texts.items():
        safe[name] = column
    # Excel needs the byte-order mark to read UTF-8, and this line end makes a lone carriage return quoted.
    safe.rename(columns=defused).to_csv(
        path, index=False, encoding="utf-8-sig", errors="replace", lineterminator="\r\n"
    )


def _write_excel(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(sheet: Any, value: Any, is_share: bool) -> Any:
        value = _plain(value)
        if isinstance(value, float) and np.isinf(value):
            value = str(value)
        if is_share and isinstance(value, int | float):
            made = WriteOnlyCell(sheet, value)
            made.number_format = "0.0%"
            return made
        if isinstance(value, datetime):
            return value.replace(tzinfo=None)
        if not isinstance(value, str):
            return value
        text = value if len(value) <= EXCEL_CHARACTERS else f"{value[: EXCEL_CHARACTERS - 1]}…"
        made = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", text))
        made.data_type = "s"
        return made

    if too_long := [name for name, frame in sheets.items() if len(frame) > EXCEL_ROWS]:
        raise StudyError(f"The frame {too_long[0]} has more rows than Excel can hold. Export it to a .csv file.")
    with path.open("wb") as file:
        book = Workbook(write_only=True)
        for name, frame in sheets.items():
            sheet = book.create_sheet(name)
            sheet.freeze_panes = "A2"
            shares = frame.columns.isin(frame.attrs.get("shares", ())).tolist()
            for row in [tuple(frame), *frame.astype(object).itertuples(index=False, name=None)]:
                sheet.append([cell(sheet, *each) for each in zip(row, shares, strict=True)])
        book.save(file)
