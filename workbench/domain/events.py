"""The lines of a run's journal. `type` names each on disk, and a field added later needs a default."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from workbench.domain.calls import Call
from workbench.domain.cases import Case, Criterion, shared_criteria
from workbench.domain.edits import Decision, Edit
from workbench.domain.errors import FailureKind
from workbench.domain.results import Round
from workbench.domain.samples import Output, Sample, SampleKey, Verdict
from workbench.domain.settings import Budget, Settings, StopRules
from workbench.domain.skill import MAIN, Skill, version_id

FORMAT = 2


@dataclass(frozen=True)
class Fingerprint:
    """A hash of each part of a study."""

    skill: str = ""  # its main file
    references: str = ""
    cases: str = ""
    criteria: str = ""
    target: str = ""
    judge: str = ""
    proposer: str = ""
    runner: str = ""

    def differs_in(self, other: "Fingerprint") -> list[str]:
        return [part.name for part in fields(self) if getattr(self, part.name) != getattr(other, part.name)]


@dataclass(frozen=True)
class ModelUsed:
    name: str  # a Python function's is its description
    description: str
    identity: Mapping[str, Any]  # the settings that decide its replies


@dataclass(frozen=True)
class Header:
    """The first line, which is all that a search through many runs has to read."""

    kind: str
    created: str  # in ISO form
    skill: str  # its name
    study: Path
    skill_path: Path
    models: Mapping[str, ModelUsed]  # by role
    fingerprint: Fingerprint
    runs: Path | None = None  # the runs folder at the time
    files: tuple[str, ...] = ()  # that the study read
    format: int = FORMAT
    type: Literal["run"] = "run"

    @property
    def original(self) -> str:
        """The version that the run began with."""
        return version_id(self.fingerprint.skill, self.fingerprint.references)


@dataclass(frozen=True)
class StudyRead:
    skill: Skill
    cases: tuple[Case, ...]  # without the shared criteria
    holdout: tuple[str, ...] = ()
    part: str = MAIN  # the one that this run's versions change
    editable: tuple[str, ...] = (MAIN,)  # if that is the main text, the parts that they may change
    shared: tuple[Criterion, ...] = ()  # those that come first in every case
    type: Literal["study"] = "study"

    def compact(self) -> "StudyRead":
        """The same, with the criteria that all cases share held once."""
        shared = shared_criteria(self.cases)
        cases = tuple(replace(case, criteria=case.criteria[len(shared) :]) for case in self.cases)
        return replace(self, cases=cases, shared=self.shared + shared)

    def whole_cases(self) -> dict[str, Case]:
        return {case.id: replace(case, criteria=self.shared + case.criteria) for case in self.cases}


@dataclass(frozen=True)
class Moved:
    study: Path
    skill_path: Path
    runs: Path | None
    type: Literal["move"] = "move"


@dataclass(frozen=True)
class RunSettings:
    """The settings that are no part of the fingerprint."""

    budget: Budget
    stop: StopRules
    strategy: str
    repeats: int | None
    concurrency: int
    seed: int
    holdout: float

    @classmethod
    def of(cls, settings: Settings) -> "RunSettings":
        return cls(**{field.name: getattr(settings, field.name) for field in fields(cls)})


@dataclass(frozen=True)
class Started:
    settings: RunSettings
    type: Literal["start"] = "start"


@dataclass(frozen=True)
class VersionMade:
    id: str
    edits: tuple[str, ...]
    parts: Mapping[str, str] | None = None  # those that differ from the original's, unless the edits say it all
    skill: Skill | None = None  # the whole of one that was not made from the original
    type: Literal["version"] = "version"


@dataclass(frozen=True)
class Planned:
    phase: str
    round: int
    samples: tuple[SampleKey, ...]
    type: Literal["plan"] = "plan"


@dataclass(frozen=True, slots=True)
class Sampled:
    """A later one for the same sample replaces it."""

    version: str
    case: str
    repeat: int
    phase: str
    round: int
    output: Output | None
    error: str | None
    verdicts: tuple[Verdict, ...]
    type: Literal["sample"] = "sample"

    @classmethod
    def of(cls, sample: Sample) -> "Sampled":
        return cls(*sample.key, sample.phase, sample.round, sample.output, sample.error, sample.verdicts)

    @property
    def sample(self) -> Sample:
        key = SampleKey(self.version, self.case, self.repeat)
        return Sample(key, self.phase, self.round, self.output, self.error, self.verdicts)


@dataclass(frozen=True)
class Unjudged:
    """An output whose judge has yet to answer, so that its tools are not run again."""

    version: str
    case: str
    repeat: int
    output: Output
    type: Literal["unjudged"] = "unjudged"


@dataclass(frozen=True)
class Judged:
    """The judge's verdicts on a recorded conversation. It is no sample, since the target did not write it here."""

    conversation: str
    verdicts: tuple[Verdict, ...]
    failed: bool = False  # the judge gave no usable reply, so a resumed run asks again
    type: Literal["judged"] = "judged"


@dataclass(frozen=True)
class Progressed:
    """How far a run is through a log, for whoever watches."""

    doing: str
    done: int
    total: int | None
    type: Literal["progress"] = "progress"


@dataclass(frozen=True)
class Retrying:
    """A model has begun to fail. It holds until that model's next reply."""

    role: str
    message: str
    type: Literal["retry"] = "retry"


@dataclass(frozen=True)
class WorkDone:
    """The calls of this scope are not to be replayed."""

    scope: str
    type: Literal["done"] = "done"


@dataclass(frozen=True)
class Proposed:
    edit: Edit
    round: int
    base: tuple[str, ...] = ()  # the edits of the version that it was written for
    type: Literal["edit"] = "edit"


@dataclass(frozen=True)
class Decided:
    decision: Decision
    type: Literal["decision"] = "decision"


@dataclass(frozen=True)
class RoundEnded:
    round: Round
    calls: int  # so far
    type: Literal["round"] = "round"


@dataclass(frozen=True)
class Released:
    """Held-out cases that a confirmation has used, and that now join the search."""

    cases: tuple[str, ...]
    type: Literal["release"] = "release"


@dataclass(frozen=True)
class SearchStopped:
    rule: str | None  # None when it goes on again
    type: Literal["stop"] = "stop"


@dataclass(frozen=True)
class Chosen:
    """A choice that the procedure must repeat when it resumes, such as a stage of a search."""

    key: str
    value: Any  # plain JSON
    type: Literal["choice"] = "choice"


@dataclass(frozen=True)
class Cached:
    """What drafting paid for, under a key made of all that decides it, for later runs to use."""

    key: str
    value: Any  # plain JSON
    type: Literal["cache"] = "cache"


@dataclass(frozen=True)
class Rescored:
    run: str  # whose outputs this run scores again
    type: Literal["rescore"] = "rescore"


@dataclass(frozen=True)
class FillsIn:
    created: str  # of the run whose review these outputs complete, since a name can be used again
    type: Literal["fill_in"] = "fill_in"


@dataclass(frozen=True)
class Finished:
    result: Mapping[str, Any]  # as `--json` prints it; the run's kind decides its type
    elapsed: float = 0.0
    type: Literal["result"] = "result"


@dataclass(frozen=True)
class Failed:
    message: str
    kind: FailureKind = "error"
    type: Literal["failure"] = "failure"


@dataclass(frozen=True)
class Voted:
    pair: str
    winner: str  # new, original or tie
    type: Literal["vote"] = "vote"


@dataclass(frozen=True)
class Saved:
    version: str
    path: str
    files: Mapping[str, str] | None = None  # the content id of each file that was copied from the skill's folder
    type: Literal["save"] = "save"


@dataclass(frozen=True)
class Kept:
    version: str
    type: Literal["keep"] = "keep"


@dataclass(frozen=True)
class Discarded:
    version: str
    type: Literal["discard"] = "discard"


@dataclass(frozen=True)
class Promoted:
    archived: str  # where the original is
    content: str  # a hash of the file that took its place
    files: Mapping[str, tuple[str, str]] | None = None  # the content ids, before and after, of each file that changed
    begun: bool = False  # written first; alone, it holds only if the files show it
    type: Literal["promote"] = "promote"


@dataclass(frozen=True)
class RolledBack:
    begun: bool = False
    type: Literal["rollback"] = "rollback"


FileEvent = Saved | Discarded | Promoted | RolledBack  # what was done to the skill's files
Event = (
    (Header | StudyRead | Moved | Started | Finished | Failed)
    | (VersionMade | Planned | Call | Retrying | Unjudged | Sampled | Judged | Progressed | WorkDone)
    | (Proposed | Decided | RoundEnded | Released | SearchStopped)
    | (Chosen | Cached | Rescored | FillsIn | Voted | Kept)
    | FileEvent
)
