"""The default strategy. It tries one whole revision first, and by what comes of that, patches it or screens edits."""

import asyncio
import itertools
from collections.abc import Awaitable
from typing import Any

from workbench.domain.edits import Decision
from workbench.domain.events import Chosen
from workbench.domain.results import Round
from workbench.domain.samples import Sample, SampleKey
from workbench.engine.session import together
from workbench.search.context import Search
from workbench.search.pooled.belief import Belief
from workbench.search.pooled.evidence import panel_of
from workbench.search.pooled.pace import Pace
from workbench.search.pooled.stages import Stage, next_stage
from workbench.stats.scores import Cells

EDITS_PER_CALL, EDITS_PER_TINY_CALL = 12, 4


class Pooled:
    def __init__(self) -> None:
        self._latest: tuple[tuple[int, int], Belief] | None = None

    async def step(self, search: Search) -> Round | str:
        """A round is any stages that only propose, then one that samples. Each is journalled before it is run."""
        record = search.record
        if not record.rounds:
            return await _first_look(search)
        for number in itertools.count():
            name = f"stage/{search.round}/{number}"
            if f"stage/{search.round}/{number + 1}" in record.choices:
                continue
            if name not in record.choices:
                if isinstance(stage := next_stage(search, await self._belief(search), number), str):
                    return stage
                record.log(Chosen(name, stage))
            samples = await _run_stage(search, name, record.choices[name])
            if record.choices[name]["pairs"]:
                break
        if not samples:
            return "budget"
        belief = await self._belief(search)
        for decision in belief.decisions():
            if _is_news(decision, record.decisions[decision.edit]):
                search.decide(decision)
        return belief.round(search.session.version(belief.best), samples)

    async def _belief(self, search: Search) -> Belief:
        state = (len(search.record.samples), len(search.record.edits))
        if self._latest is None or self._latest[0] != state:
            self._latest = state, await asyncio.to_thread(Belief, search)  # so that a stop is heard meanwhile
        return self._latest[1]


async def _first_look(search: Search) -> Round | str:
    """Samples of the original, to find what fails."""
    if not search.record.select("search"):  # a resumed run has already finished those it planned
        count = Pace(search).first_look
        cases = itertools.cycle(panel_of(search.cases, count, search.settings.seed))
        pairs = [(search.session.original, case) for case in itertools.islice(cases, count)]
    else:
        pairs = [sample.key[:2] for sample in search.record.select("search")]
    cells = Cells(await search.sample(pairs), search.cases, unscored_as=0)
    score = cells.score()
    return Round(search.session.original, *score, rates=cells.rates()) if score else "budget"


async def _run_stage(search: Search, name: str, stage: Stage) -> list[Sample]:
    record = search.record
    asks = [(aims, [record.samples[SampleKey(*key)] for key in shown]) for aims, shown in stage["asks"]]
    work: list[Awaitable[list[Any]]] = [search.sample((version, case) for version, case in stage["pairs"])]
    if record.choices.get("answered") != name:
        most = EDITS_PER_CALL if search.proposer.follows_long_prompts else EDITS_PER_TINY_CALL
        work.append(search.propose_together(name, asks, most, stage["base"]))
    return (await together(work))[0]


def _is_news(decision: Decision, before: Decision) -> bool:
    """A discarded edit's effect drifts a little in every round, which is not worth a line of the journal."""
    settled = decision.status == before.status == "discarded"
    return not settled or abs((decision.effect or 0) - (before.effect or 0)) > 0.01
