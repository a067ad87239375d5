"""Asks the proposer for edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.edits import Decision, Edit
from workbench.domain.samples import Sample
from workbench.domain.skill import Skill
from workbench.models.client import Caller
from workbench.models.messages import Request

FAILURES_SHOWN = 6


@dataclass(frozen=True)
class Brief:
    """All that a proposer may see. It holds nothing of the held-out cases."""

    skill: Skill  # the version to edit
    criteria: Sequence[str]  # to aim at, weakest first
    most: int  # edits wanted
    samples: Sequence[Sample]  # failing and passing, the most telling first
    cases: Mapping[str, Case]
    tried: Sequence[tuple[Edit, Decision | None]]
    seed: int


async def propose(brief: Brief, caller: Caller) -> list[Edit]:
    """Edits that are not yet checked, each knowing which cases its proposer saw. May raise CallFailed."""
    shown = [s for s in brief.samples if any(v.passed is False and v.criterion in brief.criteria for v in s.verdicts)]
    shown = shown[:FAILURES_SHOWN]
    parts = [f"# The skill\n\n{brief.skill.body}", "# Failing outputs"]
    for sample in shown:
        case = brief.cases[sample.key.case]
        failed = zip(case.criteria, sample.verdicts, strict=True)
        reasons = "\n".join(f"- {c.id} ({c.wording}): {v.reason}" for c, v in failed if v.passed is False)
        parts.append(f"Input: {case.prompt}\nOutput: {sample.output.text if sample.output else ''}\nFailed:\n{reasons}")
    parts += [
        "# Already tried",
        *(f"- {d.status if d else 'in trial'}: {edit.replace}" for edit, d in brief.tried[-20:]),
    ]
    parts.append(f"Propose up to {brief.most} edits, for: {', '.join(brief.criteria)}.")
    messages = [
        {"role": "system", "content": Path(__file__).with_name("propose.md").read_text(encoding="utf-8")},
        {"role": "user", "content": "\n\n".join(parts)},
    ]
    seen = tuple(sorted({sample.key.case for sample in shown}))

    def read(reply: Any) -> list[Edit]:
        return [
            Edit(str(e.get("find") or ""), str(e["replace"]), str(e["criterion"]), str(e.get("hypothesis", "")), seen)
            for e in map(dict, reply["edits"][: brief.most])
        ]

    return await caller.ask_json("proposer", Request(messages, _schema(brief)), read)


def _schema(brief: Brief) -> dict[str, Any]:
    text = {"type": "string"}
    fields = {"criterion": {**text, "enum": list(brief.criteria)}, "hypothesis": text, "find": text, "replace": text}
    edit = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    edits = {"type": "array", "items": edit, "maxItems": brief.most}
    return {"type": "object", "properties": {"edits": edits}, "required": ["edits"], "additionalProperties": False}
