"""The rules of a skill and of its reference files, and which criterion tests which."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from workbench.domain.cases import Case, Criterion
from workbench.domain.rules import split_rules
from workbench.domain.skill import PROSE
from workbench.domain.spec import StudySpec
from workbench.domain.themes import Assertion, assertions_of, group_assertions
from workbench.tasks.drafting.readable import CONDITION


class SkillRule(NamedTuple):
    words: str
    file: str
    line: int
    section: str
    is_code: bool
    conditional: bool  # its heading, or the line that leads into its list, limits when it holds

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"


class Rulebook:
    def __init__(self, spec: StudySpec) -> None:
        skill = spec.skill
        files = {skill.path.name: skill.body} | {n: t for n, t in skill.references.items() if n.endswith(PROSE)}
        texts = [f"{text}\n\n" for text in files.values()]
        self._text, names, starts = "".join(texts), list(files), [0, *accumulate(map(len, texts))]
        lines_before = [0, *accumulate(text.count("\n") for text in texts)]
        self.rules: list[SkillRule] = []
        lead_in = ""
        for rule in split_rules(self._text):
            if rule.kind != "item":
                lead_in = rule.words if rule.words.endswith(":") else ""
            conditional = bool(CONDITION.search(" ".join([lead_in, *rule.section[-1:]])))
            file = bisect_right(starts, rule.start) - 1
            line = rule.line - lines_before[file] + (0 if file else skill.head.count("\n"))
            section = "".join(rule.section[-1:])
            self.rules.append(SkillRule(rule.words, names[file], line, section, rule.kind == "code", conditional))
        self._by_words = {rule.words: rule for rule in reversed(self.rules)}
        self._found: dict[Assertion, SkillRule | None] = {}

    def rule_of(self, criterion: Criterion) -> SkillRule | None:
        """The rule that it quotes, or else the one that its wording is clearly about."""
        return self._locate([_assertion(criterion)])[0]

    def untested(self, shared: Sequence[Criterion], cases: Sequence[Case] = ()) -> list[SkillRule]:
        """By the criteria for every case, and by these cases' own."""
        own = assertions_of(cases)
        tested = {rule.words for rule in self._locate([*map(_assertion, shared), *own]) if rule}
        return [rule for rule in self.rules if rule.words not in tested and _is_testable(rule)]

    def _locate(self, assertions: Sequence[Assertion]) -> list[SkillRule | None]:
        self._found |= {each: self._by_words[each.rule] for each in assertions if each.rule in self._by_words}
        if new := [each for each in dict.fromkeys(assertions) if each not in self._found]:
            grouping = group_assertions(self._text, new)
            for assertion in new:
                number = grouping[assertion[:2]].rule
                self._found[assertion] = None if number is None else self.rules[number]
        return [self._found[each] for each in assertions]


def _assertion(criterion: Criterion) -> Assertion:
    return Assertion("", criterion.id, criterion.kind, criterion.wording, criterion.rule)


def _is_testable(rule: SkillRule) -> bool:
    """An example, or a line that only leads into a list, asks nothing by itself."""
    return not rule.is_code and not rule.words.endswith(":") and len(rule.words) > 3
