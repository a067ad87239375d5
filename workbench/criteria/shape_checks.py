"""Checks on an output's length and layout."""

from collections.abc import Callable

import regex

from workbench.criteria.check import Check, Count, Finding, Flag, shorten
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_LETTER = regex.compile(r"[\p{L}\p{N}]")
_LIST_NUMBER = regex.compile(r"^[\s#*]*+\d{1,3}[.)]\**\s+")
_ABBREVIATION = regex.compile(
    r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Jr|Sr|vs|approx|incl|[eE]\.g|[iI]\.e|U\.[SK]|(?:\p{Lu}\. ?)+\p{Lu})\."
    r"|\b(?:No|Fig|[Ee]xt|pp?|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.(?= \d)"
    r"|\b[ap]\.m\.(?= (?:\p{Lu}{2}|\w+day\b))"
)
_HASHTAG = regex.compile(r"(?<!\S)#\p{L}\w*")
_SENTENCE_END = regex.compile(r"""(?<![.!?])[.!?]++["'”’)\]*_]*+\s++(?!\p{Ll})|[。！？]+""")


def count_words(text: str) -> int:
    """Runs of text between spaces that hold a letter or digit. A Chinese or Japanese character is one word."""
    return sum(1 for word in _UNSPACED.sub(" x ", text.replace("—", " ")).split() if _LETTER.search(word))


def split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def count_sentences(text: str) -> int:
    """A sentence ends at a full stop, question mark or exclamation mark, or with its line."""
    lines = (_ABBREVIATION.sub("x", _LIST_NUMBER.sub("", line)) for line in split_lines(text))
    return sum(1 for line in lines for part in _SENTENCE_END.split(line) if _LETTER.search(part))


def _limits(unit: str, count: Callable[[str], int], meaning: str) -> dict[str, Check]:
    def counted(output: Output) -> tuple[int, str]:
        number = count(output.text)
        return number, f"Has {number:,} {unit.removesuffix('s') if number == 1 else unit}"

    def at_most(criterion: Criterion, case: Case, output: Output) -> Finding:
        number, words = counted(output)
        return Finding(number <= criterion.argument, f"{words}; the most allowed is {criterion.argument:,}.")

    def at_least(criterion: Criterion, case: Case, output: Output) -> Finding:
        number, words = counted(output)
        return Finding(number >= criterion.argument, f"{words}; the least allowed is {criterion.argument:,}.")

    return {
        f"max_{unit}": Check(Count, at_most, f"Has at most this many {meaning}."),
        f"min_{unit}": Check(Count, at_least, f"Has at least this many {meaning}.", True),
    }


def _last_line_not_question(criterion: Criterion, case: Case, output: Output) -> Finding:
    """Hashtags, emoji and a closing rule may follow the question."""
    text = _HASHTAG.sub(lambda tag: " " * len(tag[0]), output.text)
    after_last_word = _LETTER.split(text)[-1]
    last = output.text[text.rfind("\n", 0, len(text) - len(after_last_word)) + 1 :].strip()
    asks = any(mark in after_last_word for mark in "?？؟")
    return Finding(not asks, f"The last line {'is' if asks else 'is not'} a question.", last[-200:])


def _first_line_alone(criterion: Criterion, case: Case, output: Output) -> Finding:
    first, second, *_ = [*output.text.strip().splitlines(), "", ""]
    if (sentences := count_sentences(first)) != 1:
        return Finding(False, f"The first line holds {sentences} sentences, not one.", shorten(first))
    if second.strip():
        return Finding(False, "No blank line follows the first line.", shorten(first))
    return Finding(True, "The first line stands alone.", shorten(first))


SHAPE_CHECKS = {
    **_limits("words", count_words, "words"),
    **_limits("characters", lambda text: len(text.strip()), "characters, spaces included"),
    **_limits("lines", lambda text: len(split_lines(text)), "lines that are not blank"),
    **_limits("sentences", count_sentences, "sentences"),
    "last_line_not_question": Check(Flag, _last_line_not_question, "Does not end with a question."),
    "first_line_alone": Check(
        Flag,
        _first_line_alone,
        "Opens with one sentence on its own line, then a blank line.",
        lambda criterion, case, output: len(split_lines(output.text)) > 1,
    ),
}
