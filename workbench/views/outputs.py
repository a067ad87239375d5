"""One output, with the evidence for its verdicts highlighted, and its trace and files."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from workbench.domain.cases import Case
from workbench.domain.conversations import RecordedCase
from workbench.domain.samples import Output, Sample, Verdict
from workbench.domain.variables import as_lines
from workbench.domain.wording import LONGEST_TEXT, clip
from workbench.views import reading
from workbench.views.file_links import file_link
from workbench.views.html import Html, Template

LONGEST_ASIDE = 3000
CONTEXT = 300  # characters around evidence that lies beyond the part shown


def sample_view(
    sample: Sample,
    case: Case | None = None,
    *,
    title: object = None,
    only: Collection[str] = (),
    run: Path | None = None,
) -> Html:
    """A card of the input, output and verdicts. `only` names the criteria to explain, and `run` is its folder."""
    verdicts = [verdict for verdict in sample.verdicts if not only or verdict.criterion in only]
    if isinstance(case, RecordedCase):
        return _page.recorded(reading.html.dialogue(case.conversation), case, verdicts)
    return _page.sample(f"Case {sample.key.case}" if title is None else title, sample, case, verdicts, run)


def input_view(case: Case) -> Html:
    return _page.input(case)


def output_view(
    output: Output | None, verdicts: Sequence[Verdict] = (), *, error: str | None = None, run: Path | None = None
) -> Html:
    return _page.output(output, verdicts, error, run)


def verdict_list(verdicts: Sequence[Verdict], case: Case | None = None) -> Html:
    return _page.verdict_list(verdicts, case)


def highlight(text: str, verdicts: Sequence[Verdict], most: int = LONGEST_TEXT) -> Html:
    """Evidence shows even if it is far into a long text."""
    pieces: list[tuple[str, Verdict | None]] = []
    done = 0
    for start, end, verdict in sorted(_spans(text, verdicts), key=lambda span: span[:2]):
        if start > most and start - done > 2 * CONTEXT:
            upto = max(most, done + CONTEXT)
            pieces.append((clip(text[done : start - CONTEXT], upto - done), None))
            done = start - CONTEXT
        pieces += [(text[done:start], None), (clip(text[start:end], most), verdict)]
        done = end
    pieces.append((clip(text[done:], max(most - done, CONTEXT)), None))
    return _page.marked(pieces)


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


_page = Template(
    "outputs",
    highlight=highlight,
    file_link=file_link,
    as_lines=as_lines,
    as_json=partial(json.dumps, ensure_ascii=False),
    LONGEST_ASIDE=LONGEST_ASIDE,
)
