"""Checks a skill's own rules against a recorded conversation, many in one call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from workbench.criteria.judge import LOCAL_ANSWER_TOKENS, object_schema
from workbench.domain.cases import SKILL_RULE, Criterion
from workbench.domain.conversations import Conversation, Message, as_body
from workbench.domain.digest import digest
from workbench.domain.rules import Rule, rules_by_id
from workbench.domain.samples import Abstention, Verdict
from workbench.models.client import Caller
from workbench.models.messages import Request
from workbench.models.prompts import read_turns

RULES_A_CALL = 60  # whose answers fit the shortest limit that is common on a reply, 4,096 tokens
_SCORES = {"kept": 1.0, "broken": 0.0}


def rule_criteria(body: str, weight: float) -> list[Criterion]:
    rules = rules_by_id(body).items()
    return [Criterion(name, SKILL_RULE, rule.words, weight, rule=rule.words) for name, rule in rules]


def in_calls(criteria: Sequence[Criterion]) -> list[Sequence[Criterion]]:
    """The rules among these, as they are asked."""
    rules = [criterion for criterion in criteria if criterion.kind == SKILL_RULE]
    return [rules[start : start + RULES_A_CALL] for start in range(0, len(rules), RULES_A_CALL)]


async def judge_rules(
    criteria: Sequence[Criterion], body: str, conversation: Conversation, caller: Caller
) -> list[Verdict]:
    """A verdict for each of these rules of `body`, or CallFailed. The system prompt is the same in every call."""
    local, rules = caller.client.model("judge").abilities.local, rules_by_id(body)
    keys = {name: f"r{number}" for number, name in enumerate(rules, 1)}
    asked = {keys[criterion.id]: criterion for criterion in criteria}
    turns = list(zip(conversation.turn_numbers, map(_text, conversation.messages), strict=True))
    instructions = read_turns(Path(__file__).with_suffix(".md"))[0]["content"]
    fields = '"rule": "...", ' * local + '"turn": 0, "evidence": "...", "reason": "...", "answer": "..."'
    first, last = keys[criteria[0].id], keys[criteria[-1].id]
    task = f'Check the rules {first} to {last}. Reply with JSON only: {{"{first}": {{{fields}}}, ...}}'
    messages = [
        {"role": "system", "content": f"{instructions}\n\nThe instructions:\n\n{_keyed(body, list(rules.values()))}"},
        {"role": "user", "content": f"{_transcript(conversation, turns, body)}\n\n{task}"},
    ]
    schema = object_schema({key: _answer_schema(criterion, local) for key, criterion in asked.items()})
    limit = {"max_tokens": sum(LOCAL_ANSWER_TOKENS + len(c.argument) // 2 for c in criteria)} if local else {}
    return await caller.ask_json(
        "judge",
        Request(messages, schema, defaults={"temperature": 0, **limit}),
        lambda reply: [_read(criterion, reply[key], turns) for key, criterion in asked.items()],
    )


def _text(message: Message) -> str:
    calls = (call["function"] for call in message.get("tool_calls", ()))
    lines = (f"[tool call] {call['name']}({call['arguments']})" for call in calls)
    return "\n".join(filter(None, [message["content"], *lines]))


def _keyed(body: str, rules: Sequence[Rule]) -> str:
    starts = [0, *(rule.start for rule in rules)]
    pieces = (body[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return "".join(f"[r{number}] {piece}" if number else piece for number, piece in enumerate(pieces))


def _transcript(conversation: Conversation, turns: Sequence[tuple[int, str]], body: str) -> str:
    """Between markers that the text within cannot forge. A logged prompt may hold facts that the skill lacks."""
    roles = (message["role"].upper() for message in conversation.messages)
    shown = [(f"TURN {n}, {role}", text) for role, (n, text) in zip(roles, turns, strict=True)]
    if conversation.system and as_body(conversation.system) != as_body(body):
        shown.insert(0, ("THE PROMPT AS IT WAS LOGGED", conversation.system))
    mark = digest(shown)[:6]
    return "\n\n".join(f"<<<{title} {mark}\n{text}\n{mark}>>>" for title, text in shown)


def _answer_schema(criterion: Criterion, local: bool) -> dict[str, Any]:
    text = {"type": "string"}
    answer = {**text, "enum": [*_SCORES, *get_args(Abstention)]}
    fields = {"turn": {"type": "integer"}, "evidence": text, "reason": text, "answer": answer}
    copied = {"rule": {**text, "enum": [criterion.argument]}} if local else {}  # or a small model loses its place
    return object_schema(copied | fields)


def _read(criterion: Criterion, reply: Any, turns: Sequence[tuple[int, str]]) -> Verdict:
    answer, reason = str(reply["answer"]).strip().rstrip(".").lower().replace("_", " "), str(reply.get("reason") or "")
    for abstention in get_args(Abstention):
        if answer == abstention:
            return Verdict(criterion.id, None, reason, abstained=abstention)
    if answer not in _SCORES:
        raise ValueError(f"`answer` is {answer!r}, and not kept, broken, does not apply or cannot tell")
    named = next((number for number, _ in turns if str(number) == str(reply.get("turn"))), None)
    quote = " ".join(str(reply.get("evidence") or "").strip().strip('"“”').split())
    # A quote that the judge made up is no evidence, and a true one is a better guide than the judge's count.
    holding = [number for number, text in turns if quote and quote in " ".join(text.split())]
    turn = min(holding, key=lambda number: abs(number - (named or 0)), default=named)
    return Verdict(criterion.id, _SCORES[answer], reason, quote if holding else "", turn=turn)
