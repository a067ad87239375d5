"""Checks on outputs that should be JSON."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from workbench.criteria import patterns
from workbench.criteria.check import Check, Flag, Observation, shorten
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output
from workbench.domain.scalars import typed

_FENCE = re.compile(r"```[\w-]*[ \t]*\r?\n(.*)```", re.DOTALL)
_MOST_STARTS = 2000


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def _validator(schema: dict[str, Any], value: Any) -> Any:
    """It matches patterns under a timeout, and never fetches a `$ref`."""
    import jsonschema
    import referencing

    def pattern(validator: Any, wanted: str, instance: Any, _: Any) -> Iterator[jsonschema.ValidationError]:
        if isinstance(instance, str) and not patterns.search(wanted, instance):
            yield jsonschema.ValidationError(f"{instance!r} does not match {wanted!r}")

    timed = jsonschema.validators.extend(_draft(schema), {"pattern": pattern})
    safe = _defused(schema, {key for key, _ in _members(value)})
    return timed(safe, registry=referencing.Registry(), format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)


def _draft(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for({"$schema": str(schema.get("$schema"))}, default=Draft202012Validator)


def _defused(schema: Any, keys: set[str]) -> Any:
    """The library matches `patternProperties` with no timeout, so each pattern becomes the keys that it matches.

    `$schema` goes too, since meeting it switches back to the library's own validator.
    """
    if isinstance(schema, list):
        return [_defused(item, keys) for item in schema]
    if not isinstance(schema, dict):
        return schema
    safe = {key: _defused(item, keys) for key, item in schema.items() if key != "$schema" or not isinstance(item, str)}
    if isinstance(by_pattern := safe.get("patternProperties"), dict):
        safe["patternProperties"] = {}
        for number, (pattern, rule) in enumerate(by_pattern.items()):
            names = "".join(f"|{re.escape(key)}" for key in sorted(keys) if patterns.search(pattern, key))
            safe["patternProperties"][rf"(?#{number})\A(?:(?!){names})\Z"] = rule
    return safe


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key and value, at any depth."""
    if isinstance(value, dict):
        yield from value.items()
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _members(item)


def _validate_schema(schema: dict[str, Any]) -> dict[str, Any]:
    import jsonschema

    for key, value in _members(schema):
        if key == "$ref" and isinstance(value, str) and not value.startswith("#"):
            raise ValueError(f"`$ref: {value}` points outside the schema; paste that part in under `$defs`")
        if key == "pattern" and isinstance(value, str):
            patterns.validate_pattern(value)
        for pattern in value if key == "patternProperties" and isinstance(value, dict) else ():
            patterns.validate_pattern(pattern)
    try:
        _draft(schema).check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        raise ValueError(f"it is not a JSON schema at {error.json_path}: {shorten(error.message)}") from None
    return schema


Schema = Annotated[dict[str, Any], BeforeValidator(typed), AfterValidator(_validate_schema)]


def _against(schema: Any, value: Any) -> Observation:
    if not isinstance(schema, dict):
        return Observation(True, "Is valid JSON.")
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        error = best_match(_validator(schema, value).iter_errors(value))
    except (Unresolvable, RecursionError) as fault:
        return Observation(None, f"The schema could not be applied: {shorten(str(fault))}")
    if error:
        return Observation(False, f"The JSON breaks the schema at {error.json_path}: {shorten(error.message)}.")
    return Observation(True, "Is valid JSON that fits the schema.")


def _is_json(criterion: Criterion, case: Case, output: Output) -> Observation:
    text = output.text.strip()
    if fenced := _FENCE.fullmatch(text):
        if not criterion.options.get("allow_fence"):
            return Observation(False, "Is wrapped in a code fence, so it is not valid JSON as it stands.", text[:40])
        text = fenced[1]
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        start = max(getattr(error, "pos", 0) - 40, 0)
        return Observation(False, f"Is not valid JSON: {error}.", text[start : start + 80])
    if criterion.kind == "equals_json":
        same = _canonical(value) == _canonical(criterion.argument)
        wanted = shorten(json.dumps(criterion.argument, ensure_ascii=False))
        return Observation(same, f"{'Is' if same else 'Is not'} the JSON value {wanted}.", shorten(text))
    return _against(criterion.argument, value)


def _canonical(value: Any) -> str:
    """Equal for 1 and 1.0 and for any order of keys, but not for 1 and true."""
    floats = json.loads(json.dumps(value), parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return json.dumps(floats, sort_keys=True)


def _contains_json(criterion: Criterion, case: Case, output: Output) -> Observation:
    result, end = Observation(False, "Holds no JSON object or list."), 0
    for start in islice(re.finditer(r"\{|\[(?!\d+\])", output.text), _MOST_STARTS):  # [1] is a citation
        if start.start() < end:
            continue
        try:
            value, end = _DECODER.raw_decode(output.text, start.start())
        except (ValueError, RecursionError):
            continue
        result = _against(criterion.options.get("schema"), value)
        if result.passed:
            return Observation(True, "Holds valid JSON.", shorten(output.text[start.start() : end]))
    return result


_FENCE_OPTION = {"allow_fence": bool}
JSON_CHECKS = {
    "valid_json": Check(Flag, _is_json, "Is valid JSON and nothing else.", options=_FENCE_OPTION),
    "json_schema": Check(Schema, _is_json, "Is valid JSON that fits this schema.", options=_FENCE_OPTION),
    "equals_json": Check(Any, _is_json, "Is this JSON value, in any spacing and key order.", options=_FENCE_OPTION),
    "contains_json": Check(Flag, _contains_json, "Holds a JSON object or list.", True, {"schema": Schema}),
}
