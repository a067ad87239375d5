"""Criteria, or themes, that fail in the same outputs more often than chance would have it."""

import math

import pandas as pd
from scipy.special import ndtr, ndtri

from workbench.analysis.patterns import Patterns
from workbench.domain.results import Estimate
from workbench.stats.scores import share_interval

MOST_COMPARED = 25
FEWEST_CASES = 3  # on which both must have failed
RISK = 0.1  # of naming any pair when all fail independently
COLUMNS = ["first", "second", "both", "cases", "if_failed", "if_passed"]


def fail_together(patterns: Patterns) -> pd.DataFrame:
    """`if_failed` is how often `second` fails in outputs that fail `first`, and `if_passed` in those that pass it."""
    themes = patterns.themes
    names = list(themes.loc[themes["failing_cases"] >= FEWEST_CASES, "theme"][:MOST_COMPARED])
    if len(names) < 2:
        return pd.DataFrame(columns=COLUMNS)
    failed = _failures_by_output(patterns).reindex(columns=names)
    # Two intervals of this level fail to overlap about as rarely as one test of their difference errs.
    level = 2 * ndtr(ndtri(1 - RISK / math.comb(len(names), 2)) / math.sqrt(2)) - 1
    pairs = []
    for place, first in enumerate(names):
        costlier = failed[names[:place]]
        failing = costlier[failed[first] == 1].groupby("cluster")
        passing = costlier[failed[first] == 0].groupby("cluster")
        both = failing.sum()
        if_failed, if_passed = _rates(both, failing.count(), level), _rates(passing.sum(), passing.count(), level)
        for second, cases in (both > 0).sum().items():
            with_it, without = if_failed.get(second), if_passed.get(second)
            if cases >= FEWEST_CASES and with_it and without and with_it.low > without.high:
                pairs.append((first, second, int(both[second].sum()), cases, with_it.value, without.value))
    return pd.DataFrame(sorted(pairs, key=lambda pair: pair[5] - pair[4]), columns=COLUMNS)


def _failures_by_output(patterns: Patterns) -> pd.DataFrame:
    """A row for each output and a column for each theme: 1 if it failed, 0 if it passed, and missing if unscored.

    Only the commonest version and model count, since a weak one fails everything together.
    """
    checks, samples = patterns.checks, patterns.checks.samples
    sizes = patterns.samples.groupby(["version", "model"], observed=True).size()
    version, model = sizes.index[int(sizes.argmax())]
    verdicts = checks.verdicts_of(patterns.select() & (samples["version"] == version) & (samples["model"] == model))
    scored = verdicts.loc[verdicts["checks"] > 0, ["sample", "assertion", "failed"]]
    scored = scored.join(checks.assertions[["cluster", "theme"]], on="assertion")
    failed = scored.groupby(["sample", "theme"], observed=True)["failed"].max().unstack()
    return failed.set_axis(pd.Index(scored.groupby("sample")["cluster"].first().cat.codes, name="cluster"))


def _rates(failures: pd.DataFrame, tries: pd.DataFrame, level: float) -> dict[object, Estimate]:
    """For each theme that was tried, from its counts by cluster."""
    return {
        theme: share_interval(failed[tried > 0], tried[tried > 0], tried.sum(), level)
        for theme, failed, tried in zip(tries, failures.to_numpy().T, tries.to_numpy().T, strict=True)
        if tried.any()
    }
