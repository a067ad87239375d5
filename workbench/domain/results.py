"""What a run spent, how it went round by round, and what it concluded: one result for each kind of run."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from workbench.domain.calls import Call
from workbench.domain.cases import TriggerQuery
from workbench.domain.samples import Abstention, Withheld

Conclusion = Literal["improved", "unproven", "no_gain"]
Shorter = Literal["none", "worse", "unconfirmed", "confirmed"]
Preference = Literal["better", "worse", "unclear"]
Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A score or a lift, as a fraction of 1, with its interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> Interval:
        return self.low, self.high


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

    def add(self, call: Call) -> None:
        self.calls += 1
        self.by_role[call.role] += 1
        self.input_tokens += call.input_tokens or 0
        self.output_tokens += call.output_tokens or 0
        self.cached_tokens += call.cached_tokens or 0
        self.priced_usd += call.usd or 0.0
        self.unpriced_calls += call.usd is None
        if call.usd is not None:
            self.usd_by_role[call.role] = self.usd_by_role.get(call.role, 0.0) + call.usd
        self.dearest[call.role] = max(self.dearest.get(call.role, 0.0), call.usd or 0.0)
        self.seconds = call.elapsed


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


class Value(BaseModel):
    """A part of a result. A field with a default is missing from older runs, or from some runs."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True)

    def as_dict(self) -> dict[str, Any]:
        """As `--json` prints it and the journal holds it."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class Result(Value):
    notes: tuple[str, ...] = ()  # on how the study was read, and what the run could not do


class SampleCounts(Value):
    samples: int
    errors: int  # samples with an unscored check
    unscored_checks: int
    cut_off: int
    files_dropped: int = 0  # that samples left, and the run did not keep
    tools: str | None  # live, fixed or mixed
    withheld: dict[Withheld, int] = {}
    abstained: dict[Abstention, int] = {}  # checks, by the judge's answer
    planned_samples: int = 0  # only where the number is fixed beforehand


class CriterionScore(Value):
    score: float
    interval: Interval


class Measurement(Result, SampleCounts):
    """One version's score on every case."""

    score: float | None
    score_interval: Interval | None
    criteria: dict[str, CriterionScore]


class NoSkill(SampleCounts):
    score: float | None
    lift: float | None  # what the skill adds
    lift_interval: Interval | None


class BaselineResult(Measurement):
    rescored_from: str | None  # the run that lent its outputs
    no_skill: NoSkill | None = None


class LogVersion(Value):
    """The conversations that were made under one prompt."""

    conversations: int
    score: float | None
    interval: Interval | None


class RuleRate(Value):
    """How often a rule of the skill was broken. The counts are of the judge's sample, and the rates of the log."""

    criterion: str
    rule: str
    line: int
    broken: int
    applicable: int
    cannot_tell: int
    rate: float | None  # where it applies
    low: float | None
    high: float | None
    share: float | None  # of all conversations


class LogsResult(Measurement):
    """Its scores are of the whole log."""

    conversations: int
    complaints: int
    judged: int
    checked: dict[str, int]  # for each criterion, the conversations that it was scored on
    bad_records: int
    bad: tuple[str, ...]  # the first few, each with its place
    prompts: int
    versions: dict[str, LogVersion]  # the commonest
    rules: tuple[RuleRate, ...] = ()  # the most often broken first


class Change(Value):
    """A score then and now."""

    before: float
    after: float
    lift: float
    lift_interval: Interval
    fell: bool
    rose: bool = False  # only from a test that looks both ways
    p: float | None = None  # for drift: the chance of so clear a fall, anywhere, if nothing changed


class Changes(Value):
    cases: int
    score: Change
    criteria: dict[str, Change]

    @property
    def fell(self) -> tuple[str, ...]:
        """The criteria that clearly did."""
        return tuple(name for name, change in self.criteria.items() if change.fell)

    @property
    def any_fell(self) -> bool:
        return self.score.fell or bool(self.fell)

    @property
    def rose(self) -> tuple[str, ...]:
        return tuple(name for name, change in self.criteria.items() if change.rose)

    @property
    def any_rose(self) -> bool:
        return self.score.rose or bool(self.rose)

    @property
    def notable_first(self) -> list[str]:
        """The criteria that fell, those that rose, and then the rest, each by the size of its change."""
        rank = {name: (not each.fell, not each.rose, -abs(each.lift)) for name, each in self.criteria.items()}
        return sorted(rank, key=rank.__getitem__)

    def amended(self, amend: Callable[[str | None, Change], dict[str, Any]]) -> "Changes":
        """With new values for the fields of each criterion's change, and of the score's, whose name is None."""
        criteria = {name: each.model_copy(update=amend(name, each)) for name, each in self.criteria.items()}
        return Changes(cases=self.cases, score=self.score.model_copy(update=amend(None, self.score)), criteria=criteria)


class VerifyResult(Measurement):
    against: str
    passed: bool
    drifted: bool
    fell: tuple[str, ...]  # criteria, the largest fall first
    rose: tuple[str, ...] = ()
    lift: float
    lift_interval: Interval
    min_pass_rate: float | None
    below_minimum: bool
    changed: dict[str, str]  # for each part of the study that differs, a few words on how
    compared: Changes


class VersionResult(Result, SampleCounts):
    """Another version of the skill against the original."""

    version: str
    saved: str | None
    explanation: str
    baseline: float | None
    score: float | None
    lift: float | None
    lift_interval: Interval | None


class ConfirmedResult(VersionResult):
    """Whether the version is better, on samples that played no part in choosing it."""

    conclusion: Conclusion = Field(validation_alias="verdict", serialization_alias="verdict")
    confirmed_on: tuple[str, ...]  # cases
    held_out: bool  # False: the result holds for these cases only
    fell: tuple[str, ...]  # criteria that clearly did


class ImproveResult(ConfirmedResult):
    stopped: str  # the rule that ended the search, or `interrupted`
    rounds: int
    edits_kept: int
    held_out_uses: int = 0
    refused: dict[str, int] = {}  # the number of edits that were never tried, for each reason
    frozen: tuple[str, ...] = ()  # the files that the proposer wanted to change, and `editable` left out


class CarryOverResult(ConfirmedResult):
    source: str  # the run that found the version
    tuned_on: str | None  # that run's target model


class Side(Value):
    """A version on a model. Its calls, tokens and cost are the target's alone."""

    label: str  # as the user named it
    model: str | None  # None for a study's `runner`
    score: float
    samples: int
    calls: int
    tokens: dict[str, int]
    usd: float | None


class CompareResult(VersionResult):
    """B, the run's version, against A, its original."""

    conclusion: Preference = Field(validation_alias="verdict", serialization_alias="verdict")
    rose: tuple[str, ...]  # criteria, the largest change first
    fell: tuple[str, ...]
    compared: Changes
    a: Side
    b: Side


class RuleWorth(Value):
    rule: str
    line: int  # in the main file, counted from the end of its front matter
    tokens: int
    mark: str  # helps, no measurable effect or harms
    worth: float
    low: float
    high: float
    criterion: str | None  # the one that it bears on most
    left_out: int  # the samples without it
    dropped: bool
    file: str | None = None  # within the skill; None for its main file
    tested_by: str | None = None  # the criterion that was matched to it
    untested: bool = False  # no criterion exercises it, so it goes only if that is asked for


class Saving(Value):
    tokens: int  # of input
    usd: float | None  # at the list price, with no discount for caching
    measured: bool  # by the provider's counts; if not, each use is taken to read all the text once


class ShorterResult(VersionResult):
    shorter: Shorter
    tokens_before: int  # of the editable text
    tokens_saved: int
    tokenizer: str | None = None  # None where tokens were estimated from the length
    per_thousand_uses: Saving | None = None


class AuditResult(ShorterResult):
    rules: tuple[RuleWorth, ...]


class CondenseResult(ShorterResult):
    unit: str  # tokens, words or lines
    size_before: int
    size_wanted: int
    size: int
    untested_changed: tuple[str, ...]  # the rules whose new wording the confirmation cannot vouch for
    refused: dict[str, int]  # the number of edits for each reason


class QueryRate(Value):
    query: str
    should_trigger: bool
    rate: float
    picks: dict[str, int]


class TriggerRates(Value):
    recall: float | None
    recall_interval: Interval | None
    precision: float | None
    precision_interval: Interval | None
    misses: dict[str, int]  # by the skill that was picked instead
    queries: tuple[QueryRate, ...]


class Control(Value):
    """Whether a description that quotes the query is picked, asked when nothing triggered the skill."""

    picked: int
    samples: int
    works: bool | None
    explanation: str


class TriggersResult(Result, SampleCounts):
    triggers: TriggerRates
    control: Control | None


class TriggersImproveResult(ImproveResult):
    triggers: TriggerRates | None  # None when nothing was confirmed
    triggers_before: TriggerRates | None
    control: Control | None


class DraftedQueriesResult(Result):
    drafted_queries: tuple[TriggerQuery, ...]
    path: str


class ThemesResult(Result):
    themes: tuple[str, ...]
    # An assertion's case, criterion and wording, then its theme, its rule's place and how that was matched.
    placements: tuple[tuple[str, str, str, str, int | None, str | None], ...]


class FillInResult(Result):
    outputs: int


RESULT_TYPES: dict[str, type[Result]] = {
    "baseline": BaselineResult,
    "logs": LogsResult,
    "verify": VerifyResult,
    "compare": CompareResult,
    "improve": ImproveResult,
    "judge": ImproveResult,
    "carry-over": CarryOverResult,
    "audit": AuditResult,
    "condense": CondenseResult,
    "triggers": TriggersResult,
    "triggers-improve": TriggersImproveResult,
    "triggers-draft": DraftedQueriesResult,
    "themes": ThemesResult,
    "review": FillInResult,
}


def read_result(kind: str, stored: Mapping[str, Any]) -> Result:
    """A kind with nothing to report, such as drafting, has only notes."""
    return RESULT_TYPES.get(kind, Result).model_validate(stored)
