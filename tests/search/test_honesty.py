"""Seeded checks that wins are real and intervals hold, against a simulation whose truth is known."""

import asyncio

import numpy as np
import pytest

from benchmarks.search import STEADY, measure
from tests.support.simulation import Conditions, Simulation
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Sample, SampleKey, Verdict
from workbench.stats.scores import Cells, lift


def race(tmp_path, conditions, seeds):
    worlds = [Simulation(conditions, seed) for seed in range(seeds)]
    studies = [world.study(tmp_path / str(world.seed), budget={"calls": 200}) for world in worlds]
    rows = [measure(study, world.true_change) for study, world in zip(studies, worlds, strict=True)]
    return {key: np.array([row[key] for row in rows], dtype=float) for key in rows[0]}


def test_where_nothing_helps_nothing_wins(tmp_path):
    runs = race(tmp_path, Conditions(helps=0, memorises=0.4), 20)
    assert np.count_nonzero(runs["win_%"]) <= 2
    assert np.count_nonzero(runs["harmed_%"]) <= 3


def test_where_edits_help_the_gain_is_found_and_reported_truly(tmp_path):
    runs = race(tmp_path, Conditions(), 20)
    assert runs["true_lift"].mean() > 20
    assert abs(runs["overclaim"].mean()) < 4
    assert np.nanmean(runs["covered_%"]) >= 70
    assert runs["win_%"].mean() >= 70


@pytest.mark.parametrize(
    ("conditions", "repeats"),
    [(Conditions(cases=12), 2), (Conditions(cases=3), 10), (Conditions(cases=6, **STEADY), 2)],
    ids=["usual", "few cases", "near-deterministic"],
)
@pytest.mark.parametrize("size", [0, 1.5])
def test_the_confirmations_interval_covers_the_truth(conditions, repeats, size):
    async def cells(world, skill):
        samples = []
        for case in list(range(conditions.cases)) * repeats:
            output = await world.target([{"content": skill}, {"content": f"item {case}"}])
            verdicts = tuple(Verdict(name, float(f"{name}=1" in output)) for name in world.names)
            samples.append(Sample(SampleKey("", str(case), 0), "confirm", 0, None, None, verdicts))
        criteria = tuple(Criterion(name, "contains") for name in world.names)
        return Cells(samples, {sample.key.case: Case(sample.key.case, "", criteria) for sample in samples})

    async def trial(seed):
        world = Simulation(conditions, seed, [(0, size), (1, size)])
        change = lift(await cells(world, ""), await cells(world, world.skill))
        return change.low <= -world.true_lift("") <= change.high, change.low > 0

    async def trials():
        return [await trial(seed) for seed in range(300)]

    covered, won = np.mean(asyncio.run(trials()), axis=0)
    assert covered >= 0.85
    assert won > 0.4 if size else won <= 0.07
