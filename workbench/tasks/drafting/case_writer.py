"""Drafts cases: happy path, edge and adversarial, with no near-duplicates, each marked as model-written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from workbench.criteria.build import slug
from workbench.criteria.judge import object_schema
from workbench.domain.cases import Case
from workbench.domain.spec import StudySpec
from workbench.domain.variables import PLACEHOLDER
from workbench.models.client import Caller
from workbench.search.propose.brief import clip
from workbench.tasks.drafting import asking
from workbench.tasks.drafting.drafts import claim_id
from workbench.tasks.drafting.forms import short_id

MODEL_WRITTEN = "model-written"
KINDS = ("happy-path", "edge", "adversarial")
MOST_AT_ONCE = 15
INPUTS_SHOWN = 30
ALIKE = 0.6  # the share of their words that two inputs have in common, from which one is a near-duplicate
CaseFields = dict[str, Any]


class CaseWriter:
    """Its rows are in the study file's own keys."""

    def __init__(
        self, spec: StudySpec, template: str | None, existing: Sequence[Case], taken: Iterable[str], *, questions: bool
    ) -> None:
        self.spec, self.existing, self._questions = spec, list(existing), questions
        names = [*PLACEHOLDER.findall(template or ""), *(name for case in existing for name in case.skill_values)]
        self.variables = [name for name in dict.fromkeys(names) if name != "input"]
        self.has_input = template is None or "input" in PLACEHOLDER.findall(template)
        self._expects = bool(spec.cases) and all(case.expected for case in spec.cases)
        needs = {"input": self.has_input, "expected": self._expects}
        self._texts = [key for key, needed in needs.items() if needed]  # the texts that each case must have
        self._ids = {*taken, *(case.id for case in existing)}
        self.inputs = [case.input for case in existing]
        self._word_sets = [self._words(case.input, case.variables) for case in existing]

    async def draft(self, caller: Caller, count: int) -> list[CaseFields]:
        """At most `count`, and perhaps fewer."""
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
        fields |= {"input": text} if self.has_input else {}
        fields |= {"variables": object_schema(dict.fromkeys(self.variables, text))} if self.variables else {}
        fields |= {"expected": text} if self._expects else {}
        return object_schema(fields | ({"question": text} if self._questions else {}))

    def checked(self, items: Iterable[Any]) -> list[CaseFields]:
        """Raises ValueError, KeyError or TypeError on a reply that lacks what a case needs."""
        rows = [dict(item) for item in items]
        for row in rows:
            needed = [row[key] for key in self._texts] + [row["variables"][name] for name in self.variables]
            if not all(isinstance(text, str | int | float) for text in needed):
                raise TypeError("a case holds something other than text")
        return rows

    def rows(self, items: Iterable[CaseFields], criterion: str = "right-behaviour") -> list[CaseFields]:
        """Without those that are empty, or nearly the same as another."""
        rows = []
        for item in items:
            texts = {key: str(item[key]).strip() for key in self._texts}
            words = self._words(texts.get("input", ""), self._values(item))
            if all(texts.values()) and not any(_alike(words, other) for other in self._word_sets):
                self._word_sets.append(words)
                self.inputs.append(texts.get("input", ""))
                rows.append(self.row(item, criterion))
        return rows

    def row(self, item: Mapping[str, Any], criterion: str) -> CaseFields:
        name = slug(str(item["id"])) if item.get("id") else short_id(str(item.get("input") or ""))
        row: CaseFields = {"id": claim_id(name, self._ids), **{key: str(item[key]).strip() for key in self._texts}}
        if self.variables:
            row["variables"] = self._values(item)
        row["tags"] = [MODEL_WRITTEN, item["kind"]] if item.get("kind") in KINDS else [MODEL_WRITTEN]
        question = str(item.get("question") or "").strip()
        if question and self._questions:
            row["criteria"] = [{"id": criterion, "judge": question}]
        return row

    def shown_cases(self, size: int) -> str:
        """Some from all over the study, and every one that is drafted."""
        known = self.existing[:: max(len(self.existing) // INPUTS_SHOWN, 1)][:INPUTS_SHOWN]
        lines = [f"- {asking.one_line(c.input, 400)}{_details(c)}" for c in known]
        lines += [f"- {asking.one_line(text)}" for text in self.inputs[len(self.existing) :]]
        return clip("\n".join(lines), size)

    def _values(self, item: Mapping[str, Any]) -> dict[str, str]:
        return {name: str(item["variables"][name]) for name in self.variables}

    def _words(self, text: str, variables: Mapping[str, str]) -> frozenset[str]:
        """Numbers all count as one word."""
        parts = [text if self.has_input else "", *(variables.get(name, "") for name in self.variables)]
        plain = re.sub(r"\d+", "0", " ".join(parts).casefold())
        return frozenset(re.findall(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+", plain))


def _details(case: Case) -> str:
    expected = f" (expected: {asking.one_line(case.expected)})" if case.expected else ""
    return expected + (f" (variables: {asking.one_line(str(dict(case.variables)))})" if case.variables else "")


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= ALIKE * len(one | other)
