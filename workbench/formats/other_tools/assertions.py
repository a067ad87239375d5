"""Translates the assertions of an evals.json, in prose or typed, into criteria."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.criteria.build import slug
from workbench.criteria.checks import CHECKS
from workbench.domain.scalars import is_null, typed
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.other_tools.translation import unrunnable
from workbench.formats.other_tools.typed_assertions import COUNT_KEYS, OPERAND_KEYS, PATH_KEYS, known_type, typed_check
from workbench.formats.values import plain_name, with_plain_keys

PROSE_KEYS = ("text", "description", "check", "assertion", "expectation", "criterion", "criteria", "rubric", "question")
_TYPE_KEYS = ("type", "check", "kind")
_LABEL_KEYS = ("id", "name", "weight", "ignore_case", "case_sensitive", "case_insensitive", "flags", "negate")
_HOLDS_KEYS = ("expected", "should_match", "should_exist", "exists")  # false under one of these reverses the assertion
READ_KEYS = {*PROSE_KEYS, *_TYPE_KEYS, *OPERAND_KEYS, *PATH_KEYS, *_LABEL_KEYS, *COUNT_KEYS, *_HOLDS_KEYS}

_SOUNDS_NEGATIVE = re.compile(r"(^|_)(no|not|never|negative|forbidden|avoid|absent|absence|anti|excludes?)(_|$)")
HOW = "Put what to check under `text`, or give a `type` such as contains or regex with its `value`."


def translate(item: Any, case: Fields, judged_types: set[str]) -> Fields:
    """One assertion in a study's own keys. Typed ones that only a judge can take are added to `judged_types`."""
    if isinstance(item, str):
        return case.adopt({"judge": item})
    if not isinstance(item, Mapping):
        raise case.error(f"an assertion is neither text nor an object. {HOW}")
    fields = with_plain_keys(case.adopt(item))
    type_key = next((key for key in _TYPE_KEYS if _is_type(key, fields.get(key))), None)
    given_type = str(fields[type_key]).strip() if type_key else ""
    for key in _HOLDS_KEYS:
        if isinstance(holds := typed(fields.get(key)), bool) and not re.search("equal|exact", given_type):
            del fields[key]
            fields |= {} if holds else {"negate": not values.truth(fields.get("negate"))}
    prose_keys = [key for key in PROSE_KEYS if key != type_key and _is_text(fields.get(key))]
    # A second wording may be the one that says what to check, with the first as its heading.
    wordings = list(dict.fromkeys(fields[key].strip() for key in prose_keys))
    check = typed_check(fields, plain_name(given_type), next(iter(prose_keys), None))
    if check is None:
        check = _judged(fields, " - ".join(wordings), given_type, judged_types)
        if check is None:
            return unrunnable(fields, given_type or f"one with the keys {values.keys_found(fields)}")
    elif described := [wording for wording in wordings if wording not in check.values()]:
        check["description"] = described[0]
    weight = {"weight": fields["weight"]} if "weight" in fields else {}
    return fields.adopt({**_label(fields), **check, **weight})


def is_read(key: str, item: Mapping[str, Any]) -> bool:
    """Whether a key of an assertion has any effect."""
    known = (known_type(str(name)) for name in (*item, *(item.get(each) for each in _TYPE_KEYS)))
    options = (option for kind, _ in filter(None, known) if kind in CHECKS for option in CHECKS[kind].options)
    return plain_name(key) in READ_KEYS or plain_name(key) in CHECKS or plain_name(key) in options


def _judged(fields: Fields, prose: str, given_type: str, judged_types: set[str]) -> dict[str, Any] | None:
    """The judge is told whatever else could change the prose's meaning. None if there is nothing to ask it."""
    own = [key for key in fields if key in CHECKS and key not in OPERAND_KEYS]
    keys = [key for key in (*own, *PATH_KEYS, *OPERAND_KEYS, *COUNT_KEYS) if key in fields]
    detail = [f"{key}: {values.as_written(fields[key])}" for key in keys]
    given_type = given_type or next(iter(own), "")
    known = known_type(given_type) or (given_type in CHECKS and (given_type, False))
    if not prose and " " not in (prose := (values.text_of(fields, "name") or "").strip()):
        if not known or not detail:
            return None
        prose = f"Passes the check {given_type}"
    elif _SOUNDS_NEGATIVE.search(plain_name(given_type)):
        detail.append(f"kind of assertion: {given_type}")
    if given_type and (known[0] != "judge" if known else keys):
        judged_types.add(given_type)
    negate = {"negate": fields["negate"]} if "negate" in fields else {}
    return {"judge": f"{prose} ({'; '.join(detail)})" if detail else prose, **negate}


def keyed(name: str, item: Any) -> Any:
    """An assertion that is listed under its type or its name."""
    if known_type(name):
        return {"type": name, "value": item}
    if isinstance(item, str) and not isinstance(typed(item), int | float) and not name.isdecimal():
        return {"id": name, "type": name, "text": item}
    return {name: item}


def _is_type(key: str, value: Any) -> bool:
    """`check` holds either a type or prose."""
    return _is_text(value) and (key != "check" or re.fullmatch(r"[A-Za-z_-]+", value.strip()) is not None)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not is_null(value) and bool(value.strip())


def _label(fields: Fields) -> dict[str, str]:
    """An id such as 1 or a2 only counts a case's assertions, and says nothing of what they share across cases."""
    for key in ("id", "name"):
        name = (values.text_of(fields, key) or "").strip()
        if re.search(r"[^\W\d_]{3}", name) and not re.fullmatch(r"[^\W\d_]+[-_ .]?[\d._-]+", name):
            return {"id": slug(name) if " " in name else name}
    return {}
