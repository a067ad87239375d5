"""The skill's own text, shaded by how often each rule is broken, and what an audit found each rule to be worth."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.analysis.audits import find_audit
from workbench.analysis.patterns import Patterns
from workbench.domain.results import AuditResult
from workbench.store.record import Record
from workbench.views import patterns as failures
from workbench.views.diffs import diff_view
from workbench.views.html import Html, Template, join, ui
from workbench.views.summary_page import summary_html
from workbench.views.trends import heat

FOLDED_BEYOND = 7  # lines in a row that no check tests
MOST_AUDITED = 60
_HEADING = re.compile(r"^#{1,6} ")

_page = Template(
    "rules",
    heat=heat,
    rule_source=failures.page.rule_source,
    diff_view=diff_view,
    HEADING=_HEADING,
    MOST_AUDITED=MOST_AUDITED,
)


def shaded_skill(patterns: Patterns) -> Html:
    if not patterns.overall["checks"]:
        return failures.NOTHING
    body, _ = patterns.checks.text(patterns.shown_version)
    tested = patterns.rules.query("checks > 0").to_dict("records")
    texts = {"": body, **patterns.checks.references(patterns.shown_version)}
    files = {file: _shaded(text, [rule for rule in tested if rule["file"] == file]) for file, text in texts.items()}
    return _page.shaded_skill(patterns, tested, files)


def _shaded(text: str, tested: Iterable[Mapping[Any, Any]]) -> Html:
    rows, done = [], 0
    for rule in tested:
        rows += [_untested(text[done : rule["start"]]), _page.tested_row(text[rule["start"] : rule["end"]], rule)]
        done = rule["end"]
    return join(*rows, _untested(text[done:]))


def latest_audit(patterns: Patterns) -> Html:
    """Of the same study and model, if there has been one."""
    if not (audit := find_audit(patterns)):
        advice = "There has been no rule audit on this model. To run one, set `audit = True` in the first cell."
        return ui.muted(ui.message(advice))
    return join((ui.muted if audit.same_version else ui.note)(audit.label), audit_html(audit.record))


def audit_html(record: Record) -> Html:
    """Of an audit that has ended."""
    result = record.outcome
    assert isinstance(result, AuditResult)
    largest_first = sorted(result.rules, key=lambda rule: -abs(rule.worth))
    reach = max(max(abs(rule.low), abs(rule.high), 0.01) for rule in result.rules)
    return join(summary_html(record), _page.audited_rules(record, result, largest_first, reach))


def _untested(text: str) -> Html:
    """A long stretch is folded, but for the heading of the rule that follows it."""
    lines = [line for line in text.lstrip(" ").splitlines() if line.strip()]
    if len(lines) <= FOLDED_BEYOND:
        return _page.untested_row([], lines) if lines else Html()
    cut = max((n for n in range(len(lines) - 4, len(lines)) if _HEADING.match(lines[n])), default=len(lines))
    return _page.untested_row(lines[:cut], lines[cut:])
