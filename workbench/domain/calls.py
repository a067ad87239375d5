"""A paid call, as the journal holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.domain.samples import Withheld


@dataclass(frozen=True, slots=True)
class Call:
    scope: str  # the piece of work that made it, such as a sample
    role: str
    model: str
    request: str | None  # a hash; None if it was dropped, timed out or cut off by the budget, so is never replayed
    time: float  # when it ended, in seconds since 1970
    elapsed: float  # the run's running time by then
    # The rest are the fields of its reply.
    text: str
    tool_calls: tuple[Mapping[str, Any], ...] = ()
    cut_off: bool = False
    unusable: str | None = None
    withheld: Withheld | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    usd: float | None = None
    seconds: float = 0.0
    reasoning_tokens: int | None = None
    carried: Mapping[str, Any] = field(default_factory=dict)
    type: Literal["call"] = "call"
