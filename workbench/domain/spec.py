"""A whole study, as read from its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbench.domain.cases import Case, Criterion, TriggerQuery, criteria_of
from workbench.domain.edits import Edit
from workbench.domain.settings import Settings
from workbench.domain.skill import MAIN, Skill


@dataclass(frozen=True)
class StudySpec:
    path: Path  # study.yaml, or the other tool's file that stands in for it
    folder: Path  # paths in the study are relative to this, and .env is here
    skill: Skill
    cases: tuple[Case, ...]
    settings: Settings = Settings()
    judge_instructions: str | None = None  # in place of the judge's own
    first_edits: tuple[Edit, ...] = ()  # tried before any that the proposer writes
    trigger_queries: tuple[TriggerQuery, ...] = ()
    shared: tuple[Criterion, ...] = ()  # the criteria of the whole study, which are all that a log is held to
    logs: tuple[Path, ...] = ()  # files or folders of recorded conversations
    complaints: Mapping[str, tuple[str, ...]] = field(
        default_factory=dict
    )  # by a log's field, the values that mark one
    notes: tuple[str, ...] = ()  # worth telling, but no bar to a run
    problems: tuple[str, ...] = ()  # a bar to a run, though `check` can still count the study
    files: tuple[Path, ...] = ()  # read in loading it
    part: str = MAIN  # the part of the skill that a search edits
    editable: tuple[str, ...] = (MAIN,)  # if that is the main text, the parts that edits may change
    background: Mapping[str, str] = field(default_factory=dict)  # by title, what else the proposer should know

    @property
    def criteria(self) -> dict[str, Criterion]:
        """Each criterion id, with its first definition."""
        criteria = {criterion.id: criterion for criterion in self.shared}
        for criterion in criteria_of(self.cases):
            criteria.setdefault(criterion.id, criterion)
        return criteria

    @property
    def assertions(self) -> int:
        return sum(len(case.criteria) for case in self.cases)
