"""A recorded conversation as numbered turns, and as a case that is cut at one of them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.domain.conversations import Conversation
from workbench.domain.samples import Step, Turn
from workbench.domain.variables import values_in
from workbench.runners.tools.tool import safe_name
from workbench.tasks.drafting.case_writer import CaseFields

FROM_LOGS = "from-logs"


@dataclass
class Exchange:
    """One turn: what the user said, and all that the assistant did in answer."""

    asked: str
    answers: list[Turn] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        return [step for answer in self.answers for step in answer.steps]

    @property
    def said(self) -> str:
        return "\n\n".join(answer.text for answer in self.answers if answer.text.strip())


def exchanges(conversation: Conversation) -> list[Exchange]:
    """The first has no words of the user's if the assistant opened, and the last no answers if the user closed."""
    found: list[Exchange] = []
    for _, role, turn in conversation.turns():
        if role == "assistant":
            found = found or [Exchange("")]
            found[-1].answers.append(turn)
        elif role == "user" and found and not found[-1].answers:
            found[-1].asked += f"\n\n{turn.text}"
        elif role == "user":
            found.append(Exchange(turn.text))
    return found


def answered(turns: Sequence[Exchange]) -> list[int]:
    """The numbers of those that a case can be cut at."""
    return [number for number, turn in enumerate(turns, 1) if turn.asked.strip() and turn.answers]


def case_fields(turns: Sequence[Exchange], number: int, template: str | None, values: Mapping[str, str]) -> CaseFields:
    """It ends with the user's words of that turn. `values` are those of the skill's variables."""
    earlier, failing, later = turns[: number - 1], turns[number - 1], turns[number:]
    # A log holds the input within the template, which a run would put around it again.
    variables = {**values, **(values_in(failing.asked, template or "{{input}}") or {"input": failing.asked})}
    asked = variables.pop("input", "")
    history = [
        {role: text}
        for turn in earlier
        for role, text in (("user", turn.asked), ("assistant", turn.said or "(called a tool)"))
        if text.strip()
    ]
    # The results nearest to that turn win. A later one only stands in for a tool that should have been called by then.
    steps = [step for turn in (failing, *reversed(earlier)) for step in turn.steps]
    called = {step.tool for step in steps}
    steps += [step for turn in later for step in turn.steps if step.tool not in called]
    given = [*history, {"user": asked}] if history else asked
    return {k: v for k, v in {"input": given, "variables": variables, "replies": _replies(steps)}.items() if v}


def _replies(steps: Iterable[Step]) -> dict[str, list[dict[str, Any]]]:
    """Each result answers a call with the same arguments or, failing that, with the same ids and numbers."""
    exact: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    loose: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for step in steps:
        plain = {key: value for key, value in step.arguments.items() if _is_plain(value)}
        for rules, when in ((exact, dict(step.arguments)), (loose, plain)):
            rule = {"when": when, "reply": step.result}
            rules[safe_name(step.tool)].setdefault(json.dumps(when, sort_keys=True), rule)
    # The first rule that fits is used, so those that ask the most come first.
    merged = {
        tool: [*rules.values(), *(r for k, r in loose[tool].items() if k not in rules)] for tool, rules in exact.items()
    }
    return {tool: sorted(rules, key=lambda rule: -len(rule["when"])) for tool, rules in merged.items()}


def _is_plain(value: Any) -> bool:
    """A model would give the same again, as it would not for a sentence or a nested value."""
    return not isinstance(value, list | dict) and len(str(value).split()) <= 2
