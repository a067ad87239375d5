"""Turns one run's journal into tidy tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis.acts import file_rows, steps, trace_rows
from workbench.analysis.fields import pack_fields
from workbench.analysis.run_row import COLUMNS, Row, naming_damage, run_row
from workbench.domain.calls import Call
from workbench.domain.cases import Criterion
from workbench.domain.conversations import Conversation
from workbench.domain.events import Event
from workbench.domain.samples import PASS_MARK, Verdict
from workbench.store.log import PHASE, Log
from workbench.store.record import Record

_TYPES = {
    "": pa.large_string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "time": pa.timestamp("us", "UTC"),
    "list": pa.list_(pa.string()),
}
_COLUMNS = {
    "runs": COLUMNS,
    "samples": "version case repeat:int phase round:int score:float failed:int unscored:int output error cut_off:bool "
    "tokens:int seconds:float",
    "verdicts": "version case repeat:int phase criterion passed:bool score:float weight:float reason evidence "
    "abstained turn:int stands_for:float",
    "traces": "version case repeat:int phase step:int tool arguments result",
    "files": "version case repeat:int phase file bytes:int path text dropped",
    "edits": "edit number:int criterion hypothesis kind find replace status reason effect:float low:float high:float "
    "file",
    "calls": "role model scope time:time input_tokens:int output_tokens:int cached_tokens:int usd:float seconds:float "
    "cut_off:bool unusable",
    "cases": "case input expected tags:list held_out:bool fingerprint cluster",
    "criteria": "case criterion kind wording rule weight:float fingerprint",
    "conversations": "case version place messages:int judged:bool complaint:bool fields",
    "versions": "version edits:list text first_line:int",
    "references": "version file text",
}


def _fields(text: str) -> list[tuple[str, pa.DataType]]:
    return [(name, _TYPES[kind]) for name, _, kind in (column.partition(":") for column in text.split())]


SCHEMAS = {name: pa.schema(_fields(f"run {text}")) for name, text in _COLUMNS.items()}


class _RecordWithCalls(Record):
    """A record keeps only the calls of unfinished work."""

    def __init__(self, folder: Path) -> None:
        self.calls: list[Call] = []
        super().__init__(folder)

    def apply(self, event: Event) -> None:
        super().apply(event)
        if isinstance(event, Call):
            self.calls.append(event)


def build_tables(folder: Path) -> tuple[Row | None, dict[str, pa.Table]]:
    """The run's row in `runs`, and its other tables. It has no row while its first line is still being written."""
    with naming_damage(folder):
        record = _RecordWithCalls(folder)
        scored = _of_log(record) if record.kind == "logs" else _of_cases(record)
        rows: dict[str, Iterable[Row]] = {
            "files": file_rows(record),
            "edits": _edits(record),
            "calls": map(_call, record.calls),
            "versions": _versions(record),
            "references": (
                (version, *file)
                for version in dict.fromkeys((record.skill.version, record.final_version))
                if version in record.versions
                for file in record.references_at(version).items()
            ),
        }
        samples = scored["samples"]
        row = run_row(record, len(samples), int(np.count_nonzero(samples["unscored"]))) if record.kind else None
        return row, scored | {name: _table(folder.name, SCHEMAS[name], list(rows[name])) for name in rows}


def runs_table(rows: Mapping[str, Row]) -> pa.Table:
    """`rows` is by the run's name."""
    schema = SCHEMAS["runs"]
    named = [dict(zip(schema.names, (name, *row), strict=True)) for name, row in rows.items()]
    return pa.Table.from_pylist([row | {"created": datetime.fromisoformat(row["created"])} for row in named], schema)


def _of_cases(record: Record) -> dict[str, pa.Table]:
    cases = record.cases.values()
    rows: dict[str, list[Row]] = {
        "samples": list(_samples(record)),
        "cases": [
            (c.id, c.input, c.expected, c.tags, c.id in record.holdout, c.fingerprint, c.cluster_id) for c in cases
        ],
        "criteria": [(case.id, *_criterion(criterion)) for case in cases for criterion in case.criteria],
        "conversations": [],
        "traces": list(trace_rows(record)),
    }
    tables = {name: _table(record.name, SCHEMAS[name], rows[name]) for name in rows}
    return tables | {"verdicts": _verdicts(record, tables["samples"])}


def _of_log(record: Record) -> dict[str, pa.Table]:
    """Each conversation is a case with one sample. They go a few at a time, since tuples take far more room."""
    log = Log(record)
    parts = {
        name: [SCHEMAS[name].empty_table()]
        for name in ("conversations", "cases", "samples", "verdicts", "criteria", "traces")
    }
    scored = zip(log.verdicts(), log, strict=False)
    while some := list(islice(scored, 2000)):
        rows = defaultdict[str, list[Row]](list)
        for (listed, verdicts), conversation in some:
            for name, row in _conversation(log, listed.version, conversation, verdicts):
                rows[name].append(row)
        for name in parts:
            parts[name].append(_table(record.name, SCHEMAS[name], rows[name]))
    return {name: pa.concat_tables(tables) for name, tables in parts.items()}


def _conversation(
    log: Log, version: str, conversation: Conversation, verdicts: list[tuple[Verdict, float]]
) -> Iterator[tuple[str, Row]]:
    name, case, messages = conversation.id, conversation.case(), conversation.messages
    key, asked = (version, name, 0, PHASE), [log.criteria[verdict.criterion] for verdict, _ in verdicts]
    about = (conversation.place, len(messages), name in log.record.judged, conversation.complaint)
    yield "conversations", (name, version, *about, pack_fields(conversation))
    yield "cases", (name, case.input, case.expected, ["complaint"] * conversation.complaint, False, name, name)
    scores = _scores(asked, [verdict for verdict, _ in verdicts])
    yield "samples", (*key, 0, *scores, messages[conversation.last_reply]["content"] or "", None, False, None, None)
    yield from (("traces", (*key, *step)) for step in steps(conversation.output()))
    for criterion, (v, stands_for) in zip(asked, verdicts, strict=True):
        said = (v.reason, v.evidence, v.abstained, v.turn, stands_for)
        yield "verdicts", (*key, v.criterion, v.passed, v.score, criterion.weight, *said)
        yield "criteria", (name, *_criterion(criterion))


def _criterion(c: Criterion) -> Row:
    return c.id, c.kind, c.requirement, c.rule, c.weight, c.fingerprint


def _table(run: str, schema: pa.Schema, rows: list[Row]) -> pa.Table:
    if not rows:
        return schema.empty_table()
    return pa.table([pa.repeat(run, len(rows)), *zip(*rows, strict=True)], schema=schema)


def _samples(record: Record) -> Iterator[Row]:
    for key, sample in sorted(record.samples.items()):
        scores = _scores(record.cases[key.case].criteria, sample.verdicts)
        if output := sample.output:
            made: Row = (output.text, sample.error, output.cut_off, output.tokens, output.seconds)
        else:
            made = (None, sample.error, False, None, None)
        yield *key, sample.phase, sample.round, *scores, *made


def _scores(criteria: Iterable[Criterion], verdicts: Iterable[Verdict]) -> Row:
    earned, weight, failed, unscored = 0.0, 0.0, 0, 0
    for criterion, verdict in zip(criteria, verdicts, strict=True):
        if verdict.score is None:
            unscored += verdict.unscored
        else:
            earned += criterion.weight * verdict.score
            weight += criterion.weight
            failed += verdict.score <= PASS_MARK
    return earned / weight if weight else None, failed, unscored


def _verdicts(record: Record, samples: pa.Table) -> pa.Table:
    """Column by column, since a tuple for each of a million is slow."""
    ordered = [sample for _, sample in sorted(record.samples.items())]
    owners = np.repeat(np.arange(len(ordered)), [len(sample.verdicts) for sample in ordered])
    columns = {name: samples[name].take(owners) for name in ("run", "version", "case", "repeat", "phase")}
    verdicts = [verdict for sample in ordered for verdict in sample.verdicts]
    for name in ("criterion", "score", "reason", "evidence", "abstained", "turn"):
        columns[name] = list(map(attrgetter(name), verdicts))
    columns["passed"] = pc.greater(pa.array(columns["score"], pa.float64()), PASS_MARK)
    columns["weight"] = [c.weight for sample in ordered for c in record.cases[sample.key.case].criteria]
    columns["stands_for"] = np.ones(len(verdicts))
    return pa.table(columns, schema=SCHEMAS["verdicts"])


def _call(call: Call) -> Row:
    microseconds, tokens = round(call.time * 1e6), (call.input_tokens, call.output_tokens, call.cached_tokens)
    return call.role, call.model, call.scope, microseconds, *tokens, call.usd, call.seconds, call.cut_off, call.unusable


def _edits(record: Record) -> Iterator[Row]:
    for number, (name, edit) in enumerate(record.edits.items(), 1):
        d = record.decisions.get(name)
        decided = (d.status, d.reason, d.effect, d.low, d.high) if d else ("undecided", "", None, None, None)
        file = record.skill.file_of(edit.part)
        yield name, number, edit.criterion, edit.hypothesis, edit.kind, edit.find, edit.replace, *decided, file


def _versions(record: Record) -> Iterator[Row]:
    """A search makes hundreds of versions, so only the original's and the best one's text is held."""
    with_text = record.versions if record.kind == "logs" else (record.skill.version, record.final_version)
    first_line = record.skill.head.count("\n") + 1
    for version, edits in record.versions.items():
        yield version, edits, record.text_at(version) if version in with_text else None, first_line
