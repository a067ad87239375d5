"""A run's state, rebuilt from its journal. Writers and readers use the same replay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, is_dataclass, replace
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.digest import digest
from workbench.domain.edits import Decision, Edit, apply_edits
from workbench.domain.redaction import may_hold_key, redacted
from workbench.domain.results import Round, Spend
from workbench.domain.samples import Output, Sample, SampleKey, Verdict
from workbench.domain.skill import Skill
from workbench.store.journal import Event, Reader, Writer, encode, first_place
from workbench.store.places import Place, carried, locate, saved_diffs

# A skill's text, which a promotion writes back, and the fields that lead to other events or to files.
_NEVER_REDACTED = {"skill", "body", "edit", "scope", "key", "study", "skill_path", "runs", "files", "path", "archived"}


class Record:
    """Everything that a run has done so far. `refresh` catches up with a writer in another process.

    Its paths are those of the study as it now is. `near` stands in for the working folder in finding that.
    """

    def __init__(self, folder: Path, near: Path | None = None) -> None:
        self.folder, self.name, self.near = folder, folder.name, near
        self.recorded = self.place = Place(Path(), Path())  # where the study last was, and where it is
        self.header: Event = {}  # kind, created, study, skill, models, fingerprint
        self.skill = Skill(Path(), "")
        self.cases: dict[str, Case] = {}
        self.holdout: tuple[str, ...] = ()
        self.settings: dict[str, Any] = {}
        self.versions: dict[str, tuple[str, ...]] = {}  # the edits that make each version
        self.edits: dict[str, Edit] = {}  # in the order proposed
        self.bases: dict[str, tuple[str, ...]] = {}  # for each edit, the edits of the version it was written for
        self.decisions: dict[str, Decision] = {}  # the latest for each edit, in the order made
        self.decided_in: dict[str, int] = {}  # for each edit, the round that gave it its present status
        self.proposed_in: dict[str, int] = {}  # for each edit, its round
        self.rounds: list[Round] = []
        self.samples: dict[SampleKey, Sample] = {}
        self.pending: dict[SampleKey, tuple[str, int]] = {}  # planned but not finished: phase and round
        self.repeats: Counter[tuple[str, str]] = Counter()  # planned so far, by version and case
        self.replies: defaultdict[str, list[Event]] = defaultdict(list)  # paid for, by work not yet finished
        self.spend = Spend()
        self.stopped: str | None = None  # the rule that ended the search
        self.stopped_under: Event | None = None  # the budget and stop rules at that time
        self.result: Event | None = None
        self.failure: str | None = None  # why the last attempt ended without a result
        self.saved: dict[str, str] = {}  # the file of each saved version
        self.discarded: set[str] = set()
        self.promotion: Event | None = None
        self.notes: dict[str, Any] = {}  # what a particular kind of run needs to remember
        self._bodies: dict[str, str] = {}
        self._fates: list[tuple[Event, Place]] = []  # what was done with its versions, and where
        self._reader = Reader(folder)
        self.refresh()

    def refresh(self) -> bool:
        """Apply what has been journalled since the last look. True if anything was."""
        before = self._reader.offset
        for event in self._reader:
            self._apply(event)
        return self._reader.offset > before

    @property
    def kind(self) -> str:
        return str(self.header.get("kind", ""))

    @property
    def holds_nothing(self) -> bool:
        return not self.spend.calls and not any(sample.output for sample in self.samples.values())

    @property
    def finished(self) -> bool:
        return self.result is not None and self.result.get("stopped") != "interrupted"

    @property
    def best(self) -> str:
        return self.rounds[-1].best if self.rounds else self.skill.version

    def skill_at(self, version: str) -> Skill:
        body = self._bodies[version] if version in self._bodies else self.body_with(self.versions[version])
        return self.skill.with_body(body)

    def body_with(self, edits: Iterable[str]) -> str:
        return apply_edits(self.skill.body, (self.edits[edit] for edit in edits))

    def holds_body(self, version: str) -> bool:
        """Whether the journal has this version's text itself, and not just the edits that make it."""
        return version in self._bodies

    def shares_saved(self, path: Path) -> bool:
        """Whether this file was saved for another copy of the skill, as it is when both are folders side by side."""
        places = (place for event, place in self._fates if event.get("path") == str(path))
        return any(place.skill != self.skill.path and place.skill.exists() for place in places)

    def select(self, phase: str, *, version: str | None = None, round: int | None = None) -> list[Sample]:
        """Finished samples, in an order that does not depend on which call came back first."""
        chosen = (
            sample
            for sample in self.samples.values()
            if sample.phase == phase and version in (None, sample.key.version) and round in (None, sample.round)
        )
        return sorted(chosen, key=lambda sample: (sample.round, sample.key))

    def _apply(self, event: Event) -> None:
        match event["type"]:
            case "call":
                self.spend.add(event)
                self.replies[event["scope"]].append(event)
            case "sample":
                self._add_sample(event)
            case "run":
                self.header = event
            case "study":
                self.skill = Skill(**{**event["skill"], **_paths(event["skill"])})
                self.cases = {case["id"]: Case.from_dict(case) for case in event["cases"]}
                self.holdout = tuple(event["holdout"])
                self.versions[self.skill.version] = ()
                self._bodies[self.skill.version] = self.skill.body
                if self.recorded.study.name:  # format 1 noted a move by logging the study again
                    study = carried(self.recorded.study, self.recorded.skill.parent, self.skill.path.parent)
                    self._settle(Place(study, self.skill.path))
                else:
                    self._settle(first_place(self.header, self.skill.path))
            case "move":
                self._settle(Place(Path(event["study"]), Path(event["skill_path"]), Path(event["runs"])))
            case "start":
                self.settings, self.failure, self.result = event["settings"], None, None
            case "version":
                self.versions.setdefault(event["id"], tuple(event["edits"]))
                if event.get("body") is not None:
                    self._bodies[event["id"]] = event["body"]
            case "plan":
                for key in map(SampleKey._make, event["samples"]):
                    self.pending[key] = (event["phase"], event["round"])
                    self.repeats[key[:2]] = max(self.repeats[key[:2]], key.repeat + 1)
            case "edit":
                edit = _fields(event["edit"])
                self.edits[event["id"]] = Edit(
                    **{**edit, **{key: tuple(edit.get(key, ())) for key in ("seen", "cures")}}
                )
                self.proposed_in[event["id"]] = event["round"]
                self.bases[event["id"]] = tuple(event.get("base", ()))
            case "decision":
                decision = Decision(**_fields(event["decision"]))
                earlier = self.decisions.pop(decision.edit, None)
                if earlier is None or earlier.status != decision.status:
                    self.decided_in[decision.edit] = len(self.rounds)
                self.decisions[decision.edit] = decision
            case "round":
                self.rounds.append(Round(**_fields(event["round"])))
            case "done":
                self.replies.pop(event["scope"], None)
            case "stop":
                self.stopped, self.stopped_under = event["rule"], event.get("limits")
            case "release":
                self.holdout = tuple(case for case in self.holdout if case not in event["cases"])
            case "note":
                self.notes[event["key"]] = event["value"]
            case "result":
                self.result, self.failure = event["result"], None
                self._point_result()
            case "failure":
                self.failure = event["message"]
            case "save" | "discard" | "promote" | "rollback":
                self._fates.append((event, self.recorded))
                self._apply_fate(event, self.recorded)

    def _settle(self, recorded: Place) -> None:
        self.recorded = recorded
        self.place = place = locate(recorded, self.folder, self.near, lambda: self.skill.head + self.skill.body)
        self.header = self.header | {"study": str(place.study)}
        self.skill = replace(self.skill, path=place.skill, folder=self.skill.folder and place.skill.parent)
        self.saved, self.discarded, self.promotion = {}, set(), None
        for event, place in self._fates:
            self._apply_fate(event, place)
        self._point_result()

    def _apply_fate(self, event: Event, place: Place) -> None:
        """What was done to another copy of the skill holds for this one as far as its own files show it."""
        elsewhere = place.skill != self.skill.path

        def here(path: str) -> str:
            return str(place.follow(Path(path), place.skill, self.skill.path))

        def content() -> bytes:
            with suppress(OSError):
                return self.skill.path.read_bytes()
            return b""

        match event["type"]:
            case "save":
                self.saved[event["version"]] = here(event["path"])
                self.discarded.discard(event["version"])
            case "discard" if not (elsewhere and saved_diffs(self.place, self.folder)):
                self.saved.pop(event["version"], None)
                self.discarded.add(event["version"])
            case "promote" if not (elsewhere and content() == self.skill.text.encode()):
                self.promotion = event | {"archived": here(event["archived"])}
            case "rollback" if not (elsewhere and digest(content().hex()) == (self.promotion or {}).get("content")):
                self.promotion = None

    def _point_result(self) -> None:
        if self.result and self.result.get("saved") and (path := self.saved.get(self.result["version"])):
            self.result = self.result | {"saved": path}

    def _add_sample(self, event: Event) -> None:
        key = SampleKey(event["version"], event["case"], event["repeat"])
        output = event["output"]
        if isinstance(output, dict):
            output = Output.from_dict(output)
        verdicts = tuple(Verdict(**v) if isinstance(v, dict) else v for v in event["verdicts"])
        self.samples[key] = Sample(key, event["phase"], event["round"], output, event["error"], verdicts)
        self.pending.pop(key, None)
        self.replies.pop(sample_scope(key), None)


class LiveRecord(Record):
    """The one record that may add to its run. Use it in a `with` block."""

    def __init__(self, folder: Path, near: Path | None = None) -> None:
        self._writer = Writer(folder)
        self.listeners: list[Callable[[Event], None]] = []
        try:
            super().__init__(folder, near)
            self._writer.cut_off_after(self._reader.offset)
        except BaseException:
            self._writer.close()
            raise

    def log(self, type: str, /, **fields: Any) -> None:
        """Journal an event without any key that it holds, then apply it."""
        event = {"type": type, **fields}
        if may_hold_key(line := encode(event)):
            line = encode(event := self._without_keys(event))
        self._writer.append(line)
        self._apply(event)
        for listener in self.listeners:
            listener(event)

    def move_to(self, study: Path, skill: Path) -> None:
        """Tie the run to this study, unless it is already."""
        if (study, skill) != (self.recorded.study, self.recorded.skill) or self.place != self.recorded:
            self.near = study.parent
            self.log("move", study=str(study), skill_path=str(skill), runs=str(self.folder.parent))

    def _without_keys(self, event: Event) -> Event:
        cases = [*map(Case.from_dict, event["cases"])] if event["type"] == "study" else self.cases.values()
        ids = {self.skill.name, *(case.id for case in cases), *(c.id for case in cases for c in case.criteria)}
        return redacted(event, ids) | {name: event[name] for name in _NEVER_REDACTED & event.keys()}

    def start_over(self) -> None:
        self._writer.cut_off_after(0)
        super().__init__(self.folder, self.near)

    def refresh(self) -> bool:
        return not self.header and super().refresh()

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> "LiveRecord":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def sample_scope(key: SampleKey) -> str:
    """The name under which a sample's calls are journalled."""
    return f"{key.version}/{key.case}/{key.repeat}"


def _fields(value: Any) -> dict[str, Any]:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def _paths(skill: dict[str, Any]) -> dict[str, Path | None]:
    return {key: Path(skill[key]) if skill[key] else None for key in ("path", "folder")}
