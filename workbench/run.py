"""One run, finished or not: its result, its frames, and what can be done with its version."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.analysis.spot_check import SpotCheck, corrections
from workbench.domain.edits import files_diff
from workbench.domain.results import (
    CompareResult,
    ConfirmedResult,
    Interval,
    LogsResult,
    Measurement,
    RuleRate,
    VerifyResult,
    VersionResult,
)
from workbench.store import versions
from workbench.store.journal import existing_run_folder
from workbench.store.live_record import LiveRecord
from workbench.store.log import Log
from workbench.store.record import Record
from workbench.store.swap import recover
from workbench.views.summary import summarise_run
from workbench.views.words import why_unfinished

if TYPE_CHECKING:
    import pandas as pd

    from workbench.analysis.frames import Runs
    from workbench.analysis.patterns import Patterns


class Run:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.name, self.folder, self.kind = record.name, record.folder, record.kind

    @classmethod
    def load(cls, name: str, runs_dir: str | Path | None = None) -> "Run":
        record = Record(existing_run_folder(runs_dir, name))
        recover(record.skill.folder)
        return cls(record)

    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints. A run that has not ended has only its name, models, spending and why."""
        record, spend = self.record, self.record.spend
        result: dict[str, Any] = {"run": self.name}
        result |= record.outcome.as_dict() if record.outcome else {"unfinished": why_unfinished(record)}
        if isinstance(record.outcome, VersionResult):
            result["saved"] = str(self.saved) if self.saved else None
        if corrected := corrections(record):
            result["corrected"] = corrected
        return result | {
            "calls": spend.calls,
            "usd": spend.usd,
            "tokens": {"input": spend.input_tokens, "output": spend.output_tokens, "cached": spend.cached_tokens},
            "models": {role: model.description for role, model in record.header.models.items()},
        }

    @property
    def verdict(self) -> str | None:
        outcome = self.record.outcome
        return outcome.conclusion if isinstance(outcome, ConfirmedResult | CompareResult) else None

    @property
    def score(self) -> float | None:
        outcome = self.record.outcome
        return outcome.score if isinstance(outcome, Measurement | VersionResult) else None

    @property
    def lift(self) -> float | None:
        outcome = self.record.outcome
        return outcome.lift if isinstance(outcome, VerifyResult | VersionResult) else None

    @property
    def lift_interval(self) -> Interval | None:
        outcome = self.record.outcome
        return outcome.lift_interval if isinstance(outcome, VerifyResult | VersionResult) else None

    @property
    def saved(self) -> Path | None:
        return versions.saved_path(self.record)

    @property
    def diff(self) -> str:
        """From the original to the best version so far, with any changes to its saved copy."""
        return files_diff(versions.changes(self.record))

    @property
    def frames(self) -> "Runs":
        """This run's frames, as of now."""
        from workbench.analysis.frames import load_runs

        return load_runs(self.folder.parent, self.name)

    @property
    def samples(self) -> "pd.DataFrame":
        return self.frames.samples

    @property
    def verdicts(self) -> "pd.DataFrame":
        return self.frames.verdicts

    @property
    def edits(self) -> "pd.DataFrame":
        return self.frames.edits

    @property
    def calls(self) -> "pd.DataFrame":
        return self.frames.calls

    @cached_property
    def conversations(self) -> Log:
        """Those that a logs run scored: iterate over them, or take one by its id, which the frames call `case`."""
        return Log(self.record)

    @property
    def rules(self) -> "pd.DataFrame":
        """The skill's rules, the most often broken first, if this run checked them against a log."""
        import pandas as pd

        rules = self.record.outcome.rules if isinstance(self.record.outcome, LogsResult) else ()
        frame = pd.DataFrame([dict(rule) for rule in rules], columns=list(RuleRate.model_fields))
        return frame.astype(dict.fromkeys(("rate", "low", "high", "share"), float))

    def spot_check(self, criterion: str | None = None) -> SpotCheck:
        """Label a random sample of what the judge read, to correct this criterion's rate for the judge's errors."""
        self.record = Record(self.folder, self.record.near)
        return SpotCheck(self.record, criterion)

    def patterns(self, version: str | None = None) -> "Patterns":
        """Where the original fails. `version` may also be best, measured or all."""
        from workbench.analysis.patterns import failure_patterns

        return failure_patterns(self.folder.parent, name=self.name, version=version)

    def failures(self, version: str | None = None) -> "pd.DataFrame":
        """Criteria, most often failed first."""
        return self.patterns(version).criteria

    def report(self, path: str | Path | None = None) -> Path:
        """Write one self-contained HTML file, by default report.html in the run's folder."""
        from workbench.views.report import write_report

        return write_report(Record(self.folder, self.record.near), path)

    def promote(self) -> Path:
        """Put the saved version in the original's place. Returns where the original is archived."""
        return self._change(versions.promote)

    def rollback(self) -> Path:
        """Undo `promote`."""
        return self._change(versions.rollback)

    def discard(self) -> Path:
        """Drop the saved version."""
        return self._change(versions.discard)

    def _change(self, action: Callable[[LiveRecord], Path]) -> Path:
        with LiveRecord(self.folder, self.record.near) as record:
            self.record = record
            return action(record)

    def _repr_html_(self) -> str:
        from workbench.views.result import result_html

        return result_html(Record(self.folder, self.record.near)).page

    def __repr__(self) -> str:
        return summarise_run(self.record, self.diff)
