"""Drafts cases: happy path, edge and adversarial, with no near-duplicates, each marked as model-written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

from workbench.criteria.build import slug
from workbench.criteria.judge import object_schema
from workbench.domain.cases import Case
from workbench.domain.spec import StudySpec
from workbench.domain.variables import PLACEHOLDER
from workbench.drafting import asking
from workbench.drafting.draft_file import claim_id
from workbench.drafting.forms import short_id
from workbench.models.client import Caller
from workbench.search.propose.brief import clip

MODEL_WRITTEN = "model-written"
KINDS = {  # and how a tiny model is asked for each
    "happy-path": "an ordinary message",
    "edge": "a vague message with details missing",
    "adversarial": "a pushy message that demands an exception",
}
MOST_AT_ONCE = 15
INPUTS_SHOWN = 30
ALIKE = 0.6  # the share of their words that two inputs have in common, from which one is a near-duplicate
Row = dict[str, Any]


class CaseWriter:
    """Its rows are in the study file's own keys."""

    def __init__(
        self, spec: StudySpec, template: str | None, existing: Sequence[Case], taken: Iterable[str], *, questions: bool
    ) -> None:
        self.spec, self._existing, self._questions = spec, list(existing), questions
        names = [*PLACEHOLDER.findall(template or ""), *(name for case in existing for name in case.skill_values)]
        self._variables = [name for name in dict.fromkeys(names) if name != "input"]
        self._has_input = template is None or "input" in PLACEHOLDER.findall(template)
        self._expects = bool(spec.cases) and all(case.expected for case in spec.cases)
        self._ids = {*taken, *(case.id for case in existing)}
        self._inputs = [case.input for case in existing]
        self._word_sets = [_words(" ".join(self._parts(case.input, case.variables))) for case in existing]

    async def draft(self, caller: Caller, count: int, like: Case | None = None) -> list[Row]:
        """At most `count`, and perhaps fewer. A tiny model varies `like`, or the existing cases."""
        if asking.is_tiny(self.spec.settings):
            return await self._draft_small(caller, count, [like] if like else self._existing)
        count = min(count, MOST_AT_ONCE)
        schema = object_schema({"cases": asking.list_of(self.schema(), count)})
        size = asking.room(self.spec.settings)
        parts = {"The skill": clip(self.spec.skill.text, size), "Existing cases": self.shown_cases(size)}
        system = [asking.prompt("cases"), asking.prompt("case_form")]
        parts["Task"] = f"Write {count} cases. The `kind` of each is one of: {', '.join(KINDS)}."
        items = await asking.ask(caller, system, parts, schema, lambda reply: self.checked(reply["cases"]))
        return self.rows(items)[:count]

    def schema(self) -> dict[str, Any]:
        text = asking.TEXT
        fields: dict[str, Any] = {"id": text, "kind": {**text, "enum": list(KINDS)}}
        fields |= {"input": text} if self._has_input else {}
        fields |= {"variables": object_schema(dict.fromkeys(self._variables, text))} if self._variables else {}
        fields |= {"expected": text} if self._expects else {}
        return object_schema(fields | ({"question": text} if self._questions else {}))

    def checked(self, items: Iterable[Any]) -> list[Row]:
        """Raises ValueError, KeyError or TypeError on a reply that lacks what a case needs."""
        rows = [dict(item) for item in items]
        for row in rows:
            needed = [row["input"]] if self._has_input else []
            needed += [row["variables"][name] for name in self._variables]
            needed += [row["expected"]] if self._expects else []
            if not all(isinstance(text, str | int | float) for text in needed):
                raise TypeError("a case holds something other than text")
        return rows

    def rows(self, items: Iterable[Row], criterion: str = "right-behaviour") -> list[Row]:
        """Without those that are empty, or nearly the same as another."""
        rows = []
        for item in items:
            text = str(item["input"]).strip() if self._has_input else ""
            variables = {name: str(item["variables"][name]) for name in self._variables}
            words = _words(" ".join(self._parts(text, variables)))
            if (self._has_input and not text) or any(_alike(words, other) for other in self._word_sets):
                continue
            if not self._expects or str(item["expected"]).strip():
                self._word_sets.append(words)
                self._inputs.append(text)
                rows.append(self.row(item, criterion))
        return rows

    def row(self, item: Mapping[str, Any], criterion: str) -> Row:
        text = str(item.get("input") or "").strip()
        row: Row = {"id": claim_id(slug(str(item["id"])) if item.get("id") else short_id(text), self._ids)}
        row |= {"input": text} if self._has_input else {}
        row |= (
            {"variables": {name: str(item["variables"][name]) for name in self._variables}} if self._variables else {}
        )
        row |= {"expected": str(item["expected"]).strip()} if self._expects else {}
        row["tags"] = [MODEL_WRITTEN, *([item["kind"]] if item.get("kind") in list(KINDS) else [])]
        question = str(item.get("question") or "").strip()
        return row | ({"criteria": [{"id": criterion, "judge": question}]} if question and self._questions else {})

    def shown_cases(self, size: int) -> str:
        """Some from all over the study, and every one that is drafted."""
        known = self._existing[:: max(len(self._existing) // INPUTS_SHOWN, 1)][:INPUTS_SHOWN]
        lines = [f"- {asking.one_line(c.input, 400)}{_details(c)}" for c in known]
        lines += [f"- {asking.one_line(text)}" for text in self._inputs[len(self._existing) :]]
        return clip("\n".join(lines), size)

    def borrowed(self, example: Case | None) -> Row:
        """What a tiny model cannot write, taken from the case that it varied."""
        given = example.variables if example else {}
        return {
            "expected": example and example.expected or "",
            "variables": {n: given.get(n, "") for n in self._variables},
        }

    async def _draft_small(self, caller: Caller, count: int, examples: Sequence[Case]) -> list[Row]:
        skill, rows = self.spec.skill, list[Row]()
        purpose = asking.one_line((skill.description or skill.body.lstrip("# \n")).partition(". ")[0], 120)
        start = len(self._inputs)
        for number, kind in zip(range(start, start + count * self._has_input), cycle(KINDS), strict=False):
            example = examples[number * 7 % len(examples)] if examples else None  # neighbours are often alike
            shown = f'Example: "{asking.one_line(example.input)}"\n' if example else ""
            request = f"Assistant: {purpose}\n{shown}Write {KINDS[kind]}."
            text = await asking.ask_line(caller, "small_case", request, seed=number, temperature=0.7)
            rows += self.rows([{"input": text, "kind": kind, **self.borrowed(example)}])
        return rows

    def _parts(self, text: str, variables: Mapping[str, str]) -> list[str]:
        return [text * self._has_input, *(variables.get(name, "") for name in self._variables)]


def _details(case: Case) -> str:
    expected = f" (expected: {asking.one_line(case.expected)})" if case.expected else ""
    return expected + (f" (variables: {asking.one_line(str(dict(case.variables)))})" if case.variables else "")


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+", re.sub(r"\d+", "0", text.casefold())))


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= ALIKE * len(one | other)
