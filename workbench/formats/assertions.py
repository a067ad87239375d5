"""Translates the assertions of an evals.json, in prose or typed, into criteria."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.criteria.build import default_id, slug
from workbench.criteria.check import Flag
from workbench.criteria.checks import CHECKS
from workbench.domain.scalars import is_null, typed
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.tables import plain_name

PROSE_KEYS = ("text", "description", "check", "assertion", "expectation", "criterion", "criteria", "rubric", "question")
_TYPE_KEYS = ("type", "check", "kind")
_OPERAND_KEYS = ("pattern", "patterns", "regex", "value", "values", "expected", "substring", "needle", "keywords")
_PATH_KEYS = ("path", "paths", "file", "files")
_LABEL_KEYS = ("id", "name", "weight", "ignore_case", "case_sensitive", "case_insensitive", "flags", "negate")
_COUNT_KEYS = ("min_expected", "min", "max", "count")
READ_KEYS = {*PROSE_KEYS, *_TYPE_KEYS, *_OPERAND_KEYS, *_PATH_KEYS, *_LABEL_KEYS, *_COUNT_KEYS}

_TYPES = {
    "contains": r"i?contains?(_text|_string)?|includes?|substring|keywords?",
    "contains_all": r"i?contains?_all|includes?_all|all_of",
    "contains_any": r"i?contains?_any|includes?_any|any_of",
    "regex": r"regexp?(_match)?|pattern(_match)?|match(es)?(_regex|_pattern)?|contains_(regex|pattern)|grep",
    "equals": r"equals?|exact(_match)?",
    "valid_json": r"(is_)?(valid_)?json(_valid)?",
    "file_exists": r"(files?|dir|directory|folder)_exists?(_pattern)?|file_count(_min|_max)?",
    "grep_count": r"grep_count(_min|_max)?",
    "judge": r"judge|llm(_judge|_rubric|_graded?)?|semantic",
}
_NEGATIVE = r"(^|_)(does_)?(not|no)(?=_)|_absent$"
_SOUNDS_NEGATIVE = re.compile(r"(^|_)(no|not|never|negative|forbidden|avoid|absent|absence|anti|excludes?)(_|$)")
_SENTENCE = re.compile(r"(The|Output|Response|Must|Should|No|[A-Z][a-z]*[^s]s) |(\S+\s+){5}")
_LOOKS_LIKE_REGEX = re.compile(r"\.[*+?]|[|\\]|\[.+\]|\(\?|^\^|\$$")
_HOW = "Put what to check under `text`, or give a `type` such as contains or regex with its `value`."


def translate(item: Any, case: Fields, judged_types: set[str]) -> Fields:
    """One assertion in a study's own keys. Typed ones that only a judge can take are added to `judged_types`."""
    if isinstance(item, str):
        return case.adopt({"judge": item})
    if not isinstance(item, Mapping):
        raise case.error(f"an assertion is neither text nor an object. {_HOW}")
    fields = case.adopt(item)
    type_key = next((key for key in _TYPE_KEYS if _is_type(key, fields.get(key))), None)
    if isinstance(holds := typed(fields.get("expected")), bool) and not re.search(
        "equal|exact", str(fields.get(type_key or ""))
    ):
        fields = fields.adopt({key: value for key, value in fields.items() if key != "expected"})
        fields |= {} if holds else {"negate": typed(fields.get("negate")) is not True}
    prose_key = next((key for key in PROSE_KEYS if key != type_key and _is_text(fields.get(key))), None)
    prose = fields[prose_key].strip() if prose_key else ""
    given_type = str(fields[type_key]).strip() if type_key else ""
    check = _typed_check(fields, plain_name(given_type), prose_key)
    if check is None:
        check = _judged(fields, prose, given_type, judged_types)
    elif prose and prose not in check.values():
        check["description"] = prose
    weight = {"weight": fields["weight"]} if "weight" in fields else {}
    return fields.adopt({**_label(fields), **check, **weight})


def _judged(fields: Fields, prose: str, given_type: str, judged_types: set[str]) -> dict[str, Any]:
    """The judge is told whatever else could change the prose's meaning."""
    if not prose and " " not in (prose := (values.text_of(fields, "name") or "").strip()):
        of_type = f" of type `{given_type}`" if given_type else ""
        raise fields.error(f"an assertion{of_type} cannot be read. Its keys are {values.keys_found(fields)}. {_HOW}")
    detail = [
        f"{key}: {values.as_written(fields[key])}"
        for key in (*_PATH_KEYS, *_OPERAND_KEYS, *_COUNT_KEYS)
        if key in fields
    ]
    known = known_type(given_type)
    if given_type and (known[0] != "judge" if known else detail):
        judged_types.add(given_type)
    if _SOUNDS_NEGATIVE.search(plain_name(given_type)):
        detail.append(f"kind of assertion: {given_type}")
    negate = {"negate": fields["negate"]} if "negate" in fields else {}
    return {"judge": f"{prose} ({'; '.join(detail)})" if detail else prose, **negate}


def keyed(name: str, item: Any) -> Any:
    """An assertion that is listed under its type or its name."""
    if known_type(name):
        return {"type": name, "value": item}
    if isinstance(item, str) and not isinstance(typed(item), int | float) and not name.isdecimal():
        return {"id": name, "type": name, "text": item}
    return {name: item}


def with_distinct_ids(criteria: list[Fields], taken: set[str]) -> list[Fields]:
    """Other tools let ids repeat within a case. An exact repeat is one criterion, and any other gets a number."""
    taken, distinct, seen = set(taken), [], set()
    for fields in criteria:
        if repr(fields) in seen:
            continue
        seen.add(repr(fields))
        stem = name = fields.get("id") or default_id(fields)
        number = 1
        while name in taken:
            name = f"{stem}-{(number := number + 1)}"
        taken.add(name)
        distinct.append(fields.adopt({**fields, "id": name}))
    return distinct


def known_type(name: str) -> tuple[str, bool] | None:
    """The check that another tool's name stands for, and whether the name negates it."""
    name = re.sub(r"^(output|response|content|text|must|should|expected)_", "", plain_name(name))
    name, negations = re.subn(_NEGATIVE, "", name.replace("excludes", "not_contains"))
    name = re.sub(r"^file_(?=contains|matches)", "", name.strip("_"))
    kind = next((kind for kind, names in _TYPES.items() if re.fullmatch(names, name)), name)
    return (kind, bool(negations)) if kind in CHECKS or kind in _TYPES else None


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


def _typed_check(fields: Fields, name: str, prose_key: str | None) -> dict[str, Any] | None:
    if own := [key for key in fields if not name and key in (*CHECKS, "judge")]:
        kept = (*own, "negate", *(CHECKS[own[0]].options if own[0] in CHECKS else ()))
        return {key: fields[key] for key in kept if key in fields}
    operand_key = values.first_key(fields, *_OPERAND_KEYS)
    if name in CHECKS and CHECKS[name].argument == Flag and not operand_key:
        return {name: True, "negate": fields.get("negate")}
    if not (known := known_type(name or ("regex" if operand_key == "pattern" else ""))):
        return None
    kind, negated = known
    if kind == "judge":
        return {"judge": fields[operand_key], "negate": negated or None} if operand_key and not prose_key else None
    # Beside a type, a few words under `text` are the text to find; a sentence describes the check.
    if not operand_key and prose_key == "text" and ("description" in fields or not _SENTENCE.match(fields["text"])):
        operand_key = "text"
    if kind == "file_exists":
        check = _file_check(fields, name, operand_key, negated)
    elif operand_key:
        check = _content_check(fields, kind, name, operand_key, negated)
    else:
        check = {kind: True} if kind == "valid_json" else None
    if check and negated != (typed(fields.get("negate")) is True):
        simple = next((key for key in ("contains", "regex") if key in check), None)
        check = {f"not_{simple}": check.pop(simple), **check} if simple else {**check, "negate": True}
    return check


def _content_check(fields: Fields, kind: str, name: str, key: str, negated: bool) -> dict[str, Any] | None:
    if kind not in ("contains", "contains_all", "contains_any", "regex", "grep_count", "equals"):
        return {"json_schema" if kind == "valid_json" and isinstance(fields[key], Mapping) else kind: fields[key]}
    if isinstance(fields[key], Mapping | bool):
        return None
    texts = list(values.texts_of(fields, key))
    every = kind != "contains_any" and not (negated and kind != "contains_all")
    is_regex = kind in ("regex", "grep_count") or (key[:7] == "pattern" and any(map(_LOOKS_LIKE_REGEX.search, texts)))
    asked = True in typed([fields.get("ignore_case"), fields.get("case_insensitive")])
    implied = name.startswith("icontain") or "i" in str(fields.get("flags") or "")
    options = {"ignore_case": True} if asked or implied or typed(fields.get("case_sensitive")) is False else {}
    path = values.first_key(fields, "path", "file")
    counted = kind == "grep_count" or not fields.keys().isdisjoint(_COUNT_KEYS)
    if not texts or (kind == "equals" and (path or len(texts) > 1)) or (counted and not path):
        return None
    if not path and not is_regex:
        if len(texts) == 1:
            return {"equals" if kind == "equals" else "contains": texts[0], **options}
        return {"contains_all" if every else "contains_any": texts, **options}
    patterns = texts if is_regex else [re.escape(text) for text in texts]
    if len(patterns) > 1:
        each = "".join(rf"(?=[\s\S]*?(?:{pattern}))" for pattern in patterns)
        patterns = [rf"\A{each}" if every else "|".join(f"(?:{pattern})" for pattern in patterns)]
    modes = "".join(flag for flag in "ms" if re.fullmatch(f"[gimsu]*{flag}[gimsu]*", str(fields.get("flags"))))
    pattern = f"(?{modes})" * bool(modes) + patterns[0]
    if not path:
        return {"regex": pattern, **options}
    counts = _counts(fields, name) if counted else {}
    return {"file_matches": {"path": fields[path], "pattern": pattern}, **options, **counts}


def _file_check(fields: Fields, name: str, operand_key: str | None, negated: bool) -> dict[str, Any] | None:
    path_key = values.first_key(fields, *_PATH_KEYS) or (operand_key if operand_key != "expected" else None)
    if not path_key or not (paths := list(values.texts_of(fields, path_key))):
        return None
    if path_key != "pattern" and (pattern := values.text_of(fields, "pattern")):
        glob = pattern if "*" in pattern else f"*{pattern}"
        paths = [f"{path.removesuffix('**').rstrip('/')}/**/{glob}" for path in paths]
    every = {"at_least": len(paths)} if len(paths) > 1 and not negated else {}
    counts = _counts(fields, name) if "count" in name else every
    return {"file_exists": paths[0] if len(paths) == 1 else paths, **counts}


def _counts(fields: Fields, name: str) -> dict[str, Any]:
    exact = fields.get(values.first_key(fields, "expected", "count") or "")
    least = fields.get("min_expected", fields.get("min", None if name.endswith("_max") else exact))
    most = fields.get("max", None if name.endswith("_min") else exact)
    return {key: count for key, count in (("at_least", least), ("at_most", most)) if count is not None}
