"""promptfoo's assertion types and its table columns."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.domain.scalars import is_null
from workbench.formats import values
from workbench.formats.documents import Fields, parse_yaml
from workbench.formats.other_tools.promptfoo_prompts import FILE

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
    if name == "equals" and value == "":
        return [{"max_characters": 0}]
    if kind in ("contains_all", "contains_any") and isinstance(value, str):
        return [{kind: _listed(value)}]
    if name.endswith("factuality"):
        return [{kind: f"Is the output factually consistent with this reference? {values.as_written(value)}"}]
    return [{kind: values.as_written(value) if kind == "judge" and value is not None else value}]


def _listed(text: str) -> list[str]:
    """Texts between commas. Within quotes, a quote is written \\" or "", and a backslash \\\\."""
    parts = re.findall(r'\s*(?:"((?:\\.|""|[^"\\])*+)"\s*|([^,]*))(?:,|\Z)', text, re.DOTALL)
    texts = (re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) or bare.strip() for quoted, bare in parts)
    return list(filter(None, texts))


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
