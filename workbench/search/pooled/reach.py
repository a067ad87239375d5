"""The cases that an edit bears on, and which edits say the same thing."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from workbench.domain.cases import Case
from workbench.domain.edits import Edit
from workbench.domain.likeness import Index, stems
from workbench.stats.effect_priors import Bools

COMMON = 0.5  # a word in more than this share of the cases tells nothing of their kind
NEAR = 0.5  # of the likeness of the failure most like the edit
SAME_IDEA = 0.55  # the likeness of two edits that say the same
FEWEST_WORDS = 4  # for likeness to mean anything


class Reach:
    """Some edits act on every case. Others add knowledge of one kind of case, and name it in that kind's words."""

    def __init__(self, cases: Mapping[str, Case]) -> None:
        self._terms = {name: _terms(f"{case.input} {case.expected or ''}") for name, case in cases.items()}
        holders = Counter(term for terms in self._terms.values() for term in terms)
        most = COMMON * len(cases)
        self._weight = {term: np.log(len(cases) / count) for term, count in holders.items() if count <= most}

    def of(self, edit: Edit, failing: Container[str]) -> frozenset[str] | None:
        """None for an edit that bears on every case. `failing` are those that failed its criterion."""
        if edit.general:
            return None
        telling = (_terms(edit.replace) - _terms(edit.find)) & self._weight.keys()
        likeness = {name: sum(self._weight[term] for term in telling & terms) for name, terms in self._terms.items()}
        behind = [name for name in edit.cures or edit.seen if name in likeness and name in failing]
        best = max((likeness[name] for name in behind), default=0)
        near = frozenset(name for name in likeness if best and likeness[name] >= NEAR * best).union(edit.cures)
        return near if 0 < len(near) <= COMMON * len(likeness) else None


def same_idea(edits: Sequence[Edit], reaches: Sequence[frozenset[str] | None] = ()) -> Bools:
    """Edit by edit. However alike in form, those of one reply or for different kinds of case can stand together."""
    index = Index(edit.replace.replace(edit.find, "") for edit in edits)
    reach = dict(enumerate(reaches))
    alike = np.zeros((len(edits), len(edits)), dtype=bool)
    for number, (edit, vector) in enumerate(zip(edits, index.vectors, strict=True)):
        for other, score in index.likeness(vector).items():
            together = other == number or (bool(edit.reply) and edit.reply == edits[other].reply)
            mine, theirs = reach.get(number), reach.get(other)
            apart = mine is not None and theirs is not None and mine.isdisjoint(theirs)
            alike[number, other] = score >= SAME_IDEA and len(vector) >= FEWEST_WORDS and not (together or apart)
    return alike & alike.T


def same_cure(edits: Sequence[Edit], bases: Mapping[str, Sequence[str]]) -> Bools:
    """Edit by edit. Two written for one failure, neither with the other in view, say the same in any words."""
    alike = np.zeros((len(edits), len(edits)), dtype=bool)
    for (first, one), (second, other) in combinations(enumerate(edits), 2):
        blind = one.reply != other.reply and one.id not in bases.get(other.id, ())
        same_failure = one.criterion == other.criterion and not set(one.cures).isdisjoint(other.cures)
        alike[first, second] = alike[second, first] = blind and same_failure
    return alike


@lru_cache(maxsize=10_000)  # every fit asks again, for the same cases and edits
def _terms(text: str) -> frozenset[str]:
    return frozenset(stems(text))
