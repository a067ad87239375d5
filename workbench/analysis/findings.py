"""The costliest failures, each with what the evidence says about its cause."""

from collections import Counter
from typing import Any, Literal, NamedTuple

import pandas as pd

from workbench.analysis.examples import Example, common_reasons, examples, verdicts_about
from workbench.analysis.patterns import Patterns
from workbench.analysis.rates import failure_rates, tally
from workbench.criteria.checks import CUT_OFF
from workbench.domain.themes import OTHER
from workbench.domain.wording import LEVEL
from workbench.stats.scores import share_interval

MOST_RULES = 2
MOST_COMPARED = 30  # failing outputs, each of another case
NEARLY_ALWAYS = 0.7  # a rate surely above this is no bad luck, however few repeats it has
FEWEST_CASES = 3  # that make a pattern
NOTABLE_CUT_OFF = 0.25  # of the failures


class SameOutput(NamedTuple):
    text: str
    cases: int
    compared: int


class HardTag(NamedTuple):
    gap: float  # between the two rates' intervals
    tag: str
    rate: float
    rate_elsewhere: float


class Spread(NamedTuple):
    """How a theme fails for one model and version. Pooled, one that always fails and one that never does look flaky."""

    of: str  # empty if there is no other
    rates: dict[Any, Any]
    repeated_cases: int  # the failing ones that ran more than once

    @property
    def steadiness(self) -> Literal["never", "nearly always", "unknown", "steady", "flaky"]:
        if not self.rates["failed"]:
            return "never"
        if 2 * self.repeated_cases < self.rates["failing_cases"]:
            return "nearly always" if self.rates["low"] > NEARLY_ALWAYS else "unknown"
        return "steady" if 2 * self.rates["steady_cases"] >= self.repeated_cases else "flaky"


class ThemeFinding(NamedTuple):
    theme: str
    rates: dict[Any, Any]  # its row of `Patterns.themes`
    criteria: pd.DataFrame  # its failing ones, most often failed first
    rules: pd.DataFrame  # the most broken of those that it tests
    stated: list[str]  # the rules that its failing criteria name, which may be in a reference file
    reasons: pd.DataFrame
    example: Example
    spreads: list[Spread]  # most often failed first
    same_output: SameOutput | None  # that most failing cases got
    hard_tag: HardTag | None

    @property
    def wording(self) -> str | None:
        """If it is one criterion."""
        return self.criteria["wording"].iloc[0] if self.rates["criteria"] == 1 else None

    @property
    def cut_off(self) -> float | None:
        """The share of its failures that were cut off at the limit, if that is notable."""
        failures = self.reasons["failures"]
        share = failures[self.reasons["reason"] == CUT_OFF].sum() / failures.sum()
        return share if share >= NOTABLE_CUT_OFF else None


def findings(patterns: Patterns, most: int = 3) -> list[ThemeFinding]:
    failing = patterns.themes.query("failed > 0")
    others_last = failing.sort_values("theme", key=lambda name: name == OTHER, kind="stable")
    return [_finding(patterns, rates) for rates in others_last.head(most).to_dict("records")]


def _finding(patterns: Patterns, rates: dict[Any, Any]) -> ThemeFinding:
    theme = rates["theme"]
    verdicts = verdicts_about(patterns, "theme", theme, patterns.verdicts)
    cells = patterns.cells[patterns.cells["theme"] == theme]
    failing = cells[cells["failed"] > 0]
    broken = patterns.rule_cells.loc[lambda cell: cell["theme"] == theme].groupby("rule")["failed"].sum()
    stated = patterns.checks.assertions["rule"].take(failing["assertion"])
    criteria = failure_rates(cells, "criterion").query("failed > 0")
    outputs, _ = examples(patterns, verdicts, min(rates["failing_cases"], MOST_COMPARED))
    return ThemeFinding(
        theme,
        rates,
        criteria=criteria.join(patterns.criteria.set_index("criterion")["wording"], on="criterion"),
        rules=patterns.rules.loc[broken[broken > 0].nlargest(MOST_RULES).index.astype(int)],
        stated=list(stated[stated != ""].unique()[:MOST_RULES]),
        reasons=common_reasons(patterns, verdicts),
        example=outputs[0],
        spreads=_spreads(patterns, verdicts),
        same_output=None if patterns.checks.of_log else _same_output(outputs),  # a last reply may be any goodbye
        hard_tag=_hard_tag(patterns.checks.tags, cells),
    )


def _spreads(patterns: Patterns, verdicts: pd.DataFrame) -> list[Spread]:
    checks = patterns.checks
    cells = tally(checks, verdicts, "run", "version", earlier=True).query("checks > 0")
    cells = cells.astype({"run": object}).join(checks.runs.set_index("run")[["model", "conditions"]], on="run")
    cells = cells.fillna({"model": "an outside agent"})
    first_run = cells.groupby(["model", "conditions"])["run"].transform("first")
    settings = cells.groupby("model")["conditions"].transform("nunique") > 1
    names = [
        cells["model"].where(~settings, cells["model"] + " as set in run " + first_run),
        cells["version"].astype(object).map(checks.labels).fillna("trial versions"),
    ]
    told = [each.astype(object) for each in names if each.nunique() > 1]
    cells["of"] = told[0] + ", " + told[1] if len(told) == 2 else told[0] if told else ""
    sums = dict.fromkeys(["failed", "checks", "unscored"], "sum")
    firsts = dict.fromkeys(["case", "cluster", "weight", "shortfall", "stands_for"], "first")
    cells = cells.groupby(["of", "assertion"], as_index=False).agg(sums | firsts)
    repeated = cells.query("failed > 0 and checks > 1").groupby("of")["case"].nunique()
    return [Spread(row["of"], row, repeated.get(row["of"], 0)) for row in failure_rates(cells, "of").to_dict("records")]


def _same_output(failing: list[Example]) -> SameOutput | None:
    texts = Counter(" ".join(example.sample.output.text.split()) for example in failing if example.sample.output)
    for text, cases in texts.most_common(1):
        if cases >= FEWEST_CASES and 2 * cases > len(failing):
            return SameOutput(text, cases, len(failing))
    return None


def _hard_tag(tags: pd.DataFrame, cells: pd.DataFrame) -> HardTag | None:
    """The tag whose cases fail clearly more than the rest, if there is one."""
    scored = cells.query("checks > 0").assign(share=lambda cell: cell["stands_for"] * cell["failed"] / cell["checks"])
    level = 1 - (1 - LEVEL) / max(tags["tag"].nunique(), 1) ** 0.5  # stricter, the more tags could stand out by luck
    found = []
    for tag, cases in tags.groupby("tag")["case"]:
        tagged = scored["case"].isin(cases)
        sides = [
            scored[side].groupby("cluster", observed=True)[["share", "stands_for", "checks"]].sum()
            for side in (tagged, ~tagged)
        ]
        if min(map(len, sides)) >= FEWEST_CASES:
            inside, outside = (share_interval(s["share"], s["stands_for"], s["checks"].sum(), level) for s in sides)
            if inside.low > outside.high:
                found.append(HardTag(inside.low - outside.high, str(tag), inside.value, outside.value))
    return max(found, default=None)
