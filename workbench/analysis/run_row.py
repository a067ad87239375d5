"""A run's row in the frame `runs`. It is cached apart, so that listing thousands of runs builds no other frame."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.digest import digest
from workbench.domain.errors import StoreError
from workbench.domain.events import FORMAT, Event, Finished
from workbench.domain.results import CompareResult, ConfirmedResult, Measurement, VerifyResult, VersionResult
from workbench.store.journal import JOURNAL, read_header
from workbench.store.record import Record

CACHE = ".cache"
COLUMNS = (
    "kind skill study created:time status model judge original best verdict score:float score_low:float "
    "score_high:float baseline:float lift:float lift_low:float lift_high:float samples:int errors:int calls:int "
    "usd:float seconds:float setup grader conditions rescored_from"
)
_FILE = "run.json"
_LAYOUT = digest(FORMAT, COLUMNS)
Row = tuple[Any, ...]


def journal_stamp(folder: Path) -> str:
    """Changes when the run is added to, or its study moves."""
    status, header = (folder / JOURNAL).stat(), read_header(folder)
    return f"{_LAYOUT} {str(header and header.study)!a} {status.st_size} {status.st_mtime_ns}"


def cache_folder(folder: Path) -> Path:
    (cache := folder / CACHE).mkdir(exist_ok=True)
    (cache / ".gitignore").write_text("*\n", encoding="utf-8")
    return cache


def read_row(folder: Path, stamp: str) -> Row | None:
    with suppress(OSError, ValueError, TypeError):
        check, row = orjson.loads((folder / CACHE / _FILE).read_bytes())
        return tuple(row) if check == digest(stamp, row) else None
    return None


def write_row(folder: Path, stamp: str, row: Row) -> None:
    with suppress(OSError):  # runs in a read-only folder still load, only slower
        (cache_folder(folder) / _FILE).write_bytes(orjson.dumps([digest(stamp, row), row]))


def cache_when_finished(record: Record, event: Event) -> None:
    """A listener for a run under way, whose record is at hand and whose journal nobody else can add to."""
    if isinstance(event, Finished) and record.kind != "logs":
        with suppress(OSError, StoreError), naming_damage(record.folder):
            write_row(record.folder, journal_stamp(record.folder), row_of_cases(record))


@contextmanager
def naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise StoreError(f"The journal in {folder} has lost a line or a field ({error}). Restore the file.") from error


def row_of_cases(record: Record) -> Row:
    """Of any run but a log's. It raises for the commonest damage, so that a list of runs names that."""
    if record.final_version in record.versions:
        record.text_at(record.final_version)
    samples = record.samples.values()
    if any(len(sample.verdicts) != len(record.cases[sample.key.case].criteria) for sample in samples):
        raise ValueError("a sample lacks a verdict")
    return run_row(record, len(samples), sum(any(v.unscored for v in sample.verdicts) for sample in samples))


def run_row(record: Record, samples: int, errors: int) -> Row:
    header, result, spend, parts = record.header, record.outcome, record.spend, record.header.fingerprint
    models = {role: model.name for role, model in header.models.items()}
    score_interval = result.score_interval if isinstance(result, Measurement) else None
    compared = result if isinstance(result, VersionResult | VerifyResult) else None
    lift, lift_interval = (compared.lift, compared.lift_interval) if compared else (None, None)
    return (
        record.kind,
        header.skill,
        str(header.study),
        header.created,
        _status(record),
        models.get("target"),
        models.get("judge"),
        record.skill.version,
        record.final_version,
        result.conclusion if isinstance(result, ConfirmedResult | CompareResult) else None,
        result.score if isinstance(result, Measurement | VersionResult) else None,
        *(score_interval or (None, None)),
        result.baseline if isinstance(result, VersionResult) else None,
        lift,
        *(lift_interval or (None, None)),
        samples,
        errors,
        spend.calls,
        spend.usd,
        spend.seconds,
        digest(parts.cases, parts.criteria),
        parts.judge if "judge" in models else None,
        digest([parts.target, parts.runner, parts.references]),
        record.rescored_from,
    )


def _status(record: Record) -> str:
    if record.finished:
        return "finished"
    if record.outcome is None and record.failure:
        return "waiting" if record.failure.kind == "waiting" else "failed"
    return "interrupted"
