"""Failure rates across versions, models, tags and time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from workbench.analysis.breakdowns import break_down, over_time, what_is_counted
from workbench.analysis.patterns import Patterns
from workbench.domain.wording import INTERVAL, count, share
from workbench.views.figures import Plot, finished, label, new_figure, nothing_to_plot, percent_axis
from workbench.views.html import Html, Template, ui
from workbench.views.patterns import NOTHING
from workbench.views.style import GREY, INK, MARKERS, RED, SERIES, tint

MOST_ROWS, MOST_COLUMNS = 12, 8
MOST_NAMED_RUNS = 10  # more runs than this are placed by date
_ALONE = {
    "version": "Only one version has been measured.",
    "model": "Only one model has run this version.",
    "tag": "No tags set these cases apart. Give cases tags in the study to compare kinds of input.",
    "run": "There is only one run.",
    "case": "There is only one case.",
}


def heat(rate: float) -> str:
    """The shade of a failure rate. Dark text can be read on all of them."""
    return tint(RED, 0.08 + 0.57 * rate if rate else 0)


def failed_of(rates: Mapping[Any, Any]) -> str:
    return f"{rates['failed']:,} of {count(rates['checks'], 'check')} failed"


_page = Template("trends", heat=heat, failed_of=failed_of)
square = _page.square


def across(patterns: Patterns, what: str) -> Html:
    """The costliest themes by version, model, tag, run or case. Darker fails more."""
    themes = list(patterns.themes["theme"][:MOST_ROWS])
    table = break_down(patterns, what, only=themes, most=MOST_COLUMNS)
    if len(table.totals) < 2:
        return ui.muted(_ALONE[what]) if len(table.totals) else NOTHING
    note = what_is_counted(table)
    if len(patterns.themes) > MOST_ROWS:
        note += f" These are the costliest {MOST_ROWS} of {len(patterns.themes):,} themes; an export has them all."
    return _page.across(what, table.totals.to_dict("records"), table.grid(themes), note)


def timeline(runs: pd.DataFrame | Patterns) -> Plot:
    """Of `over_time`: how much of each run's original failed, by model."""
    runs = over_time(runs) if isinstance(runs, Patterns) else runs.reset_index(drop=True)
    if len(runs) < 2:
        return nothing_to_plot("A trend needs two runs.")
    named = len(runs) <= MOST_NAMED_RUNS
    runs["x"] = runs.index if named else runs["created"]
    top = min(max(1.2 * runs["high"].max(), 0.1), 1)
    figure, axes = new_figure(9, 3.4)
    for number, (model, own) in enumerate(runs.fillna({"model": "no model"}).groupby("model", sort=False)):
        colour, marker = SERIES[number % len(SERIES)], MARKERS[number % len(MARKERS)]
        axes.vlines(own["x"], own["low"], own["high"], color=colour, alpha=0.3, linewidth=4 if named else 1.5)
        size = 6 if named else 3
        axes.plot(own["x"], own["rate"], color=colour, marker=marker, markersize=size, linewidth=1, label=label(model))
    for what, marker, colour in (("skill", "v", INK), ("cases or criteria", "d", GREY)):
        if len(changed := runs.loc[runs["changed"] == what, "x"]):
            above = [top * 1.04] * len(changed)
            axes.scatter(changed, above, marker=marker, s=22, color=colour, label=f"{what} changed")
    if named:
        names = [
            f"{label(run, 24)}\n{pd.Timestamp(when):%d %b %H:%M}" for run, when in runs[["run", "created"]].to_numpy()
        ]
        slanted = len(runs) > 5
        axes.set_xticks(runs["x"], names, rotation=25 if slanted else 0, ha="right" if slanted else "center")
        axes.margins(x=0.15)
    else:
        axes.xaxis.set_major_locator(dates := AutoDateLocator())
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    axes.set(ylim=(-0.02 * top, 1.09 * top), ylabel="Checks that fail")
    title = f"The version that each run began with, with {INTERVAL}s (times are UTC)"
    axes.set_title(title, loc="left", fontsize=10)
    percent_axis(axes)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    first, last = (share(runs["rate"].iloc[end]) for end in (0, -1))
    return finished(figure, f"The failure rate over {len(runs)} runs, from {first} to {last}")
