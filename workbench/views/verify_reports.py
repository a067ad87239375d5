"""A check for drift as JUnit XML and as Markdown, for a CI service to show."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from workbench.formats.files import write_text
from workbench.views.summary import caveats, describe_drift, percent, points

Result = Mapping[str, Any]
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_reports(result: Result, junit: Path | None, markdown: Path | None) -> None:
    """`result` is a verify run's, or holds just the `error` that ended it."""
    for path, render in ((junit, as_junit), (markdown, as_markdown)):
        if path:
            write_text(path, _NOT_XML.sub("\ufffd", render(result)))


def as_junit(result: Result) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="workbench verify")
    for group, name, outcome, message in _tests(result):
        test = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        ElementTree.SubElement(test, outcome, {} if outcome == "system-out" else {"message": message}).text = message
    counted = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib.update({key: str(len(suite.findall(path))) for key, path in counted.items()})
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def as_markdown(result: Result) -> str:
    if "error" in result:
        return f"## Could not verify\n\n{markdown_text(result['error'])}\n"
    headline, *lines = map(markdown_text, [*describe_drift(result, with_criteria=False), *caveats(result)])
    table = ["| Criterion | Before | Now | Change | Result |", "|---|--:|--:|---|---|"]
    for name, change in sorted(result["compared"]["criteria"].items(), key=lambda item: item[1]["lift"]):
        figures = (percent(change["before"]), percent(change["after"]), points(change["lift"], change["lift_interval"]))
        outcome = "**fell**" if change["fell"] else "no clear fall"
        table.append(f"| {' | '.join([markdown_text(name), *figures, outcome])} |")
    return "\n\n".join([f"## {headline}", *lines, "\n".join(table)]) + "\n"


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown would obey."""
    return re.sub(r"[\\`*_\[\]<>|$~&#@]", r"\\\g<0>", " ".join(text.split()))


def _tests(result: Result) -> Iterator[tuple[str, str, str, str]]:
    """The group, name, JUnit element and message of each test."""
    if "error" in result:
        yield "drift", "score", "error", result["error"]
        return
    compared = result["compared"]
    changed = f" Changed: {'; '.join(result['changed'].values()) or 'nothing in the study'}."

    def outcome(change: Result | None) -> tuple[str, str]:
        if change is None:
            return "skipped", f"Run {result['against']} has nothing to compare it with."
        message = f"{percent(change['before'])} before, {percent(change['after'])} now."
        return ("failure", message + changed) if change["fell"] else ("system-out", message)

    yield "drift", "score", *outcome(compared["score"])
    if (minimum := result["min_pass_rate"]) is not None:
        message = f"The score is {percent(result['score'])}, and the minimum is {percent(minimum)}."
        yield "drift", "minimum pass rate", "failure" if result["below_minimum"] else "system-out", message
    if unscored := result["unscored_checks"]:
        yield "drift", "unscored checks", "skipped", f"{unscored} checks are unscored, and count in no score."
    for name in result["criteria"]:
        yield "drift.criteria", name, *outcome(compared["criteria"].get(name))
