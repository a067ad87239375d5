"""A frame as a static table, in which every cell and header stays text."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from workbench.views.markup import Html, clip, details, join, muted, shorten, tag

Format = str | Callable[[Any], object]  # such as "{:.0%}", or a function that gives text or Html
LONGEST_CELL = 240


def table(
    frame: pd.DataFrame,
    formats: Mapping[str, Format] | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    most: int = 50,
    empty: str = "Nothing to show.",
) -> Html:
    """The first `most` rows, without the index. `headers` picks, orders and names the columns. Cells may be Html."""
    if frame.empty:
        return muted(empty)
    names = dict(headers or {name: str(name).replace("_", " ").capitalize() for name in frame.columns})
    kinds = {name: "number" if frame[name].dtype.kind in "iuf" else "words" for name in names}
    head = tag("tr", (tag("th", names[name], class_=kinds[name]) for name in names))
    rows = (
        tag("tr", (tag("td", _cell(row[name], (formats or {}).get(name)), class_=kinds[name]) for name in names))
        for row in frame.head(most).to_dict("records")
    )
    rest = muted(f"The first {most:,} of {len(frame):,} rows.") if len(frame) > most else None
    return join(tag("div", tag("table", tag("thead", head), tag("tbody", rows)), class_="scroll"), rest)


def _cell(value: Any, form: Format | None) -> object:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    shown = _plain(value) if form is None else form.format(value) if isinstance(form, str) else form(value)
    if isinstance(shown, str) and len(shown) > LONGEST_CELL:
        return details(shorten(shown, LONGEST_CELL // 2), tag("div", clip(shown), style="white-space:pre-wrap"))
    return shown


def _plain(value: Any) -> object:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        case datetime():
            return tag("span", f"{value:%Y-%m-%d %H:%M}", class_="nowrap")
        case list() | tuple() | np.ndarray():
            return ", ".join(map(str, value))
    return value
