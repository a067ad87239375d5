"""The outputs and the reasons behind a failure rate."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.breakdowns import Breakdown
from workbench.analysis.checks import Rows
from workbench.analysis.patterns import NO_TAG, Patterns
from workbench.domain.cases import Case
from workbench.domain.likeness import cluster
from workbench.domain.samples import Sample, SampleKey

MOST_REASONS = 200  # that are read and grouped
SAME_REASON = 0.5


class Example(NamedTuple):
    run: str
    version: str  # its label
    sample: Sample
    case: Case
    criteria: list[str]  # the ids that were asked about


def rows_about(patterns: Patterns, key: str, value: str | None, rows: Rows | None = None) -> Rows:
    """The verdicts of one theme or criterion. None stands for all."""
    rows = patterns.rows if rows is None else rows
    checks = patterns.checks
    return rows if value is None else rows[(checks.assertions[key] == value).to_numpy()[checks.assertion[rows]]]


def rows_in_cell(patterns: Patterns, table: Breakdown, row: str | None, column: str | None) -> Rows:
    """The verdicts that one cell of a breakdown counts. None stands for all rows, or all columns."""
    samples, tags, chosen = patterns.checks.samples, patterns.checks.tags, table.samples
    if column is None:
        chosen = patterns.select()
    elif table.across != "tag":
        chosen = chosen & (samples[table.across] == column)
    elif column == NO_TAG:
        chosen = chosen & ~samples["case"].isin(tags["case"])
    else:
        chosen = chosen & samples["case"].isin(tags.loc[tags["tag"] == column, "case"])
    return rows_about(patterns, table.rows, row, patterns.rows_of(chosen))


def examples(patterns: Patterns, rows: Rows, most: int = 3, skip: int = 0) -> tuple[list[Example], int]:
    """Some of the outputs behind these verdicts, and how many there are.

    Failing ones come first, one from each case before any case has two, the latest run's before older ones.
    """
    checks = patterns.checks
    of_row, numbers = pd.factorize(checks.sample[rows])
    failed, unscored = (
        np.bincount(of_row, flags, len(numbers)) > 0 for flags in (checks.failed[rows], ~checks.scored[rows])
    )
    outputs = checks.samples[["case", "age"]].take(numbers).assign(rank=np.where(failed, 0, np.where(unscored, 1, 2)))
    outputs = outputs.sort_values("age", kind="stable")
    alike = outputs.groupby(["rank", "case"], observed=True)["age"]
    order = np.lexsort((-alike.transform("size"), outputs["age"], alike.cumcount(), outputs["rank"]))
    found = []
    for number in outputs.index[order[skip : skip + most]]:
        run, version, case, repeat = checks.samples.loc[number, ["run", "version", "case", "repeat"]]
        record = checks.record(run)
        if (key := SampleKey(version, case, int(repeat))) not in record.samples:
            record.refresh()
        asked = checks.assertions["id"].take(checks.assertion[rows[checks.sample[rows] == number]])
        label = checks.labels.get(version, "trial version")
        found.append(Example(run, label, record.samples[key], record.cases[case], list(asked)))
    return found, len(outputs)


def common_reasons(patterns: Patterns, rows: Rows) -> pd.DataFrame:
    """The reasons given for these verdicts' failures, with those alike counted as one. Commonest first.

    Of many failures an even spread is read, and `of` is how many that was.
    """
    failed = rows[patterns.checks.failed[rows]]
    read = failed[np.linspace(0, len(failed) - 1, min(len(failed), MOST_REASONS)).astype(int)]
    shapes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for reason in patterns.checks.reasons(read):
        shapes[re.sub(r"\d+", "0", reason)][reason or "No reason was given."] += 1
    texts = list(shapes)
    groups = [sum((shapes[texts[number]] for number in group), Counter[str]()) for group in cluster(texts, SAME_REASON)]
    groups.sort(key=lambda group: -group.total())
    found = [(group.most_common(1)[0][0], group.total(), len(read), len(group) > 1) for group in groups]
    return pd.DataFrame(found, columns=["reason", "failures", "of", "varies"]).assign(sampled=len(read) < len(failed))
