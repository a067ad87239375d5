"""The code checks by name, and how one is run."""

from workbench.criteria.check import Check
from workbench.criteria.json_checks import JSON_CHECKS
from workbench.criteria.shape_checks import SHAPE_CHECKS
from workbench.criteria.text_checks import TEXT_CHECKS
from workbench.criteria.trace_checks import TRACE_CHECKS
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output, Verdict

REPLY_CHECKS: dict[str, Check] = {**TEXT_CHECKS, **SHAPE_CHECKS, **JSON_CHECKS}  # each reads the text of one reply
CHECKS: dict[str, Check] = {**REPLY_CHECKS, **TRACE_CHECKS}
CUT_OFF = "The output was cut off at its limit, and the rest could have broken this rule."
_FORBIDDING = ("not_", "no_", "max_", "banned_words", "last_line_not_question")


def forbids(criterion: Criterion) -> bool:
    """Whether a check on a reply's text rules something out, as against asking for something."""
    return criterion.kind.startswith(_FORBIDDING) != bool(criterion.options.get("negate"))


def asked_for(case: Case, output: Output) -> bool:
    """Whether a check asks for what this output says, as opposed to merely allowing it."""
    checks = (c for c in case.criteria if c.kind in REPLY_CHECKS)
    asking = (c for c in checks if not forbids(c) or (c.kind.startswith("max_") and c.argument == 0))
    return any(run_check(criterion, case, output).passed for criterion in asking)


def run_check(criterion: Criterion, case: Case, output: Output) -> Verdict:
    """In a conversation, a check that forbids holds for every reply, and one that requires for the last."""
    turns = criterion.options.get("turns", "every" if forbids(criterion) else "last")
    replies = output.replies if criterion.kind in REPLY_CHECKS and turns != "last" else ()
    if len(replies) < 2:
        return Verdict(criterion.id, *_check_reply(criterion, case, output))
    clears = CHECKS[criterion.kind].clears if turns == "every" and not criterion.options.get("negate") else None
    decisive = (1.0, None, 0.0) if turns == "any" else (0.0, None, 1.0)
    found: dict[float | None, tuple[int, str, str]] = {}  # for each score, the first reply that got it
    for number, text in enumerate(replies[:1] if turns == "first" else replies, 1):
        is_last = number == len(replies)
        if clears and found and not is_last and clears(criterion, text):
            continue
        score, reason, evidence = _check_reply(criterion, case, output if is_last else Output(text))
        found.setdefault(score, (number, reason, evidence))
        if score == decisive[0]:
            break
    score = min(found, key=decisive.index)
    number, reason, evidence = found[score]
    return Verdict(criterion.id, score, f"Reply {number} of {len(replies)}: {reason}", evidence)


def _check_reply(criterion: Criterion, case: Case, output: Output) -> tuple[float | None, str, str]:
    """The score, the reason and the evidence."""
    check = CHECKS[criterion.kind]
    negated = bool(criterion.options.get("negate"))
    try:
        passed, reason, evidence = check.function(criterion, case, output)
        if passed is None:
            return None, reason, ""
        if passed == negated:
            return 0.0, f"{reason} The opposite is wanted." if negated else reason, evidence
        if output.cut_off and (negated or not _survives_cut(check, criterion, case, output)):
            return 0.0, CUT_OFF, output.text[-80:]
    except TimeoutError:
        return None, "The regular expression ran out of time. Simplify its nested repeats.", ""
    return 1.0, reason, evidence


def _survives_cut(check: Check, criterion: Criterion, case: Case, output: Output) -> bool:
    return check.survives_cut(criterion, case, output) if callable(check.survives_cut) else check.survives_cut
