"""The assertions of several runs in one table, with the definitions that share an id kept apart."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from workbench.analysis.frames import Runs

COLUMNS = ["case", "criterion", "kind", "wording", "rule", "expected", "id", "weight", "cluster"]
MOST_NAMED = 5


@dataclass(frozen=True)
class Definitions:
    assertions: pd.DataFrame  # `criterion` is the id, with a run's name added to any but its latest definition
    numbers: dict[tuple[str, str, str], int]  # the row of each setup, case and id
    tags: pd.DataFrame  # case, tag
    notes: list[str]


def read_definitions(runs: Runs) -> Definitions:
    latest_first = runs.runs.drop_duplicates("setup", keep="last")[::-1]
    variants: defaultdict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    rows: dict[tuple[str, str], tuple[object, ...]] = {}
    places: dict[tuple[str, str, str], tuple[str, str]] = {}
    tags: dict[str, list[str]] = {}
    inputs: defaultdict[str, set[object]] = defaultdict(set)
    for run, setup in latest_first[["run", "setup"]].to_numpy():
        one = runs.only([run])
        cases = {case["case"]: case for case in one.table("cases").to_pylist()}
        by_id = defaultdict(list)
        for row in one.table("criteria").to_pylist():
            by_id[row["criterion"]].append(row | {"expected": cases[row["case"]]["expected"]})
        for name, own in by_id.items():
            meaning: dict[str, object] = {
                row["case"]: (row["fingerprint"], "expected" in row["kind"] and row["expected"]) for row in own
            }
            label = _join_variant(variants[name], meaning, f"{name} (as in {run})" if variants[name] else name)
            for row in own:
                key = places[setup, row["case"], name] = (row["case"], label)
                described = (row[column] for column in COLUMNS[2:6])
                rows.setdefault(key, (*key, *described, name, row["weight"], cases[row["case"]]["cluster"]))
        for name, case in cases.items():
            tags.setdefault(name, case["tags"])
            inputs[name].add((case["fingerprint"], case["expected"]))
    number = {key: n for n, key in enumerate(rows)}
    redefined = [name for name in variants if len(variants[name]) > 1]
    changed = [name for name in inputs if len(inputs[name]) > 1]
    notes = [
        _note(redefined, "These criteria changed between runs, so each definition is counted apart"),
        _note(changed, "These cases changed between runs, and their old and new forms are counted together"),
        "The judge or its instructions changed between runs, and its verdicts are counted together."
        * (runs.runs["grader"].nunique() > 1),
    ]
    return Definitions(
        pd.DataFrame(list(rows.values()), columns=COLUMNS, dtype=object).astype({"weight": float}),
        {place: number[key] for place, key in places.items()},
        pd.DataFrame([(case, tag) for case in tags for tag in set(tags[case])], columns=["case", "tag"], dtype=object),
        [note for note in notes if note],
    )


def _join_variant(variants: dict[str, dict[str, object]], meaning: dict[str, object], new_label: str) -> str:
    """The definition that agrees on every case in common. Adding or removing cases makes no new one."""
    for label, known in variants.items():
        related = not set(meaning.values()).isdisjoint(known.values())
        if related and all(known.get(case, asked) == asked for case, asked in meaning.items()):
            known.update(meaning)
            return label
    variants[new_label] = meaning
    return new_label


def _note(names: list[str], what: str) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"{what}: {', '.join(names[:MOST_NAMED])}{more}." if names else ""
