"""What a run spent, how it went round by round, and what it concluded."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Conclusion = Literal["improved", "unproven", "no_gain"]


class Estimate(NamedTuple):
    """A score or a lift, as a fraction of 1, with its interval."""

    value: float
    low: float
    high: float


@dataclass
class Spend:
    """Totals over a run's paid calls: its replies, and the requests that were dropped or timed out."""

    by_role: Counter[str] = field(default_factory=Counter)
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    priced_usd: float = 0.0
    unpriced_calls: int = 0
    usd_by_role: dict[str, float] = field(default_factory=dict)  # of the roles whose price is known
    dearest: dict[str, float] = field(default_factory=dict)  # by role, the highest cost of one call
    seconds: float = 0.0  # of running, without the pauses between resumes

    @property
    def usd(self) -> float | None:
        """None when any call's price is unknown."""
        return None if self.unpriced_calls else self.priced_usd

    def usual(self, role: str) -> float:
        """The mean cost of the role's calls."""
        return self.usd_by_role.get(role, 0.0) / (self.by_role[role] or 1)

    def add(self, call: Mapping[str, Any]) -> None:
        self.calls += 1
        self.by_role[call["role"]] += 1
        self.input_tokens += call["input_tokens"] or 0
        self.output_tokens += call["output_tokens"] or 0
        self.cached_tokens += call["cached_tokens"] or 0
        self.priced_usd += call["usd"] or 0.0
        self.unpriced_calls += call["usd"] is None
        if call["usd"] is not None:
            self.usd_by_role[call["role"]] = self.usd_by_role.get(call["role"], 0.0) + call["usd"]
        self.dearest[call["role"]] = max(self.dearest.get(call["role"], 0.0), call["usd"] or 0.0)
        self.seconds = call["elapsed"]


@dataclass(frozen=True)
class Round:
    """The search's own view after one round. These scores helped to choose, so they flatter."""

    best: str  # the best version so far
    score: float  # of that version
    low: float | None = None
    high: float | None = None
    tried: float | None = None  # the score of what this round tried, if it tried a change
    edit: str | None = None  # the edit that it tried, if it tried just one
    rates: Mapping[str, float] = field(default_factory=dict)  # the best version's, by criterion


@dataclass(frozen=True)
class Confirmation:
    """The chosen version against the original, on samples that played no part in the choice."""

    verdict: Conclusion
    explanation: str  # for `unproven`, what would settle it
    baseline: float | None
    score: float | None = None
    lift: Estimate | None = None
    cases: tuple[str, ...] = ()
    held_out: bool = False  # False: the result holds for these cases only
    fell: tuple[str, ...] = ()  # criteria that clearly did
