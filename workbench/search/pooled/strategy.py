"""The default strategy: every sample tries its own mix of edits, so each call informs all of them."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Sequence
from typing import Any, TypedDict

import numpy as np

from workbench.domain.edits import Decision
from workbench.domain.results import Round
from workbench.domain.samples import Sample, SampleKey
from workbench.engine.session import together
from workbench.models import catalogue
from workbench.search.context import Search
from workbench.search.pooled.aims import EDITS_PER_CALL, aim_proposals
from workbench.search.pooled.belief import View
from workbench.search.pooled.choice import design, inclusion
from workbench.search.pooled.evidence import next_cases, panel_of
from workbench.stats.scores import Cells

BATCH = 32  # samples in a round, unless that makes too few rounds or too many
FEWEST_ROUNDS, MOST_ROUNDS = 6, 20
LARGEST_BATCH = 400
FIRST_LOOK = 12  # samples of the original
PROPOSALS_PER_SAMPLE = 0.085
TINY_PROPOSER_CALLS = 2  # times as many, since it takes about two calls to write one edit
FIRST_PROPOSALS = 0.65  # the part that is asked for at once
LAST_PROPOSAL = 0.5  # the progress by which all are asked for, so that the last edits still get a trial
SPARE_PROPOSALS = 3  # calls to try when no edit is left to test
FEWEST_LEFT = 6  # samples, for a new edit to be worth asking for
LOCAL_CASES_PER_VERSION = 4  # a local model takes long to read a new skill text, and keeps the last one
LOCAL_FEWEST_VERSIONS = 4  # in a round, down to two cases each
LOCAL_CROWD = 0.2


class Stage(TypedDict):
    base: Sequence[str]  # the edits of the version that the proposer is shown
    asks: list[tuple[list[str], list[SampleKey]]]  # for each proposer call: its aims, and the samples to show
    pairs: list[tuple[str, str]]  # for each sample: its version and case


class Pooled:
    def __init__(self) -> None:
        self._latest: tuple[tuple[int, int], View] | None = None

    async def step(self, search: Search) -> Round | str:
        """A round is any stages that only propose, then one that samples. Each is journalled before it is run."""
        record = search.record
        if not record.rounds:
            return await _first_look(search)
        for number in itertools.count():
            name = f"stage/{search.round}/{number}"
            if f"stage/{search.round}/{number + 1}" in record.notes:
                continue
            if name not in record.notes:
                if isinstance(stage := _next_stage(search, await self._view(search), number), str):
                    return stage
                record.log("note", key=name, value=stage)
            samples = await _run_stage(search, name, record.notes[name])
            if record.notes[name]["pairs"]:
                break
        if not samples:
            return "budget"
        view = await self._view(search)
        for decision in view.decisions():
            if _is_news(decision, record.decisions[decision.edit]):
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
        tiny = catalogue.is_tiny(search.settings.models.for_role("proposer"))
        self._proposals_per_sample = PROPOSALS_PER_SAMPLE * (TINY_PROPOSER_CALLS if tiny else 1)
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
        planned = max(self._proposals_per_sample * min(self.total, math.sqrt(self.total * usual)), 2)
        first = FIRST_PROPOSALS * min(planned, self._proposals_per_sample * usual)
        due = np.interp(self.progress, (self._batch / self.total, LAST_PROPOSAL), (first, planned))
        return max(round(min(due - self._asked, first)), 0) if self.left > 1.5 * self._batch else 0

    def next_batch(self, proposals: int) -> int:
        left = self.left - proposals / self._calls_per_sample
        return max(int(left if left < 1.4 * self._batch else self._batch), 1)


async def _first_look(search: Search) -> Round | str:
    """Samples of the original, to find what fails."""
    if not search.record.select("search"):  # a resumed run has already finished those it planned
        total = _Pace(search).total
        count = int(min(max(FIRST_LOOK, total / MOST_ROUNDS), max(total / 5, 4), LARGEST_BATCH))
        cases = panel_of(search.cases, total, search.settings.seed)
        pairs = [(search.session.original, cases[n % len(cases)]) for n in range(count)]
    else:
        pairs = [sample.key[:2] for sample in search.record.select("search")]
    cells = Cells(await search.sample(pairs), search.cases, unscored_as=0)
    score = cells.score()
    return Round(search.session.original, *score, rates=cells.rates()) if score else "budget"


def _next_stage(search: Search, view: View, number: int) -> Stage | str:
    pace, rng = _Pace(search), search.rng(1, number)
    if pace.left < 2:
        return "budget"
    due, begun = 0 if search.proposer_failure else pace.proposals_due, view.trials.any()
    idle = not (view.in_trial.any() or view.flawless or search.proposer_failure) and pace.left >= FEWEST_LEFT
    if (not begun and not number) or (idle and number < SPARE_PROPOSALS):
        return Stage(base=view.best, asks=_asks(search, view, 1 if begun else max(due, 1), rng), pairs=[])
    if not view.in_doubt.any() and not view.flawless:
        return "no_edits" if pace.left >= FEWEST_LEFT else "budget"
    asks = _asks(search, view, due if begun else 0, rng)
    return Stage(base=view.best, asks=asks, pairs=_pairs(search, view, pace, pace.next_batch(len(asks)), rng))


async def _run_stage(search: Search, name: str, stage: Stage) -> list[Sample]:
    record = search.record
    asks = [(aims, [record.samples[SampleKey(*key)] for key in shown]) for aims, shown in stage["asks"]]
    work: list[Awaitable[list[Any]]] = [search.sample((version, case) for version, case in stage["pairs"])]
    if record.notes.get("answered") != name:
        work.append(search.propose_together(name, asks, EDITS_PER_CALL, stage["base"]))
    return (await together(work))[0]


def _asks(search: Search, view: View, calls: int, rng: np.random.Generator) -> list[tuple[list[str], list[SampleKey]]]:
    if catalogue.is_tiny(search.settings.models.for_role("proposer")):
        calls = min(calls, 1)  # it takes several calls to answer one brief
    briefs = aim_proposals(view.room(), search.themes, view.samples, view.likeness(), rng)
    asked = itertools.islice(briefs, int(min(calls, search.calls_left())))
    return [(aims, [sample.key for sample in shown]) for aims, shown in asked]


def _pairs(search: Search, view: View, pace: _Pace, count: int, rng: np.random.Generator) -> list[tuple[str, str]]:
    local = catalogue.is_small(search.settings.models.target)
    shares = inclusion(view.outlook, view.in_trial, pace.progress, LOCAL_CROWD if local else 1)
    sharing = int(np.clip(count // LOCAL_FEWEST_VERSIONS, 2, LOCAL_CASES_PER_VERSION)) if local else 1
    wanted = math.ceil(count / sharing)
    shares = np.maximum(shares, (view.in_trial & (view.trials == 0)) / wanted)  # no new edit waits for its turn
    shares[view.anchors & view.outlook.kept] = 1
    mixes = design(shares, view.layout, wanted, rng)
    if local:  # versions that begin alike follow one another
        mixes.sort(key=lambda mix: [name not in mix for name in view.layout.ids])
    versions = [search.session.version(mix) for mix in mixes]
    cases = next_cases(panel_of(search.cases, pace.total, search.settings.seed), view.samples, count, rng)
    return [(versions[n // sharing], case) for n, case in enumerate(cases)]


def _is_news(decision: Decision, before: Decision) -> bool:
    """A discarded edit's effect drifts a little in every round, which is not worth a line of the journal."""
    settled = decision.status == before.status == "discarded"
    return not settled or abs((decision.effect or 0) - (before.effect or 0)) > 0.01
