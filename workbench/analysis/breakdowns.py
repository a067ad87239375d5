"""Failure rates across versions, models, runs, tags and cases."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from workbench.analysis.patterns import NO_TAG, Patterns
from workbench.analysis.rates import failure_rates, tally
from workbench.domain.errors import StudyError
from workbench.domain.wording import count

ACROSS = ("case", "tag", "version", "model", "run")
IN_TIME = ("version", "run")


class Basis(NamedTuple):
    """The samples that a breakdown counts, chosen so that its columns differ in as little else as can be."""

    samples: "pd.Series[bool]"
    only_model: str | None = None
    only_shared_cases: int = 0  # how many, if other cases are left out
    cases_differ: bool = False  # the columns share too few cases to keep to those

    def notes(self, across: str) -> Iterator[str]:
        if across == "run":
            yield "Each run's original, on the cases that the run gave it."
        if self.only_model:
            yield f"By {self.only_model} only. Set `model` to see another's versions."
        if self.cases_differ:
            yield f"The {across}s ran on different cases, which may explain a difference."
        if self.only_shared_cases:
            yield f"On the {count(self.only_shared_cases, 'case')} that every {across} ran."


class Breakdown(NamedTuple):
    across: str
    rows: str  # theme or criterion
    rates: pd.DataFrame  # one row for each cell of the table
    totals: pd.DataFrame  # one row for each column, in order, with its `label`
    basis: Basis
    all_columns: int  # with those that were not kept

    def grid(self, rows: list[str]) -> dict[str, list[dict[Any, Any] | None]]:
        """For each of these rows, its rates in each column, or None where it has no checks."""
        cells = {(rates[self.rows], rates[self.across]): rates for rates in self.rates.to_dict("records")}
        columns = list(self.totals[self.across])
        return {row: [cells.get((row, column)) for column in columns] for row in rows}


def break_down(
    patterns: Patterns, across: str, rows: str = "theme", *, only: list[str] | None = None, most: int | None = None
) -> Breakdown:
    """`only` names the rows wanted. `most` columns are kept: the latest versions or runs, or else the worst."""
    checks, basis = patterns.checks, _basis(patterns, across)
    cells = _cells(patterns, across, basis)
    sums = cells.groupby(across, observed=True)[["failed", "checks"]].sum()
    if across in IN_TIME:
        oldest_first = checks.labels if across == "version" else checks.runs["run"]
        columns = [value for value in oldest_first if value in sums.index][-(most or len(sums)) :]
    else:
        columns = list((sums["failed"] / sums["checks"]).sort_values(ascending=False, kind="stable").index[:most])
    cells = cells[cells[across].isin(columns)]
    totals = failure_rates(cells, across).drop(columns="cost").set_index(across).loc[columns].reset_index()
    totals["label"] = [checks.labels[value] for value in columns] if across == "version" else columns
    wanted = cells if only is None else cells[cells[rows].isin(only)]
    return Breakdown(across, rows, failure_rates(wanted, rows, across).drop(columns="cost"), totals, basis, len(sums))


def failure_cells(patterns: Patterns, by: str | None = None) -> pd.DataFrame:
    """The tidy frame behind every rate: a row for each criterion on each case, and for each value of `by`.

    `by` is tag, version, model or run. `attrs["note"]` says what was left out so that those compare fairly.
    """
    if (across := by or "case") not in ACROSS:
        raise StudyError(f"`by` is `{by}`. Choose from: {', '.join(ACROSS[1:])}.")
    basis = _basis(patterns, across)
    cells = _cells(patterns, across, basis).sort_values("assertion", kind="stable")
    names = list(dict.fromkeys([across, "case", "criterion", "theme"]))
    frame = cells[[*names, "failed", "checks", "unscored", "shortfall", "weight", "stands_for", "cluster"]]
    frame = frame.astype(dict.fromkeys([*names, "cluster"], str) | dict.fromkeys(["failed", "checks", "unscored"], int))
    if across == "version":
        frame["version"] = frame["version"].map(patterns.checks.labels)
    frame.attrs["note"] = " ".join(basis.notes(across))
    return frame.reset_index(drop=True)


def what_is_counted(table: Breakdown) -> str:
    what, sentences = table.across, list(table.basis.notes(table.across))
    if len(table.totals) < table.all_columns:
        which = "latest" if what in IN_TIME else "worst"
        sentences.append(f"The {which} {len(table.totals)} of {table.all_columns:,} {what}s are shown.")
    return " ".join(sentences)


def over_time(patterns: Patterns) -> pd.DataFrame:
    """The failure rate of each run's original, oldest first. `changed` says what differs from that model's last run."""
    cells = tally(patterns.checks, patterns.checks.verdicts_of(patterns.select(fair="original")), "run")
    rates = failure_rates(cells, "run").drop(columns="cost").dropna(subset="rate").set_index("run")
    runs = patterns.checks.runs[["run", "created", "model", "original", "setup"]].join(rates, on="run", how="inner")
    before = runs.groupby("model")[["original", "setup"]].shift()
    differs = before.notna() & (before != runs[["original", "setup"]])
    runs["changed"] = ""
    runs.loc[differs["original"], "changed"] = "skill"
    runs.loc[differs["setup"], "changed"] = "cases or criteria"
    return runs.drop(columns="setup").rename(columns={"original": "version"}).reset_index(drop=True)


def _cells(patterns: Patterns, across: str, basis: Basis) -> pd.DataFrame:
    checks = patterns.checks
    if across == "tag":
        return patterns.cells.merge(checks.tags, how="left", on="case").fillna({"tag": NO_TAG})
    return patterns.cells if across == "case" else tally(checks, checks.verdicts_of(basis.samples), across)


def _basis(patterns: Patterns, across: str) -> Basis:
    samples = patterns.checks.samples
    if across in ("case", "tag"):
        return Basis(patterns.select())
    if across == "run":
        return Basis(patterns.select(fair="original"))
    chosen, model = patterns.select(fair="measured" if across == "version" else None), None
    if across == "version" and samples.loc[chosen, "model"].nunique() > 1:
        by_model = samples[chosen].groupby("model", observed=True).agg(n=("version", "nunique"), age=("age", "min"))
        model = str(by_model.sort_values(["n", "age"], ascending=[False, True]).index[0])  # with the most versions
        chosen = chosen & (samples["model"] == model)
    pairs = samples.loc[chosen, [across, "case"]].drop_duplicates()
    cases_by_column = pairs.groupby(across, observed=True).size()
    columns_by_case = pairs.groupby("case", observed=True).size()
    shared = columns_by_case.index[columns_by_case == len(cases_by_column)]
    if len(shared) == len(columns_by_case):
        return Basis(chosen, model)
    if 2 * len(shared) < cases_by_column.min():
        return Basis(chosen, model, cases_differ=True)
    return Basis(chosen & samples["case"].isin(shared), model, only_shared_cases=len(shared))
