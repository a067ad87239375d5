import pytest

from workbench.criteria.build import build_criterion
from workbench.criteria.checks import run_check
from workbench.domain.cases import Case
from workbench.domain.matching import BINARY, NOT_STORED, path_matches
from workbench.domain.samples import Output, Step, Turn

TRACE = (
    Step("search", {"term": "Nuts", "limit": "5", "filter": {"bin": "A", "new": True}}, "2 rows"),
    Step("read_reference", {"path": "references/gone.md"}, "Error: that is not one of the skill's files"),
    Step("read_reference", {"path": "references/tone.md"}, "Be calm."),
    Step("order", {"codes": [1, 2]}, "Ordered."),
    Step("search", {"term": "bolts"}, "1 row"),
)
FILES = {"report.md": "# Report\nPII: email\nPII: phone", "src/a/b.py": "", "logo.png": BINARY, "empty/": ""}
OUTPUT = Output("Done.", tokens=40, seconds=2.5, turns=(Turn("", TRACE),), files=FILES | {"big.csv": NOT_STORED})


def verdict(fields, output=OUTPUT):
    return run_check(build_criterion(fields), Case("c", "Go."), output)


def matches(path, pattern, **options):
    return {"file_matches": {"path": path, "pattern": pattern}, **options}


@pytest.mark.parametrize(
    ("fields", "passed"),
    [
        ({"tool_called": "search"}, True),
        ({"tool_called": "refund"}, False),
        ({"tool_called": "search", "with": {"term": "Nuts", "limit": 5, "filter": {"new": True}}}, True),
        ({"tool_called": "search", "with": {"term": "nuts"}}, False),
        ({"tool_called": "search", "with": {"term": "nuts"}, "ignore_case": True}, True),
        ({"tool_called": "search", "with": {"term": "bolts", "limit": 5}}, False),
        ({"tool_called": "search", "with": {"filter": {"new": 1}}}, False),
        ({"tool_called": "order", "with": {"codes": [1, 2]}}, True),
        ({"tool_called": "order", "with": {"codes": [1]}}, False),
        ({"tool_called": "search", "at_most": 1}, False),
        ({"tool_called": "search", "at_least": 3}, False),
        ({"tool_not_called": "refund"}, True),
        ({"tool_not_called": "order"}, False),
        ({"tool_not_called": "search", "with": {"term": "screws"}}, True),
        ({"tool_order": ["search", "order"]}, True),
        ({"tool_order": ["search", "order", "search"]}, True),
        ({"tool_order": ["order", "search"]}, False),
        ({"tool_order": ["search", "refund"]}, False),
        ({"reference_read": "references/tone.md"}, True),
        ({"reference_read": "tone.md"}, True),
        ({"reference_read": "one.md"}, False),
        ({"reference_read": "gone.md"}, False),
        ({"file_exists": "./report.md"}, True),
        ({"file_exists": ["nothing.md", "src"]}, True),
        ({"file_exists": "empty"}, True),
        ({"file_exists": "empty/*"}, False),
        ({"file_exists": "empty/**"}, False),
        ({"file_exists": "empty", "at_least": 1}, False),
        ({"file_exists": "*.py"}, False),
        ({"file_exists": "**/*.py", "at_least": 1, "at_most": 1}, True),
        ({"file_exists": "*.tmp", "at_most": 0}, True),
        ({"file_exists": "report.md", "negate": True}, False),
        (matches("report.md", "^PII: phone$"), True),
        (matches("*.md", "pii"), False),
        (matches("*.md", "pii", ignore_case=True, at_least=2), True),
        (matches("*.md", "PII", at_most=1), False),
        (matches("gone.md", "PII"), False),
        (matches("logo.png", "text"), False),
        (matches("big.csv", "content"), None),
        (matches("big.csv", "secret", negate=True), None),
        (matches("*", "PII"), True),
        ({"max_tool_calls": 5}, True),
        ({"max_tool_calls": 4}, False),
        ({"max_tokens": 40}, True),
        ({"max_tokens": 39}, False),
        ({"max_seconds": 2.5}, True),
        ({"max_seconds": 2}, False),
    ],
)
def test_verdicts(fields, passed):
    assert verdict(fields).passed is passed


def test_an_unknown_token_count_is_unscored():
    assert verdict({"max_tokens": 5}, Output("Done.")).score is None


def test_a_failure_says_what_was_called_instead():
    output = Output("", turns=(Turn("", (Step("find", {"alias": "t3npb"}, ""),)),))
    reason = verdict({"tool_called": "find", "with": {"alias": "T3NPB"}}, output).reason
    assert reason == 'Did not call find({"alias":"T3NPB"}). It called find({"alias":"t3npb"}).'


@pytest.mark.parametrize(
    ("path", "pattern", "fits"),
    [
        ("a/b.x", "a/**/*.x", True),
        ("a/b/c/d.x", "a/**/*.x", True),
        ("a/b/c.x", "a/*.x", False),
        ("ab/c.x", "a", False),
        ("a/b/c.x", "a\\b\\", True),
        ("app/[id]/page.js", "app/[id]/page.js", True),
        ("a/" * 60 + "b", "**/" * 60 + "c", False),
    ],
)
def test_path_patterns(path, pattern, fits):
    assert path_matches(path, pattern) is fits
