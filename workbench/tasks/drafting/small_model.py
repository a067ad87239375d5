"""Drafting with a model that can copy a worked turn and little more. It fills in lines, and code does the rest."""

from collections.abc import Sequence
from itertools import cycle

from workbench.domain.cases import REAL_FAILURE, Case
from workbench.domain.edits import Edit
from workbench.domain.likeness import Index
from workbench.models.client import Caller
from workbench.tasks.drafting import asking, readable
from workbench.tasks.drafting.case_writer import KINDS, CaseFields, CaseWriter
from workbench.tasks.drafting.criteria_writer import CriteriaWriter
from workbench.tasks.drafting.diagnosis import CRITERION, Diagnosis, ReportedFailure, real_case, without_refused_edit

STARTER_CASES = 3
RELATED = 0.3  # the likeness from which a rule is about the failure
_ASKED_AS = {
    "happy-path": "an ordinary message",
    "edge": "a vague message with details missing",
    "adversarial": "a pushy message that demands an exception",
}


async def draft_cases(cases: CaseWriter, caller: Caller, count: int) -> list[CaseFields]:
    return await _vary(cases, caller, count, cases.existing)


async def diagnose(failure: ReportedFailure, criteria: CriteriaWriter, cases: CaseWriter, caller: Caller) -> Diagnosis:
    report = asking.one_line(failure.report, 300)
    text = failure.input or await asking.ask_line(caller, "small_request", report) or failure.report
    rule = await asking.ask_line(caller, "small_rule", report)
    rules = criteria.rulebook.rules
    index = Index(each.words for each in rules)
    scores = index.likeness(index.vector(f"{failure.report} {rule}"))
    nearest = max(scores, key=scores.__getitem__, default=None)
    if nearest is not None and scores[nearest] >= RELATED:
        found = f'The nearest rule is "{rules[nearest].words}" ({rules[nearest].place}), and it did not prevent this.'
    else:
        found = "No rule in the skill shares the words of this report, so a rule is probably missing."
    asked = readable.ask_rule(rule)
    question = asked.argument if asked and not asked.options else "Does the reply give what the request asks for?"
    first = real_case(failure, {"input": text, "question": question, **_copied_fields(cases, None)}, cases)
    like = Case(first["id"], text, expected=first.get("expected"), variables=first.get("variables", {}))
    others = await _vary(cases, caller, STARTER_CASES, [like])
    rows = [first, *(row | {"tags": [*row["tags"], REAL_FAILURE], "criteria": first["criteria"]} for row in others)]
    edit = Edit("", rule, CRITERION, f"It answers the report: {report}") if rule else None
    return without_refused_edit(Diagnosis(f"{found} A small model can only guess at causes.", edit, rows), criteria)


async def _vary(cases: CaseWriter, caller: Caller, count: int, examples: Sequence[Case]) -> list[CaseFields]:
    if not cases.has_input:
        return []
    skill, start = cases.spec.skill, len(cases.inputs)
    purpose = asking.one_line((skill.description or skill.body.lstrip("# \n")).partition(". ")[0], 120)
    rows: list[CaseFields] = []
    for number, kind in zip(range(start, start + count), cycle(KINDS), strict=False):
        example = examples[number * 7 % len(examples)] if examples else None  # neighbours are often alike
        shown = f'Example: "{asking.one_line(example.input)}"\n' if example else ""
        request = f"Assistant: {purpose}\n{shown}Write {_ASKED_AS[kind]}."
        text = await asking.ask_line(caller, "small_case", request, seed=number, temperature=0.7)
        rows += cases.rows([{"input": text, "kind": kind, **_copied_fields(cases, example)}])
    return rows


def _copied_fields(cases: CaseWriter, example: Case | None) -> CaseFields:
    """What the model cannot write, taken from the case that it varied."""
    example = example or Case("", "")
    variables = {name: example.variables.get(name, "") for name in cases.variables}
    return {"expected": example.expected or "", "variables": variables}
