"""One run as a single HTML file that asks nothing of the network: the verdict first, then what it rests on."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from workbench.analysis.audits import find_audit
from workbench.analysis.patterns import Patterns, failure_patterns
from workbench.domain.errors import StudyError
from workbench.domain.results import ImproveResult, LogsResult, Measurement
from workbench.formats.files import write_text
from workbench.formats.outputs import require_output
from workbench.store.record import Record
from workbench.views import patterns as failures
from workbench.views.baseline import baseline_html, heat_map
from workbench.views.broken_rules import broken_rules
from workbench.views.file_links import saved_in
from workbench.views.html import Html, Template
from workbench.views.logs import by_field
from workbench.views.progress import history_html
from workbench.views.result import result_html
from workbench.views.review import review_html
from workbench.views.rules import latest_audit, shaded_skill
from workbench.views.trends import across

_page = Template("report")
_TITLES = {
    "baseline": "How good is {}?",
    "logs": "How did {} do in real conversations?",
    "improve": "Did {} get better?",
    "carry-over": "Is the new {} better on another model too?",
    "compare": "Which {} is better?",
    "verify": "Does {} still work as well?",
    "audit": "Which rules of {} earn their place?",
    "condense": "Can {} be shorter?",
    "triggers": "Is {} picked when it should be?",
    "triggers-improve": "Is {} picked better with a new description?",
}


def write_report(record: Record, path: str | Path | None = None) -> Path:
    path = Path(str(path)).expanduser().resolve() if path else record.folder / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise StudyError(f"Cannot write a report to {path.name}. End the name in .html.")
    require_output(path, record.folder.parent)
    with saved_in(path.parent):
        return write_text(path, report_page(record))


def report_page(record: Record) -> str:
    title = _TITLES.get(record.kind, "Report on {}").format(record.header.skill)
    began = f"{datetime.fromisoformat(record.header.created):%d %B %Y, %H:%M} UTC".lstrip("0")
    measured = isinstance(record.outcome, Measurement)  # its criteria are ranked below
    result = baseline_html(record, with_criteria=False) if measured else result_html(record)
    body = _page.body(title, record.name, began, result, _sections(record))
    return _page.document(title, Html(body.page)).markup


def _sections(record: Record) -> Iterator[tuple[str, Html]]:
    yield "The two versions compared", review_html(record)
    if isinstance(record.outcome, LogsResult) and record.outcome.criteria:
        patterns = failure_patterns(record.folder.parent, name=record.name)
        yield "Which rules are broken", broken_rules(record)
        if record.outcome.criteria.keys() - {rule.criterion for rule in record.outcome.rules}:
            findings, ranking = failures.main_findings(patterns), failures.ranking(patterns)
            yield "Why it fails", _page.why(patterns, findings, ranking, None)
        yield "Where it fails", by_field(patterns)
        if not record.outcome.rules:
            yield "Where the skill is broken, rule by rule", shaded_skill(patterns)
    if record.kind in ("baseline", "improve", "verify") and record.samples:
        original = failure_patterns(record.folder.parent, name=record.name)
        if record.kind == "improve":
            yield from _improve_sections(record, original)
        else:
            yield "Why it fails", _why(original)
            yield "Each case", heat_map(record)
        yield (
            f"Where the {'original' if record.kind == 'improve' else 'skill'} is broken, rule by rule",
            shaded_skill(original),
        )
        if (audit := find_audit(original)) and audit.same_version:
            yield "What each rule is worth", latest_audit(original)
    yield "How the search went", history_html(record)


def _improve_sections(record: Record, original: Patterns) -> Iterator[tuple[str, Html]]:
    new = original.where(version="best")
    no_gain = isinstance(record.outcome, ImproveResult) and record.outcome.conclusion == "no_gain"
    if not no_gain and new.shown_version != original.shown_version:
        yield "What each edit fixed and broke", failures.kept_edits(original)
        if new.overall["checks"]:
            other_cases = new.overall["cases"] != original.overall["cases"]
            yield (
                "What the new version still fails",
                _page.still_fails(new.scope, other_cases, failures.main_findings(new)),
            )
    yield "Why the original fails", _why(original)


def _why(patterns: Patterns) -> Html:
    by_tag = across(patterns, "tag") if len(patterns.options("tag")) > 1 else None
    return _page.why(patterns, failures.main_findings(patterns), failures.ranking(patterns), by_tag)
