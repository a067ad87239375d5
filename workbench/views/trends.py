"""Failure rates across versions, models, tags and time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from workbench.analysis.breakdowns import break_down, over_time
from workbench.analysis.patterns import Patterns, count
from workbench.views.figures import label, new_figure, percent_axis, picture
from workbench.views.markup import Html, join, muted, share, shorten, tag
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


def across(patterns: Patterns, what: str) -> Html:
    """The costliest themes by version, model, tag, run or case. Darker fails more."""
    names = list(patterns.themes["theme"][:MOST_ROWS])
    found = break_down(patterns, what, only=names, most=MOST_COLUMNS)
    if len(found.totals) < 2:
        return muted(_ALONE[what] if len(found.totals) else NOTHING)
    totals = found.totals.to_dict("records")
    cells = {(row["theme"], row[what]): row for row in found.rates.to_dict("records")}
    centred = "text-align:center;min-width:4.5em"
    head = [tag("th", shorten(t["label"], 60), muted(count(t["cases"], "case")), style=centred) for t in totals]
    rows = [
        tag("tr", tag("td", tag("b", "All checks"), class_="words"), map(_square, totals)),
        *(
            tag(
                "tr",
                tag("td", shorten(name, 60), class_="words"),
                (_square(cells.get((name, t[what]))) for t in totals),
            )
            for name in names
        ),
    ]
    header = tag("thead", tag("tr", tag("th", f"Fails, by {what}", class_="words"), head))
    return join(
        tag("div", tag("table", header, tag("tbody", rows)), class_="scroll"),
        muted("Each rate has its 90% interval beneath it. ", found.note),
    )


def timeline(patterns: Patterns) -> Html:
    """Each run's original: how much of it failed, by model."""
    runs = over_time(patterns)
    if len(runs) < 2:
        return muted("A trend needs two runs." if len(runs) else NOTHING)
    named = len(runs) <= MOST_NAMED_RUNS
    runs["x"] = runs.index if named else runs["created"]
    top = min(max(1.2 * runs["high"].max(), 0.1), 1)
    figure, axes = new_figure(9, 3.4)
    for number, (model, own) in enumerate(runs.groupby("model", sort=False)):
        colour, marker = SERIES[number % len(SERIES)], MARKERS[number % len(MARKERS)]
        axes.vlines(own["x"], own["low"], own["high"], color=colour, alpha=0.3, linewidth=4 if named else 1.5)
        axes.plot(
            own["x"],
            own["rate"],
            color=colour,
            marker=marker,
            markersize=6 if named else 3,
            linewidth=1,
            label=label(model),
        )
    for what, marker in (("skill", "v"), ("cases or criteria", "d")):
        if len(changed := runs.loc[runs["changed"] == what, "x"]):
            axes.scatter(
                changed,
                [top * 1.04] * len(changed),
                marker=marker,
                s=22,
                color=INK if marker == "v" else GREY,
                label=f"{what} changed",
            )
    if named:
        names = [
            f"{label(run, 24)}\n{pd.Timestamp(when):%d %b %H:%M}" for run, when in runs[["run", "created"]].to_numpy()
        ]
        axes.set_xticks(runs["x"], names, rotation=25 * (len(runs) > 5), ha="right" if len(runs) > 5 else "center")
        axes.margins(x=0.15)
    else:
        axes.xaxis.set_major_locator(dates := AutoDateLocator())
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    axes.set(ylim=(-0.02 * top, 1.09 * top), ylabel="Checks that fail")
    axes.set_title("The version that each run began with, with 90% intervals (times are UTC)", loc="left", fontsize=10)
    percent_axis(axes)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    first, last = (share(runs["rate"].iloc[end]) for end in (0, -1))
    return picture(figure, f"The failure rate over {len(runs)} runs, from {first} to {last}")


def _square(rates: Mapping[Any, Any] | None) -> Html:
    if not rates or not rates["checks"]:
        return tag("td", "unscored" if rates else "", class_="muted", style="text-align:center")
    interval = tag("div", f"{100 * rates['low']:.0f}–{100 * rates['high']:.0f}", style="font-size:11px")
    style = f"background-color:{heat(rates['rate'])};text-align:center;padding:3px 10px;line-height:1.25"
    title = f"{rates['failed']:,} of {count(rates['checks'], 'check')} failed"
    return tag("td", tag("b", share(rates["rate"])), interval, style=style, title=title)
