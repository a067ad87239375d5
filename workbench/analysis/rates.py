"""Failure rates with their intervals.

As in a score, a cell is one criterion on one case, and counts once however many repeats it has. Copies of a case are
one cluster, and an interval rests on the spread between clusters. A cell of a judged sample of a log counts for all
the conversations that it stands for, in rates but not in counts.
"""

import numpy as np
import pandas as pd

from workbench.analysis.checks import Checks
from workbench.stats.scores import share_interval

ESTIMATE = ["rate", "low", "high"]
COUNTS = ["failed", "checks", "unscored", "cases", "failing_cases", "steady_cases"]


def tally(checks: Checks, verdicts: pd.DataFrame, *split: str, earlier: bool = False) -> pd.DataFrame:
    """The cells of these verdicts, apart for each value of `split`, which are columns of the samples.

    A case has the criteria of the latest of these runs that scored it. `earlier` keeps the others, as not `current`.
    """
    changed = checks.runs["setup"].nunique() > 1
    of_sample = {name: checks.samples[name].array for name in [*split, *["age"] * changed]}
    verdicts = verdicts.assign(**{name: each.take(verdicts["sample"].to_numpy()) for name, each in of_sample.items()})
    means = ["shortfall", "stands_for"]
    grouped = verdicts.groupby(["assertion", *split], sort=False, observed=True)
    cells = grouped[["failed", "checks", "unscored", *means]].sum()
    cells[means] = cells[means].div(cells["checks"].clip(lower=1), axis="index")
    about = checks.assertions[["case", "cluster", "criterion", "theme", "weight"]]
    cells = cells.reset_index().join(about, on="assertion").assign(current=True)
    if changed:
        age = pd.Series(grouped["age"].min().to_numpy())
        latest = age.where(cells["checks"] > 0).groupby([cells[key] for key in ("case", *split)], observed=True)
        cells["current"] = ~(age > latest.transform("min"))
    return cells if earlier else cells[cells["current"]]


def failure_rates(cells: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """For each group of cells, most often failed first. A group with nothing scored has no rate.

    `steady_cases` failed one of its criteria every time, in two or more tries. `cost` is the score that it loses.
    """
    failed, checks, unscored, shortfall, stands_for = (
        cells[name].to_numpy(dtype=float) for name in ("failed", "checks", "unscored", "shortfall", "stands_for")
    )
    weight = cells["weight"].to_numpy(dtype=float) * stands_for
    # Groups, clusters and cases go by numbers, which is several times quicker than by names.
    group = cells.groupby(list(keys), sort=False, observed=True).ngroup().to_numpy()
    cluster, case = (group * len(cells) + cells[name].factorize()[0] for name in ("cluster", "case"))
    counts = pd.DataFrame(
        {
            "failed": failed,
            "checks": checks,
            "unscored": unscored,
            "cases": _once_for_each(case, checks > 0),
            "failing_cases": _once_for_each(case, failed > 0),
            "steady_cases": _once_for_each(case, (failed == checks) & (checks > 1)),
            "cost": shortfall * weight / (weight[checks > 0].sum() or 1),
            "cells": stands_for,
            "share": stands_for * failed / checks.clip(min=1),
            "weights": stands_for * checks,
            "squares": stands_for**2 * checks,
        },
        dtype=float,
    )
    totals, clusters = counts.groupby(group).sum(), counts.groupby(cluster).sum()
    first_cells = np.unique(group, return_index=True)[1]
    rates = pd.DataFrame(
        {key: np.asarray(cells[key].array.take(first_cells), dtype=object) for key in keys}
        | dict(zip(ESTIMATE, _estimates(clusters, clusters.index // len(cells)).T, strict=True))
        | {name: totals[name].to_numpy(dtype=int) for name in COUNTS}
        | {"cost": totals["cost"].to_numpy()}
    )
    # Rounded, so that rates which differ only by the order of a sum are ranked by their counts.
    return rates.sort_values(["rate", "failed"], ascending=False, key=lambda column: column.round(9), ignore_index=True)


def _once_for_each(case: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Keeps the first flag of each case, so that a sum counts cases."""
    return flags & ~pd.Index(np.where(flags, case, -1)).duplicated()


def _estimates(clusters: pd.DataFrame, group: pd.Index) -> np.ndarray:
    """The rate and interval of each group, from the sums of its clusters."""
    share, cells, weights, squares = (clusters[name].to_numpy() for name in ("share", "cells", "weights", "squares"))
    groups = clusters.groupby(group).indices
    estimates = np.full((len(groups), len(ESTIMATE)), np.nan)
    for number in range(len(groups)):
        members = np.asarray(groups[number])
        if len(scored := members[cells[members] > 0]):
            checks = weights[scored].sum() ** 2 / squares[scored].sum()  # unequal ones are worth fewer (Kish)
            estimates[number] = share_interval(share[scored], cells[scored], checks)
    return estimates
