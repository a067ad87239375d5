"""A check for drift, or a comparison, as JUnit XML and as Markdown, for a CI service to show."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from workbench.domain.results import Change, CompareResult, VerifyResult
from workbench.domain.wording import percent, points
from workbench.formats.files import write_text
from workbench.store.record import Record
from workbench.views import words

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_Test = tuple[str, str, str, str]  # its group, name, JUnit element and message


def write_reports(kind: str, junit: Path | None, markdown: Path | None, run: Record | str) -> None:
    """Of a verify or compare run, or of the message that ended it."""
    for path, render in ((junit, as_junit), (markdown, as_markdown)):
        if path:
            write_text(path, _NOT_XML.sub("\ufffd", render(run, kind)))


def as_junit(run: Record | str, kind: str = "verify") -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=f"workbench {kind}")
    tests = [("drift" if kind == "verify" else kind, "score", "error", run)] if isinstance(run, str) else _tests(run)
    for group, name, outcome, message in tests:
        test = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        ElementTree.SubElement(test, outcome, {} if outcome == "system-out" else {"message": message}).text = message
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib.update({key: str(len(suite.findall(path))) for key, path in counted.items()})
    if isinstance(run, Record) and (caveats := "\n".join(words.caveats(run))):
        ElementTree.SubElement(suite, "system-out").text = caveats
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def as_markdown(run: Record | str, kind: str = "verify") -> str:
    if isinstance(run, str):
        return f"## Could not {kind}\n\n{markdown_text(run)}\n"
    summary = words.summarise(run)
    lines = [summary.explanation, *map(str, summary.figures), *summary.remarks, *words.caveats(run)]
    result, table = _result(run), ["| Criterion | Before | Now | Change | Result |", "|---|--:|--:|---|---|"]
    if isinstance(result, CompareResult):
        sides = [f"| {' | '.join(map(markdown_text, row))} |" for row in words.side_by_side(result)]
        table = ["| | A | B |", "|---|---|---|", *sides, "", "| Criterion | A | B | Change | Result |", table[1]]
    for name, change in sorted(result.compared.criteria.items(), key=lambda item: item[1].lift):
        figures = (percent(change.before), percent(change.after), points(change.lift, change.lift_interval))
        outcome = "**fell**" if change.fell else "**rose**" if change.rose else "no clear change"
        table.append(f"| {' | '.join([markdown_text(name), *figures, outcome])} |")
    paragraphs = (markdown_text(line) for line in lines if line)
    return "\n\n".join([f"## {markdown_text(summary.title)}.", *paragraphs, "\n".join(table)]) + "\n"


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown would obey."""
    return re.sub(r"[\\`*_\[\]<>|$~&#@]", r"\\\g<0>", " ".join(text.split()))


def _result(record: Record) -> VerifyResult | CompareResult:
    assert isinstance(record.outcome, VerifyResult | CompareResult)
    return record.outcome


def _tests(record: Record) -> Iterator[_Test]:
    result = _result(record)
    return _drift_tests(result) if isinstance(result, VerifyResult) else _comparison_tests(result)


def _comparison_tests(result: CompareResult) -> Iterator[_Test]:
    """Something fails just when B is worse, as the exit status has it. A trade-off is left for a person to decide."""

    def figures(change: Change) -> str:
        return f"{percent(change.before)} for A, {percent(change.after)} for B."

    worse = result.conclusion == "worse"
    yield (
        "compare",
        "score",
        "failure" if worse else "system-out",
        f"{figures(result.compared.score)} {result.explanation}",
    )
    for name, change in result.compared.criteria.items():
        element = ("failure" if worse else "skipped") if change.fell else "system-out"
        yield "compare.criteria", name, element, figures(change) + " It clearly fell." * change.fell


def _drift_tests(result: VerifyResult) -> Iterator[_Test]:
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
