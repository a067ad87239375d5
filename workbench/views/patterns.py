"""Why a skill fails: the main findings, the rankings, what fails together, and what each edit did."""

from collections.abc import Iterator
from textwrap import indent

import pandas as pd

from workbench.analysis.edit_effects import edit_effects
from workbench.analysis.findings import Spread, ThemeFinding, findings
from workbench.analysis.patterns import Patterns
from workbench.analysis.together import fail_together
from workbench.domain.conversations import RecordedCase
from workbench.domain.wording import INTERVAL, count, share, shorten
from workbench.views.html import Html, Template, join, ui
from workbench.views.outputs import sample_view
from workbench.views.tables import table

MOST_ROWS, MOST_SPREADS = 15, 4
NOTHING = ui.muted("Nothing has been scored yet.")
HOW_COUNTED = "Each case counts once in a rate, however often it ran. Cost is the score lost, in points of 100."
_STEADY = "A steady failure suggests an instruction that is missing, unclear or overruled."

page = Template("patterns", sample_view=sample_view, MOST_ROWS=MOST_ROWS, HOW_COUNTED=HOW_COUNTED)


def overview(patterns: Patterns) -> Html:
    """How much fails, what that figure is of, and what to know before trusting it."""
    return page.overview(patterns, NOTHING)


def main_findings(patterns: Patterns, most: int = 3) -> Html:
    """The failures that cost most, each with its rule, its likely cause and an example."""
    if not patterns.overall["checks"]:
        return NOTHING
    if not patterns.overall["failed"]:
        return page.no_failures()
    numbered = enumerate(findings(patterns, most), 1)
    return join(*(page.finding_card(number, finding, list(causes(finding))) for number, finding in numbered))


def ranking(patterns: Patterns) -> Html:
    """Themes first where most criteria occur once, and then the criteria."""
    if patterns.criteria.empty:
        return NOTHING
    if not patterns.themed:
        return page.criteria_ranking(patterns.criteria)
    themes = patterns.themes.join(patterns.criteria.set_index("criterion")["wording"], on="theme")
    sizes = themes["criteria"].map(lambda size: f"{size:,} criteria" if size > 1 else "")
    themes["wording"] = themes["wording"].fillna(sizes)
    return page.theme_ranking(themes, patterns.criteria, patterns.checks.refined_by)


def together(patterns: Patterns) -> Html:
    headers = {
        "first": "When this fails",
        "second": "So does this",
        "if_failed": "How often",
        "if_passed": "If the first passes",
        "both": "Outputs failing both",
        "cases": "Cases",
    }
    empty = "No two fail together more than chance explains."
    formats = {"if_failed": share, "if_passed": share}
    return table(fail_together(patterns), formats, headers=headers, most=10, empty=empty)


def kept_edits(patterns: Patterns) -> Html:
    """What each fixed and broke."""
    effects = edit_effects(patterns)
    if effects.empty:
        return ui.muted("No run here has kept an edit.")
    return page.kept_edits(effects.assign(change=(effects["passes_with"] - effects["passes_without"]).abs()))


def describe_patterns(patterns: Patterns) -> Iterator[str]:
    """The ranking and the main findings, for a terminal."""
    yield repr(patterns)
    if not patterns.overall["checks"]:
        return
    yield from _ranking_lines(patterns.themes if patterns.themed else patterns.criteria)
    for number, finding in enumerate(findings(patterns), 1):
        rules, reason = page.tested_rules(finding), page.reason_list(finding.reasons, most=1)
        lines = [repr(page.cost(finding.rates)), repr(rules), *causes(finding), f"Reasons given: {reason!r}"]
        yield f"\n{number}. {finding.theme}"
        yield indent("\n".join(lines), "   ")


def causes(finding: ThemeFinding) -> Iterator[str]:
    if finding.cut_off:
        yield f"{finding.cut_off:.0%} of these failures were cut off at the limit. Raise `max_tokens`."
    if same := finding.same_output:
        output = f"the same output, “{shorten(same.text)}”" if same.text else "an empty output"
        among = f"the first {same.compared}" if finding.rates["failing_cases"] > same.compared else same.compared
        yield f"{same.cases} of {among} failing cases got {output}."
    for number, spread in enumerate(finding.spreads[:MOST_SPREADS]):
        said = _steadiness(finding, spread).removesuffix(f" {_STEADY}" if number else "")
        yield f"With {spread.of}: {said}" if spread.of else said
    if len(finding.spreads) > MOST_SPREADS:
        yield f"It fails no more often with the {count(len(finding.spreads) - MOST_SPREADS, 'other')}."
    if hard := finding.hard_tag:
        rates = f"{hard.rate:.0%} of the time, against {hard.rate_elsewhere:.0%} for the rest"
        yield f"Cases tagged {hard.tag} fail it {rates}."


def _steadiness(finding: ThemeFinding, spread: Spread) -> str:
    failing, steady = spread.rates["failing_cases"], spread.rates["steady_cases"]
    if isinstance(finding.example.case, RecordedCase):
        return f"It fails in {failing:,} of the {count(spread.rates['cases'], 'conversation')} checked for it."
    where = f"It fails on {failing:,} of {count(spread.rates['cases'], 'case')}"
    match spread.steadiness:
        case "never":
            return "It never fails."
        case "nearly always":
            return f"{where}. {_STEADY}"
        case "unknown":
            return f"{where}. Most of those ran once, so a steady failure cannot be told from bad luck."
        case "steady":
            always = "every time" if finding.wording else "with a check that fails every time"
            which = always if steady == failing else f"on {steady:,} of them {always}"
            once = failing - spread.repeated_cases
            return f"{where}, {which}{f', while {once:,} ran only once' if once else ''}. {_STEADY}"
        case "flaky":
            flaky = spread.repeated_cases - steady
            which = "it also passes there" if flaky == failing else f"on {flaky:,} of them it also passes"
            return f"{where}, but {which} at times. The model can do it, though not reliably."


def _ranking_lines(ranked: pd.DataFrame) -> Iterator[str]:
    key = str(ranked.columns[0])  # theme or criterion
    yield f"\nFails  {INTERVAL}  Checks failed   Cost  {key.capitalize()}"
    for row in ranked.head(MOST_ROWS).to_dict("records"):
        rate = f"{row['rate']:>5.0%}  {row['low']:>4.0%} to {row['high']:>4.0%}" if row["checks"] else ""
        rate = rate or ("unscored" if row["unscored"] else "never decided")
        cost = "–" if pd.isna(row["cost"]) else f"{100 * row['cost']:.1f}"
        yield f"{rate:<19}  {row['failed']:>5} of {row['checks']:<5} {cost:>5}  {row[key]}"
    if len(ranked) > MOST_ROWS:
        yield f"and {len(ranked) - MOST_ROWS} more."
    yield HOW_COUNTED
