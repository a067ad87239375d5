"""Shows a model a list of skills and a query. The output is the name of the skill that it picks."""

import random
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.description import one_line
from workbench.domain.samples import Output
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.models import catalogue
from workbench.models.client import Caller
from workbench.models.json_reply import read_json
from workbench.models.messages import Reply, Request
from workbench.models.prompts import read_turns
from workbench.runners.runner import Runner

NO_SKILL = "none"


class TriggerRunner(Runner):
    def __init__(self, spec: StudySpec, rivals: Mapping[str, str]) -> None:
        super().__init__(spec)
        self.rivals = dict(rivals)
        self._one_order = catalogue.abilities(spec.settings.models.target).local

    @property
    def identity(self) -> Any:
        return [self.rivals, self.spec.settings.seed]

    async def run(self, skill: Skill, case: Case, caller: Caller) -> Output:
        listed = {**self.rivals, skill.name: one_line(skill.parts[self.spec.part])}
        names = self._order(list(listed), case)
        instructions = str(read_turns(Path(__file__).with_name("trigger.md"))[0]["content"])
        system = instructions.replace("{skills}", "\n".join(f"- {name}: {listed[name]}" for name in names))
        choices = {name.casefold(): name for name in (NO_SKILL, *names)}
        choice = {"type": "string", "enum": list(choices.values())}
        schema = {
            "type": "object",
            "properties": {"skill": choice},
            "required": ["skill"],
            "additionalProperties": False,
        }
        request = Request([{"role": "system", "content": system}, {"role": "user", "content": case.prompt}], schema)

        def read(reply: Reply) -> Output:
            if reply.withheld:  # it loaded no skill
                return Output(NO_SKILL, reply.cut_off, withheld=reply.withheld)
            return Output(choices[str(read_json(reply)["skill"]).strip().casefold()])

        return await caller.ask_until("target", request, read)

    def _order(self, names: list[str], case: Case) -> list[str]:
        """Models favour some places in a list, so each query has its own order, the same for every version.

        A local model would read the whole list again for each order, so it gets just one.
        """
        seed = f"{self.spec.settings.seed}/{'' if self._one_order else case.id}"
        return random.Random(seed).sample(names, len(names))
