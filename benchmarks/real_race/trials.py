"""Runs and scores a study's cases outside a run, with the workbench's own runner, models and checks."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from workbench import Study
from workbench.criteria.checks import run_check
from workbench.domain.cases import Case
from workbench.domain.results import Spend
from workbench.domain.samples import Output, Verdict
from workbench.models.background import background_loop
from workbench.models.client import Caller, Client
from workbench.models.messages import Request

TINY_PROPOSER_TOKENS = 200
PROPOSER_TOKENS = 4000
T = TypeVar("T")


@dataclass(frozen=True)
class Trial:
    case: Case
    output: Output
    verdicts: list[Verdict]

    @property
    def score(self) -> float:
        criteria = self.case.criteria
        earned = sum(each.weight for each, verdict in zip(criteria, self.verdicts, strict=True) if verdict.passed)
        return earned / sum(each.weight for each in criteria)

    @property
    def feedback(self) -> str:
        """The criteria and reasons that the workbench's proposer is told too."""
        pairs = zip(self.case.criteria, self.verdicts, strict=True)
        failed = [f"{criterion.wording}: {verdict.reason}" for criterion, verdict in pairs if not verdict.passed]
        return f"Failed. {' '.join(failed)}" if failed else "Correct."


class Trials:
    """One entry's calls. Requests that are handed off go in `folder`/handoff."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.spec, self._runner = study.spec, study.plan.runner
        self._client = Client(self.spec.settings, self.spec.folder, Spend(), lambda call: None, folder)
        self._caller = Caller(self._client, "race")
        self.sent: list[tuple[str, Case]] = []
        self._proposals = 0

    @property
    def calls(self) -> int:
        return len(self.sent) + self._proposals

    def run(self, text: str, case: Case) -> Trial:
        self.sent.append((text, case))
        output = _wait(self._runner.run(self.spec.skill.with_body(text), case, self._caller))
        return Trial(case, output, [run_check(criterion, case, output) for criterion in case.criteria])

    def propose(self, prompt: str) -> str:
        self._proposals += 1
        abilities = self._client.model("proposer").abilities
        defaults = {}
        if abilities.local:
            tokens = PROPOSER_TOKENS if abilities.follows_long_prompts else TINY_PROPOSER_TOKENS
            defaults = {"max_tokens": tokens, "seed": 1000 * self.spec.settings.seed + self.calls}
        request = Request([{"role": "user", "content": prompt}], defaults=defaults)
        return _wait(self._caller.ask("proposer", request)).text


def _wait(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, background_loop()).result()
