"""Turns one run's journal into tidy tables."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.domain.digest import digest
from workbench.domain.errors import StoreError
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
    "usd:float seconds:float setup grader rescored_from",
    "samples": "version case repeat:int phase round:int score:float failed:int unscored:int output error cut_off:bool "
    "tokens:int seconds:float",
    "verdicts": "version case repeat:int phase criterion passed:bool score:float weight:float reason evidence",
    "edits": "edit number:int criterion hypothesis kind find replace status reason effect:float low:float high:float",
    "calls": "role model scope time:time input_tokens:int output_tokens:int cached_tokens:int usd:float seconds:float "
    "cut_off:bool unusable",
    "cases": "case input expected tags:list held_out:bool fingerprint",
    "criteria": "case criterion kind wording rule weight:float fingerprint",
    "versions": "version edits:list text first_line:int",
}
SCHEMAS = {
    name: pa.schema((column.partition(":")[0], _TYPES[column.partition(":")[2]]) for column in ["run", *text.split()])
    for name, text in _COLUMNS.items()
}


class _RecordWithCalls(Record):
    def __init__(self, folder: Path) -> None:
        self.calls: list[Row] = []
        super().__init__(folder)

    def _apply(self, event: Event) -> None:
        super()._apply(event)
        if event["type"] == "call":
            when = datetime.fromtimestamp(event["time"], UTC)
            self.calls.append(tuple(when if name == "time" else event.get(name) for name in _CALL_FIELDS))


_CALL_FIELDS = SCHEMAS["calls"].names[1:]


def build_tables(folder: Path) -> dict[str, pa.Table]:
    """All are empty for a run whose first line is still being written."""
    try:
        record = _RecordWithCalls(folder)
        rows = {
            "runs": [_run(record)] if record.header else [],
            "samples": list(_samples(record)),
            "verdicts": list(_verdicts(record)),
            "edits": list(_edits(record)),
            "calls": record.calls,
            "cases": [
                (c.id, c.input, c.expected, c.tags, c.id in record.holdout, c.fingerprint)
                for c in record.cases.values()
            ],
            "criteria": [
                (case.id, c.id, c.kind, c.wording, c.rule, c.weight, c.fingerprint)
                for case in record.cases.values()
                for c in case.criteria
            ],
            "versions": list(_versions(record)),
        }
        return {name: _table(folder.name, SCHEMAS[name], rows[name]) for name in SCHEMAS}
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


def _run(record: Record) -> Row:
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
        len(record.samples),
        sum(not sample.fully_scored for sample in record.samples.values()),
        spend.calls,
        spend.usd,
        spend.seconds,
        digest(header["fingerprint"]["cases"], header["fingerprint"]["criteria"]),
        header["fingerprint"]["judge"] if "judge" in models else None,
        record.notes.get("rescored_from"),
    )


def _weights(record: Record) -> dict[str, dict[str, float]]:
    return {case.id: {c.id: c.weight for c in case.criteria} for case in record.cases.values()}


def _samples(record: Record) -> Iterator[Row]:
    weights = _weights(record)
    for key, sample in sorted(record.samples.items()):
        scored = [(weights[key.case][v.criterion], v.score) for v in sample.verdicts if v.score is not None]
        weight = sum(weight for weight, _ in scored)
        score = sum(weight * score for weight, score in scored) / weight if weight else None
        counts = (sum(v.passed is False for v in sample.verdicts), len(sample.verdicts) - len(scored))
        output = sample.output
        facts = (output.cut_off, output.tokens, output.seconds) if output else (False, None, None)
        yield *key, sample.phase, sample.round, score, *counts, output and output.text, sample.error, *facts


def _verdicts(record: Record) -> Iterator[Row]:
    weights = _weights(record)
    for key, sample in sorted(record.samples.items()):
        place, weight = (*key, sample.phase), weights[key.case]
        for v in sample.verdicts:
            yield *place, v.criterion, v.passed, v.score, weight[v.criterion], v.reason, v.evidence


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
