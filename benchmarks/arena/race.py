"""Races optimisers on simulated worlds: what each truly gained, and what it claimed."""

import contextlib
import time
from functools import partial

import pandas as pd

from benchmarks.arena import peers, product
from benchmarks.arena.server import Server
from benchmarks.arena.world import SETTINGS, VARIED, Setting, World

OPTIMISERS = {
    "workbench": product.improve,
    "stepwise": partial(product.improve, strategy="stepwise"),
    "gepa": peers.gepa_optimize,
    "plain": peers.plain_loop,
    "untested": peers.keep_everything,
}
WORLDS = SETTINGS | VARIED
GROUPS = {
    "general": ["fresh", "mature", "few", "traps", "sparse"],
    "topical": ["knowledge", "handbook", "misleading"],
    "unwinnable": ["futile", "inert"],
    "varied": list(VARIED),
}


def run(entry: str, setting: Setting, seed: int, latency: float | None = None) -> dict[str, float]:
    """An entry is an optimiser and its budget of calls, such as `gepa:600`. With a latency, calls go over HTTP."""
    optimiser, budget = entry.split(":")
    world = World(setting, seed)
    with contextlib.ExitStack() as stack:
        served = [] if latency is None else [stack.enter_context(Server(world, latency))]
        start = time.perf_counter()
        outcome = OPTIMISERS[optimiser](world, int(budget), *served)
        seconds = time.perf_counter() - start
    change = world.true_change(outcome.skill)
    lift, interval = change.mean(), outcome.interval
    return {
        "true_lift": 100 * lift,
        "overclaim": 100 * (outcome.claimed_lift - lift),
        "win_%": 100.0 * outcome.claims_win,
        "false_win_%": 100.0 * (outcome.claims_win and lift <= 0),
        "harmed_%": 100.0 * (lift < -0.01),
        "regressed_%": 100.0 * (change.min() < -0.05),
        "covered_%": 100.0 * (interval[0] <= lift <= interval[1]) if interval else float("nan"),
        "lines_added": len(world.rules_in(outcome.skill)),
        "calls": world.calls.total(),
        "proposer_calls": world.calls["proposer"],
        "seconds": seconds,
    }


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means for each world and each whole group, with the standard error of the true lift across seeds."""
    whole = {group: names for group, names in GROUPS.items() if set(names) <= set(runs["world"])}
    groups = (runs[runs["world"].isin(names)].assign(world=group) for group, names in whole.items())
    by_entry = pd.concat([runs, *groups]).groupby(["world", "entry"], sort=False)
    table = by_entry.mean().drop(columns="seed")
    table.insert(1, "+-", by_entry.apply(lambda rows: rows.groupby("seed")["true_lift"].mean().sem()))
    return table
