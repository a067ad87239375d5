"""Criteria, or themes, that fail in the same outputs more often than chance would have it."""

import math

import numpy as np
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
    """`if_failed` is how often `second` fails in outputs that fail `first`, and `if_passed` in those that pass it.

    Only the commonest version and model count, since a weak one fails everything together.
    """
    checks, themes = patterns.checks, patterns.themes
    names = list(themes.loc[themes["failing_cases"] >= FEWEST_CASES, "theme"][:MOST_COMPARED])
    if len(names) < 2:
        return pd.DataFrame(columns=COLUMNS)
    strata = patterns.samples.groupby(["version", "model"], observed=True).size()
    version, model = strata.index[int(strata.argmax())]
    alike = patterns.select() & (checks.samples["version"] == version) & (checks.samples["model"] == model)
    rows = patterns.rows_of(alike)
    theme = pd.Index(names).get_indexer(pd.Index(checks.assertions["theme"].astype(object)))[checks.assertion[rows]]
    rows, theme = rows[theme >= 0], theme[theme >= 0]
    output, samples = pd.factorize(checks.sample[rows])
    case = np.zeros(len(samples), dtype=np.intp)  # copies of a case are one
    case[output] = checks.assertions["cluster"].cat.codes.to_numpy()[checks.assertion[rows]]
    scored, failed = np.zeros((2, len(names), len(samples)), dtype=bool)
    for matrix, flags in ((scored, checks.scored[rows]), (failed, checks.failed[rows])):
        matrix[theme[flags], output[flags]] = True

    # Two intervals of this level fail to overlap about as rarely as one test of their difference errs.
    level = 2 * ndtr(ndtri(1 - RISK / math.comb(len(names), 2)) / math.sqrt(2)) - 1

    def share(failures: np.ndarray, among: np.ndarray) -> Estimate | None:
        tries, hits = np.bincount(case[among]), np.bincount(case[among], failures[among])
        return share_interval(hits[tries > 0], tries[tries > 0], int(among.sum()), level) if among.any() else None

    pairs = []
    for second, first in zip(*np.triu_indices(len(names), 1), strict=True):
        both = failed[first] & failed[second]
        if (cases := np.count_nonzero(np.bincount(case[both]))) >= FEWEST_CASES:
            with_it = share(failed[second], failed[first] & scored[second])
            without = share(failed[second], scored[first] & ~failed[first] & scored[second])
            if with_it and without and with_it.low > without.high:
                pairs.append((names[first], names[second], int(both.sum()), cases, with_it.value, without.value))
    return pd.DataFrame(sorted(pairs, key=lambda pair: pair[5] - pair[4]), columns=COLUMNS)
