"""What a skill is tried on, and what its outputs are held to."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import is_
from typing import Any

from workbench.domain.digest import digest

SKILL_RULE = "skill_rule"  # the kind of a rule of the skill, which a logs run checks as it is written
JUDGED_KINDS = ("judge", "rubric", SKILL_RULE)
CANNOT_RUN = "cannot_run"  # the kind of an assertion from another tool that is always unscored; its argument says why
REAL_FAILURE = "real-failure"  # the tag of a case that a first edit was written for, so it is never held out


@dataclass(frozen=True)
class Criterion:
    """One question about an output. Cases may give the same id different arguments."""

    id: str
    kind: str  # a code check's name, or judge, rubric or python
    argument: Any = None  # plain JSON: the text to find, the limit, the question, "file.py:function"
    weight: float = 1.0
    options: Mapping[str, Any] = field(default_factory=dict)  # plain JSON, such as ignore_case
    rule: str = ""  # the words of the skill that it tests
    description: str = ""
    source: str = ""  # a hash of the code behind a Python criterion

    @property
    def judged(self) -> bool:
        return self.kind in JUDGED_KINDS

    @property
    def wording(self) -> str:
        """The criterion as a person or a proposer reads it."""
        if self.description or self.judged:
            return self.description or str(self.argument)
        name = self.kind.replace("_", " ")
        return name if self.argument is None or self.argument is True else f"{name}: {self.argument}"

    @property
    def requirement(self) -> str:
        """What an output has to do to pass. A description already says that."""
        reversed_in_silence = self.options.get("negate") and not self.description
        return f"the opposite of: {self.wording}" if reversed_in_silence else self.wording

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the same output could get another verdict."""
        return digest(self.kind, self.argument, dict(self.options), self.source)


@dataclass(frozen=True)
class Case:
    id: str
    input: str  # the user's last message, as the study gives it
    criteria: tuple[Criterion, ...] = ()  # all that apply: the study's and its own
    rendered: str | None = None  # the input within the study's template, if there is one
    history: tuple[Mapping[str, str], ...] = ()  # earlier turns, each with role and content
    expected: str | None = None
    tags: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()  # copied to the workspace; relative to the study's folder
    replies: Mapping[str, Any] = field(default_factory=dict)  # fixed tool replies, by tool name
    source: str = ""  # a hash of the content of `files`
    cluster: str = ""  # what its copies and near copies also have, once a study has looked for them
    skill_values: Mapping[str, str] = field(default_factory=dict)  # for the skill's {{variables}}

    @property
    def cluster_id(self) -> str:
        return self.cluster or self.id

    @property
    def prompt(self) -> str:
        """The last message as the target model gets it."""
        return self.input if self.rendered is None else self.rendered

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the target would be asked something else."""
        values = [dict(self.skill_values)] if self.skill_values else []  # stored runs have none in their hashes
        return digest(self.prompt, self.history, self.files, dict(self.replies), self.source, *values)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Case":
        lists = {key: tuple(fields.get(key, ())) for key in ("history", "tags", "files")}
        criteria = tuple(Criterion(**criterion) for criterion in fields["criteria"])
        return cls(**{**fields, **lists, "criteria": criteria})


def shared_criteria(cases: Collection[Case]) -> tuple[Criterion, ...]:
    """Those that every case begins with: the study's. They are the same objects, since 1 would equal true."""
    shared = next((case.criteria for case in cases), ())
    for case in cases:
        if case.criteria is not shared:
            shared = shared[: [*map(is_, shared, case.criteria), False].index(False)]
    return shared


def criteria_of(cases: Collection[Case]) -> Iterator[Criterion]:
    """The shared criteria once, and then each case's own."""
    yield from (shared := shared_criteria(cases))
    for case in cases:
        yield from case.criteria[len(shared) :]


@dataclass(frozen=True)
class TriggerQuery:
    query: str
    should_trigger: bool
