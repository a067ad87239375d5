"""Lays out a brief for a capable proposer, within its context."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.domain.cases import Criterion, criteria_of
from workbench.domain.edits import Decision, Edit
from workbench.domain.skill import MAIN
from workbench.domain.wording import count
from workbench.models.messages import Message
from workbench.models.prompts import read_turns
from workbench.search.propose.brief import Attempt, Brief, case_ids, clip, reference_passages, size_of
from workbench.search.propose.samples import SampleWriter, fenced, file_read, grouped_failures, quoted

BYTES_PER_TOKEN = 3  # on the safe side for prose, code and Chinese alike
REPLY_TOKENS, REPLY_TOKENS_PER_EDIT = 1500, 300
# Bytes beside the skill. A large context is no reason to pay for filling it, least of all for a single edit.
MOST_EVIDENCE, EVIDENCE_PER_EDIT = 60_000, 10_000
SMALLEST_EXCERPT = 500  # bytes of a reference file
_OUTCOMES = {"kept": "Helped", "discarded": "Did not help", "refused": "Refused", "undecided": "In trial"}


class Prompt(NamedTuple):
    messages: list[Message]
    seen: tuple[str, ...]  # the cases that it shows
    failing: tuple[str, ...]  # the cases of samples 1, 2, ...


def reply_tokens(brief: Brief, context_tokens: int) -> int:
    return min(REPLY_TOKENS + REPLY_TOKENS_PER_EDIT * brief.most, context_tokens // 4)


def build_prompt(brief: Brief, context_tokens: int) -> Prompt:
    [system] = map(dict, read_turns(Path(__file__).with_suffix(".md")))
    failures, varying = grouped_failures(brief), _varying(brief)
    failing = [attempt for _, attempt in failures]
    task = f"Propose up to {count(brief.most, 'edit')}, for: {', '.join(brief.criteria)}."
    if brief.skill.references:
        system["content"] += "\n\n" + Path(__file__).with_name("files.md").read_text(encoding="utf-8").strip()
        names = ("the skill itself" if part == MAIN else part for part in brief.editable)
        task = f"Editable: {clip(', '.join(names), 4 * SMALLEST_EXCERPT)}. All else is frozen.\n\n{task}"
    room = (context_tokens - reply_tokens(brief, context_tokens)) * BYTES_PER_TOKEN
    room = max(room - size_of(system["content"] + task), 1500)

    skill = _skill(brief, failing, room * 2 // 3)
    room = min(room - size_of(skill), MOST_EVIDENCE + EVIDENCE_PER_EDIT * brief.most)
    tried = _section("# Edits already tried", _tried(brief), room // 6)
    for_criteria = min(size_of("\n".join(_criteria(brief, brief.attempts, varying))) + 100, room // 6)
    room -= size_of(tried) + for_criteria

    # The references get a third, and whatever the samples do not need.
    references, whole = "", list[str]()
    if brief.skill.references:
        needed = size_of(SampleWriter(brief, varying).show(failures, room).text)
        references, whole = _references(brief, failing, max(room // 3, room - needed * 3 // 2))
    shown = SampleWriter(brief, varying, whole).show(failures, room - size_of(references))

    attempts = [*shown.failing, *shown.passing]
    criteria = _section("# Criteria", _criteria(brief, attempts, varying), for_criteria)
    request = "\n\n".join(filter(None, (skill, references, criteria, shown.text, tried, task)))
    numbered = tuple(attempt.case.id for attempt in shown.failing)
    return Prompt([system, {"role": "user", "content": request}], case_ids(attempts), numbered)


def _section(title: str, lines: Iterable[str], room: int) -> str:
    """As many of the lines as fit."""
    lines, kept = list(lines), []
    for line in lines:
        if size_of(line) < room:
            kept.append(line)
            room -= size_of(line) + 1
    if len(kept) < len(lines):
        kept.append(f"({len(lines) - len(kept)} more do not fit here.)")
    return "\n".join([title, "", *kept]) if lines else ""


def _skill(brief: Brief, failing: Sequence[Attempt], room: int) -> str:
    body = brief.text
    if size_of(body) <= room:
        return f"# The skill\n\n{fenced(body)}"
    rules = (criterion.rule for attempt in failing for criterion in attempt.failed)
    warning = f"It has {count(len(body.splitlines()), 'line')} and is cut to fit. What you miss may be in the rest."
    return f"# The skill\n\n{warning}\n\n{fenced(clip(body, room, rules))}"


def _varying(brief: Brief) -> set[str]:
    """The criteria that ask something else of different cases."""
    first: dict[str, Criterion] = {}
    return {c.id for c in criteria_of(brief.cases.values()) if first.setdefault(c.id, c) != c}


def _criteria(brief: Brief, shown: Sequence[Attempt], varying: Collection[str]) -> Iterable[str]:
    """Those to aim at, then the others, which an edit must not break."""
    known = {criterion.id: criterion for attempt in shown for criterion in attempt.case.criteria}
    for name in dict.fromkeys(name for name in (*brief.criteria, *known) if name in known):
        criterion = known[name]
        asks = "differs by case" if name in varying else quoted(clip(criterion.requirement, 1000))
        tests = f" It tests the rule {quoted(clip(criterion.rule, 400))}." if criterion.rule else ""
        aim = "improve" if name in brief.criteria else "protect"
        yield f"- {name} ({aim}): {asks}.{tests}"


def _references(brief: Brief, failing: Sequence[Attempt], room: int) -> tuple[str, list[str]]:
    """The section, and the files that it holds whole. If not all fit, those that were read or bear on failures stay."""
    files = brief.skill.references
    read = {file_read(step) for attempt in failing for step in attempt.output.trace}
    given = {path for attempt in failing for path in attempt.output.inlined}
    about = " ".join(f"{c.wording} {c.rule} {a.verdicts[c.id].reason}" for a in failing for c in a.failed)
    passages = reference_passages(brief.skill, about)
    ranked = list(dict.fromkeys([*(path for path, _ in passages), *files]))
    ranked.sort(key=lambda path: (path not in read, path not in brief.editable))
    written, whole = {}, []
    for path in ranked:
        use = "in the assistant's prompt" if path in given else "read" if path in read else "not read"
        heading = f"## {path} ({use}"
        text = f"{heading})\n\n{fenced(files[path])}"
        if size_of(text) <= room:
            whole.append(path)
        elif room // 2 >= SMALLEST_EXCERPT:
            closest = (passage for source, passage in passages if source == path)
            text = f"{heading}; cut to fit)\n\n{fenced(clip(files[path], room // 2, closest))}"
        else:
            continue
        written[path] = text
        room -= size_of(text) + 2
    parts = ["# Reference files", *(written[path] for path in files if path in written)]
    if left_out := [path for path in files if path not in written]:
        parts.append(f"These do not fit here: {clip(', '.join(left_out), SMALLEST_EXCERPT)}")
    return "\n\n".join(parts), whole


def _tried(brief: Brief) -> Iterable[str]:
    """What helped, then what was aimed at the same criteria, the latest first."""

    def rank(entry: tuple[Edit, Decision]) -> tuple[bool, bool]:
        edit, decision = entry
        return decision.status != "kept", edit.criterion not in brief.criteria

    latest_first = [(edit, decision or Decision(edit.id, "undecided")) for edit, decision in reversed(brief.tried)]
    for edit, decision in sorted(latest_first, key=rank):
        if decision.status == "refused" and not (edit.reply or edit.seen):
            continue  # the study's own edit, which may have been refused for quoting a held-out case
        effect = "" if decision.effect is None else f"{decision.effect * 100:+.0f} points"
        reason = re.sub(r"\bcase `.*`", "a case", decision.reason)  # an id means nothing to the proposer
        where = "" if edit.part == brief.part else f"in {edit.part}"
        notes = "; ".join(filter(None, (edit.criterion, where, effect, reason)))
        old, new = quoted(clip(edit.find, 200)), quoted(clip(edit.replace, 600))
        change = f"add {new}" if not edit.find else f"replace {old} with {new}" if edit.replace else f"delete {old}"
        yield f"- {_OUTCOMES[decision.status]} ({notes}): {change}"
