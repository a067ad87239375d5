"""What is wrong with a criterion, from its wording and from how it does on the samples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output, Verdict
from workbench.formats.study.prose import exact_check
from workbench.tasks.drafting import forms

FEWEST_SAMPLES = 3  # to say always or never
SAME_WORDING = 0.85
_SUBJECTIVE = re.compile(
    r"\b(good|great|nice|well[- ]\w+|(?<!as )well|clear(?:ly)?|helpful|useful|engaging|compelling|professional"
    r"|appropriate(?:ly)?|natural(?:ly)?|quality|effective(?:ly)?|interesting|reasonable|proper(?:ly)?|concise|brief"
    r"|friendly|polite|warm|adequate(?:ly)?|sufficient(?:ly)?|enough|thorough|readable|easy to \w+|too \w+)\b",
    re.IGNORECASE,
)
_QUOTES = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`|\([^()]*\)')
_BAR = re.compile(r"\b(pass(es)?|fails?|yes|no) (only )?(if|when)\b|\b(meaning|that is|defined as)\b", re.IGNORECASE)
_PAIR = re.compile(r"\b(between|both)\b.*?\band\b", re.IGNORECASE)
_NEW_QUESTION = re.compile(r"(?<=\?)\s+(?=[^?]+\?)|,? and (?=(?:does|do|is|are|has|can) (?:it|the|they)\b)", re.I)


class Trial(NamedTuple):
    """One criterion on one output."""

    case: Case
    output: Output
    verdict: Verdict | None  # None until the judge has been asked
    second: Verdict | None = None

    @property
    def passed(self) -> bool | None:
        return self.verdict.passed if self.verdict else None

    @property
    def unsteady(self) -> bool:
        return {self.passed, self.second.passed if self.second else None} == {True, False}


class CriterionFlag(NamedTuple):
    kind: str
    message: str
    serious: bool = True  # False: worth knowing, but often as it should be


def wording_flags(criterion: Criterion, earlier: Sequence[Criterion]) -> Iterator[CriterionFlag]:
    if twin := next((other for other in earlier if is_duplicate(criterion, other)), None):
        yield CriterionFlag("duplicate", f"It checks the same as `{twin.id}`, so that would count twice.")
    if criterion.kind != "judge":
        return
    if exact_rewrite(criterion):
        yield CriterionFlag("exact", "Code can check this exactly, at no cost. A judge often miscounts.")
        return
    text = _QUOTES.sub("…", criterion.argument)
    question = _BAR.split(text)[0]
    if (vague := _SUBJECTIVE.search(question)) and question == text:
        yield CriterionFlag(
            "subjective", f'"{vague.group()}" is a matter of taste. Say what can be seen in an output that passes.'
        )
    if question.count("?") > 1 or re.search(r"\b(and|as well as)\b", _PAIR.sub("", question.partition("?")[0])):
        yield CriterionFlag("double", "It may ask two things at once, so a failure would not say which. Split it.")


def result_flags(trials: Sequence[Trial]) -> Iterator[CriterionFlag]:
    results = [trial.passed for trial in trials if trial.passed is not None]
    if len(results) >= FEWEST_SAMPLES and all(results):
        yield CriterionFlag(
            "always", "Every sample passes, so it can catch a fall but shows nothing to improve.", False
        )
    if len(results) >= FEWEST_SAMPLES and not any(results):
        yield CriterionFlag(
            "never", "No sample passes. Read one: either the skill is at fault, or the bar is out of reach."
        )
    if unsteady := [trial.case.id for trial in trials if trial.unsteady]:
        yield CriterionFlag(
            "unsteady", f"Asked twice, the judge changed its answer on {', '.join(unsteady)}. Sharpen the bar."
        )
    if unscored := [trial.verdict.reason for trial in trials if trial.verdict and trial.verdict.unscored]:
        yield CriterionFlag("unscored", f"{len(unscored)} of {len(trials)} samples are unscored. {unscored[0]}")


def is_duplicate(one: Criterion, other: Criterion) -> bool:
    if one.fingerprint == other.fingerprint:
        return True
    if not (one.judged and other.judged) or one.options != other.options:
        return False
    telling = [re.findall(rf"{_QUOTES.pattern}|\d+|\b(?:not|no|never)\b", each.argument) for each in (one, other)]
    first, second = (
        re.findall(r"\w+", forms.FILLER.sub("", c.argument.partition("?")[0].casefold())) for c in (one, other)
    )
    return telling[0] == telling[1] and SequenceMatcher(None, first, second).ratio() >= SAME_WORDING


def exact_rewrite(criterion: Criterion) -> list[Criterion]:
    if criterion.kind != "judge" or criterion.options or not exact_check(criterion.argument):
        return []
    return [forms.from_question(criterion.argument, id=criterion.id, rule=criterion.rule, weight=criterion.weight)]


def split_rewrite(criterion: Criterion) -> list[Criterion]:
    """Where each half is a whole question. The halves share the weight, so the score's balance stays."""
    parts = _NEW_QUESTION.split(criterion.argument) if criterion.kind == "judge" and not criterion.options else []
    if len(parts) < 2 or _BAR.search(criterion.argument):
        return []
    questions = (f"{part[0].upper()}{part[1:].rstrip('?')}?" for part in parts)
    return [
        replace(forms.from_question(q), rule=criterion.rule, weight=criterion.weight / len(parts)) for q in questions
    ]
