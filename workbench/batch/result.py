"""What came of a batch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.analysis.compare import study_notes
from workbench.domain.wording import LEVEL, dollars
from workbench.models.shared_limits import Spent

NOTEBOOK = "compare.ipynb"


@dataclass(frozen=True, repr=False, eq=False)
class BatchResult:
    folder: Path
    summary: pd.DataFrame  # a row for each job
    charged: Spent  # to the budget: with the calls of jobs since removed, and those that a kill cut short

    @property
    def csv(self) -> Path:
        return self.folder / "summary.csv"

    @property
    def failed(self) -> list[str]:
        return list(self.summary.run[self.summary.status == "failed"])

    @property
    def calls(self) -> int:
        return int(self.summary.calls.sum())

    @property
    def usd(self) -> float | None:
        usd = self.summary.usd[self.summary.calls > 0].sum(skipna=False)
        return None if pd.isna(usd) else float(usd)

    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "batch": self.folder.name,
            "failed": self.failed,
            "calls": self.calls,
            "usd": self.usd,
            "charged": self.charged._asdict(),
            "summary": str(self.csv),
            "notebook": str(self.folder / NOTEBOOK),
            "jobs": json.loads(self.summary.to_json(orient="records", double_precision=15)),
        }

    def __repr__(self) -> str:
        jobs, failed = self.summary, self.summary[self.summary.status == "failed"]
        counts = ", ".join(f"{count} {status}" for status, count in jobs.status.value_counts().items())
        columns = {
            **{name: jobs[name] for name in ("study", "model", "seed", "parameters", "task", "tuned_on")},
            "outcome": jobs.outcome,
            "pass rate": jobs.pass_rate.map("{:.1%}".format, na_action="ignore"),
            f"lift ({LEVEL:.0%})": [
                None if pd.isna(lift) else f"{100 * lift:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
                for lift, low, high in zip(jobs.lift, jobs.lift_low, jobs.lift_high, strict=True)
            ],
            "calls": jobs.calls,
            "cost": jobs.usd.where(jobs.calls > 0).map(dollars, na_action="ignore"),
        }
        table = pd.DataFrame(columns).astype(object).fillna("")
        lines = [
            f"Batch {self.folder.name}: {counts}.",
            table.loc[:, (table != "").any()].rename(columns={"tuned_on": "tuned on"}).to_string(index=False),
            *(f"{run} failed. {message}" for run, message in zip(failed.run, failed.message, strict=True)),
            *study_notes(jobs),
            f"Spent: {self.calls:,} calls; cost {dollars(self.usd)}.",
            f"Summary: {self.csv}\nComparison: {self.folder / NOTEBOOK}",
        ]
        return "\n".join(lines)
