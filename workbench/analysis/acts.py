"""The rows of the frames `traces` and `files`: what each sample did, and what it left."""

from collections.abc import Iterator
from typing import Any

import orjson

from workbench.domain.samples import Output
from workbench.store.produced import FOLDER, ProducedFiles
from workbench.store.record import Record


def steps(output: Output) -> Iterator[tuple[Any, ...]]:
    for number, step in enumerate(output.trace, 1):
        yield number, step.tool, orjson.dumps(dict(step.arguments)).decode(), step.result


def trace_rows(record: Record) -> Iterator[tuple[Any, ...]]:
    for key, sample in sorted(record.samples.items()):
        yield from ((*key, sample.phase, *step) for step in (steps(sample.output) if sample.output else ()))


def file_rows(record: Record) -> Iterator[tuple[Any, ...]]:
    """Paths are from the runs folder, which may move."""
    sizes = {file.name: file.stat().st_size for file in ProducedFiles(record.folder).folder.glob("[0-9a-f]*")}
    for key, sample in sorted(record.samples.items()):
        if output := sample.output:
            for name in sorted({*output.files, *output.dropped}):
                stored = output.kept.get(name, "")
                path = f"{record.name}/{FOLDER}/{stored}" if stored else None
                yield (
                    *key,
                    sample.phase,
                    name,
                    sizes.get(stored),
                    path,
                    output.files.get(name),
                    output.dropped.get(name),
                )
