"""What came of running a version on a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

PASS_MARK = 0.5

# Why a model gave no answer: it refused, its reply was filtered, or every token went to reasoning.
Withheld = Literal["refusal", "filter", "reasoning"]
# The judge's answers that are neither a pass nor a failure.
Abstention = Literal["does not apply", "cannot tell"]


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call in a trace."""

    tool: str
    arguments: Mapping[str, Any]
    result: str


@dataclass(frozen=True, slots=True)
class Turn:
    """One message of the model's: an answer to the user, or tool calls with any words beside them."""

    text: str
    steps: tuple[Step, ...] = ()

    @property
    def is_spoken(self) -> bool:
        return not self.steps or bool(self.text.strip())


@dataclass(frozen=True, slots=True)
class Output:
    """The model's side of a conversation, and the files that it left."""

    text: str  # its last reply
    cut_off: bool = False  # it hit the token or turn limit
    tokens: int | None = None  # written by the target, over all turns
    seconds: float = 0.0
    turns: tuple[Turn, ...] = ()  # before the last reply
    tools: str | None = None  # live, fixed or mixed; None when it had no tools
    files: Mapping[str, str] = field(default_factory=dict)  # the text of the workspace afterwards
    inlined: Sequence[str] = field(default_factory=list)  # reference files given in the prompt
    withheld: Withheld | None = None
    kept: Mapping[str, str] = field(default_factory=dict)  # for each file that the run keeps, its name there
    dropped: Mapping[str, str] = field(default_factory=dict)  # for each other, why not

    @property
    def replies(self) -> list[str]:
        """All that the model said, in order."""
        return [turn.text for turn in self.turns if turn.is_spoken] + [self.text]

    @property
    def trace(self) -> tuple[Step, ...]:
        return tuple(step for turn in self.turns for step in turn.steps)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Output":
        fields = dict(fields)
        # Format 1 kept the earlier replies and the tool calls apart.
        stored = [*fields.pop("turns", ()), *({"text": text} for text in fields.pop("earlier", ()))]
        if trace := fields.pop("trace", ()):
            stored.append({"text": "", "steps": trace})
        turns = (Turn(turn["text"], tuple(Step(**step) for step in turn.get("steps", ()))) for turn in stored)
        return cls(**fields, turns=tuple(turns))


@dataclass(frozen=True, slots=True)
class Verdict:
    criterion: str
    score: float | None  # 0 to 1; None is an error or an abstention, and `reason` then says why
    reason: str = ""
    evidence: str = ""  # words of the output
    abstained: Abstention | None = None
    turn: int | None = None  # in a recorded conversation, the message that decides it, from 1

    @property
    def unscored(self) -> bool:
        """For an error, so it is worth asking again."""
        return self.score is None and not self.abstained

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
        return bool(self.verdicts) and not any(verdict.unscored for verdict in self.verdicts)
