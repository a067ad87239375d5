"""A conversation that really happened, as a log recorded it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.samples import Output, Step, Turn

# In OpenAI's chat form: `role` and `content`, which is text, or None beside `tool_calls`; a tool's has `tool_call_id`.
Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str  # the record's own, or else a hash of it; no other in its run has the same
    system: str  # the prompt that it was made under; empty if the log does not say
    messages: Sequence[Message]  # all that follow the prompt, of which at least one is the assistant's
    fields: Mapping[str, Any] = field(default_factory=dict)  # the rest of the record, as plain JSON
    complaint: bool = False
    place: str = ""  # such as "may.jsonl, line 12"

    @property
    def fingerprint(self) -> str:
        """The same in any log that holds these messages."""
        return digest(self.messages)

    @property
    def last_reply(self) -> int:
        """The index of the assistant's last words or, if it only called tools, of its last message."""
        own = [index for index, message in enumerate(self.messages) if message["role"] == "assistant"]
        return next((index for index in reversed(own) if (self.messages[index]["content"] or "").strip()), own[-1])

    def turns(self) -> Iterator[tuple[int, str, Turn]]:
        """Each message but the tools', with its index and role. A tool's result is in the step that called it."""
        for index, message in enumerate(self.messages):
            if message["role"] != "tool":
                yield index, message["role"], Turn(message["content"] or "", self._steps(index))

    @property
    def turn_numbers(self) -> list[int]:
        """For each message, its turn, from 1: what the user said, and all that the assistant did in answer."""
        numbers, number, answered = [], 1, False
        for message in self.messages:
            if message["role"] == "user":
                number, answered = number + answered, False
            answered = answered or message["role"] == "assistant"
            numbers.append(number)
        return numbers

    def case(self, criteria: Sequence[Criterion] = ()) -> "RecordedCase":
        """The user's side, up to the last reply."""
        asked = [message for message in self.messages[: self.last_reply] if message["role"] == "user"]
        expected = self.fields.get("expected")
        return RecordedCase(
            self.id,
            asked[-1]["content"] if asked else "",
            tuple(criteria),
            history=tuple(asked[:-1]),
            expected=None if expected in (None, "") else str(expected),
            conversation=self,
        )

    def output(self) -> Output:
        """The assistant's side, whole."""
        last, earlier = self.last_reply, []
        for index, message in enumerate(self.messages):
            if message["role"] == "assistant" and (index < last or "tool_calls" in message):
                steps = self._steps(index) if "tool_calls" in message else ()
                earlier.append(Turn((index < last and message["content"]) or "", steps))
        return Output(self.messages[last]["content"] or "", turns=tuple(earlier))

    def _steps(self, index: int) -> tuple[Step, ...]:
        """Logs reuse the ids of calls or leave them out, so each call takes the next result that fits it."""
        steps, taken = [], set()
        for call in self.messages[index].get("tool_calls", ()):
            later = (at for at in range(index + 1, len(self.messages)) if at not in taken)
            found = next((at for at in later if self.messages[at].get("tool_call_id") == call["id"]), None)
            taken.add(found)
            result = "" if found is None else self.messages[found]["content"]
            steps.append(Step(call["function"]["name"], _arguments(call["function"]["arguments"]), result))
        return tuple(steps)


@dataclass(frozen=True, kw_only=True)
class RecordedCase(Case):
    """Whatever shows or grades one reads the conversation itself, which need not take turns as a run's does."""

    conversation: Conversation


def _arguments(text: str) -> Mapping[str, Any]:
    try:
        arguments = orjson.loads(text or "{}")
    except ValueError:
        arguments = text
    return arguments if isinstance(arguments, dict) else {"input": arguments}


def flat_fields(fields: Mapping[str, Any], depth: int = 3) -> dict[str, Any]:
    """Those that can be columns. One within another is named as in `metadata.plan`, and a plain list is joined."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            inner = flat_fields(value, depth - 1) if depth > 1 else {}
            flat |= {f"{name}.{key}": item for key, item in inner.items()}
        elif isinstance(value, list):
            if value and all(isinstance(item, str | int | float) for item in value):
                flat[name] = value[0] if len(value) == 1 else ", ".join(map(str, value))
        elif value is not None:
            flat[name] = value
    return flat


def as_body(prompt: str) -> str:
    """A prompt as a skill's file would hold it."""
    return prompt.replace("\r\n", "\n").strip() + "\n"
