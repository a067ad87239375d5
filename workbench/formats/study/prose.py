"""Finds judge criteria, such as "under 300 words", that code could check exactly."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.criteria.build import build_criterion
from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import StudyError
from workbench.domain.spec import StudySpec
from workbench.formats import values, yaml_edits
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import read_text, write_text

APPROVED_FILE = "exact-checks.yaml"
_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"(?P<number>\d{{1,3}}(?:,\d{{3}}){{1,2}}|\d{{1,8}}|{'|'.join(_WORDS)})"
_UNIT = r"(?P<unit>word|character|char|line|sentence)s?(?: long| total| in total| in length)?"
_SUBJECT = (
    r"(?:(?:the )?(?:total |whole |entire |full )?(?:output|response|reply|answer|it)|(?:the )?(?:total )?length)"
)
_OPENING = re.compile(rf"^(?:(?:is|does) (?={_SUBJECT}))?(?:{_SUBJECT} )?(?:(?:must|should) )?", re.IGNORECASE)
_COUNT = re.compile(
    r"^(?:the )?(?:total )?(word|character|line|sentence) count (?:is )?(.*\d)(?: \1s)?$", re.IGNORECASE
)
_IS = r"(?:(?:is|be|has|have|stays?|uses?|contains?) )?"
_HAS = r"(?:contains?|includes?|has|have|uses?)"
_LACKS = rf"(?:(?:does not|doesn't|not|never) {_HAS}(?: any)?|{_HAS} no|no|avoids?(?: using)?|(?:is )?free of)"
_QUOTE = (
    r"""(?:the (?P<what>word|phrase|text|string) )?(?:"(?P<a>[^"]+)"|'(?P<b>[^']+)'|“(?P<c>[^”]+)”|`(?P<d>[^`]+)`)"""
)
# Each wording of a limit, the end that it sets, and what to add to its number.
_LIMITS = (
    (rf"{_IS}(?:under|below|fewer than|less than|shorter than) {_NUMBER} {_UNIT}", "max", -1),
    (rf"{_IS}(?:at most|no more than|no longer than|within|up to|a maximum of) {_NUMBER} {_UNIT}", "max", 0),
    (rf"(?:does not|doesn't|not) exceed {_NUMBER} {_UNIT}", "max", 0),
    (rf"{_IS}{_NUMBER} {_UNIT} or (?:fewer|less)", "max", 0),
    (rf"{_IS}(?:over|more than|longer than) {_NUMBER} {_UNIT}", "min", 1),
    (rf"{_IS}(?:at least|no fewer than|no less than|a minimum of) {_NUMBER} {_UNIT}", "min", 0),
    (rf"{_IS}{_NUMBER} {_UNIT} or more", "min", 0),
)
_FLAGS = {
    rf"{_LACKS} em[- ]?dash(?:es)?": "no_em_dashes",
    r"(?:is |be )?valid json": "valid_json",
    r"(?:does not|doesn't|not|never) ends? (?:with|on|in) a question|(?:the )?(?:last|final) line is not a question": (
        "last_line_not_question"
    ),
    rf"{_HAS} (?:a|at least one) (?:specific )?(?:number|digit|numeral)": "has_number",
    r"(?:the )?first line (?:stands alone|is a standalone sentence)": "first_line_alone",
}
_QUOTING = {
    _HAS: "contains",
    _LACKS: "not_contains",
    r"(?:starts?|begins?) with": "starts_with",
    "ends? with": "ends_with",
}


@dataclass(frozen=True)
class Offer:
    criterion: str
    prose: str
    check: dict[str, Any]

    def __str__(self) -> str:
        return f'{self.criterion}: "{self.prose}" would become {values.as_written(self.check)}'


def exact_check(prose: str) -> dict[str, Any] | None:
    """The code check that says all that the prose does, if there is one. A rule on part of an output has none."""
    if len(prose) > 200:
        return None
    claim = _COUNT.sub(r"is \2 \1s", " ".join(prose.split()).rstrip(".?"))
    claim = _OPENING.sub("", claim)
    for pattern, end, step in _LIMITS:
        if match := re.fullmatch(pattern, claim, re.IGNORECASE):
            word, unit = match["number"].lower(), match["unit"].lower()
            number = _WORDS.index(word) + 1 if word in _WORDS else int(word.replace(",", ""))
            return {f"{end}_{'character' if unit == 'char' else unit}s": max(number + step, 0)}
    for pattern, kind in _FLAGS.items():
        if re.fullmatch(pattern, claim, re.IGNORECASE):
            return {kind: True}
    for verb, kind in _QUOTING.items():
        if match := re.fullmatch(f"{verb} {_QUOTE}", claim, re.IGNORECASE):
            check = {kind: next(filter(None, match.group("a", "b", "c", "d")))}
            is_wording = "contains" in kind and (match["what"] or "").lower() in ("word", "phrase")
            return check | ({"ignore_case": True, "whole_word": True} if is_wording else {})
    return None


def offers(cases: Iterable[Case]) -> list[Offer]:
    judged = {
        criterion.argument: criterion.id
        for case in cases
        for criterion in case.criteria
        if criterion.kind == "judge" and not criterion.options
    }
    return [Offer(name, prose, check) for prose, name in judged.items() if (check := exact_check(prose))]


def approve(spec: StudySpec, chosen: Iterable[str]) -> Path:
    """Record the offers with these criterion ids, or `all`, beside the study's own file, which stays as it is."""
    chosen, open_offers = set(chosen), offers(spec.cases)
    if unknown := chosen - {"all", *(offer.criterion for offer in open_offers)}:
        raise StudyError(f"No exact check is on offer for `{min(unknown)}`. Choose from the list, or accept `all`.")
    path = spec.path.parent / APPROVED_FILE
    added = {offer.prose: offer.check for offer in open_offers if chosen & {"all", offer.criterion}}
    if added:
        before = read_text(path) if path.exists() else "# Each wording is checked by code, not by the judge."
        write_text(path, f"{before.rstrip()}\n{yaml_edits.dump(added)}")
    return path


def with_approved(cases: tuple[Case, ...], path: Path) -> tuple[Case, ...]:
    """The cases, with each approved wording checked by code under its own id and weight."""
    approved = read_document(path) if path.exists() else None
    if approved is None:
        return cases
    if not isinstance(approved, Fields):
        raise StudyError(f"{path} should give a check for each wording, such as `Under 300 words: {{max_words: 299}}`.")
    checks = {}
    for prose in approved:
        fields = values.mapping_of(approved, prose)
        with values.placed(fields):
            checks[prose] = build_criterion(fields)
    return tuple(replace(case, criteria=tuple(_exact(each, checks) for each in case.criteria)) for case in cases)


def _exact(criterion: Criterion, checks: dict[str, Criterion]) -> Criterion:
    if criterion.kind != "judge" or criterion.options or not (check := checks.get(criterion.argument)):
        return criterion
    return replace(
        criterion, kind=check.kind, argument=check.argument, options=check.options, description=criterion.wording
    )
