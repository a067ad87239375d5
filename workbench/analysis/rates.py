"""Failure rates with their intervals.

As in a score, a cell is one criterion on one case, and counts once however many repeats it has.
"""

import numpy as np
import pandas as pd

from workbench.analysis.checks import Checks, Rows
from workbench.search.scores import share_interval

COUNTS = ["failed", "checks", "unscored", "cases", "failing_cases", "steady_cases"]
RATES = ["rate", "low", "high", *COUNTS, "cost"]


def tally(checks: Checks, rows: Rows, split: str | None = None) -> pd.DataFrame:
    """The cells of these verdicts, apart for each value of `split`, a column of the samples."""
    key = checks.assertion[rows]
    if split:
        values = checks.samples[split].cat
        key = key + values.codes.to_numpy().astype(np.intp)[checks.sample[rows]] * len(checks.assertions)
    cell, keys = pd.factorize(key)
    part, assertion = np.divmod(keys, max(len(checks.assertions), 1))
    scored, failed, short = (
        np.bincount(cell, each[rows], len(keys)) for each in (checks.scored, checks.failed, checks.shortfall)
    )
    cells = checks.assertions[["case", "criterion", "theme", "weight"]].take(assertion).reset_index(drop=True)
    if split:
        cells[split] = pd.Categorical.from_codes(part, values.categories)
    return cells.assign(
        assertion=assertion,
        failed=failed,
        checks=scored,
        unscored=np.bincount(cell, minlength=len(keys)) - scored,
        shortfall=short / np.maximum(scored, 1),
    )


def failure_rates(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each group of cells, most often failed first. A group with nothing scored has no rate.

    `steady_cases` failed one of its criteria every time, in two or more tries. `cost` is the score that it loses.
    """
    scored = cells["checks"] > 0
    parts = cells.assign(
        everything=0,
        cell=scored,
        share=cells["failed"] / cells["checks"].clip(lower=1),
        steady=(cells["failed"] == cells["checks"]) & (cells["checks"] > 1),
        cost=cells["shortfall"] * cells["weight"] / (cells["weight"][scored].sum() or 1),
    )
    groups = keys or ["everything"]
    sums = ["cell", "share", "steady", "cost", "failed", "checks", "unscored"]
    by_case = parts.groupby(list(dict.fromkeys([*groups, "case"])), observed=True)[sums].sum()
    by_case = by_case.assign(
        cases=by_case["cell"] > 0, failing_cases=by_case["failed"] > 0, steady_cases=by_case["steady"] > 0
    )
    grouped = by_case.groupby(level=groups, observed=True)
    totals = grouped[[*COUNTS, "cost"]].sum().astype(dict.fromkeys(COUNTS, int))
    ends = np.cumsum(grouped.size().to_numpy())[:-1]
    shares, weights = (np.split(by_case[column].to_numpy(dtype=float), ends) for column in ("share", "cell"))
    estimates = [
        share_interval(share[weight > 0], weight[weight > 0], checks) if checks else (np.nan,) * 3
        for share, weight, checks in zip(shares, weights, totals["checks"].tolist(), strict=False)
    ]
    totals[["rate", "low", "high"]] = np.array(estimates, dtype=float).reshape(-1, 3)
    rates = totals.reset_index()[[*keys, *RATES]].astype(dict.fromkeys(keys, object))
    return rates.sort_values(["rate", "failed"], ascending=False, kind="stable", ignore_index=True)
