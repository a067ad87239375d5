"""From one real failure to a diagnosis, a recommended change, and cases and criteria that test it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from workbench.criteria.judge import object_schema
from workbench.domain.cases import REAL_FAILURE, Case, Criterion
from workbench.domain.edits import Edit, EditDoesNotApply
from workbench.models.client import Caller
from workbench.search.guard import Guard
from workbench.search.propose.brief import clip
from workbench.tasks.drafting import asking
from workbench.tasks.drafting.case_writer import MODEL_WRITTEN, CaseFields, CaseWriter
from workbench.tasks.drafting.criteria_writer import CriteriaWriter

CRITERION = "failure-fixed"
STARTER_CASES = 8
STARTER_CRITERIA = 4


@dataclass(frozen=True)
class ReportedFailure:
    report: str  # in its owner's words
    input: str = ""
    output: str = ""


@dataclass(frozen=True)
class Diagnosis:
    text: str
    edit: Edit | None
    cases: list[CaseFields]
    criteria: list[Criterion] = field(default_factory=list)


async def diagnose(failure: ReportedFailure, criteria: CriteriaWriter, cases: CaseWriter, caller: Caller) -> Diagnosis:
    """It is shown none of the study's own cases, since the change will be confirmed on some of those."""
    spec = criteria.spec
    size, text = asking.room(spec.settings), asking.TEXT
    lists = {
        "cases": asking.list_of(cases.schema(), STARTER_CASES),
        "criteria": asking.list_of(criteria.schema(), STARTER_CRITERIA),
    }
    schema = object_schema({"diagnosis": text, "find": text, "replace": text, "hypothesis": text, **lists})
    answers = list(dict.fromkeys(asking.one_line(case.expected, 60) for case in spec.cases if case.expected))
    parts = {
        "The skill, exactly as written": clip(spec.skill.body, size),
        **criteria.context(),
        "The form of an expected answer": answers[0] if answers else "",
        "The report": clip(failure.report, size // 8),
        "The input": clip(failure.input, size // 8),
        "The output": clip(failure.output, size // 8),
    }

    def read(reply: Any) -> tuple[str, Edit, list[CaseFields], list[Criterion]]:
        items = cases.checked(reply["cases"][:STARTER_CASES])
        edit = Edit(str(reply.get("find") or ""), str(reply["replace"]), CRITERION, str(reply.get("hypothesis") or ""))
        if not items:
            raise ValueError("there is no case")
        return str(reply["diagnosis"]), edit, items, criteria.read_all(reply["criteria"])

    system = [asking.prompt("failure"), asking.prompt("case_form"), criteria.form()]
    found, edit, (first, *others), drafted = await asking.ask(caller, system, parts, schema, read)
    rows = [real_case(failure, first, cases)]
    rows += [row | {"tags": [*row["tags"], REAL_FAILURE]} for row in cases.rows(others, CRITERION)]
    return without_refused_edit(Diagnosis(found, edit, rows, drafted), criteria)


def real_case(failure: ReportedFailure, item: CaseFields, cases: CaseWriter) -> CaseFields:
    item = item | {"id": REAL_FAILURE} | ({"input": failure.input} if failure.input else {})
    row = next(iter(cases.rows([item], CRITERION)), None) or cases.row(item, CRITERION)
    return row | {"tags": [REAL_FAILURE, *([] if failure.input else [MODEL_WRITTEN])]}


def without_refused_edit(diagnosis: Diagnosis, criteria: CriteriaWriter) -> Diagnosis:
    """A change that the loop would refuse is not offered."""
    spec, edit = criteria.spec, diagnosis.edit
    if edit is None:
        return diagnosis
    body = spec.skill.body
    try:
        edit.apply(body)
    except EditDoesNotApply:
        loosely = re.findall(r"\s+".join(map(re.escape, edit.find.split())), body)
        edit = replace(edit, find=loosely[0] if len(loosely) == 1 else "")
    cases = [*spec.cases, *(Case(r["id"], r.get("input", ""), expected=r.get("expected")) for r in diagnosis.cases)]
    if refusal := Guard(body, cases, spec.settings.max_growth).refusal(edit, body, ()):
        return replace(diagnosis, edit=None, text=f"{diagnosis.text} The change it proposed is left out: {refusal}.")
    return replace(diagnosis, edit=edit)
