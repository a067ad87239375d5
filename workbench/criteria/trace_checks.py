"""Checks on what a skill did: its tool calls, the files that it left, and what it used up."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import PurePosixPath
from typing import Annotated, Any

import orjson
import regex
from pydantic import Field

from workbench.criteria.check import CASE_OPTION, Check, Count, Observation, Text, Texts, around, quoted, shorten
from workbench.criteria.patterns import TIMEOUT_SECONDS, Pattern, search
from workbench.domain import wording
from workbench.domain.cases import Case, Criterion
from workbench.domain.matching import BINARY, NOT_STORED, UNREADABLE, has_arguments, path_ends_with, path_matches
from workbench.domain.samples import Output, Step
from workbench.domain.strict import Strict
from workbench.domain.tools import REFERENCE_TOOL, TOOL_ERROR

_COUNTS = {"at_least": Count, "at_most": Count}
_CALL_OPTIONS = {"with": dict[str, Any], "matching": Pattern, **CASE_OPTION}
_MOST_MATCHES = 100_000  # counted in one file


class FilePattern(Strict):
    path: Text
    pattern: Pattern


def _call(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool}({shorten(orjson.dumps(arguments).decode(), 120) if arguments else ''})"


def _calls(steps: Iterable[Step]) -> str:
    return shorten(", ".join(_call(step.tool, step.arguments) for step in steps), 400)


def _matches(number: int) -> str:
    return "1 match" if number == 1 else f"{number:,} matches"


def _within_counts(criterion: Criterion, count: int) -> tuple[bool, str]:
    """At least one, unless the criterion says how many. Also gives the words for the bound that was missed."""
    most = criterion.options.get("at_most")
    least = criterion.options.get("at_least", 1 if most is None else 0)
    if most is not None and count > most:
        return False, f"; the most allowed is {most:,}"
    return count >= least, f"; the least allowed is {least:,}" if 1 < least > count else ""


def _has_no_ceiling(criterion: Criterion, case: Case, output: Output) -> bool:
    return "at_most" not in criterion.options


def _matching_calls(criterion: Criterion, output: Output) -> tuple[list[Step], str]:
    wanted, loose = criterion.options.get("with", {}), criterion.options.get("ignore_case", False)
    named = (step for step in output.trace if step.tool == criterion.argument)
    found = [step for step in named if has_arguments(step.arguments, wanted, ignore_case=loose)]
    call = _call(criterion.argument, wanted) if wanted else criterion.argument
    if pattern := criterion.options.get("matching"):
        found = [step for step in found if search(pattern, _as_sent(step.arguments), ignore_case=loose)]
        call += f" with arguments that match {quoted(pattern)}"
    return found, call


def _as_sent(arguments: Mapping[str, Any]) -> str:
    """Claude Code's `file_path` is absolute, and a trace holds it without the workspace's own path."""
    path = (
        {"file_path": str(PurePosixPath("/workspace", str(arguments["file_path"])))} if "file_path" in arguments else {}
    )
    return orjson.dumps({**arguments, **path}).decode()


def _tool_called(criterion: Criterion, case: Case, output: Output) -> Observation:
    found, call = _matching_calls(criterion, output)
    passed, bound = _within_counts(criterion, len(found))
    if found:
        return Observation(passed, f"Called {call} {wording.count(len(found), 'time')}{bound}.", _calls(found))
    instead = f"It called {_calls(output.trace)}" if output.trace else "It called no tool"
    return Observation(passed, f"Did not call {call}. {instead}.")


def _tool_not_called(criterion: Criterion, case: Case, output: Output) -> Observation:
    found, call = _matching_calls(criterion, output)
    return Observation(not found, f"{'Called' if found else 'Did not call'} {call}.", _calls(found))


def _tool_order(criterion: Criterion, case: Case, output: Output) -> Observation:
    """A call made too early is the fault, even if it is made again later."""
    names, wanted = [step.tool for step in output.trace], criterion.argument
    remaining = iter(names)
    firsts = [name for name in dict.fromkeys(names) if name in wanted]
    passed = all(name in remaining for name in wanted) and firsts == list(dict.fromkeys(wanted))
    made = shorten(", then ".join(names), 300) or "no tool"
    return Observation(passed, f"Called {made}." if passed else f"Called {made}; wanted {', then '.join(wanted)}.")


def _reference_read(criterion: Criterion, case: Case, output: Output) -> Observation:
    def is_wanted(path: str) -> bool:
        return path_ends_with(path, criterion.argument)

    if given := next(filter(is_wanted, output.inlined), None):
        return Observation(True, f"{given} was given in the prompt, since this model does not call tools.")
    steps = (step for step in output.trace if step.tool == REFERENCE_TOOL and not step.result.startswith(TOOL_ERROR))
    read = list(dict.fromkeys(str(step.arguments.get("path")) for step in steps))
    if found := next(filter(is_wanted, read), None):
        return Observation(True, f"Read {found}.")
    return Observation(False, f"Did not read {criterion.argument}. It read {quoted(*read) or 'no reference file'}.")


def _files_at(pattern: str, output: Output) -> list[str]:
    return [path for path in output.files if not path.endswith("/") and path_matches(path, pattern)]


def _file_exists(criterion: Criterion, case: Case, output: Output) -> Observation:
    patterns = criterion.argument
    found = list(dict.fromkeys(path for pattern in patterns for path in _files_at(pattern, output)))
    if not found and _COUNTS.keys().isdisjoint(criterion.options):
        folders = {str(parent) for path in output.files for parent in PurePosixPath(f"{path}_").parents} - {"."}
        found = sorted(folder for folder in folders if any(path_matches(folder, pattern) for pattern in patterns))
    passed, bound = _within_counts(criterion, len(found))
    if found:
        return Observation(passed, f"Found {_matches(len(found))}{bound}: {quoted(*found)}.")
    return Observation(passed, f"Nothing is at {quoted(*patterns)}. {_holdings(output)}")


def _file_matches(criterion: Criterion, case: Case, output: Output) -> Observation:
    where, pattern = criterion.argument["path"], criterion.argument["pattern"]
    texts = {path: output.files[path] for path in _files_at(where, output)}
    flags = regex.MULTILINE | (regex.IGNORECASE if criterion.options.get("ignore_case") else 0)
    count, evidence = 0, ""
    for text in (text for text in texts.values() if text not in (BINARY, NOT_STORED, UNREADABLE)):
        for match in islice(regex.finditer(pattern, text, flags, timeout=TIMEOUT_SECONDS), _MOST_MATCHES):
            count, evidence = count + 1, evidence or around(text, *match.span())
    passed, bound = _within_counts(criterion, count)
    unread = [path for path, text in texts.items() if text == NOT_STORED]
    if unread and not (passed and _has_no_ceiling(criterion, case, output)):
        return Observation(
            None, f"The content of {quoted(*unread)} was not stored: it is too large, or was not needed."
        )
    if not texts:
        return Observation(passed, f"No file is at {quoted(where)}. {_holdings(output)}")
    return Observation(passed, f"{quoted(where)} has {_matches(count)} for {quoted(pattern)}{bound}.", evidence)


def _holdings(output: Output) -> str:
    return f"The workspace holds {quoted(*islice(output.files, 12)) or 'nothing'}."


def _max_tool_calls(criterion: Criterion, case: Case, output: Output) -> Observation:
    made, most = len(output.trace), criterion.argument
    return Observation(made <= most, f"Made {wording.count(made, 'tool call')}; the most allowed is {most:,}.")


def _max_tokens(criterion: Criterion, case: Case, output: Output) -> Observation:
    if output.tokens is None:
        return Observation(None, "The model or agent reports no token counts. Use `max_words` instead.")
    most = criterion.argument
    return Observation(
        output.tokens <= most, f"Wrote {wording.count(output.tokens, 'token')}; the most allowed is {most:,}."
    )


def _max_seconds(criterion: Criterion, case: Case, output: Output) -> Observation:
    most = criterion.argument
    return Observation(output.seconds <= most, f"Took {output.seconds:.1f} seconds; the most allowed is {most:g}.")


TRACE_CHECKS = {
    "tool_called": Check(
        Text,
        _tool_called,
        "Calls this tool, `with` these arguments if given.",
        _has_no_ceiling,
        _CALL_OPTIONS | _COUNTS,
    ),
    "tool_not_called": Check(
        Text, _tool_not_called, "Never calls this tool, `with` these arguments if given.", options=_CALL_OPTIONS
    ),
    "tool_order": Check(Texts, _tool_order, "Calls these tools in this order; other calls may come between.", True),
    "reference_read": Check(Text, _reference_read, "Reads this reference file.", True),
    "file_exists": Check(
        Texts, _file_exists, "Leaves a file or folder at this path, or at one of these.", _has_no_ceiling, _COUNTS
    ),
    "file_matches": Check(
        FilePattern, _file_matches, "Leaves a file at `path` that matches `pattern`.", options=CASE_OPTION | _COUNTS
    ),
    "max_tool_calls": Check(Count, _max_tool_calls, "Makes at most this many tool calls."),
    "max_tokens": Check(Count, _max_tokens, "Writes at most this many tokens, over all its turns."),
    "max_seconds": Check(Annotated[float, Field(gt=0)], _max_seconds, "Takes at most this many seconds."),
}
