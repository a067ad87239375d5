"""The original skill's pass rate for each model, on cases that all the models of a study ran."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from workbench.stats.scores import Cells
from workbench.store.record import Record

SHARED = ("shared_rate", "shared_low", "shared_high", "shared_cases")


def original_cells(record: Record, *phases: str) -> Cells:
    samples = [sample for phase in phases for sample in record.select(phase, version=record.skill.version)]
    return Cells(samples, record.cases)


def add_shared_rates(jobs: Sequence[tuple[dict[str, Any], Cells | None]]) -> None:
    """Each job's row gets the rate of its study, model and parameters: from the baselines, or else the searches.

    A search confirms on cases that depend on its seed and its outcome, so its own rate compares with no other's.
    """
    studies: defaultdict[str, defaultdict[tuple[str, str], list[tuple[dict[str, Any], Cells]]]]
    studies = defaultdict(lambda: defaultdict(list))
    for row, cells in jobs:
        if cells and cells.scores:
            studies[row["study"]][row["model"], row.get("parameters") or ""].append((row, cells))
    for groups in studies.values():
        parts = [
            [c for row, c in group if row["task"] == "baseline"] or [c for _, c in group] for group in groups.values()
        ]
        cases = [{case for cells in part for case, _ in cells.scores} for part in parts]
        shared = set.intersection(*cases)
        for group, part in zip(groups.values(), parts, strict=True):
            score = _pooled(part, shared).score()
            for row, _ in group:
                row.update(zip(SHARED, (*(score or [None] * 3), len(shared)), strict=True))


def _pooled(parts: Sequence[Cells], cases: Collection[str]) -> Cells:
    pooled = Cells((), {name: case for part in parts for name, case in part.cases.items()})
    for part in parts:
        pooled.weights |= part.weights
        for cell in (cell for cell in part.scores if cell[0] in cases):
            pooled.scores.setdefault(cell, []).extend(part.scores[cell])
    return pooled
