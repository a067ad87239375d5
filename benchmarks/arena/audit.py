"""The rule audit against leaving out one rule at a time: python -m benchmarks.arena.audit --seeds 20"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from benchmarks.arena.peers import passes
from benchmarks.arena.product import make_study
from benchmarks.arena.world import ORIGINAL_LINES, SETTINGS, World
from workbench.domain.rules import split_rules, without_rules

RULES, CALLS = 20, 400
STRONG, IDLE = 0.04, 0.01  # what a rule must truly be worth, or at most may be


def audit(seed: int) -> Iterator[dict]:
    world = World(replace(SETTINGS["fresh"], narrow=0), seed)
    for n in range(RULES - len(ORIGINAL_LINES)):
        [(_, line)] = world.propose(f"{world.criteria[n % len(world.criteria)]}:slip", 1)
        world.skill += f"{line}\n"
    with tempfile.TemporaryDirectory() as folder:
        study = make_study(world, Path(folder), budget={"calls": CALLS})
        run, body = study.audit(cut_untested=True, progress=False), study.spec.skill.body
        shorter = run.saved.read_text(encoding="utf-8") if run.saved else world.skill
    versions = [without_rules(body, [rule]) for rule in split_rules(body)]
    worth = np.array([-world.true_change(version).mean() for version in versions])
    rules, lift = pd.DataFrame(run.result["rules"]), world.true_change(shorter).mean()
    yield {
        "entry": "audit",
        **found(worth, rules.low, rules.high),
        "confirmed_%": 100 * (run.result["shorter"] == "confirmed"),
        "tokens_saved_%": 100 * run.result["tokens_saved"] / run.result["tokens_before"],
        "shorter_lift": 100 * lift,
        "shorter_worse_by_5_%": 100 * (lift < -0.05),
    }
    yield {"entry": "one at a time", **found(worth, *one_at_a_time(world, versions))}


def one_at_a_time(world: World, versions: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Paired t intervals. The whole skill is run five times over, which is about the best split."""
    cases = world.cases[: CALLS // (len(versions) + 5)]
    texts = [world.skill] * 5 + versions
    scores = np.array([[np.mean(passes(world, world.act(text + case))) for case in cases] for text in texts])
    return ttest_rel(scores[:5].mean(axis=0, keepdims=True), scores[5:], axis=1).confidence_interval(0.9)


def found(worth: np.ndarray, low: Any, high: Any) -> dict:
    rightly = np.where(worth > 0, low > 0, high < 0)
    strong, idle = abs(worth) >= STRONG, abs(worth) < IDLE
    return {
        "strong": strong.sum(),
        "strong_found": (rightly & strong).sum(),
        "idle": idle.sum(),
        "idle_marked": (((low > 0) | (high < 0)) & idle).sum(),
        "covered_%": 100 * np.mean((low <= worth) & (worth <= high)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    rows = [row for seed in range(parser.parse_args().seeds) for row in audit(seed)]
    print(pd.DataFrame(rows).groupby("entry", sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
