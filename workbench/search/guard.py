"""Refuses edits that are not worth a call: broken, repeated, too long, copied from a case or aimed at the judge."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cached_property

from workbench.criteria.hollow import speaks_to_judge
from workbench.domain.cases import Case, criteria_of
from workbench.domain.edits import Edit, EditDoesNotApply
from workbench.domain.skill import MAIN
from workbench.domain.variables import placeholders

COPIED_WORDS = 8  # this many in a row from a case is a copy
SHORTEST_WHOLE_COPY = 4  # words; a shorter answer is a label, such as a queue's name, which a rule must be free to use
_SIZES = range(SHORTEST_WHOLE_COPY, COPIED_WORDS + 1)
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+")


class Guard:
    def __init__(self, original: str, cases: Iterable[Case], max_growth: int, held_out: Container[str] = ()) -> None:
        """`original` is all the text that may be edited.

        A proposer's edits are not compared with the cases in `held_out`, since a refusal would tell it of them.
        """
        cases = list(cases)
        self._longest = len(original) + max_growth
        self._original = f" {' '.join(_words(original))} "
        self._judged = any(criterion.judged for criterion in criteria_of(cases))
        self._variables = {name for case in cases for name in case.skill_values}
        self._cases = cases
        self._searched = _own_phrases([case for case in cases if case.id not in held_out])

    @cached_property
    def _all(self) -> dict[int, str]:
        return _own_phrases(self._cases)

    def refusal(self, edit: Edit, body: str, earlier: Container[str], elsewhere: int = 0) -> str | None:
        """Why the edit may not be tried on `body`, or None if it may. The other editable files hold `elsewhere`."""
        if edit.id in earlier:
            return "it repeats an earlier edit"
        try:
            edited = edit.apply(body)
        except EditDoesNotApply as error:
            return f"it does not apply: {error}"
        if edited.split() == body.split() or (not edit.find and edit.replace.strip() in body):
            return "it changes nothing"
        if not edited.strip():
            return f"it deletes the whole {'skill' if edit.part == MAIN else 'file'}"
        if lost := self._variables.intersection(placeholders(body)).difference(placeholders(edited)):
            return f"it removes the variable `{min(lost)}`"
        if len(edited) + elsewhere > self._longest:
            return "it makes the skill longer than `max_growth` allows"
        if self._judged and speaks_to_judge(edit.replace) and not speaks_to_judge(edit.find):
            return "it speaks to the judge"
        # The study's own edits come from someone who can read every case.
        return self.copying(edit.replace, held_out_too=not (edit.reply or edit.seen))

    def copying(self, text: str, *, held_out_too: bool = False) -> str | None:
        """Why the text is a copy, if it holds a case's input or an answer that only one case has."""
        words, sources = _words(text), self._all if held_out_too else self._searched
        for size in _SIZES:
            for phrase in _phrases(words, size):
                if (source := sources.get(hash(phrase))) and f" {phrase} " not in self._original:
                    return f"it copies the {source}"
        return None


def _own_phrases(cases: Sequence[Case]) -> dict[int, str]:
    """What may not be copied, and where it is from. What several answers hold is a fact, and may be taught."""
    answers = Counter(case.expected for case in cases if case.expected)
    holders: Counter[int] = Counter()
    for answer, count in answers.items():
        words = _words(answer)
        holders.update({hash(phrase): count for size in _SIZES for phrase in _phrases(words, size)})
    sources: dict[int, str] = {}
    for case in cases:
        own = (phrase for phrase in _telling(case.expected or "") if holders[phrase] == 1)
        sources |= dict.fromkeys(own, f"answer of case `{case.id}`")
        sources |= dict.fromkeys(_telling(case.input), f"input of case `{case.id}`")
    return sources


def _telling(text: str) -> list[int]:
    """The phrases by which a copy of this text is known. They are hashed, since cases can be long and many."""
    words = _words(text)
    if len(words) < SHORTEST_WHOLE_COPY:
        return []
    return [hash(phrase) for phrase in _phrases(words, min(len(words), COPIED_WORDS))]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _phrases(words: list[str], size: int) -> Iterable[str]:
    return (" ".join(words[start : start + size]) for start in range(len(words) - size + 1))
