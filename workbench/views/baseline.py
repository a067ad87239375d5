"""A baseline: the score, each criterion, the map of cases by criteria, and the outputs that fail."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.analysis import baseline
from workbench.analysis.patterns import count
from workbench.analysis.progress import wordings
from workbench.run import Run
from workbench.store.record import Record
from workbench.views.markup import Html, details, heading, join, muted, note, paragraph, shorten, tag, tiles
from workbench.views.outputs import sample_view
from workbench.views.progress import criterion_label, duration, rate_bar
from workbench.views.style import AMBER, GREEN, GREY, RED, tint
from workbench.views.summary import caveats, describe_drift, describe_models, dollars, percent, points
from workbench.views.tables import table

MOST_CRITERIA = 25
MAP_CASES, MAP_CRITERIA = 40, 12
CASES_NAMED = 6
CRITERIA_EXPLAINED, EXAMPLES = 10, 3
# For each pattern: its symbol, colour, strength and meaning.
PATTERNS = {
    "passes": ("✓", GREEN, 0.14, "passed every time"),
    "flaky": ("~", AMBER, 0.45, "failed some repeats (2/3 is two passes in three)"),
    "steady": ("✗", RED, 0.6, "failed every repeat"),
    "once": ("✗", RED, 0.35, "failed its only try"),
    "unscored": ("–", GREY, 0.25, "could not be scored"),
}


def baseline_html(record: Record, *, with_criteria: bool = True) -> Html:
    """The score, each criterion with its interval, and the spending."""
    result = Run(record).result
    drift = "drifted" if result.get("drifted") else "passed"
    return join(
        note(map(paragraph, describe_drift(result)), status=drift) if "drifted" in result else None,
        _score(result, len(record.cases)),
        map(note, caveats(result)),
        (heading("Criteria, weakest first"), _criteria(record)) if with_criteria else None,
        heading("Tokens and cost"),
        _spending(record, result),
    )


def heat_map(record: Record) -> Html:
    """A row for each case, worst first. Criteria that few cases have share the last column."""
    cells = baseline.cell_outcomes(record)
    if cells.empty:
        return muted("Nothing has been scored.")
    cases, counts = baseline.worst_cases_first(cells), cells["criterion"].value_counts()
    by_failures = cells.groupby("criterion")["failed"].sum().sort_values(ascending=False, kind="stable").index
    few = max(len(cases) // 10, 1)
    shared = [name for name in by_failures if counts[name] > few or len(counts) <= MAP_CRITERIA][:MAP_CRITERIA]
    by_case = dict(list(cells[cells["case"].isin(cases[:MAP_CASES])].groupby("case")))
    others = "Its other criteria" if len(counts) > len(shared) else None
    head = tag("tr", (tag("th", shorten(name, 30), title=name) for name in ("Case", *shared, others) if name))
    rows = (_map_row(record, name, by_case[name], shared, bool(others)) for name in cases[:MAP_CASES])
    legend = ((_chip(kind, PATTERNS[kind][0]), f" {PATTERNS[kind][3]}\u2003") for kind in _patterns_in(cells))
    return join(
        tag("div", legend),
        tag("div", tag("table", tag("thead", head), tag("tbody", rows)), class_="scroll"),
        muted(f"The worst {MAP_CASES} of {len(cases):,} cases.") if len(cases) > MAP_CASES else None,
    )


def steady_and_flaky(record: Record) -> Html:
    found, wording = baseline.steadiness(baseline.cell_outcomes(record)), wordings(record)
    if found.empty:
        return note("No check failed. To find room for improvement, add harder cases.", status="passed")
    names = {"steady": "Steady: fails every repeat", "flaky": "Flaky: fails some repeats", "once": "Failed, tried once"}
    headers = {kind: name for kind, name in names.items() if found[kind].map(len).any()}
    formats = dict.fromkeys(names, _case_list) | {"criterion": lambda name: criterion_label(name, wording)}
    return join(
        table(found, formats, headers={"criterion": "Criterion", **headers}, most=MOST_CRITERIA),
        muted("One try cannot tell steady from flaky. Set repeats to 3.") if "once" in headers else None,
    )


def failing_outputs(record: Record) -> Html:
    """A few for each of the weakest criteria, with the first of them open."""
    failures = baseline.failing_outputs(record)
    weakest = [name for name in baseline.criterion_scores(record)["criterion"] if name in failures]
    groups = [
        details(
            join(tag("b", shorten(name)), f" fails on {count(len(failures[name]), 'case')}"),
            (sample_view(sample, record.cases[sample.key.case], only=[name]) for sample in failures[name][:EXAMPLES]),
            open=name == weakest[0],
        )
        for name in weakest[:CRITERIA_EXPLAINED]
    ]
    rest = len(weakest) - len(groups)
    return join(
        groups or muted("No output failed a check."),
        muted(f"{rest} more criteria fail. The failure patterns notebook has them all.") if rest else None,
    )


def _score(result: Mapping[str, Any], cases: int) -> Html:
    if result.get("score") is None:
        return muted("There is no score yet.")
    low, high = result["score_interval"]
    figures = {
        "of checks pass, by weight": percent(result["score"]),
        "its 90% interval": f"{low:.0%} to {high:.0%}",
        f"outputs, on {count(cases, 'case')}": f"{result['samples']:,}",
    }
    worth = None
    if (bare := result.get("no_skill")) and bare["lift"] is not None:
        figures["with no skill at all"] = percent(bare["score"])
        clear = "" if bare["lift_interval"][0] > 0 else " So it is not shown to help."
        worth = paragraph(f"Against no skill, this one scores {points(bare['lift'], bare['lift_interval'])}.{clear}")
    return note(heading(f"Run {result['run']}"), tiles(figures), worth)


def _criteria(record: Record) -> Html:
    scores, wording = baseline.criterion_scores(record), wordings(record)
    rows = scores.to_dict("records")
    shown = scores.astype({"no_skill": object}).assign(
        passes=pd.Series(rate_bar(row["score"], low=row["low"], high=row["high"]) for row in rows),
        interval=[f"{row['low']:.0%}\u00a0to\u00a0{row['high']:.0%}" for row in rows],
    )
    headers = {"criterion": "Criterion", "passes": "Passes", "interval": "90% interval", "cases": "Cases"}
    return table(
        shown,
        {"criterion": lambda name: criterion_label(name, wording), "no_skill": lambda rate: rate_bar(rate, GREY)},
        headers=headers | ({"no_skill": "With no skill"} if scores["no_skill"].notna().any() else {}),
        most=MOST_CRITERIA,
    )


def _spending(record: Record, result: Mapping[str, Any]) -> Html:
    spend, (tokens, seconds) = record.spend, baseline.typical_output(record)
    figures = {"calls": f"{spend.calls:,}", "cost": dollars(spend.usd), "running time": duration(spend.seconds)}
    if spend.input_tokens or spend.output_tokens:
        cached = f", {spend.cached_tokens:,} of them cached" if spend.cached_tokens else ""
        figures |= {f"tokens in{cached}": f"{spend.input_tokens:,}", "tokens out": f"{spend.output_tokens:,}"}
    if tokens is not None:
        figures[f"tokens for each output, in {seconds:.1f} s"] = f"{tokens:,.0f}"
    return join(tiles(figures), map(muted, describe_models(result["models"])))


def _map_row(record: Record, case: str, cells: pd.DataFrame, shared: Sequence[str], others: bool) -> Html:
    own = {cell["criterion"]: cell for cell in cells.to_dict("records")}
    asked = tag("span", shorten(record.cases[case].input, 48), class_="muted")
    squares = [_square(own.pop(name)) if name in own else tag("td") for name in shared]
    chips = [(_chip(c["pattern"], PATTERNS[c["pattern"]][0], f"{n}: {_outcome(c)}"), " ") for n, c in own.items()]
    label = tag("td", tag("b", shorten(case, 30)), " ", asked, style="padding:2px 10px;text-align:left")
    return tag("tr", label, squares, tag("td", chips, style="padding:2px 10px") if others else None)


def _square(cell: Mapping[Any, Any]) -> Html:
    symbol, colour, strength, _ = PATTERNS[cell["pattern"]]
    if cell["pattern"] == "flaky":
        tries = cell["passed"] + cell["failed"]
        symbol, strength = f"{cell['passed']}/{tries}", 0.1 + 0.6 * cell["failed"] / tries
    style = f"background-color:{tint(colour, strength)};text-align:center;padding:2px 6px;white-space:nowrap"
    return tag("td", symbol, style=style, title=_outcome(cell))


def _chip(pattern: str, text: str, title: str | None = None) -> Html:
    _, colour, strength, _ = PATTERNS[pattern]
    return tag("span", text, style=f"background-color:{tint(colour, strength)};padding:1px 7px", title=title)


def _outcome(cell: Mapping[Any, Any]) -> str:
    return ", ".join(f"{cell[kind]} {kind}" for kind in ("passed", "failed", "unscored") if cell[kind])


def _patterns_in(cells: pd.DataFrame) -> list[str]:
    present = set(cells["pattern"])
    return [kind for kind in PATTERNS if kind in present]


def _case_list(cases: Sequence[str]) -> object:
    named = ", ".join(shorten(case, 30) for case in cases[:CASES_NAMED]) + ", …" * (len(cases) > CASES_NAMED)
    return join(tag("b", count(len(cases), "case")), muted(named)) if cases else "–"
