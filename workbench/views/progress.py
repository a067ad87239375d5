"""The dashboard's content, as static HTML. The notebook widget, `workbench watch` and the report all show this."""

import time

from workbench.analysis import progress
from workbench.analysis.progress import Status
from workbench.domain.errors import WAITING
from workbench.domain.results import LogsResult
from workbench.domain.wording import dollars, duration, shorten
from workbench.store.record import Record
from workbench.store.versions import saved_path
from workbench.views.figures import picture
from workbench.views.html import Html, Template, join, ui
from workbench.views.progress_bar import LOG_PHASES
from workbench.views.progress_chart import search_plot
from workbench.views.tables import as_rows
from workbench.views.words import PHASES, summarise, why_unscored

EDITS_IN_VIEW = 4  # of each status
SILENCE = 30  # seconds without a reply, after which the pace so far says nothing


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
        state = (len(record.rounds), list(record.decisions.values()), record.outcome, status.live)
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
        figures[label] = "–" if status.seconds_left is None or waited > SILENCE else duration(status.seconds_left)
    title: Html | str = activity(status)
    if status.state == "finished" and (found := summarise(record)).status:
        title = ui.badge(found.status, found.title)
    unscored = sum(not sample.fully_scored for sample in record.samples.values())
    cause = why_unscored(record) if unscored else ""
    return join(_page.headline(title, record.name, status, figures, unscored, cause), _ending(record, status))


def history_html(record: Record) -> Html:
    """The chart, the edits and the criteria. Empty for a run that has no rounds."""
    return join(*_chart_and_tables(record, live=False))


def progress_line(record: Record, status: Status) -> str:
    """For a terminal."""
    limit = status.budget.call_limit if status.phase in ("search", "confirm") else None
    parts = [f"{record.spend.calls:,} of {limit:,} calls" if limit else f"{record.spend.calls:,} calls"]
    if record.kind == "logs":
        parts.insert(0, f"{_through_log(record)} conversations")
    if record.rounds:
        parts.append(f"round {len(record.rounds) - 1}, estimated score {record.rounds[-1].score:.0%}")
    if status.seconds_left is not None:
        left = f"about {duration(status.seconds_left)} left"
        parts.append(left if status.phase == "search" else f"{left} in this step")
    return f"{record.name}: {activity(status)}. {', '.join(parts)}. {_faults(record) if status.live else ''}".rstrip()


def _faults(record: Record) -> str:
    faults = record.retrying.items()
    return " ".join(f"The {role} is not answering, and is being retried: {shorten(why, 300)}" for role, why in faults)


def activity(status: Status) -> str:
    if status.state == "running":
        return (PHASES | LOG_PHASES).get(status.phase, "Running")
    return "Waiting for replies" if status.state == "waiting" else status.state.capitalize()


def _scores(record: Record, status: Status) -> dict[str, str]:
    if status.state == "finished" and (figures := summarise(record).figures):
        return {figures[0].label: figures[0].value}
    if record.kind == "logs":
        return {"conversations": _through_log(record)}
    if not record.rounds:
        return {"outputs scored": f"{sum(sample.output is not None for sample in record.samples.values()):,}"}
    return {"score, by the search's estimate": f"{record.rounds[0].score:.0%} → {record.rounds[-1].score:.0%}"}


def _through_log(record: Record) -> str:
    if isinstance(record.outcome, LogsResult):
        return f"{record.outcome.conversations:,}"
    if not (step := record.progress):
        return "0"
    return f"{step.done:,} of {step.total:,}" if step.total else f"{step.done:,}"


def _ending(record: Record, status: Status) -> Html | None:
    if record.failure and status.state in ("failed", "waiting"):
        return _page.failure(record.failure.message, "failed" if status.state == "failed" else None)
    if status.state == "stopping":
        return ui.note(WAITING)
    if status.live and record.retrying:
        return ui.note(_faults(record), status="unproven")
    if status.state == "stopped":
        return _page.stopped(record.name, saved_path(record))
    return None


def _chart_and_tables(record: Record, live: bool) -> tuple[Html, Html]:
    if not record.rounds:
        return Html(), Html()
    edits = progress.edit_standings(record)
    figure = search_plot(record, live=live)
    chart = picture(figure, figure.description)
    criteria = _page.criteria(as_rows(progress.search_rates(record)), progress.wordings(record))
    in_view = edits.groupby("status", observed=True).cumcount().lt(EDITS_IN_VIEW) & edits["status"].ne("refused")
    reach = edits[["low", "high"]].abs().fillna(0).to_numpy().max(initial=0.01)
    counts = edits["status"].value_counts(sort=False).to_dict()
    return chart, join(criteria, _page.edits(as_rows(edits[in_view]), as_rows(edits[~in_view]), counts, reach))


def _change_in_words(find: str, replace: str) -> dict[str, str]:
    if find and (replace.startswith(find) or replace.endswith(find)):  # `find` only says where the new text goes
        find, replace = "", replace.replace(find, "", 1)
    old, new = find.strip(), replace.strip()
    if old and new:
        return {"Replace": old, "with": new}
    return {"Remove": old} if old else {"Add": new}


_page = Template("progress", change_in_words=_change_in_words)
