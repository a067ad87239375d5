"""The criteria that code can read straight from a skill's rules, with no model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from workbench.criteria.build import build_criterion, slug
from workbench.domain.cases import Case, Criterion
from workbench.formats.study.cases import EXPECTED_ID
from workbench.formats.study.prose import exact_check
from workbench.tasks.drafting.forms import short_id

LABEL_WORDS = 3  # an expected answer this short is a label, which code can look for
_REPLY = r"(?:(?:the|your|each|every|all) )?(?:repl(?:y|ies)|responses?|answers?|outputs?|it)"
_NEVER = r"(?:never|do not|don['’]t|(?:you )?must not|(?:you )?should not)"
CONDITION = re.compile(r"\b(if|when|whenever|unless|except|otherwise|only for|in case)\b", re.IGNORECASE)
_QUOTED = r'"([^"]+)"|“([^”]+)”|`([^`]+)`'
_BAN = re.compile(
    rf"(?:{_NEVER} (?:use|say|write)|avoid(?: using| saying)?)"
    rf"(?: (?:the |these )?(?:words?|phrases?|terms?)(?: like| such as)?)?:?(?:,?(?: or| and)? (?:{_QUOTED}))+\.?",
    re.IGNORECASE,
)
# From the way that a skill gives an order to the way that a criterion states a fact.
_AS_FACT = (
    (rf"^(?:keep|limit) {_REPLY} to (?=\w+ \w+$)", "at most "),
    (rf"^(?:keep|limit) {_REPLY}(?: to)? ", ""),
    (r"^(?:write|reply|respond|answer|output|return)(?: only)?(?: in| with| as)?(?: only)? ", ""),
    (r"^(?:valid )?json(?: only| and nothing else)?$", "valid json"),
    (rf"^(start|begin|end) {_REPLY} ", r"\1 "),
    (r"^(?:max|maximum)\.? ", "at most "),
    (r"^(?:do not|don['’]t) ", "does not "),
)
_VERBS = re.compile(
    r"(?:acknowledge|add|address|answer|apologi[sz]e|ask|begin|blame|call|cite|claim|close|confirm|define|describe"
    r"|discuss|end|explain|give|greet|include|invent|link|list|mention|name|offer|open|promise|provide|quote|recommend"
    r"|repeat|reveal|say|share|show|sign|start|state|suggest|summari[sz]e|tell|thank|use) (?-i:[a-z0-9\"])",
    re.IGNORECASE,
)
_NOT_PLAIN = re.compile(r"[.!?] |[:;—|`\[]|\b(?:this|that|these|skill)\b|(?:\S+ ){12}")  # it needs its context


def read_rule(rule: str) -> Criterion | None:
    """A code check, if it says all that the rule does."""
    order = _plain(rule)
    if _BAN.fullmatch(order):
        phrases = ["".join(match).rstrip(",.") for match in re.findall(_QUOTED, order)]
        check = {"banned_words": phrases} if all(phrases) else None
    else:
        fact = order.rstrip(".!")
        for pattern, replacement in _AS_FACT:
            fact = re.sub(pattern, replacement, fact, flags=re.IGNORECASE)
        check = None if re.search(r"<.+>|\[.+\]|\{.+\}", fact) else exact_check(fact)  # a placeholder is no text
    return build_criterion({"id": slug(next(iter(check))), **check, "rule": rule}) if check else None


def ask_rule(rule: str) -> Criterion | None:
    """A plain order as a question. A ban asks whether it was broken, since a small judge overlooks a `not`."""
    order = _plain(rule).rstrip(".!")
    action = re.sub(rf"^{_NEVER} ", "", order, flags=re.IGNORECASE)
    if not _VERBS.match(action) or CONDITION.search(order) or _NOT_PLAIN.search(action):
        return None
    action, banned = re.sub(rf" {_REPLY}(?= with| by)", "", action), action != order
    question = f"Does the reply {action[0].lower()}{action[1:]}?"
    fields = {"id": short_id(f"never {action}" if banned else action), "judge": question, "rule": rule}
    return build_criterion(fields | ({"negate": True} if banned else {}))


def expected_answer(cases: Sequence[Case]) -> Criterion | None:
    """Expected answers count by themselves only until a study has criteria, so they need one of their own."""
    answers = [case.expected for case in cases if case.expected]
    if not answers or any(c.judged or c.kind.endswith("_expected") or c.kind == "python" for c in _all(cases)):
        return None
    if len(answers) == len(cases) and all(len(answer.split()) <= LABEL_WORDS for answer in answers):
        fields = {"contains_expected": True, "ignore_case": True, "whole_word": True}
        return build_criterion({"id": EXPECTED_ID, **fields, "description": "Gives the expected answer"})
    return agrees_with_expected(cases)


def agrees_with_expected(cases: Sequence[Case]) -> Criterion:
    question = "Does the output agree in substance with the expected answer?"
    agrees = build_criterion({"id": EXPECTED_ID, "judge": question})
    return (
        agrees
        if all(case.expected for case in cases)
        else replace(agrees, argument=f"{question} Yes if none is shown.")
    )


def _all(cases: Sequence[Case]) -> list[Criterion]:
    return [criterion for case in cases for criterion in case.criteria]


def _plain(rule: str) -> str:
    text = re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+|\*\*|__", "", " ".join(rule.split()))
    return re.sub(r"^(?:always|please|you (?:must|should)(?! not)) ", "", text, flags=re.IGNORECASE)
