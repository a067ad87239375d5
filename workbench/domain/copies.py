"""Finds the cases that are copies or near copies of each other, which are one piece of evidence and not several."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import regex

from workbench.domain.cases import Case
from workbench.domain.digest import digest

MOST_ADDED_WORDS = 12  # and no more than half of the input's own
SHORTEST_MISSPELLING = 5  # letters; shorter words that are one letter apart are mostly different words
MOST_SPELLINGS = 3  # more words than this that differ in the same letter are a series, such as of codes

# Numbers keep their signs and separators, and symbols such as + and $ count as words. Prose punctuation does not.
_WORD = regex.compile(
    r"(?<!\w)-?\d+(?:[.,]\d+)*(?!\w)|[\p{Han}\p{Hiragana}\p{Katakana}]|\w+|!=|[\p{S}*/%](?<!^\W*>)", regex.M
)
_COURTESY = regex.compile(
    r"^(?:\W*(?:(?:re|fwd?|aw|wg|sv|tr|rv|回复|答复|转发|subject)(?:\[\d+\])?\s*:|(?<=\[)ext(?:ernal)?\]))+"
    r"|\b(?:hi|hello|hey|please|(?:many )?thanks|thank you|cheers|(?:best |kind )?regards|sent from my \w+)\b",
    regex.IGNORECASE | regex.MULTILINE,
)


class _Wording(NamedTuple):
    exact: str  # a hash of what copies share exactly: numbers, files and tool replies
    words: tuple[str, ...]


def content_id(case: Case) -> str:
    """The same whatever the case's id, letter case, spacing, punctuation, "Re:" or "Thanks"."""
    return digest(*_wording(case, _words(_text(case))))


def mark_copies(cases: Sequence[Case]) -> tuple[Case, ...]:
    """The cases, each with its `cluster`: the content id of the shortest of its copies.

    A near copy adds a few words, or misspells one. Any other change, such as of a name or a number, makes a new case.
    """
    spelt = [_words(_text(case)) for case in cases]
    wordings = [_wording(case, words) for case, words in zip(cases, spelt, strict=True)]
    room = {w: min(len(case.input.split()) // 2, MOST_ADDED_WORDS) for case, w in zip(cases, wordings, strict=True)}
    names = {word.casefold() for word in set().union(*spelt) if word != word.lower() and word != word.upper()}
    shorter = {wording: wording for wording in room}

    def shortest(wording: _Wording) -> _Wording:
        while shorter[wording] != wording:
            wording = shorter[wording]
        return wording

    comparable = defaultdict(list)
    for wording in room:
        comparable[wording.exact].append(wording)
    for group in (group for group in comparable.values() if len(group) > 1):
        for pair in _near_copies(group, room, names):
            first, second = sorted(map(shortest, pair), key=lambda wording: (len(wording.words), wording))
            shorter[second] = first
    return tuple(replace(case, cluster=digest(*shortest(w))) for case, w in zip(cases, wordings, strict=True))


def _text(case: Case) -> str:
    return "\n".join([*case.skill_values.values(), *(turn["content"] for turn in case.history), case.prompt])


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    return _WORD.findall(_COURTESY.sub(" ", text)) or text.split()


def _wording(case: Case, words: Iterable[str]) -> _Wording:
    folded = tuple(map(str.casefold, words))
    numbers = [word for word in folded if not word.isalpha() and any(map(str.isdigit, word))]
    return _Wording(digest(numbers, case.files, dict(case.replies), case.source), folded)


def _near_copies(
    wordings: Sequence[_Wording], room: dict[_Wording, int], names: set[str]
) -> Iterator[tuple[_Wording, _Wording]]:
    """Each wording with those that hold all its words in order, and at most its `room` of others."""
    spelling = _spellings(Counter(word for wording in wordings for word in set(wording.words)), names)
    texts = [tuple(map(spelling.get, wording.words, wording.words)) for wording in wordings]
    holders: defaultdict[str, set[int]] = defaultdict(set)
    for number, text in enumerate(texts):
        for word in set(text):
            holders[word].add(number)

    @cache
    def longer(length: int, added: int) -> set[int]:
        return {number for number, text in enumerate(texts) if 0 < len(text) - length <= added}

    first: dict[tuple[str, ...], _Wording] = {}
    for wording, text in zip(wordings, texts, strict=True):
        yield wording, first.setdefault(text, wording)
        rarest, *others = sorted([longer(len(text), room[wording]), *map(holders.__getitem__, set(text))], key=len)
        for number in rarest.intersection(*others) if text else ():
            if _holds_in_order(texts[number], text):
                yield wording, wordings[number]


def _holds_in_order(longer: Iterable[str], words: Iterable[str]) -> bool:
    rest = iter(longer)
    return all(word in rest for word in words)


def _spellings(counts: Counter[str], names: set[str]) -> dict[str, str]:
    """For each word that is one slip of the finger from a commoner one, that one."""
    by_remainder = defaultdict(set)
    for word in counts:
        if len(word) >= SHORTEST_MISSPELLING and word.isalpha() and word not in names:
            for gap in range(len(word) + 1):
                by_remainder[word[:gap] + word[gap + 1 :]].add(word)
    spellings: dict[str, str] = {}
    for alike in (alike for alike in by_remainder.values() if 1 < len(alike) <= MOST_SPELLINGS):
        for word in alike:
            spellings[word] = max([spellings.get(word, word), *alike], key=lambda each: (counts[each], len(each), each))
    return spellings
