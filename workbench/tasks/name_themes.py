"""Asks a model for better themes and rule matches than shared words can give."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from workbench.criteria.judge import object_schema
from workbench.domain.events import Chosen
from workbench.domain.results import ThemesResult
from workbench.domain.rules import Rule, split_files
from workbench.domain.themes import LONGEST_NAME, Assertion, Placement, assertions_of, group_assertions, subject
from workbench.engine.session import Session
from workbench.models import catalogue
from workbench.models.messages import Request

CHECKS_PER_CALL = 40
LONGEST_LINE = 300
TOKENS_PER_CHECK = 40  # for a local model, whose replies are otherwise kept short
Answer = tuple[str, int | None]  # the theme, and the rule's place in the skill


async def refine_themes(session: Session) -> ThemesResult:
    """A shared criterion stays a theme of its own, and a rule that the criterion's author named stands."""
    record, body = session.record, session.spec.skill.body
    references = record.references_at(record.skill.version)
    rules, assertions = split_files(body, references), assertions_of(session.spec.cases)
    grouping = group_assertions(body, assertions, references)
    shared = {a for a in assertions if grouping[a[:2]].theme == a.criterion}
    first: dict[str, str] = {}
    asked = {a: first.setdefault(a.criterion, subject(a)) if a in shared else subject(a) for a in assertions}
    texts = list(dict.fromkeys(asked.values()))
    answers: dict[str, Answer] = {}
    local = catalogue.abilities(session.spec.settings.models.for_role("proposer")).local
    for start in range(0, len(texts), CHECKS_PER_CALL):
        batch, key = texts[start : start + CHECKS_PER_CALL], f"themes/{start}"
        if key not in record.choices:
            with session.caller(key) as caller:
                read = partial(_read, count=len(batch), rules=len(rules))
                reply = await caller.ask_json("proposer", _request(rules, batch, answers, local), read)
                record.log(Chosen(key, reply))
        answers |= {text: (theme, rule) for text, (theme, rule) in zip(batch, record.choices[key], strict=True)}
    placed = {a: _place(a, grouping[a[:2]], answers[asked[a]], a in shared) for a in assertions}
    return ThemesResult(
        themes=tuple(dict.fromkeys(placement.theme for placement in placed.values())),
        placements=tuple((a.case, a.criterion, a.wording, *placement) for a, placement in placed.items()),
    )


def _place(assertion: Assertion, before: Placement, answer: Answer, shared: bool) -> Placement:
    theme, rule = answer
    match = before[1:] if assertion.rule else (rule, None if rule is None else "model")
    return Placement(before.theme if shared else theme, *match)


def _request(rules: Sequence[Rule], checks: Sequence[str], earlier: Mapping[str, Answer], local: bool) -> Request:
    lines = [
        "Rules:",
        *(f"{number}. {rule.words[:LONGEST_LINE]}" for number, rule in enumerate(rules, 1)),
        f"\nThemes in use: {'; '.join(dict.fromkeys(theme for theme, _ in earlier.values())) or 'none yet'}",
        "\nChecks:",
        *(f"c{number}: {' '.join(check.split())[:LONGEST_LINE]}" for number, check in enumerate(checks, 1)),
        '\nReply as {"c1": {"theme": "...", "rule": 0}, ...}',
    ]
    answer = object_schema({"theme": {"type": "string"}, "rule": {"type": "integer"}})
    messages = [
        {"role": "system", "content": Path(__file__).with_suffix(".md").read_text(encoding="utf-8")},
        {"role": "user", "content": "\n".join(lines)},
    ]
    schema = object_schema({f"c{number}": answer for number in range(1, len(checks) + 1)})
    return Request(messages, schema, defaults={"max_tokens": TOKENS_PER_CHECK * len(checks)} if local else {})


def _read(reply: Any, count: int, rules: int) -> list[Answer]:
    answers: list[Answer] = []
    for number in range(1, count + 1):
        answer = reply[f"c{number}"]
        theme, rule = " ".join(str(answer["theme"] or "").split()), int(answer["rule"] or 0)
        if not theme:
            raise ValueError("a theme is empty")
        answers.append((theme[0].upper() + theme[1:LONGEST_NAME], rule - 1 if 1 <= rule <= rules else None))
    return answers
