"""The default strategy: every sample tries its own mix of edits, so each call informs all of them."""

import asyncio
import math
from itertools import islice

import numpy as np

from workbench.domain.edits import Decision
from workbench.domain.results import Round
from workbench.domain.samples import Sample
from workbench.models import catalogue
from workbench.search.context import Search
from workbench.search.pool_aims import EDITS_PER_CALL, aim_proposals
from workbench.search.pool_evidence import next_cases, panel_of
from workbench.search.pool_plan import design, inclusion
from workbench.search.pool_view import View
from workbench.search.scores import Cells
from workbench.search.session import together

BATCH = 32  # samples in a round, unless that makes too few rounds or too many
FEWEST_ROUNDS, MOST_ROUNDS = 6, 20
LARGEST_BATCH = 400
FIRST_LOOK = 12  # samples of the original
PROPOSALS_PER_SAMPLE = 0.085
FIRST_PROPOSALS = 0.65  # the part that is asked for at once
LAST_PROPOSAL = 0.5  # the progress by which all are asked for, so that the last edits still get a trial
SPARE_PROPOSALS = 3  # calls to try when no edit is left to test
FEWEST_LEFT = 6  # samples, for a new edit to be worth asking for
LOCAL_CASES_PER_VERSION = 4  # a local model takes long to read a new skill text, and keeps the last one
LOCAL_CROWD = 0.2


class Pooled:
    def __init__(self) -> None:
        self._latest: tuple[tuple[int, int], View] | None = None

    async def step(self, search: Search) -> Round | str:
        if not search.record.rounds:
            return await _first_look(search)
        pace = _Pace(search)
        if pace.left < 2:
            return "budget"
        view = await self._view(search)
        if not view.trials.any():
            await _propose(search, view, pace.proposals_due)
        for _ in range(SPARE_PROPOSALS):
            view = await self._view(search)
            if view.in_trial.any() or view.flawless or _Pace(search).left < FEWEST_LEFT:
                break
            await _propose(search, view, 1)
        view, pace = await self._view(search), _Pace(search)
        if not view.in_doubt.any() and not view.flawless:
            return "no_edits" if pace.left >= FEWEST_LEFT else "budget"
        due = pace.proposals_due if view.trials.any() else 0
        count = pace.next_batch(due)
        samples, _ = await together([_sample(search, view, pace, count), _propose(search, view, due)])
        if not samples:
            return "budget"
        view = await self._view(search)
        for decision in view.decisions():
            if _is_news(decision, search.record.decisions[decision.edit]):
                search.decide(decision)
        return view.round(search.session.version(view.best), samples)

    async def _view(self, search: Search) -> View:
        state = (len(search.record.samples), len(search.record.edits))
        if self._latest is None or self._latest[0] != state:
            self._latest = state, await asyncio.to_thread(View, search)  # so that a stop is heard meanwhile
        return self._latest[1]


class _Pace:
    """How the search's budget, counted in samples, is spread over rounds and proposals."""

    def __init__(self, search: Search) -> None:
        record, self._calls_per_sample = search.record, search.session.calls_per_sample()
        self._asked = record.spend.by_role["proposer"]
        spent = len(record.select("search")) + self._asked / self._calls_per_sample
        self.left = search.samples_left()
        if rounds := search.settings.budget.rounds:
            self.left = min(self.left, (rounds + 1 - search.round) * BATCH)
        elif math.isinf(self.left):  # a budget in dollars or hours, before its rate is known
            self.left = BATCH * FEWEST_ROUNDS
        self.total = spent + self.left
        self.progress = spent / max(self.total, 1)
        self._batch = BATCH if rounds else min(max(BATCH, self.total / MOST_ROUNDS), LARGEST_BATCH)
        if not rounds or self.left < (rounds + 1 - search.round) * BATCH:
            self._batch = min(self._batch, max(self.total / FEWEST_ROUNDS, 6))

    @property
    def proposals_due(self) -> int:
        # Beyond a few rounds' worth, more samples should mostly measure better, not try more.
        usual = BATCH * (FEWEST_ROUNDS + 2)
        planned = max(PROPOSALS_PER_SAMPLE * min(self.total, math.sqrt(self.total * usual)), 2)
        first = FIRST_PROPOSALS * min(planned, PROPOSALS_PER_SAMPLE * usual)
        due = np.interp(self.progress, (self._batch / self.total, LAST_PROPOSAL), (first, planned))
        return max(round(min(due - self._asked, first)), 0) if self.left > 1.5 * self._batch else 0

    def next_batch(self, proposals: int) -> int:
        left = self.left - proposals / self._calls_per_sample
        return int(left if left < 1.4 * self._batch else self._batch)


async def _first_look(search: Search) -> Round | str:
    """Samples of the original, to find what fails."""
    total = _Pace(search).total
    count = int(min(max(FIRST_LOOK, total / MOST_ROUNDS), max(total / 5, 4), LARGEST_BATCH))
    cases = panel_of(search.cases, total, search.settings.seed)
    pairs = [(search.session.original, cases[n % len(cases)]) for n in range(count)]
    samples = await search.session.ensure(pairs, "search")
    search.require_scored()
    cells = Cells(samples, search.cases, unscored_as=0)
    score = cells.score()
    return Round(search.session.original, *score, rates=cells.rates()) if score else "budget"


async def _propose(search: Search, view: View, calls: int) -> list[Sample]:
    rng = search.rng(1, search.record.spend.by_role["proposer"])
    briefs = aim_proposals(view.room(), search.themes, view.samples, view.likeness(), rng)
    if catalogue.is_tiny(search.settings.models.for_role("proposer")):
        calls = min(calls, 1)  # it takes several calls to answer one brief
    asked = list(islice(briefs, int(min(calls, search.calls_left()))))
    await together(search.propose(aims, EDITS_PER_CALL, shown, view.best) for aims, shown in asked)
    return []


async def _sample(search: Search, view: View, pace: _Pace, count: int) -> list[Sample]:
    rng, local = search.rng(2), catalogue.is_small(search.settings.models.target)
    shares = inclusion(view.outlook, view.in_trial, pace.progress, LOCAL_CROWD if local else 1)
    sharing = LOCAL_CASES_PER_VERSION if local else 1
    versions = design(shares, view.layout, math.ceil(count / sharing), rng)
    if local:  # versions that begin alike follow one another
        versions.sort(key=lambda version: [name not in version for name in view.layout.ids])
    cases = next_cases(panel_of(search.cases, pace.total, search.settings.seed), view.samples, count, rng)
    return await search.sample((versions[n // sharing], case) for n, case in enumerate(cases))


def _is_news(decision: Decision, before: Decision) -> bool:
    """A discarded edit's effect drifts a little in every round, which is not worth a line of the journal."""
    settled = decision.status == before.status == "discarded"
    return not settled or abs((decision.effect or 0) - (before.effect or 0)) > 0.01
