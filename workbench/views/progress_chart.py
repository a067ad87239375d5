"""The score round by round, beside the confirmation that says how much of it is real."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from workbench.analysis.progress import edit_standings, round_scores
from workbench.domain.results import ConfirmedResult
from workbench.domain.wording import INTERVAL, points
from workbench.store.record import Record
from workbench.views.figures import Plot, finished, nothing_to_plot, percent_axis, style_axes
from workbench.views.style import BLUE, GREY, INK, mark

LANES = ("discarded", "undecided", "kept")
MOST_NUMBERED = 30
_TITLE: dict[str, Any] = {"loc": "left", "fontsize": 10, "color": INK}


def search_plot(record: Record, *, live: bool = False) -> Plot:
    """An edit that was tried alone is drawn at its score. Those tried together are counted beneath their round."""
    if not record.rounds:
        return nothing_to_plot()
    rounds, edits = round_scores(record), edit_standings(record)
    result = record.outcome if isinstance(record.outcome, ConfirmedResult) and not live else None
    edits = edits[edits["status"].isin(LANES)]
    alone, together = edits[edits["tried"].notna()], edits[edits["tried"].isna()]
    lanes = alone.empty and not together.empty
    figure = Plot(figsize=(9.6, 3.5 if lanes else 3), layout="constrained", facecolor="white")
    heights = (4, 1) if lanes else (1,)
    grid = figure.add_gridspec(len(heights), 2, width_ratios=(3.2, 1), height_ratios=heights)
    bottom = search = style_axes(figure.add_subplot(grid[0, 0]))
    _draw_search(search, rounds, alone)
    if lanes:
        bottom = style_axes(figure.add_subplot(grid[1, 0], sharex=search))
        search.tick_params(labelbottom=False)
        _draw_lanes(bottom, together)
    bottom.set_xlabel("Round (0 is the original)", fontsize=9, color=INK, labelpad=4 if lanes else 14)
    last_round = len(rounds) if live else len(rounds) - 1
    bottom.set_xlim(-0.3, max(last_round, 3) + 0.3)
    bottom.xaxis.set_major_locator(MaxNLocator(integer=True))
    _draw_confirmation(style_axes(figure.add_subplot(grid[0, 1], sharey=search)), result, live)
    first, last = rounds["score"].iloc[[0, -1]]
    return finished(figure, f"The search's estimate of the score went from {first:.0%} to {last:.0%}.")


def _draw_search(axes: Axes, rounds: pd.DataFrame, edits: pd.DataFrame) -> None:
    axes.set_title("The search's own estimate, which flatters", **_TITLE)
    axes.fill_between(rounds["round"], rounds["low"], rounds["high"], color=BLUE, alpha=0.15, lw=0, label=INTERVAL)
    axes.plot(rounds["round"], rounds["score"], color=BLUE, marker=".", label="best version")
    axes.axhline(rounds["score"].iloc[0], color=GREY, lw=1, ls=":")
    for status, part in edits.groupby("status", observed=True):
        colour, _, marker = mark(str(status))
        axes.scatter(part["round"], part["tried"], s=70, c=colour, marker=marker, zorder=3, label=f"{status} edit")
    for edit in edits.to_dict("records") if len(edits) <= MOST_NUMBERED else ():
        place = (edit["round"], edit["tried"])
        away = 7 if edit["tried"] >= rounds["score"].get(edit["round"], 0) else -14  # from the line
        axes.annotate(f"#{edit['number']}", place, (0, away), textcoords="offset points", ha="center", fontsize=8)
    axes.set_ylim(0, 1.1)
    percent_axis(axes)
    axes.legend(
        loc="lower right" if rounds["score"].min() > 0.3 else "best",
        ncols=4,
        fontsize=8,
        frameon=False,
        columnspacing=1.2,
    )


def _draw_lanes(axes: Axes, edits: pd.DataFrame) -> None:
    for lane, status in enumerate(LANES):
        colour, _, marker = mark(status)
        counts = edits.loc[edits["status"] == status, "round"].value_counts()
        axes.scatter(counts.index, [lane] * len(counts), s=50, c=colour, marker=marker)
        for round, count in zip(counts.index, counts, strict=True):
            if count > 1 and len(counts) <= MOST_NUMBERED:
                axes.annotate(f"×{count}", (round, lane), (6, 0), textcoords="offset points", va="center", fontsize=8)
    axes.set_yticks(range(len(LANES)), [f"edits {status}" for status in LANES], fontsize=8)
    axes.set_ylim(-0.6, len(LANES) - 0.4)


def _draw_confirmation(axes: Axes, result: ConfirmedResult | None, live: bool) -> None:
    axes.set_title("Confirmation: trust this", fontweight="bold", **_TITLE)
    axes.tick_params(labelleft=False)
    axes.grid(True, axis="y", color=GREY, alpha=0.2)
    if not result or not result.confirmed_on or result.baseline is None or result.score is None or result.lift is None:
        words = "Measured at the end,\non fresh samples" if live else "Not confirmed"
        axes.text(0.5, 0.5, words, transform=axes.transAxes, ha="center", va="center", fontsize=9, color=INK)
        axes.set_xticks([])
        return
    scores = [result.baseline, result.score]
    bars = axes.bar(["original", "new"], scores, width=0.6, color=[GREY, mark(result.conclusion).colour])
    axes.bar_label(bars, [f"{score:.0%}" for score in scores], padding=2, fontsize=9, color=INK)
    lift = points(result.lift, result.lift_interval).replace(" (", "\n(")
    caption = axes.annotate(
        lift, (0.5, 0), (0, -20), "axes fraction", "offset points", ha="center", va="top", fontsize=9
    )
    caption.set_in_layout(False)  # it sits in the room that the other axis needs anyway
