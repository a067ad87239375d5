"""What came of running a version on a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

PASS_MARK = 0.5

# Why a model gave no answer: it refused, its reply was filtered, or every token went to reasoning.
Withheld = Literal["refusal", "filter", "reasoning"]


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call in a trace."""

    tool: str
    arguments: Mapping[str, Any]
    result: str


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    cut_off: bool = False  # it hit the token or turn limit
    tokens: int | None = None  # written by the target, over all turns
    seconds: float = 0.0
    trace: tuple[Step, ...] = ()
    tools: str | None = None  # live, fixed or mixed; None when it had no tools
    files: Mapping[str, str] = field(default_factory=dict)  # the workspace afterwards
    inlined: Sequence[str] = field(default_factory=list)  # reference files given in the prompt
    earlier: Sequence[str] = field(default_factory=list)  # its replies before the last, in a conversation
    withheld: Withheld | None = None

    @property
    def replies(self) -> list[str]:
        """All that the model said, in order."""
        return [*self.earlier, self.text]

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Output":
        return cls(**{**fields, "trace": tuple(Step(**step) for step in fields.get("trace", ()))})


@dataclass(frozen=True, slots=True)
class Verdict:
    criterion: str
    score: float | None  # 0 to 1; None is unscored, and `reason` then says why
    reason: str = ""
    evidence: str = ""  # words of the output

    @property
    def passed(self) -> bool | None:
        return None if self.score is None else self.score > PASS_MARK


class SampleKey(NamedTuple):
    """Repeats count up for each version and case, so no sample is ever used as two."""

    version: str
    case: str
    repeat: int


@dataclass(frozen=True, slots=True)
class Sample:
    key: SampleKey
    phase: str  # baseline, search, confirm, no_skill, ...
    round: int
    output: Output | None  # None when the target failed
    error: str | None = None
    verdicts: tuple[Verdict, ...] = ()  # one for each of the case's criteria, once it is scored

    @property
    def fully_scored(self) -> bool:
        return bool(self.verdicts) and all(verdict.score is not None for verdict in self.verdicts)
