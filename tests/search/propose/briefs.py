"""Briefs made by hand, and a caller that records what it is asked."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

from workbench.criteria.checks import run_check
from workbench.domain.cases import Case
from workbench.domain.samples import Output, Sample, SampleKey
from workbench.domain.settings import ModelSettings
from workbench.domain.skill import Skill
from workbench.models import catalogue
from workbench.models.messages import Reply
from workbench.search.propose.request import Brief, propose

BODY = "# Notes\n\n- Repeat the “request”\n  in full.\n- Be brief.\n"


def make_brief(rows, aims, *, most=4, tried=(), body=BODY, references=None):
    """Each row is (case, output or its text)."""
    outputs = [(case, Output(output) if isinstance(output, str) else output) for case, output in rows]
    samples = [
        Sample(
            SampleKey("v", case.id, n), "search", 0, out, None, tuple(run_check(c, case, out) for c in case.criteria)
        )
        for n, (case, out) in enumerate(outputs)
    ]
    skill = Skill(Path("notes.md"), body, references=references or {})
    return Brief(skill, aims, most, samples, {case.id: case for case, _ in rows}, tried, seed=0)


def case(name, *criteria, **fields):
    return Case(name, fields.pop("input", f"input {name}"), criteria, **fields)


class RecordingCaller:
    def __init__(self, model, replies):
        abilities = catalogue.abilities(ModelSettings.model_validate(model))
        self.client = SimpleNamespace(model=lambda role: SimpleNamespace(abilities=abilities))
        self.replies, self.requests = iter(replies), []

    async def ask(self, role, request):
        self.requests.append(request)
        reply = next(self.replies)
        return Reply(reply) if isinstance(reply, str) else reply

    async def ask_json(self, role, request, read):
        self.requests.append(request)
        return read(next(self.replies))


def run(brief, *replies, model="embedded"):
    """The edits, and the requests that were sent."""
    caller = RecordingCaller(model, replies)
    return asyncio.run(propose(brief, caller)), caller.requests
