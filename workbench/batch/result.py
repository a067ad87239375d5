"""What came of a batch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.models.shared_limits import Spent
from workbench.views.summary import dollars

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
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        usd = self.summary.usd[self.summary.calls > 0].sum(skipna=False)
        return {
            "batch": self.folder.name,
            "failed": self.failed,
            "calls": int(self.summary.calls.sum()),
            "usd": None if pd.isna(usd) else float(usd),
            "charged": self.charged._asdict(),
            "summary": str(self.csv),
            "notebook": str(self.folder / NOTEBOOK),
            "jobs": json.loads(self.summary.to_json(orient="records", double_precision=15)),
        }

    def __repr__(self) -> str:
        result, jobs = self.result, self.summary
        counts = ", ".join(f"{count} {status}" for status, count in jobs.status.value_counts().items())
        columns = {
            **{name: jobs[name] for name in ("study", "model", "seed", "parameters", "task", "tuned_on")},
            "outcome": jobs.outcome,
            "pass rate": jobs.pass_rate.map("{:.1%}".format, na_action="ignore"),
            "lift (90%)": [
                None if pd.isna(lift) else f"{100 * lift:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
                for lift, low, high in zip(jobs.lift, jobs.lift_low, jobs.lift_high, strict=True)
            ],
            "calls": jobs.calls,
            "cost": jobs.usd.where(jobs.calls > 0).map(dollars, na_action="ignore"),
        }
        table = pd.DataFrame(columns).astype(object).fillna("")
        lines = [
            f"Batch {result['batch']}: {counts}.",
            table.loc[:, (table != "").any()].rename(columns={"tuned_on": "tuned on"}).to_string(index=False),
            *(f"{job['run']} failed. {job['message']}" for job in result["jobs"] if job["status"] == "failed"),
            f"Spent: {result['calls']:,} calls; cost {dollars(result['usd'])}.",
            f"Summary: {result['summary']}\nComparison: {result['notebook']}",
        ]
        return "\n".join(lines)
