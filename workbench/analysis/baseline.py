"""What a baseline found: by criterion, by case, and which failures are steady."""

from statistics import fmean
from typing import Any

import pandas as pd

from workbench.domain.results import LogsResult
from workbench.domain.samples import Sample
from workbench.stats.scores import Cells
from workbench.store.record import Record


def criterion_scores(record: Record) -> pd.DataFrame:
    """Each criterion's pass rate with its interval, the weakest first. `no_skill` is its rate with no skill."""
    bare = Cells(record.select("no_skill"), record.cases).rates()
    rows = [
        (name, *estimate, len(part.scores), bare.get(name))
        for name, part in Cells(record.select("baseline"), record.cases).by_criterion().items()
        if (estimate := part.score())
    ]
    if isinstance(result := record.outcome, LogsResult):
        rows = [
            (name, each.score, *each.interval, result.checked[name], None) for name, each in result.criteria.items()
        ]
    frame = pd.DataFrame(rows, columns=["criterion", "score", "low", "high", "cases", "no_skill"])
    return frame.astype({"no_skill": float}).sort_values(["score", "criterion"], ignore_index=True)


def cell_outcomes(record: Record) -> pd.DataFrame:
    """One row for each criterion on each case.

    `pattern` is passes, steady (failed every repeat), flaky (failed some), once (failed its only try), unscored,
    or abstained (the judge said that it does not apply, or that it cannot tell).
    """
    rows = [
        (sample.key.case, v.criterion, v.passed is True, v.passed is False, v.unscored, bool(v.abstained))
        for sample in record.select("baseline")
        for v in sample.verdicts
    ]
    verdicts = pd.DataFrame(rows, columns=["case", "criterion", "passed", "failed", "unscored", "abstained"])
    cells = verdicts.groupby(["case", "criterion"], sort=False, as_index=False).sum()
    return cells.assign(pattern=list(map(_pattern, cells["passed"], cells["failed"], cells["abstained"])))


def worst_cases_first(cells: pd.DataFrame) -> list[str]:
    totals = cells.groupby("case")[["passed", "failed"]].sum()
    return list((totals["passed"] / totals.sum(axis=1)).sort_values(kind="stable", na_position="first").index)


def steadiness(cells: pd.DataFrame) -> pd.DataFrame:
    """For each criterion that fails anywhere, the cases on which it is steady, flaky or failed once."""
    failing = cells[cells["failed"] > 0]
    rows: list[tuple[Any, ...]] = [
        (name, *(list(part.loc[part["pattern"] == kind, "case"]) for kind in ("steady", "flaky", "once")))
        for name, part in failing.groupby("criterion")
    ]
    rows.sort(key=lambda row: (-len(row[1]), -len(row[2]) - len(row[3])))
    return pd.DataFrame(rows, columns=["criterion", "steady", "flaky", "once"])


def failing_outputs(record: Record) -> dict[str, list[Sample]]:
    """For each criterion, one failing output from each case that fails it."""
    found: dict[str, dict[str, Sample]] = {}
    for sample in record.select("baseline"):
        for verdict in sample.verdicts:
            if verdict.passed is False:
                found.setdefault(verdict.criterion, {}).setdefault(sample.key.case, sample)
    return {name: list(by_case.values()) for name, by_case in found.items()}


def typical_output(record: Record) -> tuple[float | None, float | None]:
    """The mean tokens and seconds of one output. None where that is unknown."""
    outputs = [sample.output for sample in record.select("baseline") if sample.output]
    tokens = [output.tokens for output in outputs if output.tokens is not None]
    return fmean(tokens) if tokens else None, fmean(output.seconds for output in outputs) if outputs else None


def _pattern(passed: int, failed: int, abstained: int) -> str:
    if not failed:
        return "passes" if passed else "abstained" if abstained else "unscored"
    if passed:
        return "flaky"
    return "steady" if failed > 1 else "once"
