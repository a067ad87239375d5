"""A run's state, rebuilt from its journal. Writers and readers use the same replay."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.domain import events
from workbench.domain.calls import Call
from workbench.domain.cases import Case
from workbench.domain.edits import Decision, Edit, edited, edited_parts
from workbench.domain.errors import StoreError
from workbench.domain.events import Event, Fingerprint, Header, RunSettings
from workbench.domain.results import ImproveResult, Result, Round, Spend, VersionResult, read_result
from workbench.domain.samples import Output, Sample, SampleKey, Verdict
from workbench.domain.settings import Settings
from workbench.domain.skill import MAIN, PROSE, Skill
from workbench.store.journal import EventReader
from workbench.store.places import Place, locate
from workbench.store.shelf import unshelve
from workbench.store.skill_files import SkillFiles


class Record:
    """Everything that a run has done so far. `refresh` catches up with a writer in another process.

    Its paths are those of the study as it now is. `near` stands in for the working folder in finding that.
    """

    def __init__(self, folder: Path, near: Path | None = None) -> None:
        self.folder, self.name, self.near = folder, folder.name, near
        self.recorded = self.place = Place(Path(), Path())  # where the study last was, and where it is
        self._earlier_places: list[Place] = []
        self.header = Header("", "", "", Path(), Path(), {}, Fingerprint())  # of no kind, until the run begins
        self.skill = Skill(Path(), "")
        self.part = MAIN  # of the skill, which this run's versions change
        self.editable: tuple[str, ...] = (MAIN,)  # if that is the main text, the parts that they may change
        self.cases: dict[str, Case] = {}
        self.holdout: tuple[str, ...] = ()
        self.started = False
        self.settings = RunSettings.of(Settings())  # of the latest start
        self.versions: dict[str, tuple[str, ...]] = {}  # the edits that make each version
        self.edits: dict[str, Edit] = {}  # in the order proposed
        self.bases: dict[str, tuple[str, ...]] = {}  # for each edit, the edits of the version it was written for
        self.decisions: dict[str, Decision] = {}  # the latest for each edit, in the order made
        self.decided_in: dict[str, int] = {}  # for each edit, the round that gave it its present status
        self.proposed_in: dict[str, int] = {}  # for each edit, its round
        self.rounds: list[Round] = []
        self.samples: dict[SampleKey, Sample] = {}
        self.pending: dict[SampleKey, tuple[str, int]] = {}  # planned but not finished: phase and round
        self.unjudged: dict[SampleKey, Output] = {}  # of pending samples whose judge has yet to answer
        self.judged: dict[str, tuple[Verdict, ...]] = {}  # by recorded conversation
        self.judge_failed: set[str] = set()  # those of them on which the judge gave no usable reply
        self.progress: events.Progressed | None = None
        self.repeats: Counter[tuple[str, str]] = Counter()  # planned so far, by version and case
        self.replies: defaultdict[str, list[Call]] = defaultdict(list)  # paid for, by work not yet finished
        self.spend = Spend()
        self.retrying: dict[str, str] = {}  # by role, the fault since its last reply
        self.stopped: str | None = None  # the rule that ended the search
        self.outcome: Result | None = None
        self.failure: events.Failed | None = None  # why the last attempt ended without a result
        self.choices: dict[str, Any] = {}  # what a resumed procedure must choose again
        self.cache: dict[str, Any] = {}  # of a drafting run
        self.votes: dict[str, str] = {}  # the winner of each pair
        self.kept: str | None = None  # the version that its owner chose to keep
        self.rescored_from: str | None = None  # the run that lent its outputs
        self.fills_in: str | None = None  # when the run began whose review this one completes
        self.files = SkillFiles(self.skill, self.place, folder)
        self._parts: dict[str, Mapping[str, str]] = {}  # of the versions whose own text is journalled
        self._whole: dict[str, Skill] = {}  # the versions that were not made from the original
        self._stopped_under = self.settings
        self._reader = EventReader(folder)
        self.refresh()

    def refresh(self) -> bool:
        """Apply what has been journalled since the last look. True if anything was."""
        if self._reader.began_again():
            Record.__init__(self, self.folder, self.near)
            return True
        before = self._reader.offset
        for event in self._reader:
            self.apply(event)
        return self._reader.offset > before

    @property
    def kind(self) -> str:
        return self.header.kind

    @property
    def holds_nothing(self) -> bool:
        if self.kind == "logs" and self.failure and self.failure.kind == "stopped":
            return False  # its code checks are beside the journal
        return not self.spend.calls and not any(sample.output for sample in self.samples.values())

    @property
    def finished(self) -> bool:
        interrupted = isinstance(self.outcome, ImproveResult) and self.outcome.stopped == "interrupted"
        return self.outcome is not None and not interrupted

    @property
    def limits_changed(self) -> bool:
        """Whether the budget or the stop rules are not those that the search stopped under."""
        then, now = self._stopped_under, self.settings
        return (then.budget, then.stop) != (now.budget, now.stop)

    @property
    def best(self) -> str:
        return self.rounds[-1].best if self.rounds else self.skill.version

    @property
    def final_version(self) -> str:
        """The version that the run ended with, or its best so far."""
        return self.outcome.version if isinstance(self.outcome, VersionResult) else self.best

    @property
    def saved(self) -> Mapping[str, str]:
        """The file of each saved version."""
        return self.files.saved

    @property
    def discarded(self) -> set[str]:
        return self.files.discarded

    @property
    def promotion(self) -> events.Promoted | None:
        return self.files.promotion

    def skill_at(self, version: str) -> Skill:
        if version in self._whole:
            return self._whole[version]
        if version in self._parts:
            return self.skill.with_parts(self._parts[version])
        return self.skill_with(self.versions[version])

    def skill_with(self, edits: Iterable[str]) -> Skill:
        """The original with these edits applied in turn. May raise EditDoesNotApply."""
        return edited(self.skill, (self.edits[edit] for edit in edits))

    def text_at(self, version: str | None = None) -> str:
        """The part that this run changes, in a version or else in the original."""
        return (self.skill_at(version) if version else self.skill).parts[self.part]

    def changes_at(self, version: str) -> dict[str, str]:
        """The parts in which a version differs from the original."""
        return self.skill_at(version).changes_from(self.skill)

    def references_at(self, version: str) -> dict[str, str]:
        """The text of each editable reference file that holds rules, and not code or data."""
        files = self.skill_at(version).references
        return {name: files[name] for name in self.editable if name in files and name.lower().endswith(PROSE)}

    def texts_with(self, edits: Iterable[str] = ()) -> dict[str, str]:
        """Each part that this run may change, after these edits. May raise EditDoesNotApply."""
        parts = self.skill.parts
        changed = edited_parts(parts, (self.edits[edit] for edit in edits))
        return {name: changed.get(name, parts[name]) for name in (self.editable if self.part == MAIN else [self.part])}

    def select(self, phase: str, *, version: str | None = None, round: int | None = None) -> list[Sample]:
        """Finished samples, in an order that does not depend on which call came back first."""
        chosen = (
            sample
            for sample in self.samples.values()
            if sample.phase == phase and version in (None, sample.key.version) and round in (None, sample.round)
        )
        return sorted(chosen, key=lambda sample: (sample.round, sample.key))

    def apply(self, event: Event) -> None:
        match event:
            case Call():
                self.spend.add(event)
                self.replies[event.scope].append(event)
                if event.request:
                    self.retrying.pop(event.role, None)
            case events.Retrying():
                self.retrying[event.role] = event.message
            case events.Sampled():
                sample = event.sample
                self.samples[sample.key] = sample
                self.pending.pop(sample.key, None)
                self.unjudged.pop(sample.key, None)
                self.replies.pop(sample_scope(sample.key), None)
            case events.Unjudged():
                self.unjudged[SampleKey(event.version, event.case, event.repeat)] = event.output
            case events.Judged(conversation=name):
                self.judged[name] = event.verdicts
                (self.judge_failed.add if event.failed else self.judge_failed.discard)(name)
                self.replies.pop(judged_scope(name), None)
            case events.Progressed():
                self.progress = event
            case events.Planned():
                for key in event.samples:
                    self.pending[key] = (event.phase, event.round)
                    self.repeats[key[:2]] = max(self.repeats[key[:2]], key.repeat + 1)
            case events.WorkDone():
                self.replies.pop(event.scope, None)
            case Header():
                self.header = event
            case events.StudyRead():
                self.skill, self.part = unshelve(event.skill, self.folder.parent), event.part
                self.cases, self.holdout = event.whole_cases(), event.holdout
                self.versions[self.skill.version], self.editable = (), event.editable
                self._settle(Place(self.header.study, self.skill.path, self.header.runs))
            case events.Moved():
                self._settle(Place(event.study, event.skill_path, event.runs))
            case events.Started():
                self.started, self.settings, self.failure, self.outcome = True, event.settings, None, None
                self.retrying.clear()
            case events.VersionMade():
                self.versions.setdefault(event.id, event.edits)
                if event.parts is not None:
                    self._parts[event.id] = event.parts
                if event.skill:
                    self._whole[event.id] = unshelve(event.skill, self.folder.parent)
            case events.Proposed(edit=edit):
                self.edits[edit.id], self.proposed_in[edit.id], self.bases[edit.id] = edit, event.round, event.base
            case events.Decided(decision=decision):
                earlier = self.decisions.pop(decision.edit, None)
                if earlier is None or earlier.status != decision.status:
                    self.decided_in[decision.edit] = len(self.rounds)
                self.decisions[decision.edit] = decision
            case events.RoundEnded():
                self.rounds.append(event.round)
            case events.SearchStopped():
                self.stopped, self._stopped_under = event.rule, self.settings
            case events.Released():
                self.holdout = tuple(case for case in self.holdout if case not in event.cases)
            case events.Chosen():
                self.choices[event.key] = event.value
            case events.Cached():
                self.cache[event.key] = event.value
            case events.Voted():
                self.votes[event.pair] = event.winner
            case events.Kept():
                self.kept = event.version
            case events.Rescored():
                self.rescored_from = event.run
            case events.FillsIn():
                self.fills_in = event.created
            case events.Finished():
                self.outcome, self.failure = self._read_result(event), None
                self._point_outcome()
            case events.Failed():
                self.failure = event
            case events.Saved() | events.Discarded() | events.Promoted() | events.RolledBack():
                self.files.add(event, self.recorded)

    def _settle(self, recorded: Place) -> None:
        """Find the study that was last at this place, and point every path to it."""
        self.recorded = recorded
        self.place = place = locate(recorded, self.folder, self.near, lambda: self.skill.text, self._earlier_places)
        self._earlier_places.append(recorded)
        self.header = replace(self.header, study=place.study, skill_path=place.skill)
        self.skill = replace(self.skill, path=place.skill, folder=place.skill.parent if self.skill.folder else None)
        self.files = SkillFiles(self.skill, place, self.folder, self.files.history)
        self._point_outcome()

    def _read_result(self, event: events.Finished) -> Result:
        try:
            return read_result(self.kind, event.result)
        except ValueError as error:
            raise StoreError(f"The result in the journal in {self.folder} is damaged. Restore the file.") from error

    def _point_outcome(self) -> None:
        result = self.outcome
        if isinstance(result, VersionResult) and result.saved and result.version in self.saved:
            self.outcome = result.model_copy(update={"saved": self.saved[result.version]})


def judged_scope(conversation: str) -> str:
    return f"logs/{conversation}"


def sample_scope(key: SampleKey) -> str:
    """The name under which a sample's calls are journalled."""
    return f"{key.version}/{key.case}/{key.repeat}"
