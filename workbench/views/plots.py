"""Plots of any frame of rates, effects or counts. Each takes a frame and returns its matplotlib figure."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workbench.domain.wording import INTERVAL, share
from workbench.views.figures import Plot, finished, label, new_figure, nothing_to_plot
from workbench.views.style import GREY, INK, MARKERS, RED, SERIES, mark

MOST_ROWS, MOST_COLUMNS = 20, 8
_SHADES = LinearSegmentedColormap.from_list("fails", ["white", RED])


def rate_plot(
    rates: pd.DataFrame,
    rows: str,
    by: str | None = None,
    *,
    columns: tuple[str, str, str] = ("rate", "low", "high"),
    title: str = "Checks that fail",
) -> Plot:
    """A rate with its interval for each value of the column `rows`, with a colour for each value of `by`."""
    rate, low, high = columns
    rates = rates.dropna(subset=rate)
    if rates.empty:
        return nothing_to_plot()
    names, series = list(rates[rows].unique()), list(rates[by].unique()) if by else [None]
    places, drawn = {name: place for place, name in enumerate(names[:MOST_ROWS])}, series[:MOST_COLUMNS]
    figure, axes = new_figure(height=0.9 + 0.3 * bool(by) + len(places) * (0.18 + 0.12 * len(drawn)))
    for number, name in enumerate(drawn):
        own = rates[rates[rows].isin(places) & (rates[by] == name if by else True)]
        y = np.array([places[row] for row in own[rows]]) + (number - (len(drawn) - 1) / 2) * 0.7 / len(drawn)
        axes.hlines(y, own[low], own[high], color=SERIES[number], alpha=0.45, linewidth=3)
        axes.plot(
            own[rate], y, MARKERS[number], color=SERIES[number], markersize=5, label=label(name, 90), clip_on=False
        )
    axes.set_yticks(list(places.values()), [label(name) for name in places])
    axes.set(xlim=(-0.01, 1.01), ylim=(len(places) - 0.5, -0.5))
    axes.set_xlabel(f"{title}, with {INTERVAL}s{_cut(len(names), len(series))}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.grid(True, color=GREY, alpha=0.2)
    if by:
        figure.legend(
            loc="outside upper center",
            ncols=1 if any(len(str(name)) > 45 for name in drawn) else 2,
            frameon=False,
            fontsize=9,
        )
    return finished(figure, f"{title}, for each {rows}")


def effect_plot(
    effects: pd.DataFrame,
    rows: str,
    status: str | None = None,
    *,
    columns: tuple[str, str, str] = ("effect", "low", "high"),
    title: str = "Effect",
) -> Plot:
    """A change of score with its interval for each row, named by the column `rows` and marked by `status`."""
    effects = effects.dropna(subset=columns[0])
    if effects.empty:
        return nothing_to_plot("No effect has been measured.")
    drawn = effects.head(MOST_ROWS).to_dict("records")
    figure, axes = new_figure(height=0.9 + 0.3 * len(drawn))
    for place, row in enumerate(drawn):
        effect, low, high = (100 * row[name] for name in columns)
        colour, _, marker = mark(row[status]) if status else (SERIES[0], "", "o")
        axes.hlines(place, low, high, color=colour, alpha=0.45, linewidth=3)
        axes.plot(effect, place, marker, color=colour)
        if status:
            axes.text(1.01, place, row[status], transform=axes.get_yaxis_transform(), va="center", size=9)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(range(len(drawn)), [label(row[rows]) for row in drawn])
    axes.set_ylim(len(drawn) - 0.5, -0.5)
    axes.set_xlabel(f"{title} in points, with {INTERVAL}s{_cut(len(effects), 1)}")
    return finished(figure, f"{title}, for each {rows}")


def heat_plot(table: pd.DataFrame, title: str = "Checks that fail") -> Plot:
    """Of a wide frame of shares from 0 to 1, such as `pivot` gives."""
    shown = table.iloc[:MOST_ROWS, :MOST_COLUMNS].astype(float)
    if shown.empty:
        return nothing_to_plot()
    figure, axes = new_figure(min(3 + 1.1 * shown.shape[1], 9), 1.1 + 0.3 * len(shown))
    axes.imshow(shown, cmap=_SHADES, vmin=0, vmax=1.4, aspect="auto")  # so that dark text reads on every shade
    for (row, column), value in np.ndenumerate(shown.to_numpy()):
        axes.text(column, row, "–" if np.isnan(value) else share(value), ha="center", va="center", color=INK, size=9)
    axes.set_xticks(
        range(shown.shape[1]), [label(name, 18) for name in shown.columns], rotation=20 * (shown.shape[1] > 4)
    )
    axes.set_yticks(range(len(shown)), [label(name) for name in shown.index])
    axes.set_xlabel(title + _cut(*table.shape))
    return finished(figure, title)


def counts(values: "pd.Series[int]") -> Plot:
    """A bar for each count, the largest first."""
    if values.empty:
        return nothing_to_plot("There is nothing to count yet.")
    shown = values.sort_values(ascending=False, kind="stable").head(MOST_ROWS)
    figure, axes = new_figure(height=0.9 + 0.3 * len(shown))
    axes.bar_label(axes.barh(range(len(shown)), shown, tick_label=[label(n, 60) for n in shown.index]), padding=3)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    cut = f" (the largest {len(shown)} of {len(values)})" if len(values) > len(shown) else ""
    axes.set_xlabel(f"{str(values.name or 'count').capitalize()}{cut}")
    return finished(figure, ", ".join(f"{name}: {count}" for name, count in shown.items()))


def _cut(rows: int, columns: int) -> str:
    parts = ((MOST_ROWS, rows, "rows"), (MOST_COLUMNS, columns, "groups"))
    return "".join(f"\nThe first {most} of {size:,} {what}" for most, size, what in parts if size > most)
