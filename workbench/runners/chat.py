"""Runs a skill as the system prompt of one reply."""

from workbench.domain.cases import Case
from workbench.domain.samples import Output
from workbench.domain.skill import Skill
from workbench.models.client import Caller
from workbench.models.messages import Message, Request
from workbench.runners.runner import Runner


class ChatRunner(Runner):
    async def run(self, skill: Skill, case: Case, caller: Caller) -> Output:
        reply = await caller.ask("target", Request(conversation(skill.body, case)))
        return Output(reply.text, reply.cut_off, reply.output_tokens, reply.seconds)


def conversation(instructions: str, case: Case) -> list[Message]:
    system = [{"role": "system", "content": instructions.strip()}] if instructions.strip() else []
    return [*system, *case.history, {"role": "user", "content": case.prompt}]
