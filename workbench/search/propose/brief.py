"""What a proposer may see, and how a text is cut to fit."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

from workbench.domain.cases import Case, Criterion, shared_criteria
from workbench.domain.edits import Decision, Edit
from workbench.domain.samples import Output, Sample, Verdict
from workbench.domain.skill import DESCRIPTION, MAIN, Skill

CUT = " […] "
MOST_PLACES = 4  # kept within one text that is cut, beside its two ends
_HOLDS_ANSWER = ("contains", "equals", "starts_with", "ends_with")


@dataclass(frozen=True)
class Attempt:
    """A sample beside its case."""

    case: Case
    output: Output
    verdicts: Mapping[str, Verdict]
    outdated: bool  # its version lacked some edits of the one to edit

    def passed(self, criterion: str) -> bool | None:
        return self.verdicts[criterion].passed if criterion in self.verdicts else None

    @property
    def failed(self) -> list[Criterion]:
        return [criterion for criterion in self.case.criteria if self.passed(criterion.id) is False]

    def criterion(self, name: str) -> Criterion:
        return next(criterion for criterion in self.case.criteria if criterion.id == name)


@dataclass(frozen=True)
class Brief:
    """All that a proposer may see. It holds nothing of the held-out cases."""

    skill: Skill  # the version to edit
    criteria: Sequence[str]  # to aim at, weakest first
    most: int  # edits wanted
    samples: Sequence[Sample]  # failing and passing, the most telling first
    cases: Mapping[str, Case]
    tried: Sequence[tuple[Edit, Decision | None]]
    seed: int
    editable: Sequence[str] = (MAIN,)  # the parts of the skill that edits may change
    background: Mapping[str, str] = field(default_factory=dict)  # by title, what else the proposer should know
    outdated: Container[str] = ()  # the versions that lack some of this one's edits

    @property
    def part(self) -> str:
        """The one that is shown as the skill."""
        return DESCRIPTION if DESCRIPTION in self.editable else MAIN

    @property
    def text(self) -> str:
        return self.skill.parts[self.part]

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [
            Attempt(
                self.cases[s.key.case], s.output, {v.criterion: v for v in s.verdicts}, s.key.version in self.outdated
            )
            for s in self.samples
            if s.output
        ]

    def failing(self, criterion: str) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.passed(criterion) is False]

    def passing(self, criterion: str) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.passed(criterion)]

    @cached_property
    def _shared(self) -> dict[str, Criterion]:
        return {criterion.id: criterion for criterion in shared_criteria(self.cases.values())}

    def asked_of(self, name: str) -> Iterator[tuple[Case, Criterion]]:
        """Each case that has this criterion, with its form of it."""
        cases, shared = self.cases.values(), self._shared
        if name in shared:
            return zip(cases, repeat(shared[name]))
        return ((case, c) for case in cases for c in case.criteria[len(shared) :] if c.id == name)

    def answers(self, name: str) -> dict[str, str]:
        """By case, what the criterion looks for; empty if that is the same everywhere."""
        answers = {
            case.id: str(case.expected if criterion.kind.endswith("_expected") else criterion.argument).strip()
            for case, criterion in self.asked_of(name)
            if criterion.kind in _HOLDS_ANSWER or criterion.kind.endswith("_expected")
            if not criterion.options.get("negate")
        }
        return answers if len(set(answers.values())) > 1 else {}


def reference_passages(skill: Skill, about: str) -> list[tuple[str, str]]:
    """(path, passage) for what only the reference files say, the closest in wording to `about` first."""
    wanted = keywords(about)
    passages = [
        (path, passage)
        for path, text in skill.references.items()
        for passage in map(str.strip, re.split(r"\n\s*\n|\n(?=[-*] |\d+\. )", text))
        if passage and passage not in skill.body and not re.fullmatch(r"#+ .*", passage)
    ]
    return sorted(passages, key=lambda item: -len(wanted & (own := keywords(item[1]))) / (len(own) + 5) ** 0.5)


def keywords(text: str) -> set[str]:
    """The starts of the longer words, so that `refund` meets `refunds`."""
    return {word[:5] for word in re.findall(r"\w{4,}", text.casefold())}


def case_ids(attempts: Iterable[Attempt]) -> tuple[str, ...]:
    return tuple(sorted({attempt.case.id for attempt in attempts}))


def size_of(text: str) -> int:
    """In bytes, which track tokens better than characters do."""
    return len(text.encode(errors="replace"))


def clip(text: str, size: int, keep: Iterable[str] = ()) -> str:
    """About `size` bytes: both ends, since endings break rules as often as openings, and the places `keep` quotes."""
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    places = _places(data, keep)
    head, tail = (size // 5, size // 5) if places else (size * 2 // 3, size // 3)
    spans = [(0, head), (len(data) - tail, len(data))]
    for start, end in places:
        width = (size - head - tail) // len(places)
        start = max(start - max(width - (end - start), 0) // 2, 0)
        spans.append((start, start + width))
    kept, done = [], 0
    for start, end in sorted(spans):
        if start > done:
            kept.append(CUT.encode())
        kept.append(data[max(start, done) : end])
        done = max(done, end)
    return b"".join(kept).decode(errors="ignore")


def _places(data: bytes, quotes: Iterable[str]) -> list[tuple[int, int]]:
    """Where the first few quotes are. They may have been shortened, or put on one line."""
    places = []
    for quote in dict.fromkeys(quotes):
        words = max(quote.split("…"), key=len).encode(errors="replace").split()
        if words and (found := re.search(rb"\s+".join(map(re.escape, words)), data, re.IGNORECASE)):
            places.append(found.span())
            if len(places) == MOST_PLACES:
                break
    return places
