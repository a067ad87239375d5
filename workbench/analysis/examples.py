"""The outputs and the reasons behind a failure rate."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.breakdowns import Breakdown
from workbench.analysis.checks import Checks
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
    folder: Path  # of its run


def verdicts_about(patterns: Patterns, key: str, value: str, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Those of one theme or criterion."""
    wanted = (patterns.checks.assertions[key] == value).to_numpy()
    return verdicts[wanted[verdicts["assertion"]]]


def verdicts_in_cell(patterns: Patterns, table: Breakdown, row: str, column: str | None) -> pd.DataFrame:
    """Those that one cell of a breakdown counts. With no column, those of the row's total."""
    checks = patterns.checks
    if column is None:
        return verdicts_about(patterns, table.rows, row, patterns.verdicts)
    if table.across != "tag":
        in_column = checks.samples[table.across] == column
    elif column == NO_TAG:
        in_column = ~checks.samples["case"].isin(checks.tags["case"])
    else:
        in_column = checks.tagged(column)
    return verdicts_about(patterns, table.rows, row, checks.verdicts_of(table.basis.samples & in_column))


def examples(patterns: Patterns, verdicts: pd.DataFrame, most: int = 3, skip: int = 0) -> tuple[list[Example], int]:
    """Some of the outputs behind these verdicts, and how many there are.

    Failing ones come first, one from each case before any case has two, the latest run's before older ones.
    """
    checks = patterns.checks
    about = verdicts.groupby("sample")[["failed", "unscored"]].sum()
    rank = np.select([about["failed"] > 0, about["unscored"] > 0], [0, 1], default=2)
    outputs = checks.samples.loc[about.index, ["case", "age"]].assign(rank=rank).sort_values("age", kind="stable")
    alike = outputs.groupby(["rank", "case"], observed=True)["age"]
    order = np.lexsort((-alike.transform("size"), outputs["age"], alike.cumcount(), outputs["rank"]))  # last key first
    chosen = checks.samples.loc[outputs.index[order[skip : skip + most]], ["run", "version", "case", "repeat"]]
    found = []
    for number, (run, version, case, repeat) in zip(chosen.index, chosen.to_numpy(), strict=True):
        asked = checks.assertions["id"].take(verdicts["assertion"][verdicts["sample"] == number])
        label = checks.labels.get(version, "another prompt" if checks.of_log else "trial version")
        stored = _stored(checks, run, SampleKey(version, case, int(repeat)))
        found.append(Example(run, label, *stored, list(asked), checks.source.runs_dir / run))
    return found, len(outputs)


def _stored(checks: Checks, run: str, key: SampleKey) -> tuple[Sample, Case]:
    if checks.of_log:
        return checks.log(run).sample(key.case)
    if key not in (record := checks.record(run)).samples:
        record.refresh()
    return record.samples[key], record.cases[key.case]


def common_reasons(patterns: Patterns, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The reasons given for these verdicts' failures, with those alike counted as one. Commonest first.

    Of many failures an even spread is read, and `of` is how many that was.
    """
    failed = verdicts[verdicts["failed"] > 0]
    read = failed.iloc[np.linspace(0, len(failed) - 1, min(len(failed), MOST_REASONS)).astype(int)]
    shapes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for reason in patterns.checks.reasons(read):
        shapes[re.sub(r"\d+", "0", reason)][reason or "No reason was given."] += 1
    texts = list(shapes)
    groups = [sum((shapes[texts[number]] for number in group), Counter[str]()) for group in cluster(texts, SAME_REASON)]
    groups.sort(key=lambda group: -group.total())
    found = [(group.most_common(1)[0][0], group.total(), len(read), len(group) > 1) for group in groups]
    return pd.DataFrame(found, columns=["reason", "failures", "of", "varies"]).assign(sampled=len(read) < len(failed))
