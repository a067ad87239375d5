"""The rules of a skill's editable files: which the criteria exercise, and the text that is left without some."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import cached_property

from workbench.domain.markdown import needs, tidy
from workbench.domain.rules import Rule, split_files, without_rules
from workbench.domain.skill import MAIN, PROSE
from workbench.domain.spec import StudySpec
from workbench.domain.themes import assertions_of, group_assertions

_WARNS = re.compile(r"IMPORTANT|⚠|(?i:\b(?:never|must not|do not|don['’]t|critical|warnings?|caution|danger)\b)")


class SkillRules:
    """Each rule is known by its place among those of all the files."""

    def __init__(self, spec: StudySpec) -> None:
        self._spec, parts = spec, spec.skill.parts
        self.texts = {part: parts[part] for part in spec.editable if part == MAIN or part.lower().endswith(PROSE)}
        self._files = {part: text for part, text in self.texts.items() if part != MAIN}
        self.rules = split_files(self.texts.get(MAIN, ""), self._files)
        self._parts = [rule.file or MAIN for rule in self.rules]

    def tested_by(self, decided: Container[str], failed: Container[str] = ()) -> list[str | None]:
        """The criterion that exercises each rule, given those that were ever `decided` and those that ever `failed`.

        A warning's criterion has to have failed, since a ban passes whenever no case tempts the model.
        """
        body, found = self._spec.skill.body, {}
        rules = split_files(body, self._files)  # a criterion may test a rule of the main text even if that is frozen
        for (_, criterion), placed in group_assertions(body, assertions_of(self._spec.cases), self._files).items():
            if placed.rule is not None and criterion in (failed if is_warning(rules[placed.rule]) else decided):
                found[_same_rule(rules[placed.rule])] = criterion
        return [found.get(_same_rule(rule)) for rule in self.rules]

    def without(self, dropped: Iterable[int]) -> dict[str, str]:
        """The files that lose any rule."""
        lost: dict[str, list[Rule]] = {}
        for place in dropped:
            lost.setdefault(self._parts[place], []).append(self.rules[place])
        return {part: without_rules(self.texts[part], rules) for part, rules in lost.items()}

    def tidied(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {part: tidy(text, self.texts[part]) for part, text in texts.items() if text != self.texts[part]}

    def can_go(self, dropped: Iterable[int]) -> set[int]:
        """These, but for any that a rule which stays has need of. No file is left empty."""
        kept = set(range(len(self.rules))).difference(dropped)
        kept |= {self._parts.index(part) for part in set(self._parts) - {self._parts[place] for place in kept}}
        while more := {other for place in kept for other in self._needs.get(place, ())} - kept:
            kept |= more
        return set(range(len(self.rules))) - kept

    @cached_property
    def _needs(self) -> dict[int, set[int]]:
        found = {}
        for part in set(self._parts):
            first = self._parts.index(part)
            for place, others in needs(self.texts[part], self.rules[first : first + self._parts.count(part)]).items():
                found[first + place] = {first + other for other in others}
        return found


def _same_rule(rule: Rule) -> object:
    """Equal for a rule that is written twice."""
    return rule.file, rule.section, rule.words


def is_warning(rule: Rule) -> bool:
    return any(map(_WARNS.search, (rule.words, *rule.section[-1:])))
