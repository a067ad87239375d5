"""Groups assertions into named themes, and finds the rule of the skill that each one tests.

Most assertions in real eval sets occur once, so only their groups have enough failures to rank.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from workbench.domain.cases import JUDGED_KINDS, Case, shared_criteria
from workbench.domain.likeness import Index, cluster, stems, words
from workbench.domain.rules import Rule, split_files

OTHER = "Other checks"
SHARED = 3  # a criterion on this many cases, or on all, is a theme of its own
RULE_MATCH, SECTION_MATCH, SAME_TOPIC = 0.3, 0.17, 0.2  # the least likeness that counts
CASE_HINT = 0.35  # how much a case's other assertions say about what one of them is about
MOST_CLUSTERED, MOST_LABELS = 1500, 12
LONGEST_NAME = 60
_PHRASE_CHECK = re.compile(
    r"(?P<opposite>the opposite of: )?(?:(?P<ban>not contains|banned words)|contains|starts with|ends with)"
    r"(?: a\w+)?: (?P<phrases>.+)"
)
_FORBIDS = re.compile(r"(?i)\b(?:never|not?|avoid|without|ban(?:ned)?|forbid\w*|prohibit\w*)\b|n['’]ts?\b")
_FAMILIES = {
    "Length": r"(max|min)_(words|characters|lines|sentences|tokens)",
    "JSON format": r".*json.*",
    "Tool use": r".*tool.*|reference_read",
    "Files written": r"file_.*",
    "Forbidden wording": r"not_.*|banned_words|no_em_dashes",
}


class Assertion(NamedTuple):
    """One criterion on one case."""

    case: str
    criterion: str
    kind: str
    wording: str
    rule: str = ""  # the words of the skill that its author says it tests
    expected: str | None = None


class Placement(NamedTuple):
    theme: str
    rule: int | None = None  # its place in split_files(body, references)
    matched: str | None = None  # how the rule was found: stated, wording or model


Grouping = dict[tuple[str, str], Placement]  # by case and criterion


def assertions_of(cases: Iterable[Case]) -> list[Assertion]:
    return [
        Assertion(case.id, c.id, c.kind, c.requirement, c.rule, case.expected) for case in cases for c in case.criteria
    ]


def criterion_themes(body: str, cases: Collection[Case], references: Mapping[str, str] = {}) -> dict[str, str]:
    """The theme of each criterion id. One whose cases differ in theme is a theme of its own."""
    # A few cases settle a shared criterion's theme, unless it may turn on their expected answers.
    shared, listed = shared_criteria(cases), list(cases)
    unsettled = tuple(c for c in shared if c.judged and "expected" in c.requirement)
    listed[SHARED:] = [replace(case, criteria=unsettled + case.criteria[len(shared) :]) for case in listed[SHARED:]]
    themes: dict[str, str] = {}
    for (_, criterion), placement in group_assertions(body, assertions_of(listed), references).items():
        themes[criterion] = placement.theme if themes.get(criterion) in (None, placement.theme) else criterion
    return themes


def group_assertions(body: str, assertions: Sequence[Assertion], references: Mapping[str, str] = {}) -> Grouping:
    """A theme is a shared criterion, a section of the skill, a kind of code check, or words that assertions share."""
    skill = _Skill(split_files(body, references))
    cases_with = Counter(assertion.criterion for assertion in assertions)
    shared = max(min(SHARED, len({assertion.case for assertion in assertions})), 2)
    alone = {a for a in assertions if cases_with[a.criterion] < shared or _asks_for_expected(a)}
    context: defaultdict[str, str] = defaultdict(str)
    for assertion in filter(alone.__contains__, assertions):
        context[assertion.case] += f" {subject(assertion)}"

    # A check against the expected answer tests the rule that lists the answers, if they are a few labels.
    answers = sorted({assertion.expected for assertion in assertions if assertion.expected})
    labels = " ".join(answers) if len(answers) <= MOST_LABELS else ""
    grouping: Grouping = {}
    sections: dict[Assertion, tuple[str, ...]] = {}
    found: dict[tuple[str, str], tuple[int | None, str | None]] = {}
    for a in assertions:
        if a in alone:
            rule, matched = skill.rule_for(a, context[a.case])
            sections[a] = skill.section_for(subject(a), context[a.case]) if rule is None else skill.rules[rule].section
        else:
            if (a.criterion, a.rule) not in found:
                wording = f"{a.wording} {labels}" if "expected" in a.kind else a.wording
                found[a.criterion, a.rule] = skill.rule_for(a._replace(wording=wording))
            rule, matched = found[a.criterion, a.rule]
        grouping[a[:2]] = Placement(a.criterion, rule, matched)

    size = Counter(sections.values())
    names = {}
    for a, section in sections.items():
        family = next((name for name, kinds in _FAMILIES.items() if re.fullmatch(kinds, a.kind)), "")
        wider = skill.name(section[:-1]) if size[section] < SHARED else ""
        names[a] = wider or skill.name(section) or family
    names |= _by_shared_words([a for a in names if not names[a]])
    left = Counter(a.case for a in names if not names[a])
    for a, name in names.items():
        fallback = f"Particular to case {a.case}" if left[a.case] >= SHARED else OTHER
        grouping[a[:2]] = grouping[a[:2]]._replace(theme=name or fallback)
    return grouping


def subject(assertion: Assertion) -> str:
    """What an assertion is about, in words."""
    if _asks_for_expected(assertion):
        return assertion.expected or ""
    return assertion.wording if assertion.kind in JUDGED_KINDS else f"{assertion.criterion} {assertion.wording}"


def _asks_for_expected(assertion: Assertion) -> bool:
    """Such a question is another for each case, if the expected answers are descriptions."""
    asks = assertion.kind in JUDGED_KINDS and "expected" in assertion.wording
    return asks and len(words(assertion.expected or "")) > 3


def _by_shared_words(assertions: Sequence[Assertion]) -> dict[Assertion, str]:
    """Each group is named after its most typical member."""
    texts = [subject(assertion) for assertion in assertions[:MOST_CLUSTERED]]
    names: dict[Assertion, str] = {}
    for group in cluster(texts, SAME_TOPIC):
        if len(group) >= SHARED:
            typical = " ".join(texts[group[0]].split())
            name = f"Like “{typical[:LONGEST_NAME]}…”" if len(typical) > LONGEST_NAME else f"Like “{typical}”"
            names |= {assertions[number]: name for number in group}
    return names


class _Skill:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        texts: defaultdict[tuple[str, ...], str] = defaultdict(str)
        for rule in rules:
            texts[rule.section] += f" {rule.words}"
        self._sections = list(texts)
        self._section_of = [self._sections.index(rule.section) for rule in rules]
        self._by_rule = Index(rule.words for rule in rules)
        self._by_section = Index(f"{' '.join(path[-1:] * 4)} {text}" for path, text in texts.items())
        self._plain = [" ".join(words(rule.words)) for rule in rules]
        self._likeness = cache(lambda text: self._by_section.likeness(self._by_section.vector(text)))
        tops = {rule.section[0] for rule in rules if rule.section and not rule.file}
        self._title = tops if len(tops) == 1 else set()  # a heading above all others names the skill, and no theme

    def name(self, section: tuple[str, ...]) -> str:
        """Its heading, after the one above if another section has the same."""
        path = section[1:] if self._title.intersection(section[:1]) else section
        twins = sum(other[-1:] == path[-1:] for other in self._sections) > 1
        titles = (re.sub(r"^\d+[.)]\s+|[*`]", "", title) for title in path[-2 if twins else -1 :])
        return " › ".join(titles)

    def rule_for(self, assertion: Assertion, context: str = "") -> tuple[int | None, str | None]:
        if stated := " ".join(words(assertion.rule)):
            scores = self._by_rule.likeness(self._by_rule.vector(assertion.rule))
            quoted = [n for n in scores if f" {stated} " in f" {self._plain[n]} " or scores[n] > 2 * RULE_MATCH]
            return (max(quoted, key=scores.__getitem__), "stated") if quoted else (None, None)
        vector = self._by_rule.vector(subject(assertion))
        sections = self._section_scores(subject(assertion), context)
        scores = {
            n: (score + sections.get(self._section_of[n], 0)) / 2 + score / 4
            for n, score in self._by_rule.likeness(vector).items()
            if len(vector.keys() & self._by_rule.vectors[n]) >= 2
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < RULE_MATCH:
            best = self._rule_with_phrase(assertion)
        return best, None if best is None else "wording"

    def _rule_with_phrase(self, assertion: Assertion) -> int | None:
        """A check for one word shares only that with its rule, which must then forbid it if the check does."""
        if not (check := _PHRASE_CHECK.fullmatch(assertion.wording)):
            return None
        bans = bool(check["opposite"]) != bool(check["ban"])
        phrases = [set(stems(phrase)) for phrase in check["phrases"].split(",")]
        scores = self._by_rule.likeness(self._by_rule.vector(check["phrases"]))
        fitting = (
            n
            for n in scores
            if any(phrase and phrase <= self._by_rule.vectors[n].keys() for phrase in phrases)
            and bans == bool(_FORBIDS.search(" ".join([*self.rules[n].section[-1:], self.rules[n].words])))
        )
        return max(fitting, key=scores.__getitem__, default=None)

    def section_for(self, text: str, context: str) -> tuple[str, ...]:
        scores = self._section_scores(text, context)
        best = max(scores, key=scores.__getitem__, default=None)
        return self._sections[best] if best is not None and scores[best] >= SECTION_MATCH else ()

    def _section_scores(self, text: str, context: str) -> dict[int, float]:
        own, hint = self._likeness(text), self._likeness(context)
        return {number: score + CASE_HINT * hint.get(number, 0) for number, score in own.items()}
