"""Failure rates across versions, models, runs, tags and cases."""

from typing import NamedTuple

import pandas as pd

from workbench.analysis.patterns import NO_TAG, Patterns, count
from workbench.analysis.rates import failure_rates, tally

ACROSS = ("case", "tag", "version", "model", "run")


class Breakdown(NamedTuple):
    across: str
    rows: str  # theme or criterion
    rates: pd.DataFrame  # one row for each cell of the table
    totals: pd.DataFrame  # one row for each column, in order, with its `label`
    samples: "pd.Series[bool]"  # those that were counted
    note: str


def break_down(
    patterns: Patterns, across: str, rows: str = "theme", *, only: list[str] | None = None, most: int | None = None
) -> Breakdown:
    """`only` names the rows wanted. `most` columns are kept: the latest versions or runs, or else the worst."""
    checks = patterns.checks
    samples, note = _comparable(patterns, across)
    cells = patterns.cells if across in ("case", "tag") else tally(checks, patterns.rows_of(samples), across)
    if across == "tag":
        cells = cells.astype({"case": object}).merge(checks.tags, how="left", on="case").fillna({"tag": NO_TAG})
    present = set(cells[across].unique())
    in_time = {"version": list(checks.labels), "run": list(checks.runs["run"])}.get(across)
    if in_time:
        columns = [value for value in in_time if value in present][-(most or len(in_time)) :]
    else:
        sums = cells.groupby(across, observed=True)[["failed", "checks"]].sum()
        columns = list((sums["failed"] / sums["checks"]).sort_values(ascending=False, kind="stable").index[:most])
    if len(columns) < len(present):
        note += f" The {'latest' if in_time else 'worst'} {len(columns)} of {len(present):,} {across}s are shown."
    cells = cells[cells[across].isin(columns)]
    totals = failure_rates(cells, [across]).drop(columns="cost").set_index(across).loc[columns].reset_index()
    totals["label"] = [checks.labels[value] for value in columns] if across == "version" else columns
    wanted = cells if only is None else cells[cells[rows].isin(only)]
    return Breakdown(
        across, rows, failure_rates(wanted, [rows, across]).drop(columns="cost"), totals, samples, note.strip()
    )


def over_time(patterns: Patterns) -> pd.DataFrame:
    """The failure rate of each run's original, oldest first. `changed` says what differs from that model's last run."""
    cells = tally(patterns.checks, patterns.rows_of(patterns.select(fair="original")), "run")
    rates = failure_rates(cells, ["run"]).drop(columns="cost").dropna(subset="rate").set_index("run")
    runs = patterns.checks.runs[["run", "created", "model", "original", "setup"]].join(rates, on="run", how="inner")
    before = runs.groupby("model")[["original", "setup"]].shift()
    skill, setup = (before[key].notna() & (before[key] != runs[key]) for key in ("original", "setup"))
    runs["changed"] = ["cases or criteria" if b else "skill" if a else "" for a, b in zip(skill, setup, strict=True)]
    return runs.drop(columns="setup").rename(columns={"original": "version"}).reset_index(drop=True)


def _comparable(patterns: Patterns, across: str) -> tuple["pd.Series[bool]", str]:
    """Samples whose columns differ in as little else as can be, and what to say of them."""
    samples = patterns.checks.samples
    if across in ("case", "tag"):
        return patterns.select(), ""
    if across == "run":
        return patterns.select(fair="original"), "Each run's original, on the cases that the run gave it."
    chosen, note = patterns.select(fair="measured" if across == "version" else None), ""
    if across == "version" and samples.loc[chosen, "model"].nunique() > 1:
        chosen = chosen & (samples["model"] == patterns.reference["model"])
        note = f"By {patterns.reference['model']} only. "
    pairs = samples.loc[chosen, [across, "case"]].drop_duplicates()
    sizes, reach = pairs.groupby(across, observed=True).size(), pairs.groupby("case", observed=True).size()
    shared = reach.index[reach == len(sizes)]
    if len(shared) == len(reach):
        return chosen, note
    if 2 * len(shared) < sizes.min():
        return chosen, f"{note}The {across}s ran on different cases, which may explain a difference."
    return chosen & samples["case"].isin(shared), f"{note}On the {count(len(shared), 'case')} that every {across} ran."
