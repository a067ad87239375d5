"""Runs side by side: pass rate, lift and cost for each skill and model."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.domain.errors import StoreError
from workbench.domain.results import CarryOverResult, ConfirmedResult, Measurement
from workbench.store.journal import read_header, resolve_runs_dir, run_folder, run_folders
from workbench.store.record import Record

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
}


def batch_folder(runs_dir: str | Path | None, name: str) -> Path:
    return run_folder(resolve_runs_dir(runs_dir) / "batches", name)


def compare_runs(runs_dir: str | Path | None = None, batch: str | None = None) -> pd.DataFrame:
    """A row for each job of this batch, or for every baseline, improve and carry-over run."""
    rows = _batch_rows(resolve_runs_dir(runs_dir), batch) if batch else _all_rows(runs_dir)
    return pd.DataFrame(list(rows), columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)


def by_model(jobs: pd.DataFrame) -> pd.DataFrame:
    """A row for each study, model and set of parameters. Rates are means over seeds; calls and dollars are sums."""
    rows = []
    keys = ["study", "model", "parameters"]
    for key, group in jobs.fillna({"parameters": ""}).groupby(keys, sort=False):
        done = group[group.status == "done"]
        searches, measured = done[done.lift.notna() & done.tuned_on.isna()], done[done.pass_low.notna()]
        own = searches if measured.empty else measured  # a baseline has every case
        figures = {name: own[name].mean() for name in _PASS_RATE}
        figures |= {"lift": searches.lift.mean(), "searches": len(searches)}
        figures |= {"improved": (searches.verdict == "improved").sum(), "calls": group.calls.sum()}
        rows.append(dict(zip(keys, key, strict=True)) | figures | {"usd": group.usd.sum(skipna=False)})
    return pd.DataFrame(rows, columns=[*keys, *_PASS_RATE, "lift", "searches", "improved", "calls", "usd"])


def study_notes(jobs: pd.DataFrame) -> list[str]:
    """What the runs say of how each study was read, once each."""
    noted = jobs.dropna(subset="notes")
    pairs = zip(noted.study, noted.notes, strict=True)
    return list(dict.fromkeys(f"{study}: {note}" for study, notes in pairs for note in notes.splitlines()))


def _batch_rows(runs_dir: Path, batch: str) -> Iterator[dict[str, Any]]:
    manifest = batch_folder(runs_dir, batch) / MANIFEST
    if not manifest.exists():
        others = ", ".join(sorted(path.parent.name for path in runs_dir.glob(f"batches/*/{MANIFEST}"))) or "none"
        raise StoreError(f"There is no batch `{batch}` in {runs_dir}. Batches there: {others}.")
    for job in json.loads(manifest.read_bytes()):
        try:
            yield _row(Record(runs_dir / job["run"]), {"status": "unfinished", **job})
        except StoreError as error:
            yield job | {"status": "failed", "outcome": "failed", "calls": 0, "message": str(error)}


def _all_rows(runs_dir: str | Path | None) -> Iterator[dict[str, Any]]:
    """A study whose skill, cases or criteria changed is a new revision, so that its scores are not averaged in."""
    headers = {folder: header for folder in run_folders(runs_dir) if (header := read_header(folder))}
    revisions: defaultdict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for folder, header in sorted(headers.items(), key=lambda pair: pair[1].created):
        if header.kind not in KINDS:
            continue
        record, skill, target = Record(folder), header.skill, header.models.get("target")
        content = (header.fingerprint.skill, header.fingerprint.cases, header.fingerprint.criteria)
        revision = revisions[skill].setdefault(content, len(revisions[skill]) + 1)
        labels = {
            "run": record.name,
            "study": skill if revision == 1 else f"{skill}, revision {revision}",
            "model": target.name if target else "its own command",
            "seed": record.settings.seed,
            "task": record.kind,
            "tuned_on": record.outcome.tuned_on if isinstance(record.outcome, CarryOverResult) else None,
            "status": _status(record),
            "message": record.failure.message if record.failure else None,
        }
        yield _row(record, labels)


def _status(record: Record) -> str:
    if record.finished:
        return "done"
    return "failed" if record.failure and record.failure.kind != "waiting" else "unfinished"


def _row(record: Record, labels: dict[str, Any]) -> dict[str, Any]:
    row = labels | {"outcome": labels["status"], "calls": record.spend.calls, "usd": record.spend.usd}
    result = record.outcome if record.finished else None
    row["notes"] = "\n".join(result.notes if result else ()) or None
    if isinstance(result, ConfirmedResult):
        low, high = result.lift_interval or (None, None)
        row |= {"pass_rate": result.baseline, "new_pass_rate": result.score, "verdict": result.conclusion}
        row |= {"lift": result.lift, "lift_low": low, "lift_high": high, "held_out": result.held_out}
        if row["status"] == "done":
            row |= {"message": result.explanation, "outcome": _outcome(result)}
    elif isinstance(result, Measurement) and result.score_interval:
        low, high = result.score_interval
        row |= {"pass_rate": result.score, "pass_low": low, "pass_high": high}
    return row


def _outcome(result: ConfirmedResult) -> str:
    if not isinstance(result, CarryOverResult):
        return result.conclusion.replace("_", " ")
    if result.conclusion == "improved":
        return "carries over"
    if result.lift_interval and result.lift_interval[1] < 0:
        return "harms"
    return "a criterion fell" if result.fell else "not shown"
