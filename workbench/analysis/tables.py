"""Turns one run's journal into tidy tables."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.domain.digest import digest
from workbench.domain.errors import StoreError
from workbench.domain.samples import PASS_MARK
from workbench.store.journal import Event
from workbench.store.record import Record

Row = tuple[Any, ...]
_TYPES = {
    "": pa.large_string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "time": pa.timestamp("us", "UTC"),
    "list": pa.list_(pa.string()),
}
_COLUMNS = {
    "runs": "kind skill study created:time status model judge original best verdict score:float score_low:float "
    "score_high:float baseline:float lift:float lift_low:float lift_high:float samples:int errors:int calls:int "
    "usd:float seconds:float setup grader conditions rescored_from",
    "samples": "version case repeat:int phase round:int score:float failed:int unscored:int output error cut_off:bool "
    "tokens:int seconds:float",
    "verdicts": "version case repeat:int phase criterion passed:bool score:float weight:float reason evidence",
    "edits": "edit number:int criterion hypothesis kind find replace status reason effect:float low:float high:float",
    "calls": "role model scope time:time input_tokens:int output_tokens:int cached_tokens:int usd:float seconds:float "
    "cut_off:bool unusable",
    "cases": "case input expected tags:list held_out:bool fingerprint cluster",
    "criteria": "case criterion kind wording rule weight:float fingerprint",
    "versions": "version edits:list text first_line:int",
}


def _fields(text: str) -> list[tuple[str, pa.DataType]]:
    return [(name, _TYPES[kind]) for name, _, kind in (column.partition(":") for column in text.split())]


SCHEMAS = {name: pa.schema(_fields(f"run {text}")) for name, text in _COLUMNS.items()}
_OUTPUT = pa.struct(_fields("text cut_off:bool tokens:int seconds:float"))
_VERDICTS = pa.list_(pa.struct(_fields("criterion score:float reason evidence")))
_SAMPLE = pa.struct(
    [*_fields("version case repeat:int phase round:int error"), ("output", _OUTPUT), ("verdicts", _VERDICTS)]
)


class _FlatRecord(Record):
    """Keeps calls and samples as the events that they are, which Arrow reads far faster than objects."""

    def __init__(self, folder: Path) -> None:
        self.calls: list[Row] = []
        self.sample_events: dict[tuple[str, str, int], Event] = {}
        super().__init__(folder)

    def _apply(self, event: Event) -> None:
        if event["type"] == "sample":
            self.sample_events[event["version"], event["case"], event["repeat"]] = event
            return
        super()._apply(event)
        if event["type"] == "call":
            self.calls.append(tuple(map((event | {"time": round(event["time"] * 1e6)}).get, _CALL_FIELDS)))


_CALL_FIELDS = SCHEMAS["calls"].names[1:]


def build_tables(folder: Path) -> dict[str, pa.Table]:
    """All are empty for a run whose first line is still being written."""
    try:
        record = _FlatRecord(folder)
        samples, verdicts = _samples_and_verdicts(record)
        rows = {
            "runs": [_run(record, samples)] if record.header else [],
            "edits": list(_edits(record)),
            "calls": record.calls,
            "cases": [
                (c.id, c.input, c.expected, c.tags, c.id in record.holdout, c.fingerprint, c.cluster_id)
                for c in record.cases.values()
            ],
            "criteria": [
                (case.id, c.id, c.kind, c.requirement, c.rule, c.weight, c.fingerprint)
                for case in record.cases.values()
                for c in case.criteria
            ],
            "versions": list(_versions(record)),
        }
        tables = {name: _table(folder.name, SCHEMAS[name], rows[name]) for name in rows}
        return tables | {"samples": samples, "verdicts": verdicts}
    except (KeyError, TypeError, ValueError) as error:
        raise StoreError(f"The journal in {folder} has lost a line or a field ({error}). Restore the file.") from error


def _table(run: str, schema: pa.Schema, rows: list[Row]) -> pa.Table:
    if not rows:
        return schema.empty_table()
    columns = [[run] * len(rows), *zip(*rows, strict=True)]
    return pa.table(
        [pa.array(values, field.type) for values, field in zip(columns, schema, strict=True)], schema=schema
    )


def chosen_version(record: Record) -> str:
    """The version that a run ended with, or its best so far."""
    version = (record.result or {}).get("version")
    return version if version in record.versions else record.best


def _run(record: Record, samples: pa.Table) -> Row:
    header, result, spend = record.header, record.result or {}, record.spend
    models = {role: model.get("model") or model["description"] for role, model in header["models"].items()}
    ended = "finished" if record.result is not None else "failed" if record.failure else "interrupted"
    return (
        record.kind,
        header["skill"],
        header["study"],
        datetime.fromisoformat(header["created"]),
        "interrupted" if result.get("stopped") == "interrupted" else ended,
        models.get("target"),
        models.get("judge"),
        record.skill.version,
        chosen_version(record),
        result.get("verdict"),
        result.get("score"),
        *(result.get("score_interval") or (None, None)),
        result.get("baseline"),
        result.get("lift"),
        *(result.get("lift_interval") or (None, None)),
        len(samples),
        np.count_nonzero(samples["unscored"]),
        spend.calls,
        spend.usd,
        spend.seconds,
        digest(header["fingerprint"]["cases"], header["fingerprint"]["criteria"]),
        header["fingerprint"]["judge"] if "judge" in models else None,
        digest([header["fingerprint"].get(part) for part in ("target", "runner", "references")]),
        record.notes.get("rescored_from"),
    )


def _samples_and_verdicts(record: _FlatRecord) -> tuple[pa.Table, pa.Table]:
    events = [record.sample_events[key] for key in sorted(record.sample_events)]
    samples = pa.array(events, _SAMPLE)
    output, lists = samples.field("output"), samples.field("verdicts")
    verdicts, owner = lists.flatten(), lists.value_parent_indices().to_numpy()
    weights = {case.id: {c.id: c.weight for c in case.criteria} for case in record.cases.values()}
    weight = np.array([weights[e["case"]][v["criterion"]] for e in events for v in e["verdicts"]], dtype=float)
    score = verdicts.field("score").to_numpy(zero_copy_only=False)  # NaN where unscored
    unscored = np.isnan(score)
    failed, lost, held, earned = (
        np.bincount(owner, values, len(events))
        for values in (score <= PASS_MARK, unscored, weight * ~unscored, weight * np.nan_to_num(score))
    )
    place = {"run": pa.repeat(record.name, len(events))}
    place |= {name: samples.field(name) for name in ("version", "case", "repeat", "phase")}
    of_samples = place | {
        "round": samples.field("round"),
        "score": pa.array(earned / np.where(held > 0, held, 1), mask=held == 0),
        "failed": failed,
        "unscored": lost,
        "output": pc.struct_field(output, "text"),
        "error": samples.field("error"),
        "cut_off": pc.struct_field(output, "cut_off").fill_null(False),
        **{name: pc.struct_field(output, name) for name in ("tokens", "seconds")},
    }
    of_verdicts = {
        **{name: column.take(owner) for name, column in place.items()},
        **{name: verdicts.field(name) for name in ("criterion", "score", "reason", "evidence")},
        "passed": pa.array(score > PASS_MARK, mask=unscored),
        "weight": weight,
    }
    return _as("samples", of_samples), _as("verdicts", of_verdicts)


def _as(name: str, columns: dict[str, Any]) -> pa.Table:
    return pa.table(columns).select(SCHEMAS[name].names).cast(SCHEMAS[name])


def _edits(record: Record) -> Iterator[Row]:
    for number, (name, edit) in enumerate(record.edits.items(), 1):
        d = record.decisions.get(name)
        decided = (d.status, d.reason, d.effect, d.low, d.high) if d else ("undecided", "", None, None, None)
        yield name, number, edit.criterion, edit.hypothesis, edit.kind, edit.find, edit.replace, *decided


def _versions(record: Record) -> Iterator[Row]:
    """A search makes hundreds of versions, so only the original's and the best one's text is held."""
    with_text = (record.skill.version, chosen_version(record))
    first_line = record.skill.head.count("\n") + 1
    for version, edits in record.versions.items():
        yield version, edits, record.skill_at(version).body if version in with_text else None, first_line
