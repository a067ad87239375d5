"""Checks on the words that an output holds."""

import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import regex

from workbench.criteria import numbers, patterns
from workbench.criteria.check import (
    CASE_OPTION,
    Check,
    Flag,
    Look,
    Observation,
    Phrases,
    Text,
    Texts,
    around,
    quoted,
    shorten,
)
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output

# These scripts put no space between words, or before a word's ending, so their letters never make a word's edge.
_LETTER = r"[^\W_\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_AS_TYPED = str.maketrans("\u2019\u2010\u2011\u2212\u00a0\u2009\u202f", "'---   ")
_ANY_OF = "Any one of: "
_MATCHING = {**CASE_OPTION, "whole_word": bool}
_ON_BY_DEFAULT = {"banned_words": tuple(_MATCHING), "contains_expected": ("whole_word",)}


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def _as_typed(phrase: str, text: str) -> tuple[str, str]:
    """Both with a keyboard's apostrophes, hyphens and spaces, unless the phrase is only such signs."""
    return (phrase.translate(_AS_TYPED), text.translate(_AS_TYPED)) if re.search(r"\w", phrase) else (phrase, text)


def _word_pattern(phrase: str) -> str:
    before = f"(?<!{_LETTER})" if regex.match(_LETTER, phrase[0]) else ""
    after = f"(?!{_LETTER})" if regex.match(_LETTER, phrase[-1]) else ""
    return before + (numbers.spellings(phrase) or r"\s+".join(map(regex.escape, phrase.split()))) + after


def _locate(phrase: str, text: str, *, ignore_case: bool, whole_word: bool) -> str | None:
    """The phrase with the words beside it, or None if the text lacks it."""
    phrase, text = _normal(phrase), _normal(text)
    whole_word = whole_word and bool(phrase.strip())
    if whole_word:
        phrase, text = numbers.as_typed(phrase.strip()), numbers.as_typed(text)
    phrase, searched = _as_typed(phrase, text)
    pattern = _word_pattern(phrase) if whole_word else regex.escape(phrase)
    flags = regex.IGNORECASE | regex.FULLCASE if ignore_case else 0
    inner = numbers.inner_places(searched) if whole_word and re.search(r"\d", phrase) else set()
    signed = whole_word and re.match(r"-\W?\d", phrase)
    for match in regex.finditer(pattern, searched, flags, overlapped=True):
        if inner.isdisjoint(match.span()) and (not signed or match.start() + 1 in inner):
            return around(text, *match.span())
    return None


def any_of(answers: list[str]) -> str:
    """Several right answers as one expected answer, which the checks, the judge and a person can all read."""
    return answers[0] if len(answers) == 1 else _ANY_OF + json.dumps(answers, ensure_ascii=False)


def _answers(case: Case) -> list[str]:
    expected = (case.expected or "").strip()
    with suppress(ValueError):
        if expected.startswith(f'{_ANY_OF}["'):
            return [str(answer).strip() for answer in json.loads(expected.removeprefix(_ANY_OF))]
    return [expected]


@lru_cache(4096)
def _letters(phrase: str) -> str:
    """Its longest run of plain letters. A text that lacks them lacks the phrase, which spares most a search."""
    return max(re.findall("[a-z]*", phrase.lower()), key=len) if phrase.isascii() and "\\" not in phrase else ""


def _possible(phrases: list[str], text: str) -> list[str]:
    folded = text.casefold().replace("ı", "i").replace("i\u0307", "i")  # Turkish has two more forms of i
    return [phrase for phrase in phrases if _letters(phrase) in folded]


def _surely_lacks(criterion: Criterion, text: str) -> bool:
    return not _possible(_phrases(criterion), text)


def _found(phrases: list[str], criterion: Criterion, text: str, **instead: bool) -> dict[str, str]:
    if not (phrases := _possible(phrases, text)):
        return {}
    options = {name: criterion.options.get(name, name in _ON_BY_DEFAULT.get(criterion.kind, ())) for name in _MATCHING}
    places = {phrase: _locate(phrase, text, **options | instead) for phrase in phrases}
    return {phrase: place for phrase, place in places.items() if place is not None}


def _phrases(criterion: Criterion) -> list[str]:
    return [criterion.argument] if isinstance(criterion.argument, str) else list(criterion.argument)


def _has_all(phrases: list[str], criterion: Criterion, text: str) -> Observation:
    found = _found(phrases, criterion, text)
    if missing := [phrase for phrase in phrases if phrase not in found]:
        other_case = _found(missing[:1], criterion, text, ignore_case=True).get(missing[0], "")
        hint = " (it is there in another letter case)" if other_case else ""
        return Observation(False, f"Does not contain {quoted(*missing)}{hint}.", other_case)
    return Observation(True, f"Contains {quoted(*phrases)}.", found[phrases[0]])


def _contains(criterion: Criterion, case: Case, output: Output) -> Observation:
    return _has_all(_phrases(criterion), criterion, output.text)


def _contains_any(criterion: Criterion, case: Case, output: Output) -> Observation:
    phrases = _phrases(criterion)
    if found := _found(phrases, criterion, output.text):
        return Observation(True, f"Contains {quoted(*found)}.", next(iter(found.values())))
    return Observation(False, f"{'Contains none of' if len(phrases) > 1 else 'Does not contain'} {quoted(*phrases)}.")


def _contains_expected(criterion: Criterion, case: Case, output: Output) -> Observation:
    results = (_has_all([answer], criterion, output.text) for answer in _answers(case))
    return max(results, key=lambda result: bool(result.passed))


def _compare(how: Callable[[str, str], bool], wanted: str, criterion: Criterion, text: str) -> bool:
    wanted, text = _as_typed(_normal(wanted).strip(), _normal(text).strip())
    return how(text.casefold(), wanted.casefold()) if criterion.options.get("ignore_case") else how(text, wanted)


def _equals(criterion: Criterion, case: Case, output: Output) -> Observation:
    answers = _answers(case) if criterion.kind == "equals_expected" else [criterion.argument]
    same = [answer for answer in answers if _compare(str.__eq__, answer, criterion, output.text)]
    reason = f"{'Is' if same else 'Is not'} exactly {quoted((same or answers)[0].strip())}."
    return Observation(bool(same), reason, shorten(output.text.strip()))


def _starts_with(criterion: Criterion, case: Case, output: Output) -> Observation:
    starts = _compare(str.startswith, criterion.argument, criterion, output.text)
    reason = f"{'Starts' if starts else 'Does not start'} with {quoted(criterion.argument)}."
    return Observation(starts, reason, output.text.strip()[:80])


def _ends_with(criterion: Criterion, case: Case, output: Output) -> Observation:
    ends = _compare(str.endswith, criterion.argument, criterion, output.text)
    reason = f"{'Ends' if ends else 'Does not end'} with {quoted(criterion.argument)}."
    return Observation(ends, reason, output.text.strip()[-80:])


def _matches(criterion: Criterion, case: Case, output: Output) -> Observation:
    text, pattern = _normal(output.text), _normal(criterion.argument)
    if match := patterns.search(pattern, text, ignore_case=bool(criterion.options.get("ignore_case"))):
        return Observation(True, f"Matches the pattern {shorten(pattern)}", around(text, *match.span()))
    return Observation(False, f"Does not match the pattern {shorten(pattern)}")


def _never_matches(criterion: Criterion, text: str) -> bool:
    with suppress(TimeoutError):
        ignore_case = bool(criterion.options.get("ignore_case"))
        return not patterns.search(_normal(criterion.argument), _normal(text), ignore_case=ignore_case)
    return False


def _match_is_final(criterion: Criterion, case: Case, output: Output) -> bool:
    """A match that looks at the end of the text may be gone once the text goes on."""
    if not re.search(r"\$|\\[ZzbBM]|\(\?[!=]", criterion.argument):
        return True
    if "(?!" in criterion.argument:
        return False
    ignore_case = bool(criterion.options.get("ignore_case"))
    text = _normal(output.text)
    endings = ("", "x", "0", " x", "\nx")
    matches = [patterns.search(criterion.argument, text + more, ignore_case=ignore_case) for more in endings]
    return all(matches) and any(match.end() < len(text) for match in matches if match)


def _phrase_is_final(function: Look[Observation]) -> Look[bool]:
    """The last word of a cut-off text may be half of a longer one."""
    return lambda criterion, case, output: bool(function(criterion, case, Output(f"{output.text}x")).passed)


def _has_em_dash(criterion: Criterion, case: Case, output: Output) -> Observation:
    if match := re.search("[—―⸺⸻]", output.text):
        return Observation(True, "Has an em dash.", around(output.text, *match.span()))
    return Observation(False, "Has no em dash.")


def _has_number(criterion: Criterion, case: Case, output: Output) -> Observation:
    text = re.sub(r"(?m)^[ \t#*]*\d{1,3}[.)](?=[ \t]+\S)", "", output.text)
    if match := re.search(r"\d+", text):
        return Observation(True, "Has a number.", around(text, *match.span()))
    return Observation(False, "Has no number in digits, other than any that number a list.")


def _opposite(function: Look[Observation]) -> Look[Observation]:
    def check(criterion: Criterion, case: Case, output: Output) -> Observation:
        passed, reason, evidence = function(criterion, case, output)
        return Observation(not passed, reason, evidence)

    return check


TEXT_CHECKS = {
    "contains": Check(Text, _contains, "Holds this text.", _phrase_is_final(_contains), _MATCHING),
    "not_contains": Check(
        Text | Texts,
        _opposite(_contains_any),
        "Does not hold this text, or any of a list.",
        False,
        _MATCHING,
        clears=_surely_lacks,
    ),
    "contains_any": Check(
        Phrases, _contains_any, "Holds at least one of these texts.", _phrase_is_final(_contains_any), _MATCHING
    ),
    "contains_all": Check(
        Phrases, _contains, "Holds every one of these texts.", _phrase_is_final(_contains), _MATCHING
    ),
    "contains_expected": Check(
        Flag,
        _contains_expected,
        "Holds the case's expected answer, as whole words.",
        _phrase_is_final(_contains_expected),
        _MATCHING,
        needs_expected=True,
    ),
    "equals": Check(Text, _equals, "Is exactly this text, apart from space around it.", False, CASE_OPTION),
    "equals_expected": Check(
        Flag, _equals, "Is exactly the case's expected answer.", False, CASE_OPTION, needs_expected=True
    ),
    "starts_with": Check(Text, _starts_with, "Starts with this text.", True, CASE_OPTION),
    "ends_with": Check(Text, _ends_with, "Ends with this text.", False, CASE_OPTION),
    "regex": Check(patterns.Pattern, _matches, "Matches this regular expression.", _match_is_final, CASE_OPTION),
    "not_regex": Check(
        patterns.Pattern,
        _opposite(_matches),
        "Does not match this regular expression.",
        False,
        CASE_OPTION,
        clears=_never_matches,
    ),
    "banned_words": Check(
        Phrases,
        _opposite(_contains_any),
        "Uses none of these whole words or phrases, in any case.",
        False,
        _MATCHING,
        clears=_surely_lacks,
    ),
    "no_em_dashes": Check(Flag, _opposite(_has_em_dash), "Has no em dash."),
    "has_number": Check(Flag, _has_number, "Has a number in digits; list numbering does not count.", True),
}
