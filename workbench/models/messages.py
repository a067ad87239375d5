"""What is sent to a model, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.domain.samples import Withheld

Message = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]  # with the stable text first, so that providers can cache it
    schema: Mapping[str, Any] | None = None  # JSON schema of the reply
    tools: Sequence[Mapping[str, Any]] | None = None  # in OpenAI's form
    defaults: Mapping[str, Any] = field(default_factory=dict)  # such as max_tokens; the user's settings win
    affordable_tokens: int | None = None  # the most that the budget lets it write, whatever the settings say


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    tool_calls: Sequence[Mapping[str, Any]] = ()  # each with id, name, and arguments as JSON text
    cut_off: bool = False
    unusable: str | None = None  # why this reply, though paid for, holds no answer
    withheld: Withheld | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    usd: float | None = None
    seconds: float = 0.0


class Transient(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, message: str, kind: str = "unavailable", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind  # unavailable, rate_limit, timeout or function
        self.retry_after = retry_after
