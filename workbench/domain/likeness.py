"""How alike short texts are, by the telling words that they share. It needs no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

Vector = dict[str, float]

STEM = 6  # letters kept of a word, which joins most of its forms in most languages
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|(?<!s)s|e|ly|y)$")
_FILLER_WORDS = """
    a about after all also always an and any are as at be because been before but by can could do does doesn don e each
    eg etc even every for from g has have how if in instead into is it its itself just least like may might more most
    must never no nor not of on one only or other out over per rather s same should so some such t than that the their
    them then there these they this those to up us use used uses using via was we were what when where whether which
    while who why will with within without would you your
    answer appears applies avoid avoids case contain contains explains explicit explicitly gives identifies include
    includes keeps makes mention mentions output provide provides recommends reply requires response skill states user
"""
_FILLER = frozenset(_FILLER_WORDS.split())


def words(text: str) -> list[str]:
    """Those that say what a text is about. Chinese and Japanese have no spaces, so pairs of characters stand in."""
    found: list[str] = []
    for word in _WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold()):
        if _IS_UNSPACED.match(word):
            found += [word[n : n + 2] for n in range(max(len(word) - 1, 1))]
        elif word not in _FILLER and len(word) > 1:
            found.append(word)
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return _ENDING.sub("", word)[:STEM]


def stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


class Index:
    """Some texts, to compare others with. A word counts for more the fewer of them have it."""

    def __init__(self, texts: Iterable[str]) -> None:
        counts = [Counter(stems(text)) for text in texts]
        self._size = len(counts)
        self._holders = Counter(term for count in counts for term in count)
        self.vectors = [self._weigh(count) for count in counts]
        self._postings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, vector in enumerate(self.vectors):
            for term, weight in vector.items():
                self._postings[term].append((number, weight))

    def vector(self, text: str) -> Vector:
        return self._weigh(Counter(stems(text)))

    def likeness(self, vector: Vector) -> dict[int, float]:
        """The cosine, from 0 to 1, with each text that shares a word."""
        scores: defaultdict[int, float] = defaultdict(float)
        for term, weight in vector.items():
            for number, other in self._postings.get(term, ()):
                scores[number] += weight * other
        return scores

    def _weigh(self, count: Counter[str]) -> Vector:
        weights = {t: (1 + math.log(n)) * math.log(1 + self._size / (self._holders[t] or 1)) for t, n in count.items()}
        length = math.hypot(*weights.values()) or 1
        return {term: weight / length for term, weight in weights.items()}


def cluster(texts: Sequence[str], alike: float) -> list[list[int]]:
    """Groups of positions, largest first. Each member is at least this alike to the first, the most typical one."""
    index = Index(texts)
    near = [{m for m, s in index.likeness(v).items() if s >= alike} | {n} for n, v in enumerate(index.vectors)]
    left = set(range(len(texts)))
    groups: list[list[int]] = []
    while left:
        centre = max(left, key=lambda n: (len(near[n]), -n))
        if len(near[centre]) == 1:
            return groups + [[number] for number in sorted(left)]
        members = set(near[centre])
        groups.append([centre, *sorted(members - {centre})])
        left -= members
        for other in left:
            near[other] -= members
    return groups


def varied(texts: Sequence[str], kinds: Sequence[Hashable] = ()) -> Iterator[int]:
    """Every position: each next one is of the kind that has had the fewest, and least like any text before it."""
    index, had, kinds = Index(texts), Counter[Hashable](), kinds or [None] * len(texts)
    left = dict.fromkeys(range(len(texts)), 0.0)  # each with its likeness to the nearest that was taken
    while left:
        taken = min(left, key=lambda number: (had[kinds[number]], left[number]))
        yield taken
        del left[taken]
        had[kinds[taken]] += 1
        for number, score in index.likeness(index.vectors[taken]).items():
            if number in left:
                left[number] = max(left[number], score)
