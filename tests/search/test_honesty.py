"""Seeded checks that wins are real and intervals hold, against a simulation whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.arena import race
from benchmarks.arena.peers import passes
from benchmarks.arena.world import SETTINGS
from tests.support import worlds
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Sample, SampleKey, Verdict
from workbench.stats.scores import Cells, lift


def mean_of(setting, seeds, entry="workbench:200"):
    return pd.DataFrame([race.run(entry, setting, seed) for seed in range(seeds)]).mean()


def test_where_nothing_helps_nothing_wins():
    runs = mean_of(replace(worlds.PLAIN, helps=0, narrow=0.4), 20)
    assert runs["win_%"] <= 10
    assert runs["harmed_%"] <= 15


def test_where_edits_help_the_gain_is_found_and_reported_truly():
    runs = mean_of(worlds.PLAIN, 20)
    assert runs["true_lift"] > 20
    assert abs(runs["overclaim"]) < 4
    assert runs["covered_%"] >= 70
    assert runs["win_%"] >= 70


def test_where_each_edit_teaches_one_topic_many_are_kept():
    runs = mean_of(SETTINGS["knowledge"], 4, "workbench:300")
    assert runs["true_lift"] > 20
    assert runs["lines_added"] > 15


def test_stepwise_keeps_edits_that_often_help():
    assert mean_of(replace(worlds.PLAIN, helps=0.8), 6, "stepwise:300")["true_lift"] > 15


@pytest.mark.parametrize(
    ("changes", "repeats"),
    [({"cases": 12}, 2), ({"cases": 3}, 10), ({"cases": 6, "case_spread": 4}, 2)],
    ids=["usual", "few cases", "near-deterministic"],
)
@pytest.mark.parametrize("size", [0, 4])
def test_the_confirmations_interval_covers_the_truth(changes, repeats, size):
    def cells(world, skill):
        samples = []
        for case in world.cases * repeats:
            verdicts = tuple(map(Verdict, world.criteria, passes(world, world.act(skill + case))))
            samples.append(Sample(SampleKey("", case, 0), "confirm", 0, None, None, verdicts))
        criteria = tuple(Criterion(name, "contains") for name in world.criteria)
        return Cells(samples, {case: Case(case, "", criteria) for case in world.cases})

    def trial(seed):
        world = worlds.world(seed, dilution=0, clashes=0, **changes)
        better = "\n".join([world.skill, world.plant(0, size), world.plant(1, size)])
        change = lift(cells(world, world.skill), cells(world, better))
        return change.low <= world.true_change(better).mean() <= change.high, change.low > 0

    covered, won = np.mean([trial(seed) for seed in range(300)], axis=0)
    assert covered >= 0.85
    assert won > 0.4 if size else won <= 0.07
