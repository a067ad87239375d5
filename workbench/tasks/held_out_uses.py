"""Counts how often held-out cases have confirmed a version. Each use is one more chance to pass by luck."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from pydantic import ValidationError

from workbench.domain.cases import Case
from workbench.domain.copies import content_id
from workbench.domain.errors import StoreError
from workbench.domain.events import Finished, StudyRead
from workbench.domain.results import ImproveResult
from workbench.domain.spec import StudySpec
from workbench.engine.earlier_runs import latest_runs
from workbench.store.journal import EventReader
from workbench.store.record import Record

MOST_USES = 5  # at a 5% risk each, five tries give nearly a one in four chance of a false `improved`


class _Use(NamedTuple):
    run: str
    version: str
    case: str  # by its content, so that renaming a case does not renew it


def held_out_uses(spec: StudySpec, held_out: Iterable[str], runs_dir: Path) -> int:
    """The median over these cases, from the runs of this study, this skill and its saved versions."""
    return _median(spec, held_out, _past_uses(spec, runs_dir)) if held_out else 0


def uses_with(spec: StudySpec, record: Record, result: ImproveResult) -> int:
    """This run's own use, and those of the runs that began before it."""
    names = set(record.holdout)
    held = {case.id: case for case in spec.cases if case.id in names}
    earlier = _past_uses(spec, record.folder.parent, record.header.created, record.kind)
    return _median(spec, held, [*earlier, *_uses(record.name, result, held)])


def overuse_warning(uses: int) -> str | None:
    if uses < MOST_USES:
        return None
    return (
        f"Fresh cases are needed: the held-out ones have been used {uses} times, so a version may pass them by luck. "
        "Add new cases, or replace old ones."
    )


def _median(spec: StudySpec, held_out: Iterable[str], uses: Iterable[_Use]) -> int:
    counts, names = Counter(use.case for use in set(uses)), set(held_out)
    return median_high([counts[content_id(case)] for case in spec.cases if case.id in names] or [0])


def _past_uses(spec: StudySpec, runs_dir: Path, until: str | None = None, kind: str = "improve") -> Iterator[_Use]:
    for folder, header in latest_runs(runs_dir):
        related = header.study == spec.path or _lineage(header.skill) == _lineage(spec.skill.name)
        if related and header.kind == kind and (until is None or header.created <= until):
            with suppress(StoreError, OSError, ValidationError):  # another run's damage is no reason to fail this one
                yield from _journalled_uses(folder)


def _lineage(skill_name: str) -> str:
    return re.sub(r"-v\d+$", "", skill_name)


def _journalled_uses(folder: Path) -> Iterator[_Use]:
    cases: dict[str, Case] = {}
    for event in EventReader(folder):
        if isinstance(event, StudyRead):
            names = set(event.holdout)
            cases = {name: case for name, case in event.whole_cases().items() if name in names}
        elif isinstance(event, Finished):
            yield from _uses(folder.name, ImproveResult.model_validate(event.result), cases)


def _uses(run: str, result: ImproveResult, held: Mapping[str, Case]) -> list[_Use]:
    return [_Use(run, result.version, content_id(held[name])) for name in result.confirmed_on if name in held]
