"""Turns a typed assertion of an evals.json into a code check, if one says all that it does."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.criteria.check import Count, Flag
from workbench.criteria.checks import CHECKS
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.values import plain_name

OPERAND_KEYS = (
    *("pattern", "patterns", "regex", "value", "values", "expected"),
    *("substring", "needle", "keywords", "content", "schema", "tool"),
)
PATH_KEYS = ("path", "paths", "file", "files")
COUNT_KEYS = ("min_expected", "min", "max", "count")
_CASE_KEYS = ("case_sensitive", "case_insensitive", "flags")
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
# Beside a pattern, these say only whether it should be found.
_BARE_TYPE = re.compile(r"content|output|text|must|should|required|(?P<negative>(must|should)_not|forbidden|absent)")
_NEGATIVE = r"(^|_)(does_)?(not|no)(?=_)|_absent$"
_SENTENCE = re.compile(r"(The|Output|Response|Must|Should|No|[A-Z][a-z]*[^s]s) |(\S+\s+){5}")
_LIKE_REGEX = re.compile(r"\.[*+?]|[|\\]|\[.+\]|\(\?|^\^|\$$")
_FLAG_WORDS = {"ignorecase": "i", "multiline": "m", "dotall": "s"}


def known_type(name: str) -> tuple[str, bool] | None:
    """The check that another tool's name stands for, and whether the name negates it."""
    name = re.sub(r"^(output|response|content|text|must|should|expected)_", "", plain_name(name))
    name, negations = re.subn(_NEGATIVE, "", name.replace("excludes", "not_contains"))
    name = re.sub(r"^file_(?=contains|matches)", "", name.strip("_"))
    kind = next((kind for kind, names in _TYPES.items() if re.fullmatch(names, name)), name)
    return (kind, bool(negations)) if kind in CHECKS or kind in _TYPES else None


def typed_check(fields: Fields, name: str, prose_key: str | None) -> dict[str, Any] | None:
    """None if the assertion names no check, or holds something that the check would pass over."""
    if own := [key for key in fields if not name and key in (*CHECKS, "judge")]:
        if len(own) > 1 or own[0] == "judge" or fields.keys().isdisjoint((*PATH_KEYS, *COUNT_KEYS, *_CASE_KEYS)):
            kept = (*own, "negate", *(CHECKS[own[0]].options if own[0] in CHECKS else ()))
            return {key: fields[key] for key in kept if key in fields}
        name, operand = own[0], {} if CHECKS[own[0]].argument == Flag else {"value": fields[own[0]]}
        fields = fields.adopt({key: value for key, value in fields.items() if key != name} | operand)
    is_regex = values.truth(fields.get("regex"))
    if is_regex is not None and values.first_key(fields, "pattern", "patterns", "value", "values"):
        fields = fields.adopt({key: value for key, value in fields.items() if key != "regex"})
    operand_key = values.first_key(fields, *OPERAND_KEYS)
    if operand_key in ("pattern", "patterns", "regex") and (bare := _BARE_TYPE.fullmatch(name)):
        name = "not_regex" if bare["negative"] else "regex"
    is_flag = name in CHECKS and CHECKS[name].argument == Flag  # such as no_em_dashes, whose `no` negates nothing
    if not (known := (name, False) if is_flag else known_type(name or ("regex" if operand_key == "pattern" else ""))):
        return None
    kind, negated = known
    reverse = negated != bool(values.truth(fields.get("negate")))
    if kind == "judge":
        return {"judge": fields[operand_key], "negate": reverse or None} if operand_key and not prose_key else None
    # Beside a type, a few words under `text` are the text to find; a sentence describes the check.
    if not operand_key and prose_key == "text" and ("description" in fields or not _SENTENCE.match(fields["text"])):
        operand_key = "text"
    if kind == "file_exists":
        check = _file_check(fields, name, operand_key, negated)
    elif kind in ("contains", "contains_all", "contains_any", "regex", "grep_count", "equals"):
        check = _content_check(fields, kind, name, operand_key, negated, is_regex) if operand_key else None
    else:
        check = _other_check(fields, kind, operand_key)
    if not check:
        return None
    options = CHECKS[next(iter(check))].options
    check |= {"ignore_case": True} if "ignore_case" in options and _ignores_case(fields, name) else {}
    check = check | {key: fields[key] for key in options if key in fields and key not in check}
    if reverse:
        simple = next((key for key in ("contains", "regex") if key in check), None)
        check = {f"not_{simple}": check.pop(simple), **check} if simple else {**check, "negate": True}
    return check


def _ignores_case(fields: Fields, name: str) -> bool:
    asked = any(values.truth(fields.get(key)) for key in ("ignore_case", "case_insensitive"))
    return asked or "icontain" in name or "i" in _flags(fields) or values.truth(fields.get("case_sensitive")) is False


def _flags(fields: Fields) -> str:
    """As letters, from `im`, `re.I` or `[IGNORECASE, MULTILINE]`."""
    words = re.findall(r"[a-z]+", str(fields.get("flags") or "").lower().replace("ignore_case", "i"))
    return "".join(word if re.fullmatch("[gimsu]+", word) else _FLAG_WORDS.get(word, "") for word in words)


def _other_check(fields: Fields, kind: str, operand_key: str | None) -> dict[str, Any] | None:
    """These look at the reply or the trace, so one that names a file is not theirs."""
    check, counts = CHECKS[kind], [key for key in COUNT_KEYS if key in fields]
    if path_key := values.first_key(fields, *PATH_KEYS):
        return {kind: fields[path_key]} if kind == "reference_read" and not counts else None
    if check.argument == Count and not operand_key and counts in ([kind[:3]], ["count"]):
        return {kind: fields[counts[0]]}
    if counts and "at_least" not in check.options:
        return None
    if check.argument != Flag:
        return {kind: fields[operand_key], **(_counts(fields, kind) if counts else {})} if operand_key else None
    if not operand_key or not isinstance(fields[operand_key], Mapping):
        return {kind: fields[operand_key] if operand_key and operand_key != "text" else True}
    schema = fields[operand_key]
    return {"json_schema": schema} if kind == "valid_json" else {kind: True, "schema": schema}


def _content_check(
    fields: Fields, kind: str, name: str, key: str, negated: bool, is_regex: bool | None
) -> dict[str, Any] | None:
    paths = [path for each in PATH_KEYS for path in values.texts_of(fields, each) if path]
    counted = kind == "grep_count" or not fields.keys().isdisjoint(COUNT_KEYS)
    operands = [each for each in OPERAND_KEYS if values.first_key(fields, each) and not (each == "expected" and paths)]
    if isinstance(fields[key], Mapping | bool) or len(paths) > 1 or len(operands) > 1:
        return None
    texts = list(values.texts_of(fields, key))
    every = kind != "contains_any" and not (negated and kind != "contains_all")
    if is_regex is None:
        is_regex = kind in ("regex", "grep_count") or (key[:7] == "pattern" and any(map(_LIKE_REGEX.search, texts)))
    if not texts or (kind == "equals" and (paths or len(texts) > 1)) or (counted and not paths):
        return None
    if not paths and not is_regex:
        if len(texts) == 1:
            return {"equals" if kind == "equals" else "contains": texts[0]}
        return {"contains_all" if every else "contains_any": texts}
    patterns = texts if is_regex else [re.escape(text) for text in texts]
    if len(patterns) > 1:
        each = "".join(rf"(?=[\s\S]*?(?:{pattern}))" for pattern in patterns)
        patterns = [rf"\A{each}" if every else "|".join(f"(?:{pattern})" for pattern in patterns)]
    modes = "".join(flag for flag in "ms" if flag in _flags(fields))
    pattern = f"(?{modes}){patterns[0]}" if modes else patterns[0]
    if not paths:
        return {"regex": pattern}
    counts = _counts(fields, name) if counted or (key != "expected" and "expected" in fields) else {}
    return {"file_matches": {"path": paths[0], "pattern": pattern}, **counts}


def _file_check(fields: Fields, name: str, operand_key: str | None, negated: bool) -> dict[str, Any] | None:
    path_key = values.first_key(fields, *PATH_KEYS) or (operand_key if operand_key != "expected" else None)
    if not path_key or not (paths := list(values.texts_of(fields, path_key))):
        return None
    if path_key != "pattern" and (pattern := values.text_of(fields, "pattern")):
        glob = pattern if "*" in pattern else f"*{pattern}"
        paths = [f"{path.removesuffix('**').rstrip('/')}/**/{glob}" for path in paths]
    every = {"at_least": len(paths)} if len(paths) > 1 and not negated else {}
    counted = "count" in name or not fields.keys().isdisjoint(COUNT_KEYS)
    # A count of files shows that each path is there only if each path is one file.
    if every and not counted and (re.search("dir|folder", name) or any(re.search(r"\*|/$", path) for path in paths)):
        return None
    counts = _counts(fields, name) if counted else every
    return {"file_exists": paths[0] if len(paths) == 1 else paths, **counts}


def _counts(fields: Fields, name: str) -> dict[str, Any]:
    exact = fields.get(values.first_key(fields, "expected", "count") or "")
    least = fields.get("min_expected", fields.get("min", None if name.endswith("_max") else exact))
    most = fields.get("max", None if name.endswith("_min") else exact)
    return {key: count for key, count in (("at_least", least), ("at_most", most)) if count is not None}
