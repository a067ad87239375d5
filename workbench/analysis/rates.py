"""Failure rates with their intervals.

As in a score, a cell is one criterion on one case, and counts once however many repeats it has. Copies of a case are
one cluster, and an interval rests on the spread between clusters.
"""

import pandas as pd

from workbench.analysis.checks import Checks
from workbench.stats.scores import share_interval

ESTIMATE = ["rate", "low", "high"]
COUNTS = ["failed", "checks", "unscored", "cases", "failing_cases", "steady_cases"]


def tally(checks: Checks, verdicts: pd.DataFrame, split: str | None = None) -> pd.DataFrame:
    """The cells of these verdicts, apart for each value of `split`, a column of the samples."""
    keys = ["assertion"]
    if split:
        verdicts = verdicts.assign(**{split: checks.samples[split].array.take(verdicts["sample"].to_numpy())})
        keys.append(split)
    grouped = verdicts.groupby(keys, sort=False, observed=True)
    cells = grouped[["failed", "checks", "shortfall"]].sum()
    cells["unscored"] = grouped.size() - cells["checks"]
    cells["shortfall"] /= cells["checks"].clip(lower=1)
    about = checks.assertions[["case", "cluster", "criterion", "theme", "weight"]]
    return cells.reset_index().join(about, on="assertion")


def failure_rates(cells: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """For each group of cells, most often failed first. A group with nothing scored has no rate.

    `steady_cases` failed one of its criteria every time, in two or more tries. `cost` is the score that it loses.
    """
    scored = cells["checks"] > 0
    cells = cells[[*dict.fromkeys([*keys, "cluster", "case"]), "failed", "checks", "unscored"]].assign(
        cells=scored,
        share=cells["failed"] / cells["checks"].clip(lower=1),
        steady=(cells["failed"] == cells["checks"]) & (cells["checks"] > 1),
        cost=cells["shortfall"] * cells["weight"] / (cells.loc[scored, "weight"].sum() or 1),
    )
    cases = _sum_by(cells, *keys, "cluster", "case")
    cases[["cases", "failing_cases", "steady_cases"]] = cases[["cells", "failed", "steady"]] > 0
    rates = _sum_by(cases, *keys).join(_estimates(_sum_by(cases, *keys, "cluster"), *keys))
    rates = rates[[*ESTIMATE, *COUNTS, "cost"]].astype(dict.fromkeys(COUNTS, int)).reset_index()
    # Rounded, so that rates which differ only by the order of a sum are ranked by their counts.
    ranked = rates.sort_values(["rate", "failed"], ascending=False, key=lambda column: column.round(9))
    return ranked.astype(dict.fromkeys(keys, object)).infer_objects().reset_index(drop=True)


def _sum_by(frame: pd.DataFrame, *keys: str) -> pd.DataFrame:
    return frame.groupby(list(dict.fromkeys(keys)), sort=False, observed=True).sum()


def _estimates(clusters: pd.DataFrame, *keys: str) -> pd.DataFrame:
    clusters = clusters[clusters["cells"] > 0]
    grouped = clusters.groupby(list(keys), sort=False, observed=True)
    # On arrays, since a frame for each of a thousand criteria would take seconds.
    share, cells, checks = (clusters[name].to_numpy() for name in ("share", "cells", "checks"))
    members = clusters.groupby(grouped.ngroup().to_numpy()).indices
    estimates = [share_interval(share[own], cells[own], checks[own].sum()) for _, own in sorted(members.items())]
    return pd.DataFrame(estimates, index=grouped.size().index, columns=ESTIMATE, dtype=float)
