"""Lays out a brief for a capable proposer, within its context."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.domain.edits import Decision, Edit
from workbench.domain.samples import Step
from workbench.domain.variables import as_lines
from workbench.models.messages import Message
from workbench.search.propose.brief import (
    Attempt,
    Brief,
    case_ids,
    clip,
    failures_to_show,
    passes_to_show,
    reference_passages,
)

BYTES_PER_TOKEN = 3  # on the safe side for prose, code and Chinese alike
REPLY_TOKENS = 2000
MOST_EVIDENCE = 36_000  # bytes beside the skill: a large context is no reason to pay for filling it
SMALLEST_ATTEMPT = 700  # bytes; below this, fewer outputs teach more
STEPS_SHOWN = 12
_OUTCOMES = {"kept": "Helped", "discarded": "Did not help", "refused": "Refused", "undecided": "In trial"}


class Prompt(NamedTuple):
    messages: list[Message]
    seen: tuple[str, ...]


def build_prompt(brief: Brief, context_tokens: int) -> Prompt:
    system = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    room = max((context_tokens - min(REPLY_TOKENS, context_tokens // 4)) * BYTES_PER_TOKEN - _size(system), 1500)
    skill = f"# The skill\n\n{_fenced(clip(brief.skill.body, room * 3 // 5))}"
    room = min(room - _size(skill), MOST_EVIDENCE)
    failures = failures_to_show(brief)[: max(room // 2 // SMALLEST_ATTEMPT, 1)]
    passes = passes_to_show(brief, failures)[: len(failures) // 2 + 1]
    criteria = _section("# Criteria\n", _criteria(brief, [*failures, *passes]), room // 6)
    references = _section("# Only in the reference files\n", _references(brief, failures), room // 6)
    tried = _section("# Edits already tried\n", _tried(brief), room // 6)
    task = f"Propose up to {brief.most} edit{'s' * (brief.most > 1)}, for: {', '.join(brief.criteria)}."
    each = (room - _size(criteria + references + tried + task)) // max(len(failures) + len(passes), 1)
    failing, passing = (
        "\n\n".join([f"# {title}", *(_attempt(attempt, brief, each) for attempt in attempts)]) if attempts else ""
        for title, attempts in (("Failing outputs", failures), ("Passing outputs, for contrast", passes))
    )
    request = "\n\n".join(filter(None, (skill, criteria, references, failing, passing, tried, task)))
    messages: list[Message] = [{"role": "system", "content": system}, {"role": "user", "content": request}]
    return Prompt(messages, case_ids([*failures, *passes]))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _fenced(text: str) -> str:
    """In a fence that the text cannot close, so that none of it reads as part of the request."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.strip(chr(10))}\n{fence}"


def _quoted(text: str, size: int) -> str:
    return json.dumps(clip(text, size), ensure_ascii=False)


def _section(title: str, lines: Iterable[str], room: int) -> str:
    """As many of the lines as fit."""
    kept = []
    for line in lines:
        if (room := room - _size(line) - 1) < 0:
            break
        kept.append(line)
    return "\n".join([title, *kept]) if kept else ""


def _criteria(brief: Brief, shown: Sequence[Attempt]) -> Iterable[str]:
    """Those to aim at, then the others, which an edit must not break."""
    known = {criterion.id: criterion for attempt in shown for criterion in attempt.case.criteria}
    for name in dict.fromkeys(name for name in (*brief.criteria, *known) if name in known):
        criterion = known[name]
        varies = any(c.id == name and c != criterion for case in brief.cases.values() for c in case.criteria)
        asks = "differs by case" if varies else _quoted(criterion.requirement, 400)
        tests = f" It tests the rule {_quoted(criterion.rule, 200)}." if criterion.rule else ""
        aim = "improve" if name in brief.criteria else "protect"
        yield f"- {name} ({aim}): {asks}.{tests}"


def _references(brief: Brief, failures: Sequence[Attempt]) -> Iterable[str]:
    about = " ".join(
        f"{criterion.wording} {criterion.rule} {attempt.verdicts[criterion.id].reason}"
        for attempt in failures
        for criterion in attempt.case.criteria
        if attempt.passed(criterion.id) is False
    )
    return (f"- {path}: {_quoted(passage, 500)}" for path, passage in reference_passages(brief.skill, about))


def _tried(brief: Brief) -> Iterable[str]:
    """What helped, then what was aimed at the same criteria, the latest first."""

    def rank(entry: tuple[Edit, Decision | None]) -> tuple[bool, bool]:
        return not (entry[1] and entry[1].status == "kept"), entry[0].criterion not in brief.criteria

    latest_first = reversed(brief.tried)
    for edit, decision in sorted(latest_first, key=rank):
        decision = decision or Decision(edit.id, "undecided")
        effect = "" if decision.effect is None else f"{decision.effect * 100:+.0f} points"
        reason = re.sub(r"\bcase `.*`", "a case", decision.reason)  # the guard may name one that is held out
        notes = "; ".join(filter(None, (edit.criterion, effect, reason)))
        old, new = _quoted(edit.find, 120), _quoted(edit.replace, 240)
        change = f"add {new}" if not edit.find else f"replace {old} with {new}" if edit.replace else f"delete {old}"
        yield f"- {_OUTCOMES[decision.status]} ({notes}): {change}"


def _attempt(attempt: Attempt, brief: Brief, room: int) -> str:
    case, output = attempt.case, attempt.output
    failed = sorted(
        (c for c in case.criteria if attempt.passed(c.id) is False), key=lambda c: c.id not in brief.criteria
    )
    reasons = (
        f"- {c.id}, {_quoted(c.requirement, room // 20)}: {_quoted(attempt.verdicts[c.id].reason, room // 10)}"
        for c in failed
    )
    verdicts = [_section("Failed:", reasons, room // 3)]
    if passed := [name for name in brief.criteria if attempt.passed(name)]:
        verdicts.append(f"Passed: {', '.join(passed)}")
    texts = {  # each with its share of the room
        "The skill's variables": (as_lines(case.skill_values), 1),
        "Earlier turns": ("\n".join(f"{turn['role']}: {turn['content']}" for turn in case.history), 1),
        "Its replies to those turns": ("\n".join(output.replies[:-1]), 1),
        "Input": (case.prompt, 2),
        "Tool calls": (_trace(output.trace), 3),
        "Files afterwards": ("\n".join(f"{path}: {clip(text, 400)}" for path, text in output.files.items()), 1),
        "Output, cut off at its limit" if output.cut_off else "Output": (output.text or "(empty)", 4),
        "Expected": (case.expected or "", 1),
    }
    texts = {label: entry for label, entry in texts.items() if entry[0]}
    left = room - _size("".join(verdicts)) - 45 * len(texts)
    share = max(left // sum(weight for _, weight in texts.values()), 10)
    blocks = [f"{label}:\n{_fenced(clip(text, share * weight))}" for label, (text, weight) in texts.items()]
    return "\n".join(filter(None, ["## Sample", *blocks, *verdicts]))


def _trace(steps: Sequence[Step]) -> str:
    lines = [
        f"{step.tool}({clip(json.dumps(dict(step.arguments), ensure_ascii=False), 200)}) -> {_quoted(step.result, 240)}"
        for step in steps[:STEPS_SHOWN]
    ]
    rest = [f"then: {', '.join(step.tool for step in steps[STEPS_SHOWN:])}"] if steps[STEPS_SHOWN:] else []
    return "\n".join(lines + rest)
