"""The costliest failures, each with what the evidence says about its cause."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from workbench.analysis.examples import Example, common_reasons, examples, rows_about
from workbench.analysis.patterns import Patterns, count
from workbench.analysis.rates import failure_rates
from workbench.criteria.checks import CUT_OFF
from workbench.domain.themes import OTHER
from workbench.stats.scores import LEVEL, share_interval

MOST_RULES = 2
MOST_COMPARED = 30  # failing outputs, each of another case
NEARLY_ALWAYS = 0.7  # a rate surely above this is no bad luck, however few repeats it has
FEWEST_CASES = 3  # that make a pattern
_STEADY = "A steady failure suggests an instruction that is missing, unclear or overruled."


class Finding(NamedTuple):
    theme: str
    wording: str | None  # if it is one criterion
    rates: dict[Any, Any]  # its row of `Patterns.themes`
    rules: pd.DataFrame  # the most broken of those that it tests
    stated: list[str]  # the rules that its failing criteria name, which may be in a reference file
    causes: list[str]
    reasons: pd.DataFrame
    criteria: pd.DataFrame  # its failing ones, most often failed first
    examples: list[Example]


def findings(patterns: Patterns, most: int = 3) -> list[Finding]:
    themes, found = patterns.themes, []
    failing = themes[themes["failed"] > 0]
    for rates in (
        failing.sort_values("theme", key=lambda name: name == OTHER, kind="stable").head(most).to_dict("records")
    ):
        theme = rates["theme"]
        rows, cells = rows_about(patterns, "theme", theme), patterns.cells[patterns.cells["theme"] == theme]
        tested = patterns.rule_cells[patterns.rule_cells["theme"] == theme]
        broken = tested.groupby("rule")["failed"].sum().loc[lambda failures: failures > 0].nlargest(MOST_RULES)
        rules, reasons = patterns.rules.loc[broken.index.astype(int)], common_reasons(patterns, rows)
        criteria = failure_rates(cells, ["criterion"]).query("failed > 0")
        criteria["wording"] = criteria["criterion"].map(patterns.criteria.set_index("criterion")["wording"])
        wording = criteria["wording"].iloc[0] if rates["criteria"] == 1 else None
        named = patterns.checks.assertions["rule"].take(cells.loc[cells["failed"] > 0, "assertion"])
        stated = list(dict.fromkeys(filter(None, named)))[:MOST_RULES]
        shown, _ = examples(patterns, rows, min(rates["failing_cases"], MOST_COMPARED))
        causes = [*_cut_off(reasons), *_same_output(shown), _steadiness(rates, cells), *_telling_tag(patterns, cells)]
        found.append(Finding(theme, wording, rates, rules, stated, causes, reasons, criteria, shown[:1]))
    return found


def _cut_off(reasons: pd.DataFrame) -> Iterator[str]:
    cut = reasons.loc[reasons["reason"] == CUT_OFF, "failures"].sum()
    if 4 * cut >= reasons["failures"].sum():
        yield f"{cut / reasons['failures'].sum():.0%} of these failures were cut off at the limit. Raise `max_tokens`."


def _same_output(failing: list[Example]) -> Iterator[str]:
    texts = Counter(" ".join(example.sample.output.text.split()) for example in failing if example.sample.output)
    for text, cases in texts.most_common(1):
        if cases >= FEWEST_CASES and 2 * cases > len(failing):
            quoted = f"the same output, “{text[:80]}{'…' * (len(text) > 80)}”" if text else "an empty output"
            yield f"{cases} of the {len(failing)} failing cases that were compared got {quoted}."


def _steadiness(rates: dict[Any, Any], cells: pd.DataFrame) -> str:
    failing, steady = rates["failing_cases"], rates["steady_cases"]
    where = f"It fails on {failing:,} of {count(rates['cases'], 'case')}"
    repeated = cells.loc[(cells["failed"] > 0) & (cells["checks"] > 1), "case"].nunique()
    if 2 * repeated < failing and rates["low"] > NEARLY_ALWAYS:
        return f"{where}. {_STEADY}"
    if 2 * repeated < failing:
        return f"{where}. Most of those ran once, so a steady failure cannot be told from bad luck."
    if 2 * steady >= repeated:
        always = "every time" if rates["criteria"] == 1 else "with a check that fails every time"
        which = always if steady == failing else f"on {steady:,} of them {always}"
        return f"{where}, {which}. {_STEADY}"
    flaky = repeated - steady
    which = "it also passes there" if flaky == failing else f"on {flaky:,} of them it also passes"
    return f"{where}, but {which} at times. The model can do it, though not reliably."


def _telling_tag(patterns: Patterns, cells: pd.DataFrame) -> Iterator[str]:
    """The tag whose cases fail clearly more than the rest, if there is one."""
    scored = cells[cells["checks"] > 0].assign(share=lambda c: c["failed"] / c["checks"], cell=1)
    tags, gaps = patterns.checks.tags.groupby("tag")["case"], []
    level = 1 - (1 - LEVEL) / max(tags.ngroups, 1) ** 0.5  # stricter, the more tags could stand out by luck
    for tag, cases in tags:
        tagged = scored["case"].isin(cases)
        sides = [
            scored[side].groupby("cluster", observed=True)[["share", "cell", "checks"]].sum()
            for side in (tagged, ~tagged)
        ]
        if min(map(len, sides)) >= FEWEST_CASES:
            inside, outside = (
                share_interval(side["share"], side["cell"], int(side["checks"].sum()), level) for side in sides
            )
            if inside.low > outside.high:
                gaps.append((inside.low - outside.high, str(tag), inside.value, outside.value))
    if gaps:
        yield "Cases tagged {} fail it {:.0%} of the time, against {:.0%} for the rest.".format(*max(gaps)[1:])
