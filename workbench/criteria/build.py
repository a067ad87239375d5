"""Builds a criterion from the keys that a study gives it, and writes one back."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from workbench.criteria.checks import CHECKS, REPLY_CHECKS
from workbench.criteria.functions import validate_function
from workbench.domain.cases import Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.domain.scalars import COMMA_HINT, complaint, is_null, suggestion, typed

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
COMMON_KEYS: dict[str, Any] = {
    "id": _Words,
    "weight": Annotated[float, Field(gt=0, le=1e6)],
    "rule": str,
    "description": str,
}
OTHER_KINDS: dict[str, dict[str, Any]] = {
    "judge": {},
    "rubric": {},
    "python": {"with": dict[str, Any], "metric": _Words},
}


class BadCriterion(StudyError):
    """A criterion's keys are wrong. `key` is the one at fault, if one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


def build_criterion(fields: Mapping[str, Any], folder: Path | None = None) -> Criterion:
    """A validated criterion. Without `folder`, a Python criterion is refused, so no code runs."""
    kind = _kind(fields)
    types = _types(kind)
    values = {}
    for key, value in fields.items():
        if key not in types:
            cure = suggestion(key, types) + (COMMA_HINT if value is None else "")
            raise BadCriterion(f"`{key}` is not a key of a `{kind}` criterion. {cure}", key)
        if key == kind or not is_null(value):
            values[key] = _validate(kind, key, value)
    argument = values.pop(kind)
    common = {key: values.pop(key) for key in COMMON_KEYS if key in values}
    criterion = Criterion(kind=kind, argument=argument, options=values, **{"id": "", **common})
    if kind == "python":
        if folder is None:
            raise BadCriterion("A `python` criterion cannot be used here. Use a code check or `judge`.", kind)
        try:
            criterion = replace(criterion, source=validate_function(criterion, folder))
        except StudyError as error:
            raise BadCriterion(str(error), kind) from None
    return criterion if criterion.id else replace(criterion, id=default_id(criterion_fields(criterion)))


def criterion_fields(criterion: Criterion) -> dict[str, Any]:
    """The plain mapping that `build_criterion` turns back into this criterion."""
    fields = {"id": criterion.id, criterion.kind: criterion.argument, **criterion.options}
    weight = {} if criterion.weight == 1 else {"weight": criterion.weight}
    return fields | weight | {key: text for key in ("rule", "description") if (text := getattr(criterion, key))}


def slug(text: str, *, exact: bool = False, limit: int = 48) -> str:
    """A readable id. Texts that differ past the limit or in their signs (if `exact`, in any way) differ in it."""
    text = unicodedata.normalize("NFC", text)
    words = "-".join(re.findall(r"[^\W_]+", text.lower()))
    loses_nothing = words == re.sub("[ _]", "-", text) if exact else re.fullmatch(r"[\w\s'’,-]+[.?]?", text)
    if words and len(words) <= limit and loses_nothing:
        return words
    start = words if len(words) <= limit else words[:limit].rpartition("-")[0] or words[:limit]
    return f"{start}-{digest(text)[:4]}".lstrip("-")


def default_id(fields: Mapping[str, Any]) -> str:
    """The id of a criterion that is given none."""
    kind = _kind(fields)
    argument, prefix = fields[kind], "not " if typed(fields.get("negate")) is True else ""
    if kind in OTHER_KINDS:
        return slug(prefix + str(fields.get("metric") or argument).rpartition(".py:")[2])
    return slug(prefix + (kind if argument is True else f"{kind} {argument}"), exact=True)


def _kind(fields: Mapping[str, Any]) -> str:
    kinds = [key for key in fields if key in CHECKS or key in OTHER_KINDS]
    if len(kinds) > 1:
        raise BadCriterion(f"It has both `{kinds[0]}` and `{kinds[1]}`. Make each a criterion of its own.", kinds[1])
    if kinds:
        return kinds[0]
    options = {name for check in CHECKS.values() for name in check.options} | {"turns"}
    for key in fields:
        if key not in COMMON_KEYS and key not in options:
            raise BadCriterion(f"Unknown key `{key}`. {suggestion(key, [*OTHER_KINDS, *CHECKS, *COMMON_KEYS])}", key)
    raise BadCriterion("It does not say what to check. Add a check, such as `contains: text` or `judge: a question`.")


def _types(kind: str) -> dict[str, Any]:
    if kind in OTHER_KINDS:
        return {kind: _Words, **COMMON_KEYS, **OTHER_KINDS[kind], "negate": bool}
    turns = {"turns": Literal["every", "any", "first", "last"]} if kind in REPLY_CHECKS else {}
    return {kind: CHECKS[kind].argument, **COMMON_KEYS, **CHECKS[kind].options, "negate": bool, **turns}


@cache
def _adapter(kind: str, key: str) -> TypeAdapter[Any]:
    # The tuple lets a type that has its own configuration take this one too.
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    wrapped: Any = GenericAlias(tuple, (_types(kind)[key],))
    return TypeAdapter(wrapped, config=config)


def _validate(kind: str, key: str, value: Any) -> Any:
    if value is None:
        raise BadCriterion(f"`{key}` has no value. Give it one; text that starts with # needs quotes.", key)
    adapter = _adapter(kind, key)
    try:
        (valid,) = adapter.validate_python((value,))
    except ValidationError as error:
        hint = " Put the text in quotes." if error.errors()[0]["type"] == "string_type" else ""
        if key == "contains" and isinstance(value, list):
            hint = " For a list, use `contains_all` or `contains_any`."
        raise BadCriterion(f"`{key}` is wrong: {complaint(error)}.{hint}", key) from None
    return typed(valid.model_dump(exclude_defaults=True) if hasattr(valid, "model_dump") else valid)
