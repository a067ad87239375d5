"""The dashboard's content, as static HTML. The notebook widget, `workbench watch` and the report all show this."""

import time
from collections.abc import Mapping
from typing import Any

import pandas as pd

from workbench.analysis import progress
from workbench.analysis.progress import Status
from workbench.domain.errors import WAITING
from workbench.store.record import Record
from workbench.views.markup import (
    Html,
    badge,
    bar,
    clip,
    criterion_name,
    details,
    heading,
    join,
    muted,
    note,
    share,
    tag,
    tiles,
)
from workbench.views.progress_chart import score_chart
from workbench.views.style import BLUE, GREY, mark, tint
from workbench.views.summary import VERDICTS, dollars, points
from workbench.views.tables import table

EDITS_IN_VIEW = 4  # of each status
MOST_EDITS = 300
MOST_CRITERIA = 15
GAUGE = 130  # pixels
_PHASES = {
    "search": "Searching for better wording",
    "confirm": "Confirming on fresh samples",
    "baseline": "Scoring the skill",
    "no_skill": "Running the cases with no skill",
}


class Panels:
    """The headline, which changes with every call, and the history, which is redrawn only when it has changed."""

    def __init__(self, record: Record) -> None:
        self.record, self.status = record, progress.status(record)
        self.headline = self.chart = self.tables = Html()
        self._drawn: object = None
        self._last_call = (record.spend.calls, time.monotonic())

    @property
    def history(self) -> Html:
        return join(self.chart, self.tables)

    def update(self) -> None:
        record = self.record
        self.status = status = progress.catch_up(record)
        if record.spend.calls != self._last_call[0] or not status.live:
            self._last_call = (record.spend.calls, time.monotonic())
        self.headline = headline_html(record, status, waited=time.monotonic() - self._last_call[1])
        state = (len(record.rounds), list(record.decisions.values()), record.result, status.live)
        if state != self._drawn:
            self.chart, self.tables = _chart_and_tables(record, status.live)
            self._drawn = state


def headline_html(record: Record, status: Status, waited: float = 0) -> Html:
    """`waited` is the time since the last reply, which keeps the clock going while a model is slow."""
    spend, limit = record.spend, status.budget
    figures = {
        **_scores(record, status),
        f"calls, of {limit.call_limit:,}" if limit.call_limit else "calls": f"{spend.calls:,}",
        f"spent, of {dollars(limit.usd)}" if limit.usd else "cost": dollars(spend.usd),
        "so far" if status.live else "running time": duration(spend.seconds + waited),
    }
    if status.live:
        label = "left, at this pace" if status.phase == "search" else "left in this step"
        figures[label] = "–" if status.seconds_left is None else duration(status.seconds_left)
    used = tag("div", style=f"width:{100 * status.done:.0f}%;height:6px;background-color:{BLUE}")
    verdict = (record.result or {}).get("verdict", "") if status.state == "finished" else ""
    unscored = sum(not sample.fully_scored for sample in record.samples.values())
    return join(
        heading(
            badge(verdict, VERDICTS[verdict]) if verdict in VERDICTS else activity(status),
            "\u2002",
            tag("span", f"run {record.name}", class_="muted"),
        ),
        tag("div", used, style=f"background-color:{tint(GREY, 0.18)}") if status.live else None,
        tiles(figures),
        note(f"{unscored:,} samples have unscored checks, from errors.", status="undecided") if unscored else None,
        _ending(record, status),
    )


def history_html(record: Record) -> Html:
    """The chart, the edits and the criteria. Empty for a run that has no rounds."""
    return join(_chart_and_tables(record, live=False))


def _chart_and_tables(record: Record, live: bool) -> tuple[Html, Html]:
    if not record.rounds:
        return Html(), Html()
    edits, result = progress.edit_standings(record), {} if live else record.result or {}
    return score_chart(progress.round_scores(record), edits, result, live=live), join(
        muted(
            "The search keeps whatever scored well, so luck counts in its favour. "
            "The confirmation uses samples that played no part in the choice."
        ),
        heading("Criteria, by the search's estimate"),
        _criteria(record),
        heading("Edits"),
        _edits(edits),
    )


def progress_line(record: Record, status: Status) -> str:
    """For a terminal."""
    limit = status.budget.call_limit if status.phase in ("search", "confirm") else None
    parts = [f"{record.spend.calls:,}{f' of {limit:,}' if limit else ''} calls"]
    if record.rounds:
        parts.append(f"round {len(record.rounds) - 1}, estimated score {record.rounds[-1].score:.0%}")
    if status.seconds_left is not None:
        parts.append(f"about {duration(status.seconds_left)} left{' in this step' * (status.phase != 'search')}")
    return f"{record.name}: {activity(status)}. {', '.join(parts)}."


def activity(status: Status) -> str:
    return _PHASES.get(status.phase, "Running") if status.state == "running" else status.state.capitalize()


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"{seconds:.0f} s" if seconds < 90 else f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"


def rate_bar(rate: float, colour: str = BLUE, low: float | None = None, high: float | None = None) -> Html:
    figure = tag("span", share(rate), style="display:inline-block;width:38px;margin-right:8px;text-align:right")
    return tag("div", figure, bar(rate, low, high, colour), style="white-space:nowrap;text-align:left")


def effect_gauge(value: float, low: float, high: float, reach: float, colour: str) -> Html:
    """An effect in points, with its interval drawn against a line at zero. `reach` is the gauge's half width."""
    start, middle, end = (round(GAUGE / 2 * (1 + x / reach)) for x in (low, value, high))
    tick = tag("div", style=f"margin-left:{middle - start - 1}px;width:3px;height:8px;background-color:{colour}")
    span = f"margin-left:{start}px;width:{max(end - start, 2)}px;background-color:{tint(colour, 0.4)}"
    zero = tag("div", style=f"margin-left:{GAUGE // 2}px;width:1px;height:4px;background-color:{GREY}")
    words = tag("b", f"{100 * value:+.1f}"), f" ({100 * low:+.1f} to {100 * high:+.1f})"
    gauge = tag("div", zero, tag("div", tick, style=span), zero, style=f"width:{GAUGE}px")
    return join(tag("div", words, class_="nowrap"), gauge)


def _scores(record: Record, status: Status) -> dict[str, object]:
    result = {} if status.live else record.result or {}
    if result.get("confirmed_on") and result["lift"] is not None:
        low, high = result["lift_interval"]
        return {f"lift on fresh samples ({100 * low:+.1f} to {100 * high:+.1f})": points(result["lift"])}
    if not record.rounds:
        return {"outputs scored": f"{len(record.samples):,}"}
    return {"score, by the search's estimate": f"{record.rounds[0].score:.0%} → {record.rounds[-1].score:.0%}"}


def _ending(record: Record, status: Status) -> Html | None:
    if status.state == "failed":
        return note(record.failure, status="failed")
    if status.state == "stopping":
        return note(WAITING)
    if status.state == "stopped":
        saved = " The best version so far is saved." if (record.result or {}).get("saved") else ""
        return note(f"Every finished call is kept.{saved} To go on, run it again with the name “{record.name}”.")
    return None


def _criteria(record: Record) -> Html:
    rates, wording = progress.search_rates(record), progress.wordings(record)
    return table(
        rates.astype(object),
        {
            "criterion": lambda name: criterion_label(name, wording),
            "before": lambda rate: rate_bar(rate, GREY),
            "after": rate_bar,
        },
        headers={"criterion": "Criterion", "before": "Original", "after": "Best version"},
        most=MOST_CRITERIA,
    )


def criterion_label(name: str, wordings: Mapping[str, str]) -> Html:
    return criterion_name(name, wordings.get(name, ""))


def _edits(edits: pd.DataFrame) -> Html:
    if edits.empty:
        return muted("None has been proposed.")
    reach = edits[["low", "high"]].abs().fillna(0).to_numpy().max(initial=0.01)
    rows = pd.DataFrame([_edit_row(edit, reach) for edit in edits.to_dict("records")])
    counts = edits["status"].value_counts(sort=False)
    tally = [(badge(str(status), f"{count} {status}"), "\u2003") for status, count in counts.items() if count]
    headers = {name: name for name in rows.columns}
    in_view = edits.groupby("status", observed=True).cumcount().lt(EDITS_IN_VIEW) & edits["status"].ne("refused")
    shown, rest = rows[in_view], rows[~in_view]
    return join(
        tag("div", tally),
        None if shown.empty else table(shown, headers=headers),
        None if rest.empty else details(f"{len(rest)} more edits", table(rest, headers=headers, most=MOST_EDITS)),
    )


def _edit_row(edit: Mapping[Any, Any], reach: float) -> dict[str, object]:
    status = edit["status"]
    measured = not pd.isna([edit["effect"], edit["low"], edit["high"]]).any()
    effect = effect_gauge(edit["effect"], edit["low"], edit["high"], reach, mark(status).colour) if measured else None
    pill = tag("span", badge(status), style=f"background-color:{tint(mark(status).colour, 0.2)};padding:2px 8px")
    why = ": ".join(filter(None, (edit["criterion"], edit["hypothesis"])))
    return {
        "Edit": tag("span", f"#{edit['number']}\u2002", pill, class_="nowrap"),
        "Change, and the idea behind it": join(_change(edit["find"], edit["replace"]), muted(clip(why, 300))),
        "Effect in points (90% interval)": join(effect, muted(clip(edit["reason"], 200) or "not tried yet")),
    }


def _change(find: str, replace: str) -> Html:
    if find and (replace.startswith(find) or replace.endswith(find)):  # `find` only says where the new text goes
        find, replace = "", replace.replace(find, "", 1)
    old, new = find.strip(), replace.strip()
    lines = {"Replace": old, "with": new} if old and new else {"Remove": old} if old else {"Add": new}
    parts = ((tag("i", f"{verb}:"), " ", clip(text, 400)) for verb, text in lines.items())
    return join(tag("div", part, style="white-space:pre-wrap") for part in parts)
