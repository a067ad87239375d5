"""Why a skill fails: the main findings, the rankings, what fails together, and what each edit did."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.analysis.edit_effects import edit_effects
from workbench.analysis.examples import Example
from workbench.analysis.findings import Finding, findings
from workbench.analysis.patterns import Patterns
from workbench.analysis.summaries import HOW_COUNTED
from workbench.analysis.together import fail_together
from workbench.views.markup import (
    Html,
    badge,
    card,
    clip,
    criterion_name,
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
from workbench.views.outputs import sample_view
from workbench.views.progress import rate_bar
from workbench.views.style import RED
from workbench.views.tables import table

MOST_ROWS, MOST_FOLDED = 15, 100
MOST_REASONS = MOST_CRITERIA = 3
NOTHING = "Nothing has been scored yet."
_CHANGE_STATUS = {"fixed": "fixed", "broke": "broke", "maybe fixed": "undecided", "maybe broke": "undecided"}


def overview(patterns: Patterns) -> Html:
    """How much fails, what that figure is of, and what to know before trusting it."""
    total, notes = patterns.overall, map(note, patterns.notes)
    if not len(patterns.checks.runs):
        return join(note(patterns.scope, " Run the baseline notebook first."), notes)
    if not total["checks"]:
        return join(note(NOTHING, " ", patterns.scope), notes)
    figures = {
        "of checks fail": share(total["rate"]),
        "its 90% interval": _interval(total),
        "cases with a failure": f"{total['failing_cases']:,} of {total['cases']:,}",
    }
    return join(card(tiles(figures), paragraph(patterns.scope)), notes)


def main_findings(patterns: Patterns, most: int = 3) -> Html:
    """The failures that cost most, each with its rule, its likely cause and an example."""
    if not patterns.overall["checks"]:
        return muted(NOTHING)
    if not patterns.overall["failed"]:
        return note(badge("passed", "No check failed."), " To find a weakness, add harder cases.", status="passed")
    return join(_finding(number, finding) for number, finding in enumerate(findings(patterns, most), 1))


def ranking(patterns: Patterns) -> Html:
    """Themes first where most criteria occur once, and then the criteria."""
    if not len(patterns.criteria):
        return muted(NOTHING)
    criteria = _ranked(patterns.criteria, "criterion", patterns.criteria["wording"])
    counting = muted(HOW_COUNTED)
    if not patterns.themed:
        return join(criteria, counting)
    wording = patterns.criteria.set_index("criterion")["wording"]
    sizes = [
        wording.get(name, f"{size:,} criteria" * (size > 1))
        for name, size in patterns.themes[["theme", "criteria"]].to_numpy()
    ]
    how = (
        f"by a model, in run {run}" if (run := patterns.checks.refined_by) else "by the words they share with the skill"
    )
    return join(
        _ranked(patterns.themes, "theme", sizes),
        counting,
        muted(f"The criteria were grouped into themes {how}."),
        details("Single criteria, most often failed first", criteria),
    )


def together(patterns: Patterns) -> Html:
    pairs = fail_together(patterns)
    headers = {
        "first": "When this fails",
        "second": "So does this",
        "if_failed": "How often",
        "if_passed": "If the first passes",
        "both": "Outputs failing both",
        "cases": "Cases",
    }
    formats: dict[str, Any] = dict.fromkeys(("if_failed", "if_passed"), share)
    return table(pairs, formats, headers=headers, most=10, empty="No two fail together more than chance explains.")


def kept_edits(patterns: Patterns) -> Html:
    """What each fixed and broke."""
    effects = edit_effects(patterns)
    if effects.empty:
        return muted("No run here has kept an edit.")
    parts = []
    for run, of_run in effects.groupby("run", sort=False):
        rows = [_edit_row(of_edit.to_dict("records")) for _, of_edit in of_run.groupby("edit", sort=False)]
        parts += [heading(f"Run {run}", level=4), table(pd.DataFrame(rows), most=MOST_ROWS)]
    return join(
        parts,
        muted(
            "Pass rates without the edit and with it, in the search's own samples, where other edits may vary too. "
            "They helped to choose it, so trust the confirmed lift more. A question mark means that it may be chance."
        ),
    )


def example_view(example: Example) -> Html:
    title = join(f"Case {shorten(example.case.id)} ", tag("span", f"{example.run}, {example.version}", class_="muted"))
    return sample_view(example.sample, example.case, title=title, only=example.criteria)


def reason_list(reasons: pd.DataFrame) -> Html:
    lines = [
        tag(
            "div",
            tag("b", f"{row['failures']:,} of {row['of']:,}"),
            tag("span", " like ", class_="muted") if row["varies"] else " ",
            shorten(row["reason"], 220),
        )
        for row in reasons.head(MOST_REASONS).to_dict("records")
    ]
    return join(lines, muted("Counted in an even spread of the failures.") if reasons["sampled"].any() else None)


def _interval(row: Mapping[Any, Any]) -> str:
    return f"{row['low']:.0%} to {max(row['high'], 0.01):.0%}"


def _ranked(rates: pd.DataFrame, key: str, about: "Sequence[str] | pd.Series[str]") -> Html:
    def shown(row: Mapping[Any, Any], aside: str) -> dict[str, object]:
        scored = row["checks"] > 0
        return {
            key: criterion_name(row[key], aside),
            "fails": rate_bar(row["rate"], RED, row["low"], row["high"]) if scored else badge("unscored"),
            "90% interval": tag("span", _interval(row), class_="nowrap") if scored else None,
            "checks_failed": tag("span", f"{row['failed']:,} of {row['checks']:,}", class_="nowrap"),
            "cases_failing": tag("span", f"{row['failing_cases']:,} of {row['cases']:,}", class_="nowrap"),
            **({"unscored": row["unscored"]} if any_unscored else {}),
            "cost": 100 * row["cost"],
        }

    any_unscored = rates["unscored"].any()
    rows, formats = pd.DataFrame(map(shown, rates.head(MOST_FOLDED).to_dict("records"), about)), {"cost": "{:.1f}"}
    beyond = muted(f"An export has all {len(rates):,}.") if len(rates) > MOST_FOLDED else None
    rest = details(f"{len(rows) - MOST_ROWS} more", table(rows[MOST_ROWS:], formats, most=MOST_FOLDED), beyond)
    return join(table(rows[:MOST_ROWS], formats), rest if len(rows) > MOST_ROWS else None)


def _finding(number: int, finding: Finding) -> Html:
    rates = finding.rates
    rules = [
        tag("div", f"“{shorten(rule['text'], 240)}” ", tag("span", rule_source(rule), class_="muted"))
        for rule in finding.rules.to_dict("records")
    ]
    elsewhere = tag("span", "named by the criterion, but not in the skill's main file", class_="muted")
    stated = [tag("div", f"“{shorten(words, 240)}” ", elsewhere) for words in finding.stated]
    criteria = [
        tag("div", tag("b", f"{row['failed']:,} of {row['checks']:,} "), shorten(row["wording"], 200))
        for row in finding.criteria.head(MOST_CRITERIA).to_dict("records")
    ]
    facts = {
        **({"The check": shorten(finding.wording, 240)} if finding.wording else {"Worst checks": criteria}),
        "The skill says": rules or stated or "No rule was found that asks for this. If there is none, add one.",
        "The pattern": [tag("div", cause) for cause in finding.causes],
        "Reasons given": reason_list(finding.reasons),
    }
    return card(
        heading(f"{number}. {shorten(finding.theme)}", level=3),
        paragraph(
            tag("b", f"Fails {share(rates['rate'])} of the time"),
            f" (90% interval {_interval(rates)}), which costs {100 * rates['cost']:.1f} points of the score.",
        ),
        (_fact(name, fact) for name, fact in facts.items()),
        details("An example", map(example_view, finding.examples), open=number == 1),
    )


def _fact(name: str, fact: object) -> Html:
    label = tag("div", name, class_="muted", style="float:left;padding-top:2px")
    return tag("div", label, tag("div", fact, style="margin-left:120px"), style="margin:5px 0")


def rule_source(rule: Mapping[Any, Any]) -> str:
    how = {"wording": ", matched by wording", "model": ", matched by a model"}.get(rule["matched"], "")
    return f"line {rule['line']}{how}"


def _edit_row(changes: Sequence[Mapping[Any, Any]]) -> dict[str, object]:
    def listed(word: str) -> object:
        found = sorted(
            (c for c in changes if c["outcome"].endswith(word)),
            key=lambda c: -abs(c["passes_with"] - c["passes_without"]),
        )
        lines = [
            tag(
                "div",
                badge(_CHANGE_STATUS[c["outcome"]], shorten(c["theme"], 32)),
                muted(f"passes {share(c['passes_without'])} → {share(c['passes_with'])}"),
            )
            for c in found[:4]
        ]
        return join(lines) or muted("nothing seen")

    edit = changes[0]
    removed = edit["find"] and edit["find"] not in edit["replace"]
    text = join(
        tag("div", tag("s", clip(edit["find"], 200))) if removed else None,
        tag("div", clip(edit["replace"].strip(), 300), style="white-space:pre-wrap"),
        muted(shorten(edit["hypothesis"], 160)),
    )
    return {"edit": text, "fixed": listed("fixed"), "broke": listed("broke")}
