"""A baseline: the score, each criterion, the map of cases by criteria, and the outputs that fail."""

from collections import defaultdict
from typing import Any

from workbench.analysis import baseline
from workbench.analysis.progress import wordings
from workbench.domain.results import VerifyResult
from workbench.store.record import Record
from workbench.views.html import Html, Template, join, ui
from workbench.views.outputs import sample_view
from workbench.views.summary_page import summary_html
from workbench.views.tables import as_rows
from workbench.views.words import run_models

MAP_CASES, MAP_PAGES, MAP_CRITERIA = 40, 5, 12
_FAILURES = {"steady": "Steady: fails every repeat", "flaky": "Flaky: fails some repeats", "once": "Failed, tried once"}
_page = Template("baseline", sample_view=sample_view)


def baseline_html(record: Record, *, with_criteria: bool = True) -> Html:
    """Of a baseline or a check for drift: the score, each criterion with its interval, and the spending."""
    parts = [summary_html(record)]
    if isinstance(result := record.outcome, VerifyResult):
        parts.append(_page.fallen(result))
    if with_criteria:
        parts.append(_page.criteria(as_rows(baseline.criterion_scores(record)), wordings(record)))
    return join(*parts, _page.spending(record, *baseline.typical_output(record), run_models(record)))


def heat_map(record: Record) -> Html:
    """A row for each case, worst first. Criteria that few cases have share the last column."""
    cells = baseline.cell_outcomes(record)
    if cells.empty:
        return ui.muted("Nothing has been scored.")
    cases, counts = baseline.worst_cases_first(cells), cells["criterion"].value_counts()
    by_failures = cells.groupby("criterion")["failed"].sum().sort_values(ascending=False, kind="stable").index
    few = max(len(cases) // 10, 1)
    columns = [name for name in by_failures if counts[name] > few or len(counts) <= MAP_CRITERIA][:MAP_CRITERIA]
    by_case: dict[str, dict[str, Any]] = defaultdict(dict)
    worst = cases[: MAP_CASES * MAP_PAGES]
    for cell in cells[cells["case"].isin(worst)].to_dict("records"):
        by_case[cell["case"]][cell["criterion"]] = cell
    rows = [(record.cases[name], by_case[name]) for name in worst]
    has_others = len(counts) > len(columns)
    return _page.heat_map(rows, columns, has_others, set(cells["pattern"]), MAP_CASES, MAP_PAGES, len(cases))


def steady_and_flaky(record: Record) -> Html:
    failing = baseline.steadiness(baseline.cell_outcomes(record))
    if failing.empty:
        return ui.note("No check failed. To find room for improvement, add harder cases.", status="passed")
    kinds = {kind: title for kind, title in _FAILURES.items() if failing[kind].map(len).any()}
    return _page.steady_and_flaky(failing.to_dict("records"), kinds, wordings(record))


def failing_outputs(record: Record) -> Html:
    """A few for each of the weakest criteria, with the first of them open."""
    failures = baseline.failing_outputs(record)
    weakest = [name for name in baseline.criterion_scores(record)["criterion"] if name in failures]
    return _page.failing_outputs(weakest, failures, record.cases, record.folder)
