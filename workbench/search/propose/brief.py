"""What a proposer may see, and which parts of it are most worth showing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

from workbench.domain.cases import Case, Criterion
from workbench.domain.edits import Decision, Edit
from workbench.domain.samples import Output, Sample, Verdict
from workbench.domain.skill import Skill

FAILURES_SHOWN = 6
PASSES_SHOWN = 2


@dataclass(frozen=True)
class Attempt:
    """A sample beside its case."""

    case: Case
    output: Output
    verdicts: Mapping[str, Verdict]

    def passed(self, criterion: str) -> bool | None:
        return self.verdicts[criterion].passed if criterion in self.verdicts else None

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

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [
            Attempt(self.cases[sample.key.case], sample.output, {v.criterion: v for v in sample.verdicts})
            for sample in self.samples
            if sample.output
        ]

    def failing(self, criterion: str) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.passed(criterion) is False]

    def passing(self, criterion: str) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.passed(criterion)]


def failures_to_show(brief: Brief) -> list[Attempt]:
    """One for each case, taking the criteria in turn so that every one is represented."""
    chosen: dict[str, Attempt] = {}
    for attempt in filter(None, chain.from_iterable(zip_longest(*map(brief.failing, brief.criteria)))):
        chosen.setdefault(attempt.case.id, attempt)
        if len(chosen) == FAILURES_SHOWN:
            break
    return list(chosen.values())


def passes_to_show(brief: Brief, failures: Sequence[Attempt]) -> list[Attempt]:
    """For criteria that no shown output passes. A pass on the same case is the sharpest contrast."""
    shown_cases = {attempt.case.id for attempt in failures}
    chosen: list[Attempt] = []
    for criterion in brief.criteria:
        if not any(attempt.passed(criterion) for attempt in (*failures, *chosen)):
            chosen += sorted(brief.passing(criterion), key=lambda attempt: attempt.case.id not in shown_cases)[:1]
    return chosen[:PASSES_SHOWN]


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


def clip(text: str, size: int) -> str:
    """About `size` bytes, which track tokens better than characters do. Endings break rules as often as openings."""
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    head, tail = data[: size * 2 // 3], data[len(data) - size // 3 :]
    return f"{head.decode(errors='ignore')} […] {tail.decode(errors='ignore')}"
