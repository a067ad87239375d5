"""What each rule is worth, from samples that each left several out, and which rules can go."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from workbench.domain.results import Estimate, RuleWorth
from workbench.domain.rules import Rule
from workbench.domain.variables import placeholders
from workbench.models.tokens import count_tokens
from workbench.search.pooled.choice import Versions, summarise
from workbench.stats.effect_priors import LEFT_OUT_RULES, Floats
from workbench.stats.effects import Observations, estimate, one_thread

REGRESSION_PRICE = 0.06  # the score given up to avoid a certain fall in one criterion
DRAWS = 400
LEFT_OUT = 0.3  # the share of samples without a rule
LEFT_OUT_ONCE_IT_HELPS = 0.12  # its absence only hides what the others do
LOSS_ALLOWED = 0.02  # the score that a shorter version may be expected to lose, regressions priced in
HELPS, NO_EFFECT, HARMS = "helps", "no measurable effect", "harms"


class Worth:
    @one_thread()
    def __init__(self, evidence: Observations, criteria: Sequence[str], rng: np.random.Generator) -> None:
        self._effects, self._criteria = estimate(evidence, LEFT_OUT_RULES), criteria
        self._versions = Versions(self._effects, rng, DRAWS, REGRESSION_PRICE)
        self._trials = evidence.included.sum(axis=0)
        lost = self._effects.rates(0) - self._versions.rates(np.eye(len(self._trials), dtype=bool))
        self._by_group = lost.mean(axis=1) * self._effects.share
        self.estimates = [summarise(draws) for draws in lost @ self._effects.share]
        self.marks = [_mark(worth) for worth in self.estimates]

    def shares(self) -> Floats:
        """The share of the next samples that should leave each rule out."""
        return np.where(np.array(self.marks) == HELPS, LEFT_OUT_ONCE_IT_HELPS, LEFT_OUT)

    def droppable(self, rules: Sequence[Rule], kept: Container[int]) -> list[int]:
        """As much text as can go at next to no loss, least worth for its length first.

        One rule always stays, and so do those in `kept` and any with a variable.
        """
        dropped = np.zeros(len(rules), dtype=bool)
        best = 0.0  # what dropping harmful rules gains is not there to be spent on dropping useful ones
        for index in np.argsort([e.value / len(rule.text) for e, rule in zip(self.estimates, rules, strict=True)])[:-1]:
            stays = index in kept or self.marks[index] == HELPS or placeholders(rules[index].text)
            if self._trials[index] and not stays:
                more = dropped | (np.arange(len(rules)) == index)
                value = float(self._versions.judge(more[None], edit_price=0)[1].mean())
                if value >= best - LOSS_ALLOWED:
                    dropped, best = more, max(best, value)
        return list(np.flatnonzero(dropped).tolist())

    def describe(self, index: int, rule: Rule, **fate: Any) -> RuleWorth:
        worth, mark = self.estimates[index], self.marks[index]
        group = (self._by_group[index] * np.sign(worth.value)).argmax()
        members = [name for name, g in zip(self._criteria, self._effects.group, strict=True) if g == group]
        return RuleWorth(
            rule=rule.text,
            file=rule.file or None,
            line=rule.line,
            tokens=count_tokens(rule.text),
            mark=mark,
            worth=worth.value,
            low=worth.low,
            high=worth.high,
            criterion=members[0] if mark != NO_EFFECT and len(members) == 1 else None,
            left_out=int(self._trials[index]),
            **fate,
        )


def _mark(worth: Estimate) -> str:
    return HELPS if worth.low > 0 else HARMS if worth.high < 0 else NO_EFFECT
