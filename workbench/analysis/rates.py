"""Failure rates with their intervals.

As in a score, a cell is one criterion on one case, and counts once however many repeats it has.
"""

import numpy as np
import pandas as pd

from workbench.analysis.checks import Checks, Rows
from workbench.stats.scores import share_interval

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
    cells = (
        checks.assertions[["case", "criterion", "theme", "weight", "cluster"]].take(assertion).reset_index(drop=True)
    )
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
    failed, checks, unscored, shortfall, weight = (
        cells[name].to_numpy(dtype=float) for name in ("failed", "checks", "unscored", "shortfall", "weight")
    )
    # A pair is one case within one group. Sorted, each group's pairs lie together.
    codes, names = zip(*(pd.factorize(cells[key]) for key in (*keys, "case")), strict=True)
    shape = [max(len(each), 1) for each in names]
    pairs, pair = np.unique(np.ravel_multi_index(codes, shape), return_inverse=True)
    _, starts, group = np.unique(pairs // shape[-1], return_index=True, return_inverse=True)

    def by_case(values: np.ndarray) -> np.ndarray:
        return np.bincount(pair, values, len(pairs))

    share, size = by_case(failed / np.maximum(checks, 1)), by_case(checks > 0)
    steady = by_case((failed == checks) & (checks > 1))
    counted = (*map(by_case, (failed, checks, unscored)), size > 0, share > 0, steady > 0)
    totals = {name: np.bincount(group, each).astype(int) for name, each in zip(COUNTS, counted, strict=True)}
    cost = np.bincount(group, by_case(shortfall * weight)) / (weight[checks > 0].sum() or 1)
    estimates = np.full((len(starts), 3), np.nan)
    cluster = np.zeros(len(pairs), dtype=np.intp)
    cluster[pair] = pd.factorize(cells["cluster"])[0]
    for number, members in enumerate(np.split(np.arange(len(pairs)), starts[1:])):
        if len(scored := members[size[members] > 0]):
            copies = np.unique(cluster[scored], return_inverse=True)[1]
            shares, sizes = (np.bincount(copies, each[scored]) for each in (share, size))
            estimates[number] = share_interval(shares, sizes, totals["checks"][number])
    places = np.unravel_index(pairs[starts], shape)
    labels = {key: np.asarray(names[n], dtype=object)[places[n]] for n, key in enumerate(keys)}
    rates = pd.DataFrame({**labels, **dict(zip(RATES, estimates.T, strict=False)), **totals, "cost": cost})
    # Rounded, so that rates which differ only by the order of a sum are ranked by their counts.
    return rates.take(np.lexsort((-totals["failed"], -estimates[:, 0].round(9)))).reset_index(drop=True)
