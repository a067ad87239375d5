"""One run as a single HTML file that asks nothing of the network: the verdict first, then what it rests on."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from workbench.analysis.patterns import Patterns, failure_patterns
from workbench.analysis.scope import latest_run
from workbench.domain.errors import StudyError
from workbench.formats.files import write_text
from workbench.formats.outputs import require_output
from workbench.run import Run
from workbench.store.record import Record
from workbench.views import patterns as failures
from workbench.views.baseline import baseline_html, heat_map
from workbench.views.markup import Html, heading, join, muted, tag
from workbench.views.progress import history_html
from workbench.views.result import result_html
from workbench.views.review import review_html
from workbench.views.rules import audit_html, shaded_skill
from workbench.views.trends import across

_NO_REQUESTS = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PAGE_STYLE = """
body { margin: 0 auto; padding: 24px 20px 48px; max-width: 1000px; background: white; }
.wb h1 { font-size: 26px; line-height: 1.2; margin: 0 0 4px; }
.wb h2 { font-size: 20px; margin: 36px 0 8px; padding-top: 14px; border-top: 1px solid #8a909955; }
@media print { .wb { print-color-adjust: exact; } .wb .text { max-height: none; } .wb h2 { break-after: avoid; } }
"""
_TITLES = {
    "baseline": "How good is {}?",
    "improve": "Did {} get better?",
    "carry-over": "Is the new {} better on another model too?",
    "verify": "Does {} still work as well?",
    "audit": "Which rules of {} earn their place?",
    "triggers": "Is {} picked when it should be?",
    "triggers-improve": "Is {} picked better with a new description?",
}


def write_report(record: Record, path: str | Path | None = None) -> Path:
    path = Path(str(path)).expanduser().resolve() if path else record.folder / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise StudyError(f"Cannot write a report to {path.name}. End the name in .html.")
    require_output(path, record.folder.parent)
    return write_text(path, report_page(record))


def report_page(record: Record) -> str:
    header = record.header
    title = _TITLES.get(record.kind, "Report on {}").format(header["skill"])
    began = f"{datetime.fromisoformat(header['created']):%d %B %Y, %H:%M} UTC".lstrip("0")
    measured = record.kind in ("baseline", "verify") and record.result is not None  # its criteria are ranked below
    body = join(
        heading(title, level=1),
        muted(f"Run {record.name}, begun on {began}"),
        baseline_html(record, with_criteria=False) if measured else result_html(record),
        ((heading(name, level=2), section) for name, section in _sections(record) if section),
        heading("How to read this", level=2),
        muted(
            "A skill is a set of instructions for a language model. It was run on sample inputs, or cases, and each "
            "output was checked against criteria. The score is the share of checks passed, and a point is one "
            "hundredth of it. Cases are only a sample, so each figure has a 90% interval: the range in which the true "
            "figure probably lies."
        ),
    )
    head = join(
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_NO_REQUESTS),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", Html(_PAGE_STYLE)),
    )
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', Html(body.page)), lang='en').markup}\n"


def _sections(record: Record) -> Iterator[tuple[str, Html]]:
    yield "The two versions compared", review_html(record)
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
        audit = latest_run(original.checks.source, "audit")
        if audit and (audited := original.checks.record(audit)).skill.version == record.skill.version:
            yield "What each rule is worth", audit_html(audited)
    yield "How the search went", history_html(record)


def _improve_sections(record: Record, original: Patterns) -> Iterator[tuple[str, Html]]:
    new = original.where(version="best")
    improved = Run(record).verdict != "no_gain" and new.shown_version != original.shown_version
    if improved:
        yield "What each edit fixed and broke", failures.kept_edits(original)
    apart = " The next section has other cases, so compare the two versions by the table at the top."
    if improved and new.overall["checks"]:
        yield (
            "What the new version still fails",
            join(
                muted(new.scope, apart * (new.overall["cases"] != original.overall["cases"])),
                failures.main_findings(new),
            ),
        )
    yield "Why the original fails", _why(original)


def _why(patterns: Patterns) -> Html:
    return join(
        muted(patterns.scope),
        failures.main_findings(patterns),
        heading("All themes" if patterns.themed else "All criteria"),
        failures.ranking(patterns),
        (heading("By tag"), across(patterns, "tag")) if len(patterns.options("tag")) > 1 else None,
    )
