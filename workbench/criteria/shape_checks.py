"""Checks on an output's length and layout."""

from collections.abc import Callable

import regex

from workbench.criteria.check import Check, Count, Flag, Observation, shorten
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_NEEDS_DICTIONARY = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")
_SPACE_THAT_MAY_END = regex.compile(r"(?<=[\p{Thai}\p{Lao}]) +(?=[\p{Thai}\p{Lao}])")
_WITHOUT_SIGNS = {code: code if chr(code).isalnum() or chr(code).isspace() else None for code in range(128)}
_BETWEEN_WORDS = regex.compile("[—፡་]")
_ASKS = regex.compile(r"[?？؟፧\u037e]|\p{Greek};")
_LAST_LETTER = regex.compile(r"(?r)[\p{L}\p{N}]")
_LETTER = regex.compile(r"[\p{L}\p{N}]")
_LIST_NUMBER = regex.compile(r"^[\s#*]*+\d{1,3}[.)]\**\s+")
_ABBREVIATION = (  # slow to compile, so that waits for its first use
    r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Jr|Sr|vs|approx|incl|[eE]\.g|[iI]\.e|U\.[SK]|(?:\p{Lu}\. ?)+\p{Lu})\."
    r"|\b(?:No|Fig|[Ee]xt|pp?|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.(?= \d)"
    r"|\b[ap]\.m\.(?= (?:\p{Lu}{2}|\w+day\b))"
    # These may close a sentence too, so only a small letter after them shows that it goes on.
    r"|\b(?i:(?:\p{L}\. ?)*\p{L}\.\p{L}|(?<!\S)(?!i)\p{L}|etc|inc|ltd|co|corp|dept|al|cf|ca|esp|excl|misc|resp|min"
    r"|hrs?|oz|lbs?|ft|sq|mrs?|dr|prof|bzw|usw|ggf|evtl|inkl|env|ej|aprox|руб)\.(?= \p{Ll})"
)
_HASHTAG = regex.compile(r"(?<!\S)#\p{L}\w*")
_SENTENCE_END = regex.compile(
    r"""(?<![.!?])(?:[.!?]++["'”’»)\]*_]*+\s++(?!\p{Ll})|(?:\.|[!?]++)\s)"""  # not in: "Go!" he said, or so... and
    r"|(?![.!?]|(?<=\d)．\d)[\p{Sentence_Terminal}។།]+|(?<=\p{Greek})[;\u037e]"
)


def count_words(text: str) -> int:
    """Runs of text between spaces that hold a letter or digit. A Chinese or Japanese character is one word."""
    if text.isascii():
        return len(text.translate(_WITHOUT_SIGNS).split())
    text = _NEEDS_DICTIONARY.sub(_spaced, _UNSPACED.sub(" x ", _BETWEEN_WORDS.sub(" ", text)))
    return sum(1 for word in text.split() if word[0].isalnum() or _LETTER.search(word))


def _spaced(run: "regex.Match[str]") -> str:
    from icu4py.breakers import WordBreaker

    return f" {' '.join(WordBreaker(run[0], 'und'))} "


def split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def count_sentences(text: str) -> int:
    """A sentence ends at a full stop, question mark or exclamation mark, or with its line."""
    lines = (regex.sub(_ABBREVIATION, "x", _LIST_NUMBER.sub("", line)) for line in split_lines(text))
    return sum(1 for line in lines for part in _SENTENCE_END.split(line) if _LETTER.search(part))


def _most_sentences(text: str) -> int:
    """Thai and Lao end a sentence with a space, which also parts clauses."""
    return count_sentences(_SPACE_THAT_MAY_END.sub("\n", text))


def _limits(
    unit: str, count: Callable[[str], int], meaning: str, most: Callable[[str], int] | None = None
) -> dict[str, Check]:
    def result(output: Output, fits: Callable[[int], bool], limit: str) -> Observation:
        low = count(output.text)
        high = most(output.text) if most else low
        number = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        words = f"Has {number} {unit.removesuffix('s') if high == 1 else unit}; {limit}."
        if fits(low) != fits(high):
            return Observation(
                None, f"{words} Its script does not mark where they end, so limit words, or ask the judge."
            )
        return Observation(fits(low), words)

    def at_most(criterion: Criterion, case: Case, output: Output) -> Observation:
        return result(output, lambda n: n <= criterion.argument, f"the most allowed is {criterion.argument:,}")

    def at_least(criterion: Criterion, case: Case, output: Output) -> Observation:
        return result(output, lambda n: n >= criterion.argument, f"the least allowed is {criterion.argument:,}")

    def within(criterion: Criterion, text: str) -> bool:
        return bool(count(text) <= criterion.argument)

    return {
        f"max_{unit}": Check(Count, at_most, f"Has at most this many {meaning}.", clears=None if most else within),
        f"min_{unit}": Check(Count, at_least, f"Has at least this many {meaning}.", True),
    }


def _last_line_not_question(criterion: Criterion, case: Case, output: Output) -> Observation:
    """Hashtags, emoji and a closing rule may follow the question."""
    text = _HASHTAG.sub(lambda tag: " " * len(tag[0]), output.text) if "#" in output.text else output.text
    end = letter.start() if (letter := _LAST_LETTER.search(text)) else 0
    last = output.text[text.rfind("\n", 0, end) + 1 :].strip()
    asks = bool(_ASKS.search(text[end:]))
    return Observation(not asks, f"The last line {'is' if asks else 'is not'} a question.", last[-200:])


def _ends_in_a_full_stop(criterion: Criterion, text: str) -> bool:
    return text.endswith(".") and text[-2:-1].isalpha() and "#" not in text


def _first_line_alone(criterion: Criterion, case: Case, output: Output) -> Observation:
    first, second, *_ = [*output.text.strip().splitlines(), "", ""]
    if (sentences := count_sentences(first)) != 1:
        return Observation(False, f"The first line holds {sentences} sentences, not one.", shorten(first))
    if second.strip():
        return Observation(False, "No blank line follows the first line.", shorten(first))
    return Observation(True, "The first line stands alone.", shorten(first))


SHAPE_CHECKS = {
    **_limits("words", count_words, "words"),
    **_limits("characters", lambda text: len(text.strip()), "characters, spaces included"),
    **_limits("lines", lambda text: len(split_lines(text)), "lines that are not blank"),
    **_limits("sentences", count_sentences, "sentences", _most_sentences),
    "last_line_not_question": Check(
        Flag, _last_line_not_question, "Does not end with a question.", clears=_ends_in_a_full_stop
    ),
    "first_line_alone": Check(
        Flag,
        _first_line_alone,
        "Opens with one sentence on its own line, then a blank line.",
        lambda criterion, case, output: len(split_lines(output.text)) > 1,
    ),
}
