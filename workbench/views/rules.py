"""The skill's own text, shaded by how often each rule is broken, and what an audit found each rule to be worth."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from workbench.analysis.patterns import Patterns, count
from workbench.analysis.scope import latest_run
from workbench.run import Run
from workbench.store.record import Record
from workbench.views.diffs import diff_view
from workbench.views.markup import (
    Html,
    badge,
    card,
    clip,
    details,
    heading,
    join,
    muted,
    note,
    paragraph,
    share,
    shorten,
    tag,
    tiles,
)
from workbench.views.patterns import NOTHING, rule_source
from workbench.views.progress import effect_gauge
from workbench.views.style import GREEN, mark, tint
from workbench.views.summary import caveats, points
from workbench.views.tables import table
from workbench.views.trends import heat

FOLDED_BEYOND = 7  # lines in a row that no check tests
MOST_AUDITED = 60
_HEADING = re.compile(r"^#{1,6} ")
_UNMATCHED = "The skill does not ask for those things, or it does so in other words or in a reference file."
_SHORTER = {
    "confirmed": ("improved", "A shorter version scores as well"),
    "unconfirmed": ("unproven", "A shorter version may score as well"),
    "worse": ("failed", "The shorter version scored worse"),
    "none": ("none", "No shorter version was found"),
}


def shaded_skill(patterns: Patterns) -> Html:
    if not patterns.overall["checks"]:
        return muted(NOTHING)
    body, rules = patterns.checks.text(patterns.shown_version)[0], patterns.rules
    tested = rules[rules["checks"] > 0].to_dict("records")
    rows: list[Html | None] = []
    done = 0
    for rule in tested:
        rows += [_untested(body[done : rule["start"]]), _shaded(body[rule["start"] : rule["end"]], rule)]
        done = rule["end"]
    key = [_swatch("never broken", 0), _swatch("at times", 0.25), _swatch("half the time", 0.5), _swatch("always", 1)]
    unshaded = f"No check was matched to the unshaded rules, {len(rules) - len(tested)} of {len(rules)}."
    lost, failed = patterns.failures_without_rule
    return join(
        tag("div", key, tag("span", unshaded, class_="muted")),
        muted("This is the latest original, shaded by its own outputs alone.")
        if patterns.version in ("measured", "all")
        else None,
        card(tag("table", tag("tbody", rows, _untested(body[done:])), class_="skill")),
        note(f"{lost:,} of {count(failed, 'failure')} match no rule. {_UNMATCHED}") if lost else None,
        muted(
            "Checks were matched to rules by their wording, which can err. A criterion's ",
            tag("code", "rule"),
            " settles it.",
        )
        if any(rule["matched"] == "wording" for rule in tested)
        else None,
    )


def latest_audit(patterns: Patterns) -> Html:
    """Of the same study, if it has had one."""
    name = latest_run(patterns.checks.source, "audit") if len(patterns.checks.runs) else None
    if name is None:
        return muted(
            "There has been no rule audit. To run one, set ", tag("code", "audit = True"), " in the first cell."
        )
    record = patterns.checks.record(name)
    stale = record.skill.version != patterns.shown_version
    return join(note(f"Run {name} audited another version than the one above.") if stale else None, audit_html(record))


def audit_html(record: Record) -> Html:
    """Of an audit that has ended."""
    result = Run(record).result
    status, title = _SHORTER[result["shorter"]]
    rules = sorted(result["rules"], key=lambda rule: -abs(rule["worth"]))
    marks = [rule["mark"] for rule in rules]
    figures: dict[str, object] = {
        "rules help": marks.count("helps"),
        "show no effect": marks.count("no measurable effect"),
        "do harm": marks.count("harms"),
    }
    if result["saved"]:
        figures["tokens saved, roughly"] = f"{result['tokens_saved']:,} of {result['tokens_before']:,}"
    change = (
        result["lift"] is not None
        and f"Shorter against the original: {points(result['lift'], result['lift_interval'])}."
    )
    reach = max(max(abs(rule["low"]), abs(rule["high"]), 0.01) for rule in rules)
    shown = sorted(rules[:MOST_AUDITED], key=lambda rule: -rule["worth"])
    above = record.skill.head.count("\n")
    shorter = diff_view(record.skill.body, record.skill_at(result["version"]).body)
    return join(
        note(
            heading(badge(status, title)),
            paragraph(result["explanation"], " ", change or ""),
            tiles(figures),
            status=status,
        ),
        map(note, caveats(record)),
        table(pd.DataFrame(_audit_row(rule, reach, bool(result["saved"]), above) for rule in shown), most=MOST_AUDITED),
        muted(f"The {MOST_AUDITED} of {len(rules)} rules with the largest effects.")
        if len(rules) > MOST_AUDITED
        else None,
        muted("This holds for these cases and criteria only. A rule that none of them tests shows no effect."),
        details("The shorter version", shorter, paragraph("Saved as ", tag("code", result["saved"]), "."))
        if result["saved"]
        else None,
    )


def _audit_row(rule: Mapping[str, Any], reach: float, saved: bool, lines_above: int) -> dict[str, object]:
    facts = [
        f"line {rule['line'] + lines_above}",
        rule["criterion"] and f"mostly affects {shorten(rule['criterion'], 40)}",
        f"left out of {count(rule['left_out'], 'output')}",
    ]
    return {
        "rule": join(tag("div", shorten(rule["rule"], 200)), muted(", ".join(filter(None, facts)))),
        "finding": badge(rule["mark"]),
        "worth in points (90% interval)": effect_gauge(
            rule["worth"], rule["low"], rule["high"], reach, mark(rule["mark"]).colour
        ),
        **({"shorter version": "cut" if rule["dropped"] else "kept"} if saved else {}),
    }


def _shade(rate: float) -> str:
    return f"background-color:{heat(rate) if rate else tint(GREEN, 0.14)}"


def _swatch(words: str, rate: float) -> Html:
    return join(tag("span", words, style=f"{_shade(rate)};padding:2px 6px"), "\u2002")


def _row(margin: object, text: object, style: str = "", **attributes: object) -> Html:
    own = tag("td", text, style=f"text-align:left;white-space:pre-wrap;{style}", dir="auto", **attributes)
    return tag("tr", tag("td", margin, style="text-align:left;white-space:nowrap"), own)


def _shaded(text: str, rule: Mapping[Any, Any]) -> Html:
    verdict = badge("failed", f"broken {share(rule['rate'])}") if rule["failed"] else badge("passed", "never broken")
    counts = tag("span", f" {rule['failed']:,.0f} of {rule['checks']:,.0f}", class_="muted")
    checked = f"checked by {shorten(', '.join(rule['criteria']), 300)}"
    title = f"{rule_source(rule)}; 90% interval {rule['low']:.0%} to {rule['high']:.0%}; {checked}"
    code = "code" if text.lstrip().startswith(("```", "~~~")) else None
    return _row((tag("b", verdict), counts), clip(text), _shade(rule["rate"]), title=title, class_=code)


def _untested(text: str) -> Html | None:
    """A long stretch is folded, but for the heading of the rule that follows it."""
    lines = [line for line in text.lstrip(" ").splitlines() if line.strip()]
    if len(lines) <= FOLDED_BEYOND:
        return _row(None, _with_headings(lines)) if lines else None
    cut = max((n for n in range(len(lines) - 4, len(lines)) if _HEADING.match(lines[n])), default=len(lines))
    folded = details(tag("span", f"{cut} lines with no check", class_="muted"), _with_headings(lines[:cut]))
    return _row(None, (folded, _with_headings(lines[cut:])))


def _with_headings(lines: list[str]) -> Iterator[Html]:
    for line in map(clip, lines):
        if _HEADING.match(line):
            yield tag("div", tag("b", _HEADING.sub("", line)), style="margin-top:8px")
        else:
            yield tag("div", line)
