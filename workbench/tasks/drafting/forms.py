"""A criterion as a form shows it: a kind of check, one box of text, and its pass bar in words."""

import json
import re
from dataclasses import replace
from typing import Any

from workbench.criteria.build import COMMON_KEYS, BadCriterion, build_criterion, criterion_fields, slug
from workbench.criteria.check import Count, Flag, quoted
from workbench.criteria.checks import CHECKS, REPLY_CHECKS
from workbench.domain.cases import CANNOT_RUN, JUDGED_KINDS, Criterion
from workbench.formats.study.prose import exact_check

LISTS = ("contains_any", "contains_all", "banned_words")
_TEXTS = ("judge", "rubric", "contains", "not_contains", "equals", "starts_with", "ends_with", "regex", "not_regex")
FILLER = re.compile(r"(?i)\b(does|do|is|are|the|a|an|it|its|your|reply|output|response|answer|always|with)\b|['’\"]")
ID_WORDS = 4


def takes_value(kind: str) -> bool:
    return kind not in CHECKS or CHECKS[kind].argument is not Flag


def value_text(criterion: Criterion) -> str:
    argument = criterion.argument
    if not takes_value(criterion.kind):
        return ""
    if isinstance(argument, list) and criterion.kind in (*LISTS, "not_contains"):
        return "\n".join(argument)
    return argument if isinstance(argument, str) else json.dumps(argument, ensure_ascii=False)


def from_form(kind: str, text: str, **fields: Any) -> Criterion:
    """A validated criterion, or BadCriterion. It is never a Python one, so no code runs."""
    return build_criterion({kind: _argument(kind, text), **fields})


def reworded(criterion: Criterion, kind: str, text: str, *, negate: bool = False, weight: float = 1) -> Criterion:
    """The criterion with what the form now says. A question that becomes a code check stays as its description."""
    same = (kind, text, negate) == (criterion.kind, value_text(criterion), bool(criterion.options.get("negate")))
    if same:
        return replace(criterion, weight=from_form("judge", "any", weight=weight).weight)
    fields = criterion_fields(criterion) | {"weight": weight}
    if criterion.judged and kind in CHECKS:
        fields["description"] = criterion.wording
    elif kind in JUDGED_KINDS and text == criterion.description:
        fields.pop("description", None)
    allowed = {*COMMON_KEYS, *(CHECKS[kind].options if kind in CHECKS else ()), *(["turns"] * (kind in REPLY_CHECKS))}
    kept = {key: value for key, value in fields.items() if key in allowed}
    return from_form(kind, text, **kept, **({"negate": True} if negate else {}))


def from_question(question: str, **fields: Any) -> Criterion:
    """A criterion in its owner's words, checked by code where code can decide."""
    question = question.strip()
    check = exact_check(question)
    asked = {**check, "description": question} if check else {"judge": question}
    return build_criterion({"id": short_id(question), **asked, **fields})


def rule_question(rule: str, section: str = "") -> str:
    where = f', from the section "{section}"' if section else ""
    return f'Where this rule applies, does the assistant keep it every time? The rule{where}: "{rule}"'


def short_id(text: str) -> str:
    return slug(" ".join(re.findall(r"[^\W_]+", FILLER.sub("", text))[:ID_WORDS]) or "criterion")


def pass_bar(criterion: Criterion) -> str:
    negated, argument = criterion.options.get("negate"), criterion.argument
    if criterion.kind == "judge":
        return f"Passes when the judge answers {'no' if negated else 'yes'}."
    if criterion.kind == "rubric":
        return f"The judge rates it from 1 to 5, and {'1 and 2' if negated else '4 and 5'} pass."
    if criterion.kind == CANNOT_RUN:
        return str(argument)
    if criterion.kind not in CHECKS:
        return f"Passes when {argument} says so."
    meaning = CHECKS[criterion.kind].description.rstrip(".")
    value = quoted(*map(str, argument)) if isinstance(argument, list) else value_text(criterion)
    value = f'"{value}"' if isinstance(argument, str) else value
    meaning = f"{meaning[0].lower()}{meaning[1:]}{f': {value}' if value else ''}"
    loosely = ", in any letter case" if criterion.options.get("ignore_case") else ""
    return f"{'Fails' if negated else 'Passes'} when the output {meaning}{loosely}."


def _argument(kind: str, text: str) -> Any:
    if not takes_value(kind):
        return True
    if not text.strip():
        raise BadCriterion("Say what it should check: the box is empty.")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if kind in LISTS or (kind == "not_contains" and len(lines) > 1):
        return lines
    if kind in _TEXTS:
        return text.strip("\n")
    if kind in CHECKS and CHECKS[kind].argument is Count:
        return re.sub(r",(?=\d{3}\b)", "", text.strip())
    try:
        return json.loads(text)
    except ValueError:
        return text.strip()


def to_label(criterion: Criterion) -> str:
    """The criterion as put to a person, who says pass or fail."""
    negated = criterion.options.get("negate")
    if criterion.kind == "rubric":
        return f"{criterion.argument} (Pass it if you would rate it {'1 or 2' if negated else '4 or 5'} of 5.)"
    return f"{criterion.argument}{' (Pass it if the answer is no.)' if negated else ''}"
