"""A table of failure rates in which each cell is a button that shows its outputs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import ipywidgets as widgets
from IPython.display import DisplayHandle, display

from workbench.analysis.breakdowns import ACROSS, IN_TIME, break_down, what_is_counted
from workbench.analysis.examples import common_reasons, examples, verdicts_in_cell
from workbench.analysis.patterns import Patterns
from workbench.domain.wording import share, shorten
from workbench.views.html import Html, made_from, ui
from workbench.views.patterns import NOTHING, page
from workbench.views.trends import failed_of, heat
from workbench.widgets.kernel import attended

ROWS, COLUMNS, OUTPUTS = 10, 8, 3
CHOICES_KEPT = 3  # with their rates, so that going back is quick
_VERSIONS = {
    "original": "the latest original",
    "best": "the latest result",
    "measured": "originals and results",
    "all": "all, with trials",
}


def explore(patterns: Patterns) -> "Html | Explorer":
    """Widgets need a person and a kernel, so a stored notebook gets a line of text."""
    if not patterns.overall["checks"]:
        return NOTHING
    return Explorer(patterns) if attended() else ui.muted("Run this notebook in JupyterLab to pick a cell here.")


class Explorer:
    def __init__(self, patterns: Patterns) -> None:
        self.patterns = patterns
        self._narrowed = lru_cache(CHOICES_KEPT)(patterns.where)
        self._skip = 0
        versions = [(name, key) for key, name in (_VERSIONS | patterns.checks.labels).items()]
        self.filters = {"version": _menu("Version", versions, patterns.version)}
        for key in ("run", "model", "tag"):
            if len(known := patterns.options(key)) > 1:
                choices = [("all", ""), *((shorten(value, 60), value) for value in known)]
                self.filters[key] = _menu(key.capitalize(), choices, getattr(patterns, key) or "")
        kinds = [("criteria", "criterion")]
        if patterns.themed:
            kinds.insert(0, ("themes", "theme"))
        self.rows = _menu("Rows", kinds, kinds[0][1])
        self.across = _menu("Columns", [(f"{name}s", name) for name in ACROSS], "case")
        self.page = _menu("Show", [("", 0)], 0)
        self.more = widgets.Button(description="Next outputs")
        self.scope, self.outputs = widgets.HTML(), widgets.HTML()
        # The grid's widgets are made once and relabelled, which is many times quicker than making them anew.
        self._heads = [widgets.HTML() for _ in range(COLUMNS + 2)]
        self._names = [widgets.HTML() for _ in range(ROWS)]
        self.buttons = [[self._button(row, column) for column in range(COLUMNS + 1)] for row in range(ROWS)]
        self._grid = widgets.GridBox(layout={"grid_gap": "2px", "align_items": "center", "max_width": "1000px"})
        menus = widgets.HBox([*self.filters.values(), self.rows, self.across, self.page], layout={"flex_flow": "wrap"})
        self.widget = widgets.VBox([menus, self.scope, self._grid, self.outputs, self.more])
        self._drawing = False
        for menu in (*self.filters.values(), self.rows, self.across, self.page):
            menu.observe(self._draw, "value")
        self.more.on_click(self._show_more)
        self._draw()

    def _ipython_display_(self) -> DisplayHandle | None:
        return display(self.widget)

    def pick(self, row: int, column: int) -> None:
        """Column 0 is the row's total."""
        totals = self._table.totals
        value, label = (totals[key].iloc[column - 1] if column else None for key in (self.across.value, "label"))
        self._picked = verdicts_in_cell(self.patterns, self._table, self._shown[row], value)
        self._title = shorten(self._readable[row], 200) + (f", {self.across.value} {shorten(label)}" if column else "")
        for buttons in self.buttons:
            for button in buttons:
                button.layout.border = "2px solid" if button is self.buttons[row][column] else "none"
        self._skip = 0
        self._show_outputs()

    def _button(self, row: int, column: int) -> widgets.Button:
        button = widgets.Button(layout={"width": "auto", "margin": "0", "padding": "0"})
        button.on_click(lambda _: self.pick(row, column))
        return button

    def _draw(self, change: Mapping[str, Any] | None = None) -> None:
        if self._drawing:  # setting the menu of pages calls this again
            return
        self._drawing = True
        try:
            self._draw_table(self.page.value if change and change["owner"] in (self.page, self.across) else 0)
        finally:
            self._drawing = False

    def _draw_table(self, first: int) -> None:
        self.patterns = self._narrowed(**{key: menu.value for key, menu in self.filters.items()})
        key, across = self.rows.value, self.across.value
        ranked = self.patterns.themes if key == "theme" else self.patterns.criteria
        starts = range(0, max(len(ranked), 1), ROWS)
        self.page.options = [(f"rows {n + 1} to {min(n + ROWS, len(ranked))}", n) for n in starts]
        self.page.value, self.page.layout.display = first, None if len(starts) > 1 else "none"
        totals = ranked[first : first + ROWS].to_dict("records")
        self._shown = [row[key] for row in totals]
        self._readable = [row["wording"] if made_from(row[key], row.get("wording", "")) else row[key] for row in totals]
        self._table = break_down(self.patterns, across, key, only=self._shown, most=COLUMNS)
        own = f"The Version menu sets the column All; each {across} has its own. " if across in IN_TIME else ""
        self.scope.value = ui.muted(f"{self.patterns.scope} {own}{what_is_counted(self._table)}").page
        columns, grid = self._table.totals["label"], self._table.grid(self._shown)
        for head, text in zip(self._heads, ["", "All", *columns], strict=False):
            head.value = page.grid_label(text, head=True).page
        children = self._heads[: len(columns) + 2]
        for total, text, name, buttons in zip(totals, self._readable, self._names, self.buttons, strict=False):
            name.value = page.grid_label(text).page
            for button, rates in zip(buttons, [total, *grid[total[key]]], strict=False):
                _paint(button, rates)
            children += [name, *buttons[: len(columns) + 1]]
        self._grid.layout.grid_template_columns = f"minmax(140px, 240px) repeat({len(columns) + 1}, minmax(0, 100px))"
        self._grid.children = children if totals else []
        if totals:
            self.pick(0, 0)
        else:
            self.outputs.value, self.more.layout.display = ui.muted("No outputs match these choices.").page, "none"

    def _show_more(self, _: object) -> None:
        self._skip += OUTPUTS
        self._show_outputs()

    def _show_outputs(self) -> None:
        found, total = examples(self.patterns, self._picked, OUTPUTS, self._skip)
        reasons = common_reasons(self.patterns, self._picked)
        self.outputs.value = page.cell_outputs(self._title, reasons, found, self._skip, total).page
        self.more.layout.display = None if self._skip + len(found) < total else "none"


def _menu(name: str, options: list[tuple[str, Any]], value: object) -> widgets.Dropdown:
    return widgets.Dropdown(description=name, options=options, value=value, layout={"width": "280px"})


def _paint(button: widgets.Button, rates: Mapping[Any, Any] | None) -> None:
    scored = rates if rates and rates["checks"] else None
    with button.hold_sync():
        button.disabled = rates is None
        button.description = share(scored["rate"]) if scored else "unscored" if rates and rates["unscored"] else " "
        button.tooltip = failed_of(scored) if scored else ""
    button.style.button_color = heat(scored["rate"] if scored else 0)
