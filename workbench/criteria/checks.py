"""The code checks by name, and how one is run."""

from workbench.criteria.check import Check
from workbench.criteria.json_checks import JSON_CHECKS
from workbench.criteria.shape_checks import SHAPE_CHECKS
from workbench.criteria.text_checks import TEXT_CHECKS
from workbench.criteria.trace_checks import TRACE_CHECKS
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output, Verdict

CHECKS: dict[str, Check] = {**TEXT_CHECKS, **SHAPE_CHECKS, **JSON_CHECKS, **TRACE_CHECKS}
CUT_OFF = "The output was cut off at its limit, and the rest could have broken this rule."


def run_check(criterion: Criterion, case: Case, output: Output) -> Verdict:
    check = CHECKS[criterion.kind]
    negated = bool(criterion.options.get("negate"))
    try:
        passed, reason, evidence = check.function(criterion, case, output)
        if passed is None:
            return Verdict(criterion.id, None, reason)
        if passed == negated:
            return Verdict(criterion.id, 0.0, f"{reason} The opposite is wanted." if negated else reason, evidence)
        if output.cut_off and (negated or not _survives_cut(check, criterion, case, output)):
            return Verdict(criterion.id, 0.0, CUT_OFF, output.text[-80:])
    except TimeoutError:
        return Verdict(criterion.id, None, "The regular expression ran out of time. Simplify its nested repeats.")
    return Verdict(criterion.id, 1.0, reason, evidence)


def _survives_cut(check: Check, criterion: Criterion, case: Case, output: Output) -> bool:
    return check.survives_cut(criterion, case, output) if callable(check.survives_cut) else check.survives_cut
