"""Chooses the samples that a proposer is shown, and writes each one out: whole, if it fits."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest
from typing import NamedTuple

from workbench.domain.dialogue import Line, dialogue
from workbench.domain.samples import Output, Step
from workbench.domain.tools import REFERENCE_TOOL, TOOL_ERROR
from workbench.domain.variables import as_lines
from workbench.search.propose.brief import Attempt, Brief, clip, size_of

FEWEST_FAILURES = 4  # beyond these, whole samples teach more than further ones that are cut
MOST_PASSES = 2
SHARE_FOR_PASSES = 0.2
LONGEST_LABEL = 60  # characters
# In bytes:
SMALLEST_SAMPLE = 900  # below this, fewer samples teach more
SMALLEST_TURN = 200
LONGEST_ONE_LINER = 500  # of an input, its output and its expected answer
BLOCK_OVERHEAD = 80  # a label, a fence, and the marks of cuts
_SPEAKERS = {"user": "user", "given": "assistant (given with the case)", "reply": "assistant", "tools": "tool calls"}


class Group(NamedTuple):
    criterion: str
    label: str  # the expected answer, if several cases share it

    @property
    def heading(self) -> str:
        return f"## Failing {self.criterion}" + (f", where the answer is {quoted(self.label)}" if self.label else "")


class Shown(NamedTuple):
    text: str
    failing: list[Attempt]  # in the order of their numbers
    passing: list[Attempt]


def fenced(text: str) -> str:
    """In a fence that the text cannot close, so that none of it reads as part of the request."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.strip(chr(10))}\n{fence}"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def grouped_failures(brief: Brief) -> list[tuple[Group, Attempt]]:
    """One for each case. The groups take turns, so that all are shown if only the first few samples fit."""
    frequency = {name: len(brief.failing(name)) for name in brief.criteria}
    labels = cache(partial(_labels, brief))
    groups: defaultdict[Group, list[tuple[Group, Attempt]]] = defaultdict(list)
    for attempt in brief.attempts:
        if failed := [name for name in brief.criteria if attempt.passed(name) is False]:
            rarest = min(failed, key=frequency.__getitem__)
            group = Group(rarest, labels(rarest).get(attempt.case.id, ""))
            groups[group].append((group, attempt))
    chosen: dict[str, tuple[Group, Attempt]] = {}
    for group, attempt in filter(None, chain.from_iterable(zip_longest(*groups.values()))):
        chosen.setdefault(attempt.case.id, (group, attempt))
    return list(chosen.values())


def _labels(brief: Brief, criterion: str) -> dict[str, str]:
    """By case, its answer if that is short and other cases have it too."""
    answers = brief.answers(criterion) or {
        case.id: case.expected
        for case, asked in brief.asked_of(criterion)
        if case.expected and (asked.judged or asked.kind == "python")
    }
    cases = Counter(answers.values())
    return {case: answer for case, answer in answers.items() if cases[answer] > 1 and len(answer) <= LONGEST_LABEL}


class SampleWriter:
    def __init__(self, brief: Brief, varying: Collection[str], references: Collection[str] = ()) -> None:
        """`varying` are the criteria that differ by case. The prompt already holds the files in `references`."""
        self._brief, self._varying, self._references = brief, varying, references

    def show(self, failures: Sequence[tuple[Group, Attempt]], room: int) -> Shown:
        """As many failures as fit, under their groups' headings, and then a few passes."""
        for_passes = int(room * SHARE_FOR_PASSES) if any(map(self._brief.passing, self._brief.criteria)) else 0
        left = room - for_passes
        most = max(left // min(len(failures) or 1, FEWEST_FAILURES), min(SMALLEST_SAMPLE, left))
        groups: defaultdict[Group, list[tuple[Attempt, str]]] = defaultdict(list)
        for group, attempt in failures:
            overhead = BLOCK_OVERHEAD // 4 + (0 if group in groups else size_of(group.heading))
            text = self.write(attempt, most - overhead)
            if size_of(text) + overhead <= left or not groups:
                groups[group].append((attempt, text))
                left -= size_of(text) + overhead
        order = list(self._brief.criteria)
        parts, failing = ["# Failing samples"], []
        for group in sorted(groups, key=lambda group: (order.index(group.criterion), -len(groups[group]))):
            parts.append(group.heading)
            for attempt, text in groups[group]:
                failing.append(attempt)
                parts.append(f"Sample {len(failing)}. {text}")
        if len(failing) < len(failures):
            parts.append(f"Failing cases that do not fit here: {len(failures) - len(failing)}.")
        left += for_passes
        passing = self._contrasts(failing)[: max(left // SMALLEST_SAMPLE, 0)]
        if passing:
            parts.append("# Passing outputs, for contrast")
            parts += [self.write(attempt, left // len(passing) - BLOCK_OVERHEAD) for attempt in passing]
        return Shown("\n\n".join(parts), failing, passing)

    def write(self, attempt: Attempt, room: int) -> str:
        """Where something must be cut, what the verdicts point at stays."""
        case, output = attempt.case, self._without_references(attempt.output)
        verdicts = clip("\n".join(self._verdicts(attempt, room)), room // 3)
        lines = list(dialogue(case, output))
        asked = next(number for number, line in enumerate(lines) if line.part == "input")
        ending = "Output, cut off at its limit" if output.cut_off else "Output"
        blocks = {
            "The skill's variables": [as_lines(case.skill_values)],
            "Earlier turns": _spoken(lines[:asked]),
            "Input": [case.prompt],
            "What it did next": _spoken(lines[asked + 1 : -1]),
            "Files afterwards": [f"--- {path}\n{text}" for path, text in output.files.items()],
            ending: [output.text or "(empty)"],
            "Expected": [case.expected or ""],
        }
        blocks = {label: parts for label, parts in blocks.items() if any(parts)}
        sizes = [sum(size_of(part) + 1 for part in parts) for parts in blocks.values()]
        room -= size_of(verdicts) + BLOCK_OVERHEAD * len(blocks)
        if blocks.keys() <= {"Input", ending, "Expected"} and sum(sizes) <= min(LONGEST_ONE_LINER, room):
            return " ".join(f"{label}: {quoted(text)}" for label, (text,) in blocks.items()) + f"\n{verdicts}"
        share, keep = _fair_share(sizes, room), _pointed_at(attempt)
        written = [
            f"{label}:\n{fenced(chr(10).join(parts))}"
            if size <= share
            else f"{label} (cut to fit):\n{fenced(_cut(parts, share, keep))}"
            for (label, parts), size in zip(blocks.items(), sizes, strict=True)
        ]
        return "\n".join([*written, verdicts])

    def _contrasts(self, failing: Sequence[Attempt]) -> list[Attempt]:
        """For criteria that no shown output passes. A pass on the same case is the sharpest contrast."""
        shown_cases = {attempt.case.id for attempt in failing}
        chosen: list[Attempt] = []
        for criterion in self._brief.criteria:
            if not any(attempt.passed(criterion) for attempt in (*failing, *chosen)):
                chosen += sorted(self._brief.passing(criterion), key=lambda a: a.case.id not in shown_cases)[:1]
        return chosen[:MOST_PASSES]

    def _verdicts(self, attempt: Attempt, room: int) -> Iterable[str]:
        aims = self._brief.criteria
        for criterion in sorted(attempt.failed, key=lambda criterion: criterion.id not in aims):
            asks = f", {quoted(clip(criterion.requirement, room // 10))}" if criterion.id in self._varying else ""
            yield f"Failed {criterion.id}{asks}: {quoted(clip(attempt.verdicts[criterion.id].reason, room // 10))}"
        if passed := [name for name in aims if attempt.passed(name)]:
            yield f"Passed: {', '.join(passed)}"
        if attempt.outdated and attempt.failed:
            yield "This is from an earlier version of the skill, so the text above may already cure it."

    def _without_references(self, output: Output) -> Output:
        def shortened(step: Step) -> Step:
            shown = file_read(step) in self._references
            return replace(step, result="(that file is shown above)") if shown else step

        return replace(output, turns=tuple(replace(t, steps=tuple(map(shortened, t.steps))) for t in output.turns))


def file_read(step: Step) -> str | None:
    """The reference file that this step read, if it did."""
    worked = step.tool == REFERENCE_TOOL and not step.result.startswith(TOOL_ERROR)
    return str(step.arguments.get("path")) if worked else None


def _spoken(lines: Iterable[Line]) -> list[str]:
    return [f"{_SPEAKERS[line.part]}: {line.text}" for line in lines]


def _pointed_at(attempt: Attempt) -> list[str]:
    """The failed verdicts' evidence, what their reasons quote, the tools that they name, and a tool's error."""
    verdicts = [attempt.verdicts[criterion.id] for criterion in attempt.failed]
    reasons = " ".join(verdict.reason for verdict in verdicts)
    return [
        *(verdict.evidence for verdict in verdicts),
        *(f"{step.tool}(" for step in attempt.output.trace if step.tool in reasons),
        *re.findall(r'["“`]([^"“”`]{3,})["”`]', reasons),
        f"-> {TOOL_ERROR}",
    ]


def _cut(parts: Sequence[str], room: int, keep: Sequence[str]) -> str:
    """Long turns or files are shortened before any is left out."""
    share = max(_fair_share([size_of(part) for part in parts], room - 30 * len(parts)), SMALLEST_TURN)
    return clip("\n".join(clip(part, share, keep) for part in parts), room, keep)


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The most that one part may take, when the shorter ones are whole and the longer share what is left."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return max(share, 10)
        room -= size
    return max(sizes)
