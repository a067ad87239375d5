"""promptfoo's assertion types, its {{variables}} and its table columns."""

import csv
import re
from collections.abc import Mapping
from typing import Any

from workbench.domain.scalars import is_null
from workbench.formats import values
from workbench.formats.cases import PLACEHOLDER
from workbench.formats.documents import Fields, parse_yaml
from workbench.formats.tables import plain_name

FILE = "file://"
KINDS = {
    **{name: name.replace("-", "_") for name in ("contains", "contains-all", "contains-any", "equals", "regex")},
    **{f"i{name}": name.replace("-", "_") for name in ("contains", "contains-all", "contains-any")},
    "starts-with": "starts_with",
    "is-json": "valid_json",
    "contains-json": "contains_json",
    "word-count": "max_words",
    "llm-rubric": "judge",
    "model-graded-closedqa": "judge",
    "factuality": "judge",
    "model-graded-factuality": "judge",
}
# In a table, a prefix that is none of promptfoo's types is part of the expected text.
_OTHER_TYPES = (
    r"javascript|fn|eval|python|ruby|webhook|similar|levenshtein|classifier|moderation|latency|cost|bleu|gleu|meteor|pi"
    r"|perplexity(-score)?|rouge-[nls]|g-eval|select-best|finish-reason|numeric-match|answer-relevance|skill-used"
    r"|context-(recall|relevance|faithfulness)|(is|contains)-(html|sql|xml|refusal)|is-valid-[a-z-]+|tool-call-f1"
)
_CELL = re.compile(
    rf"(?P<type>(not-)?({'|'.join(KINDS)}|grade|{_OTHER_TYPES}))(\([\d.]+\))?(:(?P<value>.*))?", re.DOTALL
)


def checks(name: str, value: Any, given: Fields) -> list[dict[str, Any]]:
    """The checks that one assertion of a type in KINDS stands for."""
    kind = KINDS[name]
    if name in ("is-json", "contains-json"):
        schema = parse_yaml(value, given.place()) if isinstance(value, str) else value
        if is_null(schema):
            return [{kind: True}]
        return [{"json_schema": schema} if name == "is-json" else {kind: True, "schema": schema}]
    if name == "word-count":
        limits = value if isinstance(value, Mapping) else {"min": value, "max": value}
        return [{f"{end}_words": limit} for end, limit in limits.items()]
    if name == "equals" and isinstance(value, Mapping | list):
        return [{"equals_json": value}]
    if kind in ("contains_all", "contains_any") and isinstance(value, str):
        parts = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True), [])
        return [{kind: [part.strip() for part in parts if part.strip()]}]
    if name.endswith("factuality"):
        return [{kind: f"Is the output factually consistent with this reference? {values.as_written(value)}"}]
    return [{kind: values.as_written(value) if kind == "judge" and value is not None else value}]


def needs_nunjucks(text: str) -> bool:
    return bool(re.search(r"\{%|\{\{\s*[\w(][^{}]*\}\}", PLACEHOLDER.sub("", text)))


def fill(value: Any, variables: Mapping[str, str], holder: Fields) -> Any:
    if isinstance(value, dict):
        return {key: fill(item, variables, holder) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, variables, holder) for item in value]
    if not isinstance(value, str) or not PLACEHOLDER.search(value):
        return value
    by_name = {plain_name(name): text for name, text in variables.items()}
    if missing := [name for name in PLACEHOLDER.findall(value) if plain_name(name) not in by_name]:
        raise holder.error(f"{{{{{missing[0]}}}}} is used, but a test lacks it. Add it to that test's `vars`.")
    return PLACEHOLDER.sub(lambda match: variables.get(match[1], by_name[plain_name(match[1])]), value)


def from_row(row: Fields) -> Fields:
    """A table's row as a test."""
    test = row.adopt({"vars": {}, "assert": [], "options": {}, "metadata": {}})
    for column, given in row.items():
        name, cell = column.lower(), "" if given is None else values.as_written(given)
        if not name.startswith("__"):
            test["vars"][column] = cell
        elif not cell:
            continue
        elif name.startswith("__expected"):
            match = _CELL.fullmatch(cell)
            if not match or (match["value"] is None and not re.search(r"(is|contains)-", cell)):
                test["assert"].append({"type": "python" if cell.startswith(FILE) else "equals", "value": cell})
            else:
                kind = "llm-rubric" if match["type"] == "grade" else match["type"]
                test["assert"].append({"type": kind, "value": (match["value"] or "").strip() or None})
        elif name.startswith("__metadata:"):
            test["metadata"][name] = [tag.strip() for tag in cell.split(",")] if name.endswith("[]") else cell
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = f"{cell} " if name == "__prefix" else f" {cell}"
        else:
            test[name[2:]] = cell
    if metric := test.pop("metric", None):
        test["assert"] = [{**each, "metric": metric} for each in test["assert"]]
    return test
