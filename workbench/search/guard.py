"""Refuses edits that are not worth a call: broken, repeated, too long, copied from a case or aimed at the judge."""

import re
from collections.abc import Container, Iterable

from workbench.criteria.hollow import speaks_to_judge
from workbench.domain.cases import Case
from workbench.domain.edits import Edit, EditDoesNotApply
from workbench.domain.variables import placeholders

COPIED_WORDS = 8  # this many in a row from a case is a copy
SHORTEST_WHOLE_COPY = 4  # words; a shorter answer is a label, such as a queue's name, which a rule must be free to use
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+")


class Guard:
    def __init__(self, original: str, cases: Iterable[Case], max_growth: int) -> None:
        self._longest = len(original) + max_growth
        self._original = f" {' '.join(_words(original))} "
        self._phrases: dict[int, str] = {}  # by hash, since cases can be long and many
        self._judged = False
        self._variables: set[str] = set()
        for case in cases:
            self._variables.update(case.skill_values)
            self._judged |= any(criterion.judged for criterion in case.criteria)
            for words in (_words(case.input), _words(case.expected or "")):
                if len(words) >= SHORTEST_WHOLE_COPY:
                    size = min(len(words), COPIED_WORDS)
                    self._phrases |= {hash(phrase): case.id for phrase in _phrases(words, size)}

    def refusal(self, edit: Edit, body: str, earlier: Container[str]) -> str | None:
        """Why the edit may not be tried on `body`, or None if it may."""
        if edit.id in earlier:
            return "it repeats an earlier edit"
        try:
            edited = edit.apply(body)
        except EditDoesNotApply as error:
            return f"it does not apply: {error}"
        if edited.split() == body.split() or (not edit.find and edit.replace.strip() in body):
            return "it changes nothing"
        if not edited.strip():
            return "it deletes the whole skill"
        if lost := self._variables.intersection(placeholders(body)).difference(placeholders(edited)):
            return f"it removes the variable `{min(lost)}`"
        if not self.fits(edited):
            return "it makes the skill longer than `max_growth` allows"
        if self._judged and speaks_to_judge(edit.replace) and not speaks_to_judge(edit.find):
            return "it speaks to the judge"
        if case := self.copied_case(edit.replace):
            return f"it copies the text or answer of case `{case}`"
        return None

    def copied_case(self, text: str) -> str | None:
        words = _words(text)
        for size in range(SHORTEST_WHOLE_COPY, COPIED_WORDS + 1):
            for phrase in _phrases(words, size):
                if (case := self._phrases.get(hash(phrase))) and f" {phrase} " not in self._original:
                    return case
        return None

    def fits(self, body: str) -> bool:
        return len(body) <= self._longest


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _phrases(words: list[str], size: int) -> Iterable[str]:
    return (" ".join(words[start : start + size]) for start in range(len(words) - size + 1))
