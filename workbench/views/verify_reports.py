"""A check for drift as JUnit XML and as Markdown, for a CI service to show."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from workbench.domain.results import Change, VerifyResult
from workbench.domain.wording import percent, points
from workbench.formats.files import write_text
from workbench.store.record import Record
from workbench.views import words

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_Test = tuple[str, str, str, str]  # its group, name, JUnit element and message


def write_reports(run: Record | str, junit: Path | None, markdown: Path | None) -> None:
    """Of a verify run, or of the message that ended it."""
    for path, render in ((junit, as_junit), (markdown, as_markdown)):
        if path:
            write_text(path, _NOT_XML.sub("\ufffd", render(run)))


def as_junit(run: Record | str) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="workbench verify")
    tests = [("drift", "score", "error", run)] if isinstance(run, str) else _tests(run)
    for group, name, outcome, message in tests:
        test = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        ElementTree.SubElement(test, outcome, {} if outcome == "system-out" else {"message": message}).text = message
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib.update({key: str(len(suite.findall(path))) for key, path in counted.items()})
    if isinstance(run, Record) and (caveats := "\n".join(words.caveats(run))):
        ElementTree.SubElement(suite, "system-out").text = caveats
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def as_markdown(run: Record | str) -> str:
    if isinstance(run, str):
        return f"## Could not verify\n\n{markdown_text(run)}\n"
    summary = words.summarise(run)
    lines = [summary.explanation, *map(str, summary.figures), *summary.remarks, *words.caveats(run)]
    table = ["| Criterion | Before | Now | Change | Result |", "|---|--:|--:|---|---|"]
    for name, change in sorted(_result(run).compared.criteria.items(), key=lambda item: item[1].lift):
        figures = (percent(change.before), percent(change.after), points(change.lift, change.lift_interval))
        outcome = "**fell**" if change.fell else "no clear fall"
        table.append(f"| {' | '.join([markdown_text(name), *figures, outcome])} |")
    paragraphs = (markdown_text(line) for line in lines if line)
    return "\n\n".join([f"## {markdown_text(summary.title)}.", *paragraphs, "\n".join(table)]) + "\n"


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown would obey."""
    return re.sub(r"[\\`*_\[\]<>|$~&#@]", r"\\\g<0>", " ".join(text.split()))


def _result(record: Record) -> VerifyResult:
    assert isinstance(record.outcome, VerifyResult)
    return record.outcome


def _tests(record: Record) -> Iterator[_Test]:
    result = _result(record)

    def outcome(change: Change | None) -> tuple[str, str]:
        if change is None:
            return "skipped", f"Run {result.against} has nothing to compare it with."
        message = f"{words.before_and_now(change.before, change.after)}."
        return ("failure", f"{message} {words.what_changed(result)}") if change.fell else ("system-out", message)

    yield "drift", "score", *outcome(result.compared.score)
    if result.min_pass_rate is not None:
        element = "failure" if result.below_minimum else "system-out"
        yield "drift", "minimum pass rate", element, words.against_minimum(result)
    if unscored := result.unscored_checks:
        yield "drift", "unscored checks", "skipped", f"{unscored} checks are unscored, and count in no score."
    for name in result.criteria:
        yield "drift.criteria", name, *outcome(result.compared.criteria.get(name))
