"""Drafts criteria from a skill's rules and its real outputs, and rewrites those that are flagged."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from workbench.criteria.build import BadCriterion, build_criterion, slug
from workbench.criteria.checks import CHECKS
from workbench.criteria.json_checks import JSON_CHECKS
from workbench.criteria.judge import object_schema
from workbench.criteria.shape_checks import SHAPE_CHECKS
from workbench.criteria.text_checks import TEXT_CHECKS
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output
from workbench.domain.spec import StudySpec
from workbench.models.client import Caller
from workbench.search.propose.brief import clip
from workbench.tasks.drafting import asking, forms, readable
from workbench.tasks.drafting.rulebook import Rulebook, SkillRule

MOST_CRITERIA = 10
MOST_READ = 8  # code checks read from the rules
MOST_PLAIN_QUESTIONS = 4  # each costs a small judge seconds on every sample
_TOOL_CHECKS = ("tool_called", "tool_not_called")


@dataclass
class CriteriaWriter:
    spec: StudySpec
    rulebook: Rulebook
    existing: Sequence[Criterion]
    samples: Sequence[tuple[Case, Output]]

    def read_from_rules(self) -> list[Criterion]:
        own = self._universal(self.rulebook.untested(self.existing))
        cases = [replace(case, criteria=(*case.criteria, *self.existing)) for case in self.spec.cases]
        found = [readable.expected_answer(cases), *(readable.read_rule(rule.words) for rule in own)]
        return [criterion for criterion in found if criterion][:MOST_READ]

    def plain_questions(self, untested: Sequence[SkillRule]) -> list[Criterion]:
        """What stands in for a model's draft when there is no capable model."""
        asked = (readable.ask_rule(rule.words) for rule in self._universal(untested))
        return [criterion for criterion in asked if criterion][:MOST_PLAIN_QUESTIONS]

    async def draft(self, caller: Caller) -> list[Criterion]:
        schema = object_schema({"criteria": asking.list_of(self.schema(), MOST_CRITERIA)})
        parts = {**self.context(), "Task": f"Write up to {MOST_CRITERIA} criteria."}
        system = [asking.prompt("criteria"), self.form()]
        return await asking.ask(caller, system, parts, schema, lambda reply: self.read_all(reply["criteria"]))

    async def for_mode(self, caller: Caller, mode: str, notes: Sequence[str]) -> Criterion:
        """One that fails the outputs which these notes describe."""
        listed = clip("\n".join(f"- {asking.one_line(note, 400)}" for note in notes), asking.room(self.spec.settings))
        parts = {**self.context(), "The failure mode": mode, "The notes": listed}
        schema, system = object_schema({"criterion": self.schema()}), [asking.prompt("mode_criterion"), self.form()]
        return await asking.ask(caller, system, parts, schema, lambda reply: self._read(dict(reply["criterion"])))

    async def rewrite(self, caller: Caller, faults: Mapping[str, Sequence[str]]) -> dict[str, list[Criterion]]:
        """`faults` and the result are by criterion id."""
        item = self.schema(replaces={**asking.TEXT, "enum": list(faults)})
        schema = object_schema({"rewrites": asking.list_of(item, 3 * len(faults))})
        listed = "\n".join(f"- {name}: {' '.join(messages)}" for name, messages in faults.items())

        def read(reply: Any) -> dict[str, list[Criterion]]:
            items = [dict(each) for each in reply["rewrites"]]
            return {name: [self._read(each) for each in items if each["replaces"] == name] for name in faults}

        system = [asking.prompt("rewrite"), self.form()]
        return await asking.ask(caller, system, {**self.context(), "To repair": listed}, schema, read)

    def form(self) -> str:
        checks = (f"- `{kind}`: {CHECKS[kind].description}" for kind in self._kinds())
        return "\n".join([asking.prompt("criterion_form"), *checks])

    def schema(self, **first: Any) -> dict[str, Any]:
        text, check = asking.TEXT, {**asking.TEXT, "enum": ["judge", *self._kinds()]}
        fields = {"id": text, "rule": {"type": "integer"}, "question": text, "pass_bar": text, "check": check}
        return object_schema({**first, **fields, "value": text, "ignore_case": {"type": "boolean"}})

    def context(self) -> dict[str, str]:
        size = asking.room(self.spec.settings)
        existing = "\n".join(f"- {each.id}: {asking.one_line(each.requirement, 400)}" for each in self.existing)
        return {
            "What the skill is for": self.spec.skill.description,
            "Its rules": self._numbered_rules(size),
            "Criteria that it has": clip(existing, size // 4),
            "Samples": asking.show_samples(self.samples, size * 3 // 4),
        }

    def read_all(self, items: Any) -> list[Criterion]:
        return [self._read(dict(item)) for item in items[:MOST_CRITERIA]]

    def _read(self, item: dict[str, Any]) -> Criterion:
        """A code check that does not hold up goes to the judge instead."""
        question, bar = (str(item.get(key) or "").strip() for key in ("question", "pass_bar"))
        if not question:
            raise ValueError("a criterion has no question")
        number, rules, kind = str(item.get("rule")), self.rulebook.rules, item.get("check")
        rule = rules[int(number) - 1].words if number.isdecimal() and 0 < int(number) <= len(rules) else ""
        common = {"id": slug(str(item["id"])) if item.get("id") else forms.short_id(question), "rule": rule}
        if kind in self._kinds():
            loose = {"ignore_case": True} if item.get("ignore_case") and "ignore_case" in CHECKS[kind].options else {}
            value = item.get("value")
            text = "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
            with suppress(BadCriterion):
                return forms.from_form(kind, text, **common, **loose, description=question)
        asked = forms.from_question(question, **common)
        return build_criterion({"judge": f"{question} {bar}", **common}) if asked.judged else asked

    def _universal(self, rules: Sequence[SkillRule]) -> list[SkillRule]:
        """Rules in a list that a condition leads into, or in a reference file, may not hold for every output."""
        return [rule for rule in rules if rule.file == self.spec.skill.path.name and not rule.conditional]

    def _kinds(self) -> list[str]:
        has_answers = bool(self.spec.cases) and all(case.expected for case in self.spec.cases)
        kinds = [*TEXT_CHECKS, *SHAPE_CHECKS, *JSON_CHECKS]
        kinds += [kind for kind in _TOOL_CHECKS if any(output.tools for _, output in self.samples)]
        return [kind for kind in kinds if has_answers or not CHECKS[kind].needs_expected]

    def _numbered_rules(self, size: int) -> str:
        lines, heading = [], None
        for number, rule in enumerate(self.rulebook.rules, 1):
            title = f"## {rule.file}{f': {rule.section}' if rule.section else ''}\n"
            lines.append(f"{'' if title == heading else title}{number}. {clip(rule.words, 800)}")
            heading, size = title, size - len(lines[-1].encode())
            if size < 0:
                break
        return "\n".join(lines)
