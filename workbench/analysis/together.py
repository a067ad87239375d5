"""Criteria, or themes, that fail in the same outputs more often than chance would have it."""

import math

import pandas as pd
from scipy.special import ndtr, ndtri

from workbench.analysis.patterns import Patterns
from workbench.domain.results import Estimate
from workbench.stats.sampling import effective_count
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
    failed, stands_for = (frame.reindex(columns=names) for frame in _failures_by_output(patterns))
    # Two intervals of this level fail to overlap about as rarely as one test of their difference errs.
    level = 2 * ndtr(ndtri(1 - RISK / math.comb(len(names), 2)) / math.sqrt(2)) - 1
    pairs = []
    for place, first in enumerate(names):
        costlier, failing, passing = failed[names[:place]], failed[first] == 1, failed[first] == 0
        weights = stands_for[names[:place]].clip(lower=stands_for[first].to_numpy(), axis="index")  # the rarer decides
        both = costlier[failing].groupby("cluster").sum()
        if_failed, if_passed = (_rates(costlier[side], weights[side], level) for side in (failing, passing))
        for second, cases in (both > 0).sum().items():
            with_it, without = if_failed.get(second), if_passed.get(second)
            if cases >= FEWEST_CASES and with_it and without and with_it.low > without.high:
                pairs.append((first, second, int(both[second].sum()), cases, with_it.value, without.value))
    return pd.DataFrame(sorted(pairs, key=lambda pair: pair[5] - pair[4]), columns=COLUMNS)


def _failures_by_output(patterns: Patterns) -> list[pd.DataFrame]:
    """A row for each output and a column for each theme: 1 if it failed, 0 if it passed, and missing if unscored.

    A second frame has what each stands for.
    Only the commonest version and model count, since a weak one fails everything together.
    """
    checks, samples = patterns.checks, patterns.checks.samples
    sizes = patterns.samples.groupby(["version", "model"], observed=True).size()
    version, model = sizes.index[int(sizes.argmax())]
    verdicts = checks.verdicts_of(patterns.select() & (samples["version"] == version) & (samples["model"] == model))
    scored = verdicts.loc[verdicts["checks"] > 0, ["sample", "assertion", "failed", "stands_for"]]
    scored = scored.join(checks.assertions[["cluster", "theme"]], on="assertion")
    most = scored.groupby(["sample", "theme"], observed=True)[["failed", "stands_for"]].max()
    clusters = pd.Index(scored.groupby("sample")["cluster"].first().cat.codes, name="cluster")
    return [most[name].unstack().set_axis(clusters) for name in most]


def _rates(outcomes: pd.DataFrame, weights: pd.DataFrame, level: float) -> dict[object, Estimate]:
    """For each theme that was tried, from its sums by cluster."""
    failures, tries = (frame.groupby("cluster").sum() for frame in (outcomes * weights.to_numpy(), weights))
    return {
        theme: share_interval(failed[tried > 0], tried[tried > 0], effective_count(weights[theme].dropna()), level)
        for theme, failed, tried in zip(tries, failures.to_numpy().T, tries.to_numpy().T, strict=True)
        if tried.any()
    }
