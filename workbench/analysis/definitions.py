"""The assertions of several runs in one table, with the definitions that share an id kept apart."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench.analysis.frames import Runs
from workbench.domain.errors import WorkbenchError

COLUMNS = ["case", "criterion", "kind", "wording", "rule", "expected", "id", "weight"]
MOST_NAMED = 5
Meaning = dict[str, str]  # for each case, what a criterion asks of it


@dataclass(frozen=True)
class Definitions:
    assertions: pd.DataFrame  # `criterion` is the id, with a run's name added to any but its latest definition
    numbers: "pd.Series[int]"  # the row of each setup, case and id
    tags: pd.DataFrame  # case, tag
    notes: list[str]


def read_definitions(runs: Runs) -> Definitions:
    latest_first = runs.runs.drop_duplicates("setup", keep="last")[::-1]
    one_of_each = runs.only(latest_first["run"])
    cases = one_of_each.cases.fillna({"expected": ""})
    asked = one_of_each.criteria.rename(columns={"criterion": "id"})
    asked = asked.merge(cases[["run", "case", "expected"]], how="left").merge(
        latest_first[["run", "setup"]], how="left"
    )
    asked["rule"] = _present_rules(asked, latest_first["study"].head(1))
    asked["criterion"] = _label_definitions(asked)
    asked = asked.loc[asked.groupby(["run", "id"], sort=False).ngroup().sort_values(kind="stable").index]
    asked["number"] = asked.groupby(["case", "criterion"], sort=False).ngroup()

    latest_cases = cases.drop_duplicates("case").set_index("case")
    assertions = asked.drop_duplicates("number")[COLUMNS].join(latest_cases["cluster"], on="case")
    tags = latest_cases["tags"].explode().dropna().reset_index(name="tag").drop_duplicates()

    notes = []
    if redefined := _with_several(asked, "id", ["criterion"]):
        notes.append(f"These criteria changed between runs, so each definition is counted apart: {redefined}.")
    if asked.drop_duplicates(["run", "criterion"])["criterion"].value_counts().min() < len(latest_first):
        notes.append("Totals and costs are of each case's latest criteria.")
    if changed := _with_several(cases, "case", ["fingerprint", "expected"]):
        notes.append(f"These cases changed between runs, and their old and new forms are counted together: {changed}.")
    if runs.runs["grader"].nunique() > 1:
        notes.append("The judge or its instructions changed between runs, and its verdicts are counted together.")
    numbers = asked.set_index(["setup", "case", "id"])["number"]
    return Definitions(assertions.reset_index(drop=True), numbers, tags, notes)


def _present_rules(asked: pd.DataFrame, studies: Iterable[str]) -> "pd.Series[str]":
    """A criterion's `rule` changes no verdict, so the study's present one holds for stored runs too."""
    from workbench.formats.load import load_spec

    rules: dict[tuple[str | None, ...], str] = {}
    for study in studies:
        with suppress(WorkbenchError):  # the study may be gone, or half edited
            spec = load_spec(Path(study), draft=True)
            rules = {(case.id, c.id, c.fingerprint): c.rule for case in spec.cases for c in case.criteria}
            rules |= {(None, c.id, c.fingerprint): c.rule for c in spec.criteria.values()}  # for recorded conversations
    if not any(rules.values()):
        return asked["rule"]
    rows = asked[["case", "id", "fingerprint", "rule"]].to_numpy()
    found = [rules.get((case, *key), rules.get((None, *key), stored)) for case, *key, stored in rows]
    return pd.Series(found, asked.index)


def _label_definitions(asked: pd.DataFrame) -> list[str]:
    """Runs share a definition if it agrees on every case in common. Adding or removing cases makes no new one."""
    meanings: defaultdict[tuple[str, str], Meaning] = defaultdict(dict)
    columns = ["run", "id", "case", "kind", "fingerprint", "expected"]
    for run, name, case, kind, fingerprint, expected in asked[columns].to_numpy():
        meanings[run, name][case] = f"{fingerprint} {expected}" if "expected" in kind else fingerprint
    known: defaultdict[str, dict[str, Meaning]] = defaultdict(dict)
    labels = {}
    for (run, name), meaning in meanings.items():
        new = f"{name} (as in {run})" if known[name] else name
        label = next((label for label, other in known[name].items() if _agree(meaning, other)), new)
        known[name].setdefault(label, {}).update(meaning)
        labels[run, name] = label
    return [labels[run, name] for run, name in asked[["run", "id"]].to_numpy()]


def _agree(one: Meaning, other: Meaning) -> bool:
    related = not set(one.values()).isdisjoint(other.values())
    return related and all(one[case] == other[case] for case in one.keys() & other.keys())


def _with_several(frame: pd.DataFrame, key: str, form: list[str]) -> str:
    """Lists the values of `key` that come in more than one form."""
    forms = frame.drop_duplicates([key, *form]).groupby(key, sort=False).size()
    names = list(forms.index[forms > 1])
    listed = ", ".join(names[:MOST_NAMED])
    return f"{listed} and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else listed
