"""A run's new version against the original: their outputs in pairs, blind votes, and what became of it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.digest import digest
from workbench.domain.edits import files_diff
from workbench.domain.errors import StoreError, StudyError
from workbench.domain.events import Voted
from workbench.domain.results import CompareResult
from workbench.domain.samples import Sample
from workbench.domain.wording import LEVEL
from workbench.store import versions
from workbench.store.journal import existing_run_folder, read_header, run_folders
from workbench.store.live_record import LiveRecord
from workbench.store.produced import ProducedFiles
from workbench.store.record import Record
from workbench.tasks.fill_in import outputs_run

KINDS = ("improve", "compare")
CHOICES = ("A", "B", "tie")
DECISIONS = {
    "promote": versions.promote,
    "keep": versions.keep,
    "discard": versions.discard,
    "rollback": versions.rollback,
}


@dataclass(frozen=True)
class Pair:
    """One output of each version for a case."""

    case: Case
    original: Sample
    new: Sample
    held_out: bool
    salt: str  # differs by run, so that nobody learns which side the new version takes
    run: Path  # the folder that keeps their files

    @property
    def id(self) -> str:
        """A vote holds for these two texts only."""
        return digest(self.salt, self.case.id, _text(self.original), _text(self.new))

    @property
    def identical(self) -> bool:
        return _content(self.original) == _content(self.new)

    @property
    def sides(self) -> dict[str, str]:
        """Which version is A, and which is B."""
        order = ("original", "new") if int(digest(self.id, "side"), 16) % 2 else ("new", "original")
        return dict(zip("AB", order, strict=True))

    @property
    def blind(self) -> dict[str, str]:
        return {side: _text(getattr(self, version)) for side, version in self.sides.items()}

    @property
    def files(self) -> dict[str, dict[str, str]]:
        """For A and B, where each of its files is kept."""
        store, outputs = (
            ProducedFiles(self.run),
            {s: getattr(self, version).output for s, version in self.sides.items()},
        )
        return {
            side: {name: str(path) for name, stored in output.kept.items() if (path := store.find(stored))}
            for side, output in outputs.items()
        }

    def turned(self, *, to: bool) -> list[str]:
        """The criteria that pass in the new version and fail in the original, or the reverse."""
        verdicts = zip(self.original.verdicts, self.new.verdicts, strict=True)
        return [new.criterion for old, new in verdicts if new.passed is to and old.passed is (not to)]


class Review:
    def __init__(self, record: Record) -> None:
        if not _reviewable(record):
            raise StoreError(f"Run `{record.name}` has no result of improve or compare to review. {_why_not(record)}")
        stale = isinstance(record, LiveRecord)  # which would not refresh
        self.record = Record(record.folder, record.near) if stale else record
        self.name = record.name
        self.version = record.final_version
        self.changed = self.version != record.skill.version
        self.names = {"original": "the original", "new": "the new version"}
        if isinstance(result := record.outcome, CompareResult):  # not A and B, which are a ballot's shuffled sides
            twin = " again" if result.a.label == result.b.label else ""
            self.names = {"original": result.a.label, "new": result.b.label + twin}
        self.pairs = self._pair_outputs() if self.changed else []
        self.ballot = sorted((pair for pair in self.pairs if not pair.identical), key=lambda pair: pair.id)

    @classmethod
    def load(cls, name: str, runs_dir: str | Path | None = None) -> "Review":
        return cls(Record(existing_run_folder(runs_dir, name)))

    @classmethod
    def latest(cls, runs_dir: str | Path | None = None, study: str | Path | None = None) -> "Review | None":
        """Of the newest improve run that has a result, of this study if one is given."""
        found, wanted = [], Path(str(study)).expanduser().resolve() if study else None
        for folder in run_folders(runs_dir):
            with suppress(StoreError):  # another run's damage is no reason to fail
                header = read_header(folder)
                if header and header.kind == "improve":
                    path = header.study.resolve()
                    if wanted in (None, path, *path.parents[:2]):
                        found.append((header.created, folder))
        records = (Record(folder) for _, folder in sorted(found, reverse=True))
        return next((cls(record) for record in records if _reviewable(record)), None)

    def vote(self, case: str, choice: str) -> None:
        """Prefer A or B, as `Pair.blind` shows them, or call it a tie. A later vote replaces an earlier one."""
        self.vote_all({case: choice})

    def vote_all(self, choices: Mapping[str, str]) -> None:
        """Records every vote or, if one is mistyped, none."""
        pairs, known = {pair.case.id: pair for pair in self.ballot}, {name.lower(): name for name in CHOICES}
        votes = {}
        for case, choice in choices.items():
            if (pair := pairs.get(str(case))) is None:
                others = ", ".join(list(pairs)[:10]) or "none"
                raise StudyError(f"Case `{case}` has no two different outputs to vote on. Cases that do: {others}.")
            if (side := known.get(str(choice).strip().lower())) is None:
                raise StudyError(f"The vote on `{case}` is `{choice}`. Vote A, B or tie.")
            votes[pair.id] = pair.sides.get(side, "tie")
        with LiveRecord(self.record.folder, self.record.near) as record:
            for pair_id, winner in votes.items():
                record.log(Voted(pair_id, winner))
        self.record.refresh()

    def winner(self, pair: Pair) -> str | None:
        """new, original or tie; None before a vote."""
        return self.record.votes.get(pair.id)

    def choice(self, pair: Pair) -> str | None:
        """The vote as it was cast, which gives nothing away."""
        winner = self.winner(pair)
        return next((side for side, version in pair.sides.items() if version == winner), winner)

    def next_pair(self) -> Pair | None:
        return next((pair for pair in self.ballot if not self.winner(pair)), None)

    def tally(self) -> dict[str, Any]:
        """`interval` is exact, and is of the new version's share of the votes that took a side."""
        votes = Counter(map(self.winner, self.ballot))
        tally: dict[str, Any] = {name: votes[name] for name in ("new", "original", "tie")}
        tally |= {"left": votes[None], "interval": None, "preferred": None}
        if decisive := votes["new"] + votes["original"]:
            from scipy.stats import binomtest

            low, high = map(float, binomtest(votes["new"], decisive).proportion_ci(LEVEL))
            tally |= {"interval": (low, high), "preferred": "new" if low > 0.5 else "original" if high < 0.5 else None}
        return tally

    @property
    def standing(self) -> str:
        """compared, unchanged, promoted, kept, saved (and not yet decided on) or unsaved."""
        if self.record.kind == "compare":
            return "compared"
        if not self.changed:
            return "unchanged"
        if self.record.promotion:
            return "promoted"
        if not (saved := self.saved) or not saved.exists():
            return "unsaved"
        return "kept" if self.record.kept == self.version else "saved"

    @property
    def saved(self) -> Path | None:
        return versions.saved_path(self.record)

    @property
    def decisions(self) -> tuple[str, ...]:
        """What can be done now."""
        return {
            "saved": ("promote", "keep", "discard"),
            "kept": ("promote", "discard"),
            "promoted": ("rollback",),
            "unsaved": ("keep",),
        }.get(self.standing, ())

    def decide(self, decision: str) -> Path:
        """promote, keep, discard or rollback."""
        if (action := DECISIONS.get(str(decision).lower().replace(" ", ""))) is None:
            raise StudyError(f"`{decision}` is no decision. Choose one of {', '.join(DECISIONS)}.")
        try:
            with LiveRecord(self.record.folder, self.record.near) as record:
                if record.outcome is None or record.final_version != self.version:
                    raise StoreError(f"Run `{self.name}` has gone on since this review was opened. Open it again.")
                return action(record)
        finally:
            self.record.refresh()

    def facts(self) -> dict[str, Any]:
        """All of the review, as JSON values."""
        outputs = [
            {
                "case": pair.case.id,
                "input": pair.case.input,
                "held_out": pair.held_out,
                "original": _text(pair.original),
                "new": _text(pair.new),
                "fixed": pair.turned(to=True),
                "broke": pair.turned(to=False),
                "winner": self.winner(pair),
            }
            for pair in self.pairs
        ]
        diff = files_diff(versions.changes(self.record))
        return {
            "run": self.name,
            "standing": self.standing,
            "saved": str(self.saved) if self.saved else None,
            "diff": diff,
            "outputs": outputs,
            "votes": self.tally(),
        }

    def ballot_facts(self) -> dict[str, Any]:
        """The next pair, blind, or the tally once there is none."""
        if pair := self.next_pair():
            files = {"files": pair.files} if any(pair.files.values()) else {}
            return {
                "run": self.name,
                "next": {"case": pair.case.id, "input": pair.case.input, **pair.blind, **files},
                "votes": None,
            }
        return {"run": self.name, "next": None, "votes": self.tally()}

    def _pair_outputs(self) -> list[Pair]:
        """Those that played no part in the choice come first. Which repeat is shown never depends on its score."""
        record = self.record
        filled_in = Record(record.folder.with_name(outputs_run(record.name)))
        later = filled_in.select("review") if filled_in.fills_in == record.header.created else []
        first: dict[tuple[str, str], Sample] = {}
        for sample in (*record.select("confirm"), *later, *record.select("search")):
            if sample.output:
                first.setdefault(sample.key[:2], sample)
        return [
            Pair(case, old, new, name in record.holdout, record.header.created, record.folder)
            for name, case in record.cases.items()
            if (old := first.get((record.skill.version, name))) and (new := first.get((self.version, name)))
        ]


def _reviewable(record: Record) -> bool:
    return record.kind in KINDS and record.outcome is not None


def _why_not(record: Record) -> str:
    if record.kind not in KINDS:
        return f"It is a run of kind `{record.kind}`."
    return f"Wait for it to end, or run {record.kind} with that name to resume it."


def _content(sample: Sample) -> object:
    output = sample.output
    return ([reply.strip() for reply in output.replies], output.files, output.kept) if output else None


def _text(sample: Sample) -> str:
    return sample.output.text if sample.output else ""
