"""How a run displays: what it found, then what that rests on."""

from workbench.analysis import progress
from workbench.domain.description import one_line
from workbench.domain.results import (
    AuditResult,
    CarryOverResult,
    CompareResult,
    CondenseResult,
    DraftedQueriesResult,
    ImproveResult,
    Measurement,
    ThemesResult,
    TriggersImproveResult,
    TriggersResult,
)
from workbench.store.record import Record
from workbench.store.versions import changes, saved_path
from workbench.views.baseline import baseline_html
from workbench.views.diffs import changes_view, diff_view
from workbench.views.html import Html, Template, join, ui
from workbench.views.progress import headline_html
from workbench.views.review_words import warn_of_edits
from workbench.views.rules import audit_html
from workbench.views.summary_page import footer_html, summary_html
from workbench.views.triggers import queries_html, rates_html
from workbench.views.two_sides import sides_html

_page = Template("result")


def result_html(record: Record) -> Html:
    """Of a run of any kind, ended or not. How a search went is in `progress.history_html`."""
    match result := record.outcome:
        case None:
            return headline_html(record, progress.catch_up(record))
        case Measurement():
            return baseline_html(record)
        case AuditResult():
            return join(audit_html(record), footer_html(record))
        case TriggersImproveResult():
            body = join(rates_html(result), _new_description(record, result))
        case ImproveResult():
            body = join(_start_and_end(record), _new_skill(record, result))
        case CompareResult():
            body = sides_html(record, result)
        case CondenseResult():
            body = _new_skill(record, result)
        case CarryOverResult():
            body = _start_and_end(record)
        case TriggersResult():
            body = rates_html(result)
        case DraftedQueriesResult():
            body = queries_html(result.drafted_queries)
        case ThemesResult():
            body = _page.themes(result.themes)
        case _:
            body = Html()
    return join(summary_html(record), body, footer_html(record))


def _start_and_end(record: Record) -> Html:
    return _page.start_and_end(progress.confirmed_rates(record).to_dict("records"), progress.wordings(record))


def _new_skill(record: Record, result: ImproveResult | CondenseResult) -> Html:
    if result.version == record.skill.version:
        return _page.same_skill(result)
    in_place = record.skill.path if record.promotion else None
    warning = warn_of_edits(record)
    diff = join(changes_view(changes(record)), ui.note(warning, "unproven") if warning else None)
    return _page.new_skill(result, diff, saved_path(record), in_place)


def _new_description(record: Record, result: ImproveResult) -> Html:
    before, after = record.text_at(), one_line(record.text_at(result.version))
    diff = None if before == after else diff_view(before, after)
    return _page.new_description(result, diff, len(after), saved_path(record))
