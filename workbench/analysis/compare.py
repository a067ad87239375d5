"""Runs side by side: pass rate, lift and cost for each skill and model."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.analysis.job_labels import label_runs
from workbench.analysis.pass_rates import SHARED, add_shared_rates, original_cells
from workbench.domain.errors import StoreError
from workbench.domain.results import CarryOverResult, ConfirmedResult, Measurement
from workbench.stats.scores import Cells
from workbench.store.journal import read_header, resolve_runs_dir, run_folder, run_folders
from workbench.store.record import Record

Job = tuple[dict[str, Any], Cells | None]  # its row, and its scores of the original
MANIFEST = "jobs.json"
KINDS = ("baseline", "improve", "carry-over")
_PASS_RATE = ("pass_rate", "pass_low", "pass_high")
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("run", "study", "model"), object),
    "seed": "Int64",
    **dict.fromkeys(("parameters", "task", "tuned_on", "status", "outcome", "verdict"), object),
    **dict.fromkeys((*_PASS_RATE, "new_pass_rate", "lift", "lift_low", "lift_high"), float),
    "held_out": "boolean",
    "calls": int,
    "usd": float,
    "message": object,
    "notes": object,
    "cases": "Int64",
    **dict.fromkeys(SHARED[:3], float),
    "shared_cases": "Int64",
}


def batch_folder(runs_dir: str | Path | None, name: str) -> Path:
    return run_folder(resolve_runs_dir(runs_dir) / "batches", name)


def compare_runs(runs_dir: str | Path | None = None, batch: str | None = None) -> pd.DataFrame:
    """A row for each job of this batch, or else for every job and every baseline, improve and carry-over run."""
    runs_dir = resolve_runs_dir(runs_dir)
    jobs = list(_batch_jobs(runs_dir, batch)) if batch else _all_jobs(runs_dir)
    add_shared_rates(jobs)
    return pd.DataFrame([row for row, _ in jobs], columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)


def by_model(jobs: pd.DataFrame) -> pd.DataFrame:
    """A row for each study, model and set of parameters.

    The pass rate is on the `cases` that all of the study's rows ran. The lift is a mean; calls and dollars are sums.
    """
    rows = []
    keys = ["study", "model", "parameters"]
    for key, group in jobs.fillna({"parameters": ""}).groupby(keys, sort=False):
        done = group[group.status == "done"]
        searches = done[done.lift.notna() & done.tuned_on.isna()]
        figures = {name: group[shared].max() for name, shared in zip((*_PASS_RATE, "cases"), SHARED, strict=True)}
        figures |= {"lift": searches.lift.mean(), "searches": len(searches)}
        figures |= {"improved": (searches.verdict == "improved").sum(), "calls": group.calls.sum()}
        rows.append(dict(zip(keys, key, strict=True)) | figures | {"usd": group.usd.sum(skipna=False)})
    return pd.DataFrame(rows, columns=[*keys, *_PASS_RATE, "lift", "searches", "improved", "calls", "usd", "cases"])


def study_notes(jobs: pd.DataFrame) -> list[str]:
    """What the runs say of how each study was read, once each."""
    noted = jobs.dropna(subset="notes")
    pairs = zip(noted.study, noted.notes, strict=True)
    return list(dict.fromkeys(f"{study}: {note}" for study, notes in pairs for note in notes.splitlines()))


def _batch_jobs(runs_dir: Path, batch: str) -> Iterator[Job]:
    manifest = batch_folder(runs_dir, batch) / MANIFEST
    if not manifest.exists():
        others = ", ".join(sorted(path.parent.name for path in runs_dir.glob(f"batches/*/{MANIFEST}"))) or "none"
        raise StoreError(f"There is no batch `{batch}` in {runs_dir}. Batches there: {others}.")
    try:
        listed = json.loads(manifest.read_bytes())
    except ValueError:
        raise StoreError(f"{manifest} is damaged. Run the batch again, which repeats no finished job.") from None
    for job in listed:
        try:
            yield _job(Record(runs_dir / job["run"]), {"status": "unfinished", **job})
        except StoreError as error:
            yield _unread(job, error)


def _all_jobs(runs_dir: Path) -> list[Job]:
    """Runs, oldest first. Then those that cannot be read, and the jobs of batches that never became a run."""
    read, rest = [], []
    for folder in run_folders(runs_dir):
        try:
            if (header := read_header(folder)) and header.kind in KINDS:
                record = Record(folder)
                read.append((record.header, record.settings, _job(record, _own_labels(record))))
        except (StoreError, OSError) as error:
            rest.append(_unread({"run": folder.name}, error))
    read.sort(key=lambda each: each[0].created)
    for (*_, (row, _)), labels in zip(read, label_runs([each[:2] for each in read]), strict=True):
        row.update(labels)
    jobs = [job for *_, job in read] + rest
    known = {row["run"] for row, _ in jobs}
    for manifest in sorted(runs_dir.glob(f"batches/*/{MANIFEST}")):
        try:
            listed = json.loads(manifest.read_bytes())
        except ValueError:
            jobs.append(_unread({"run": manifest.parent.name}, StoreError(f"{manifest} is damaged.")))
            continue
        unrun = (job for job in listed if job["run"] not in known and job.get("status") != "done")
        jobs += [
            ({"status": "unfinished", **job, "outcome": job.get("status", "unfinished"), "calls": 0, "usd": 0}, None)
            for job in unrun
        ]
    return jobs


def _own_labels(record: Record) -> dict[str, Any]:
    return {
        "run": record.name,
        "seed": record.settings.seed,
        "task": record.kind,
        "tuned_on": record.outcome.tuned_on if isinstance(record.outcome, CarryOverResult) else None,
        "status": _status(record),
        "message": record.failure.message if record.failure else None,
    }


def _unread(labels: dict[str, Any], error: Exception) -> Job:
    return labels | {"status": "failed", "outcome": "failed", "calls": 0, "message": str(error)}, None


def _status(record: Record) -> str:
    if record.finished:
        return "done"
    return "failed" if record.failure and record.failure.kind != "waiting" else "unfinished"


def _job(record: Record, labels: dict[str, Any]) -> Job:
    row = labels | {"outcome": labels["status"], "calls": record.spend.calls, "usd": record.spend.usd}
    result = record.outcome if record.finished else None
    row["notes"] = "\n".join(result.notes if result else ()) or None
    if isinstance(result, ConfirmedResult):
        low, high = result.lift_interval or (None, None)
        row |= {"pass_rate": result.baseline, "new_pass_rate": result.score, "verdict": result.conclusion}
        row |= {"lift": result.lift, "lift_low": low, "lift_high": high, "held_out": result.held_out}
        own = original_cells(record, "confirm" if result.confirmed_on else "search")
        if (score := own.score()) and result.baseline is not None and math.isclose(score.value, result.baseline):
            row |= {"pass_low": score.low, "pass_high": score.high, "cases": len({case for case, _ in own.scores})}
        if row["status"] == "done":
            row |= {"message": result.explanation, "outcome": _outcome(result)}
    elif isinstance(result, Measurement) and result.score_interval:
        low, high = result.score_interval
        row |= {"pass_rate": result.score, "pass_low": low, "pass_high": high, "cases": len(record.cases)}
    counts = row["status"] == "done" and record.kind in ("baseline", "improve")
    return row, original_cells(record, "baseline", "search", "confirm") if counts else None


def _outcome(result: ConfirmedResult) -> str:
    if not isinstance(result, CarryOverResult):
        return result.conclusion.replace("_", " ")
    if result.conclusion == "improved":
        return "carries over"
    if result.lift_interval and result.lift_interval[1] < 0:
        return "harms"
    return "a criterion fell" if result.fell else "not shown"
