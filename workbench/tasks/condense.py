"""Has the proposer merge and reword a skill towards a size, then confirms the shorter version on fresh samples."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.criteria.judge import object_schema
from workbench.domain.edits import Edit
from workbench.domain.errors import StudyError
from workbench.domain.events import Chosen
from workbench.domain.likeness import stems
from workbench.domain.results import CondenseResult
from workbench.domain.rules import Rule, split_rules
from workbench.domain.wording import count, shorten
from workbench.engine.confirm import FEWEST_PAIRS, MOST_REPEATS
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.models import catalogue
from workbench.models.messages import Request
from workbench.models.prompts import read_turns
from workbench.models.tokens import count_tokens
from workbench.search.guard import Guard
from workbench.search.propose.request import as_written
from workbench.tasks.shorter import OPTIONS, confirm_shorter, pair_cases
from workbench.tasks.skill_rules import SkillRules, is_warning

ROUNDS = 3
MOST_PAIRS = 500
WORDS_KEPT = 0.5  # the share of an untested rule's telling words that its new wording has to hold
UNITS: dict[str, Callable[[str], int]] = {
    "token": count_tokens,
    "word": lambda text: len(text.split()),
    "line": lambda text: len(text.splitlines()),
}
_SIZE = re.compile(rf"(\d+|\d{{1,3}}(?:,\d{{3}})+) ?(%|{'|'.join(UNITS)})?s?")
_LITERAL = re.compile(r"`[^`\n]+`|\d+|[\w-]+[./][\w./-]*\w{2}")  # code, numbers and paths


@dataclass(frozen=True)
class Condenser:
    """The procedure of a `condense` run."""

    skill: SkillRules
    size: int
    unit: str
    cut_untested: bool
    to: str  # the size as it was named

    @classmethod
    def prepare(cls, plan: Plan, to: str | int | None, cut_untested: bool) -> "Condenser":
        if not (named := _SIZE.fullmatch(str(to).strip().lower())) or not (size := int(named[1].replace(",", ""))):
            raise StudyError(f"`{to}` is no size. Name one such as 60%, 800 tokens, 500 words or 200 lines.")
        skill = SkillRules(plan.spec)
        if named[2] == "%":
            size = sum(map(count_tokens, skill.texts.values())) * size // 100
        return cls(skill, size, named[2] if named[2] in UNITS else "token", cut_untested, named[0])

    @property
    def options(self) -> dict[str, Any]:
        return {"to": self.to, "cut_untested": self.cut_untested}

    def require(self, plan: Plan) -> None:
        if (now := self._measure({})) <= self.size:
            raise StudyError(f"The skill's editable text is already that short, with {count(now, self.unit)}.")
        if not catalogue.abilities(plan.spec.settings.models.for_role("proposer")).follows_long_prompts:
            raise StudyError("This proposer is too small to reword a skill. Name another, or cut rules with `audit`.")
        plan.require_fit("Condensing", ROUNDS + 2 * FEWEST_PAIRS)

    async def __call__(self, session: Session) -> CondenseResult:
        record, settings = session.record, session.spec.settings
        record.log(Chosen(OPTIONS, self.options))
        texts, refused = dict(self.skill.texts), list[tuple[Edit, str]]()
        guard = Guard("\n".join(texts.values()), session.spec.cases, settings.max_growth)
        tested = self.skill.tested_by(session.spec.criteria)
        free = {rule.words for rule, criterion in zip(self.skill.rules, tested, strict=True) if criterion}
        for round in range(ROUNDS):
            applied: list[Edit] = []
            before = len(refused)
            for edit in await self._ask(session, f"condense/{round}", texts, free, refused):
                if reason := self._refusal(edit, texts, guard, free, applied):
                    refused.append((edit, reason))
                    continue
                texts[edit.part] = edit.apply(texts[edit.part])
                applied.append(edit)
                if self._measure(texts) <= self.size:
                    break
            if self._measure(texts) <= self.size or not (applied or len(refused) > before):
                break
        new = self.skill.tidied(texts) if self._measure(texts) < self._measure({}) else {}
        pairs = max(min((settings.repeats or MOST_REPEATS) * len(session.cases), MOST_PAIRS), FEWEST_PAIRS)
        if new and settings.budget.usd:
            await _sample_in_steps(session, record.add_version(parts=new), pairs)
        result = await confirm_shorter(
            session, self.skill.texts, new, pairs, 0, "The proposer found no safe way to shorten it."
        )
        left = {rule.words for text in texts.values() for rule in split_rules(text)}
        return CondenseResult(
            **result.as_dict(),
            unit=f"{self.unit}s",
            size_before=self._measure({}),
            size_wanted=self.size,
            size=self._measure(new),
            untested_changed=tuple(rule.words for rule in self.skill.rules if rule.words not in left | free),
            refused=Counter(reason for _, reason in refused),
        )

    def _measure(self, texts: Mapping[str, str]) -> int:
        return sum(map(UNITS[self.unit], {**self.skill.texts, **texts}.values()))

    def _refusal(
        self, edit: Edit, texts: Mapping[str, str], guard: Guard, free: set[str], applied: list[Edit]
    ) -> str | None:
        if (text := texts.get(edit.part)) is None:
            return "its file is not editable"
        if not edit.find:
            return "it only adds text"
        if reason := guard.refusal(edit, text, ()):
            return reason
        if edit.find not in self.skill.texts[edit.part]:
            return "it rewords a passage twice"
        if (edit.find.count("```") - edit.replace.count("```")) % 2:
            return "it leaves a code block open"
        if self.cut_untested:
            return None
        start = text.index(edit.find)
        end, left = start + len(edit.find), " ".join(rule.words for rule in split_rules(edit.apply(text)))
        for rule in split_rules(text):
            if rule.start < end and start < rule.end and rule.words not in free and rule.words not in left:
                if _stays_verbatim(rule):
                    return "it changes a warning or code that no criterion exercises"
                passage = f"{text[rule.start : start]}{edit.replace}{text[end : rule.end]}"
                if not any(_says(words, rule) for words in (passage, *(earlier.replace for earlier in applied))):
                    return "it loses a rule that no criterion exercises"
        return None

    async def _ask(
        self, session: Session, key: str, texts: Mapping[str, str], free: set[str], refused: list[tuple[Edit, str]]
    ) -> list[Edit]:
        record, skill = session.record, session.spec.skill
        if key not in record.choices:
            lines = [f"<file name={skill.file_of(part)!r}>\n{text}\n</file>" for part, text in texts.items()]
            lines.append(f"It has {count(self._measure(texts), self.unit)}. Bring that down to {self.size:,}.")
            if not self.cut_untested:
                lines.append("Drop no rule. A reworded one keeps most of its key words, and all its numbers and code.")
                fixed = [r for r in self.skill.rules if _stays_verbatim(r) and r.words not in free]
                lines += ["These have to stay word for word:"] * bool(fixed) + [f"- {shorten(r.words)}" for r in fixed]
            lines += [f"An edit of {shorten(edit.find)!r} was refused, because {why}." for edit, why in refused]
            fields = {name: {"type": "string"} for name in ("hypothesis", "file", "find", "replace")}
            schema = object_schema({"edits": {"type": "array", "items": object_schema(fields)}})
            messages = [*read_turns(Path(__file__).with_suffix(".md")), {"role": "user", "content": "\n".join(lines)}]
            room = {"max_tokens": 2 * sum(map(count_tokens, texts.values())) + 500}  # it quotes what it replaces
            with session.caller(key) as caller:
                local = caller.client.model("proposer").abilities.local
                request = Request(messages, schema, defaults=room if local else {})
                record.log(Chosen(key, await caller.ask_json("proposer", request, _read)))
        edits = []
        for file, find, replace in record.choices[key]:
            holders = (part for part, text in texts.items() if as_written(find, text) in text)
            part = skill.part_named(file) if file else next(holders, next(iter(texts)))
            edits.append(Edit(as_written(find, texts.get(part, "")), replace, part=part))
        return edits


async def _sample_in_steps(session: Session, version: str, most: int) -> None:
    """Dollars are turned into calls at the rate so far, which at first is the proposer's, and far too high."""
    done, pairs = 0, FEWEST_PAIRS
    while pairs > done:
        await session.ensure(
            [(v, c) for c in pair_cases(session, pairs) for v in (session.original, version)], "confirm"
        )
        affordable = len(session.record.samples) + session.meter.calls_left() / session.calls_per_sample()
        done, pairs = pairs, int(min(most, affordable / 2))


def _read(reply: Any) -> list[list[str]]:
    edits = reply["edits"]
    if not isinstance(edits, list) or not all(isinstance(edit["replace"], str) for edit in edits):
        raise ValueError("`edits` is not a list of edits that each have the text `replace`")
    return [[str(edit.get(key) or "").replace("\r\n", "\n") for key in ("file", "find", "replace")] for edit in edits]


def _stays_verbatim(rule: Rule) -> bool:
    return rule.kind == "code" or is_warning(rule)


def _says(passage: str, rule: Rule) -> bool:
    telling = set(stems(rule.words))
    has_literals = all(literal in passage for literal in _LITERAL.findall(rule.words))
    return has_literals and len(telling.intersection(stems(passage))) >= WORDS_KEPT * len(telling)
