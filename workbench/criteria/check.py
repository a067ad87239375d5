"""What a code check is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output

EVIDENCE_CHARACTERS = 200
_Seen = TypeVar("_Seen")
Look = Callable[[Criterion, Case, Output], _Seen]


class Observation(NamedTuple):
    passed: bool | None  # None when the check cannot tell
    reason: str
    evidence: str = ""


@dataclass(frozen=True)
class Check:
    argument: Any  # a type that pydantic validates; the result must be plain JSON
    function: Look[Observation]
    description: str
    # Whether a pass stands on a cut-off output, because more text could not undo it.
    survives_cut: bool | Look[bool] = False
    options: Mapping[str, Any] = field(default_factory=dict)  # the type of each, by name
    needs_expected: bool = False
    # A quick look at a reply's text, true only if it passes. It spares a long conversation most of its work.
    clears: Callable[[Criterion, str], bool] | None = None


def _require_true(value: bool) -> bool:
    if not value:
        raise ValueError("it takes `true`; for the opposite, add `negate: true`")
    return value


def _refuse_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it takes a number")
    return value


def _refuse_joined(value: Any) -> Any:
    """Read as one phrase, `delve, seamless` would never be found."""
    if isinstance(value, str) and any(sign in value.strip() for sign in ",;\n"):
        raise ValueError("it takes a list in brackets, such as [one, two], or ['Well, now'] for one phrase")
    return value


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)]
Phrases = Annotated[Texts, BeforeValidator(_refuse_joined)]
Count = Annotated[int, BeforeValidator(_refuse_truth_value), Field(ge=0, le=10**9)]
Flag = Annotated[bool, AfterValidator(_require_true)]
CASE_OPTION = {"ignore_case": bool}


def shorten(text: str, limit: int = EVIDENCE_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


@lru_cache(1024)
def quoted(*texts: str) -> str:
    return shorten(", ".join(f'"{shorten(text, 80)}"' for text in texts), 300)


def around(text: str, start: int, end: int) -> str:
    """A match with the words beside it, on its own line."""
    left = max(text.rfind("\n", 0, start) + 1, start - 60)
    return shorten((text[left:end] + text[end : end + 60].partition("\n")[0]).strip())
