"""One output, with the evidence for its verdicts highlighted, and its trace and files."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from workbench.domain.cases import Case
from workbench.domain.samples import Output, Sample, Verdict
from workbench.domain.variables import as_lines
from workbench.views.markup import (
    LONGEST_TEXT,
    Html,
    badge,
    card,
    clip,
    criterion_name,
    details,
    join,
    muted,
    note,
    tag,
    text_block,
)
from workbench.views.style import GREEN, RED, tint

MOST_LISTED = 30  # tool calls, or files
LONGEST_ASIDE = 3000
CONTEXT = 300  # characters around evidence that lies beyond the part shown


def sample_view(sample: Sample, case: Case | None = None, *, title: object = None, only: Iterable[str] = ()) -> Html:
    """A card of the input, output and verdicts. `only` names the criteria to explain."""
    wanted = set(only)
    verdicts = [verdict for verdict in sample.verdicts if not wanted or verdict.criterion in wanted]
    return card(
        tag("b", f"Case {sample.key.case}" if title is None else title),
        case and input_view(case),
        muted("Output"),
        output_view(sample.output, verdicts, error=sample.error),
        verdict_list(verdicts, case) if sample.output else None,
    )


def input_view(case: Case) -> Html:
    turns = [(muted(turn["role"]), text_block(clip(turn["content"], LONGEST_ASIDE))) for turn in case.history]
    return join(
        details(f"Earlier turns ({len(turns)})", turns) if turns else None,
        muted("Input"),
        text_block(clip(case.input, LONGEST_ASIDE)),
        (muted("In the skill"), text_block(clip(as_lines(case.skill_values), LONGEST_ASIDE)))
        if case.skill_values
        else None,
        (muted("Expected"), text_block(clip(case.expected, LONGEST_ASIDE))) if case.expected else None,
    )


def output_view(output: Output | None, verdicts: Sequence[Verdict] = (), *, error: str | None = None) -> Html:
    if output is None:
        return note(badge("unscored", "No output."), " ", clip(error or "", LONGEST_ASIDE), status="unscored")
    steps = [
        (
            tag("div", f"{number}. {step.tool} ", _aside(json.dumps(dict(step.arguments), ensure_ascii=False))),
            text_block(highlight(step.result, verdicts, LONGEST_ASIDE), code=True),
        )
        for number, step in enumerate(output.trace[:MOST_LISTED], 1)
    ]
    files = [
        details(name, text_block(highlight(text, verdicts, LONGEST_ASIDE), code=True))
        for name, text in list(output.files.items())[:MOST_LISTED]
    ]
    earlier = [text_block(highlight(text, verdicts, LONGEST_ASIDE)) for text in output.replies[:-1][:MOST_LISTED]]
    return join(
        _listing("Earlier replies", earlier, len(output.replies) - 1),
        text_block(highlight(output.text, verdicts)) if output.text.strip() else text_block(tag("i", "(empty)")),
        muted("This output was cut off at the limit.") if output.cut_off else None,
        _listing("Tool calls", steps, len(output.trace)),
        _listing("Files", files, len(output.files)),
    )


def verdict_list(verdicts: Sequence[Verdict], case: Case | None = None) -> Html:
    """Failed and unscored checks with their reasons. Beside those, the passed ones are folded away."""
    wording = {criterion.id: criterion.requirement for criterion in case.criteria} if case else {}

    def line(verdict: Verdict) -> Html:
        status = {True: "passed", False: "failed", None: "unscored"}[verdict.passed]
        name = criterion_name(verdict.criterion, wording.get(verdict.criterion, ""))
        reason = tag("div", clip(verdict.reason, 600), style="margin:0 0 4px 16px") if verdict.reason else None
        return join(tag("div", badge(status), ": ", name), reason)

    passed, others = ([line(v) for v in verdicts if bool(v.passed) is wanted] for wanted in (True, False))
    return join(others, details(f"{len(passed)} passed", passed) if passed and len(verdicts) > 3 else passed)


def highlight(text: str, verdicts: Sequence[Verdict], most: int = LONGEST_TEXT) -> Html:
    """Evidence of a failure is red with a wavy line, and of a pass green. It shows even if far into a long text."""
    parts: list[object] = []
    done = 0
    for start, end, verdict in sorted(_spans(text, verdicts), key=lambda span: span[:2]):
        if start > most and start - done > 2 * CONTEXT:
            upto = max(most, done + CONTEXT)
            parts.append(clip(text[done : start - CONTEXT], upto - done))
            done = start - CONTEXT
        line = "" if verdict.passed else f";text-decoration:underline wavy {RED}"
        style = f"background-color:{tint(GREEN if verdict.passed else RED, 0.25)}{line}"
        parts += [text[done:start], tag("mark", clip(text[start:end], most), style=style, title=verdict.criterion)]
        done = end
    return join(parts, clip(text[done:], max(most - done, CONTEXT)))


def _spans(text: str, verdicts: Sequence[Verdict]) -> Iterator[tuple[int, int, Verdict]]:
    """Where each verdict's evidence is. Failures come first, and no two overlap."""
    taken: list[tuple[int, int]] = []
    for verdict in sorted((v for v in verdicts if v.passed is not None), key=lambda v: bool(v.passed)):
        found = _find(verdict.evidence[:LONGEST_ASIDE], text, 0, len(text))
        # A code check's evidence is a stretch of text around the phrase that its reason quotes.
        if found and (quoted := re.search(r'"(.+)"', verdict.reason)):
            found = _find(quoted[1], text, *found.span()) or found
        if found and not any(start < found.end() and found.start() < end for start, end in taken):
            taken.append(found.span())
            yield found.start(), found.end(), verdict


def _find(phrase: str, text: str, start: int, end: int) -> re.Match[str] | None:
    """In any spacing. Whole words come first, so that "no" does not light up "note"."""
    words = r"\s+".join(map(re.escape, phrase.split()))
    patterns = (rf"(?<!\w){words}(?!\w)", rf"(?i)(?<!\w){words}(?!\w)", rf"(?i){words}") if words else ()
    return next(filter(None, (re.compile(pattern).search(text, start, end) for pattern in patterns)), None)


def _aside(text: str) -> Html:
    return tag("span", clip(text, 600), class_="code")


def _listing(name: str, shown: Sequence[object], count: int) -> Html | None:
    rest = muted(f"The first {len(shown)} of {count}.") if count > len(shown) else None
    return details(f"{name} ({count})", shown, rest) if count else None
