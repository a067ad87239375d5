"""What is sent to a model, and what comes back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.domain.samples import Withheld

Message = Mapping[str, Any]
IMAGE_TOKENS = 2000  # about the most that a provider counts for one of the size that is sent
WITHHELD: dict[Withheld, str] = {
    "refusal": "it refused to answer",
    "filter": "the provider's content filter withheld the reply",
    "reasoning": "every token went to reasoning, and none to an answer; raise `max_tokens`",
}


@dataclass(frozen=True, slots=True)
class Question:
    """Journals know a paid reply by the hash of these fields, so with one more a stored reply is paid for again."""

    messages: Sequence[Message]  # with the stable text first, so that providers can cache it
    schema: Mapping[str, Any] | None = None  # JSON schema of the reply
    tools: Sequence[Mapping[str, Any]] | None = None  # in OpenAI's form
    defaults: Mapping[str, Any] = field(default_factory=dict)  # such as max_tokens; the user's settings win


@dataclass(frozen=True, slots=True)
class Request(Question):
    affordable_tokens: int | None = None  # the most that the budget lets it write, whatever the settings say

    @property
    def question(self) -> Question:
        return Question(self.messages, self.schema, self.tools, self.defaults)

    def apart_from_images(self) -> tuple[list[Message], int]:
        """The messages with their text alone, and the tokens that their images take."""
        texts, images = [], 0
        for message in self.messages:
            if isinstance(parts := message.get("content"), list):
                images += sum(part["type"] == "image_url" for part in parts)
                message = {**message, "content": "\n".join(part.get("text", "") for part in parts)}
            texts.append(message)
        return texts, images * IMAGE_TOKENS

    @property
    def form(self) -> str:
        return "one JSON object that follows the schema at the end" if self.schema else "plain text"

    def as_text(self) -> str:
        """For whoever takes one text, and not messages."""
        parts = [f"======== {message['role']} ========\n\n{message['content'].strip()}" for message in self.messages]
        if self.schema:
            parts += ["======== the reply's JSON schema ========", json.dumps(self.schema, ensure_ascii=False)]
        return "\n\n".join(parts)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    tool_calls: Sequence[Mapping[str, Any]] = ()  # each with id, name, and arguments as JSON text
    cut_off: bool = False
    unusable: str | None = None  # a fault of the provider that left this reply, though paid for, with no answer
    withheld: Withheld | None = None  # why the model itself gave no answer
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    usd: float | None = None
    seconds: float = 0.0
    reasoning_tokens: int | None = None  # the hidden part of output_tokens
    carried: Mapping[str, Any] = field(default_factory=dict)  # the whole message, which goes back with tool results

    @property
    def answer_tokens(self) -> int | None:
        return None if self.output_tokens is None else max(self.output_tokens - (self.reasoning_tokens or 0), 0)


class Transient(Exception):
    """A failure that another attempt may not meet."""

    def __init__(
        self, message: str, kind: str = "unavailable", retry_after: float | None = None, *, unanswered: bool = False
    ) -> None:
        super().__init__(message)
        self.kind = kind  # unavailable, rate_limit, timeout or function
        self.retry_after = retry_after
        self.unanswered = unanswered  # we gave up waiting, so the provider may still charge for it
