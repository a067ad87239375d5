"""Which edits can share one version of the skill's text."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from workbench.domain.edits import Edit, EditDoesNotApply, edited_parts
from workbench.search.pooled.reach import same_cure, same_idea
from workbench.stats.effect_priors import Bools


class Layout:
    """Edits are numbered, and always applied, in the order proposed.

    An edit to text that an earlier edit added needs that one. Edits that overlap, or say the same, clash.
    """

    def __init__(
        self,
        parts: Mapping[str, str],
        edits: Sequence[Edit],
        bases: Mapping[str, Sequence[str]],
        room: float,
        reaches: Sequence[frozenset[str] | None] = (),
    ) -> None:
        self._parts, self._edits, self.room = parts, edits, room  # room: the characters that one version may add
        self.ids = [edit.id for edit in edits]
        self.growth = np.array([len(edit.replace) - len(edit.find) + 2 * (not edit.find) for edit in edits])
        self.needs = np.eye(len(edits), dtype=bool)
        self.clash = np.zeros_like(self.needs)
        number = {name: index for index, name in enumerate(self.ids)}
        for index, edit in enumerate(edits):
            if edit.find:
                base = [number[name] for name in bases.get(edit.id, ()) if name in number]
                self.needs[index] |= self.needs[self._fewest_needed(base, index)].any(axis=0)
        for first, second in combinations(range(len(edits)), 2):
            if (edits[first].find or edits[second].find) and not self.needs[second, first]:
                self.clash[first, second] = self.clash[second, first] = self._overlap(first, second)
        self.alike = (same_idea(edits, reaches) | same_cure(edits, bases)) & ~self.needs & ~self.needs.T
        self.clash |= self.alike

    def flips(self, kept: Bools) -> Bools:
        """For each edit, `kept` with that edit dropped if it is there, and else added in place of any that clash."""
        dropped = kept & ~self.needs.T
        added = (kept & ~self.clash) | self.needs
        return np.where(kept[:, None], dropped, added)

    def settle(self, wanted: Iterable[int]) -> tuple[str, ...]:
        """The ids of as many of these edits as can stand together, with the earlier in `wanted` taking precedence."""
        chosen = np.zeros(len(self.ids), dtype=bool)
        for index in wanted:
            more = chosen | self.needs[index]
            if (self.clash[index] & chosen).any() or more @ self.growth > self.room:
                continue
            # Pairs that fit can still fail as three, or delete everything between them.
            if not self._edits[index].find or (self._text(np.flatnonzero(more)) or "").strip():
                chosen = more
        while self._text(np.flatnonzero(chosen)) is None:
            chosen[np.flatnonzero(chosen)[-1]] = False
        return tuple(self.ids[index] for index in np.flatnonzero(chosen))

    def _text(self, order: Iterable[int]) -> str | None:
        """Of the parts that these edits change. Empty if they leave nothing of one."""
        try:
            texts = edited_parts(self._parts, (self._edits[index] for index in order)).values()
        except EditDoesNotApply:
            return None
        return "\n".join(texts) if all(map(str.strip, texts)) else ""

    def _fewest_needed(self, base: list[int], index: int) -> list[int]:
        for other in reversed(base):
            without = [each for each in base if each != other]
            if self._text([*without, index]) is not None:
                base = without
        return base

    def _overlap(self, first: int, second: int) -> bool:
        """Edits that leave each other alone give the same text in either order."""
        one, other = (np.flatnonzero(self.needs[index]).tolist() for index in (first, second))
        forwards = self._text(sorted({*one, *other}))
        if forwards is None or self._edits[first].kind == self._edits[second].kind == "add":
            return forwards is None
        backwards = self._text(dict.fromkeys([*other, *one]))
        return backwards is None or sorted(forwards.split()) != sorted(backwards.split())
