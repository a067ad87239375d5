"""A frame as a static table, in which every cell and header stays text."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from workbench.views.html import MOST_PAGES, Html, Template, ui

Format = str | Callable[[Any], object]  # such as "{:.0%}", or a function that gives text or Html
_page = Template("tables")


def table(
    frame: pd.DataFrame,
    formats: Mapping[str, Format] | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    most: int = 50,
    empty: str = "Nothing to show.",
) -> Html:
    """In pages of `most` rows, without the index. `headers` picks, orders and names the columns. Cells may be Html."""
    if frame.empty:
        return ui.muted(empty)
    headers = headers or {name: str(name).replace("_", " ").capitalize() for name in frame.columns}
    numbers = [title for name, title in headers.items() if frame[name].dtype.kind in "iuf"]
    rows = [
        [_cell(row[name], (formats or {}).get(name)) for name in headers]
        for row in frame.head(most * MOST_PAGES).to_dict("records")
    ]
    return _page.table(list(headers.values()), numbers, rows, most, len(frame))


def as_rows(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """For a template, with None where a value is missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _cell(value: Any, form: Format | None) -> object:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if form is not None:
        return form.format(value) if isinstance(form, str) else form(value)
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        case datetime():
            return _page.moment(value)
        case list() | tuple() | np.ndarray():
            return ", ".join(map(str, value))
    return value
