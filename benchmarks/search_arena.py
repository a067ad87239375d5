"""Runs the search and the rule audit in this process on the arena, a separate simulator.

python -m benchmarks.search_arena ARENA_FOLDER budgets|varied|audit --seeds 10
"""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from benchmarks.search import measure
from workbench import Study
from workbench.domain.rules import split_rules, without_rules

VARIED = {
    "more clashes": {"clashes": 0.15},
    "small effects": {"gain": (0.3, 1.0), "harm": (0.2, 0.8), "helps": 0.5},
    "more memorising": {"narrow": 0.5, "helps": 0.2, "cases": 12},
    "4 cases": {"cases": 4},
    "near-deterministic": {"rates": (0.03, 0.1, 0.3, 0.97), "case_spread": 4, "gain": (2, 8), "harm": (1, 6)},
}
RULES, AUDIT_CALLS = 20, 400
STRONG, IDLE = 0.04, 0.01  # what a rule must truly be worth, or at most may be


class Arena:
    def __init__(self, folder: str) -> None:
        sys.path.insert(0, folder)
        self.world, self.server, self.product, self.peers = map(
            importlib.import_module, ("world", "server", "product", "peers")
        )

    def study(self, world: Any, folder: str, calls: int) -> Study:
        """The arena's own study and answers, without HTTP."""
        server = SimpleNamespace(world=world, url="")

        def model(role: str) -> Any:
            async def answer(messages: list[dict], schema: dict | None = None) -> str:
                return self.server.Server.answer(
                    server, {"model": role, "messages": messages, "response_format": schema}
                )

            return answer

        path = self.product.write_study(Path(folder), server, budget={"calls": calls}, models={})
        return Study.load(path, Path(folder) / "runs", models={role: model(role) for role in ("target", "proposer")})

    def improve(self, setting: Any, seed: int, calls: int) -> dict:
        world = self.world.World(setting, seed)
        with tempfile.TemporaryDirectory() as folder:
            return measure(self.study(world, folder, calls), lambda skill: change(world, skill))

    def budgets(self, seed: int, budgets: list[int]) -> Iterator[dict]:
        for calls in budgets:
            for setting in self.world.SETTINGS.values():
                if setting.helps:
                    yield {"entry": calls, **self.improve(setting, seed, calls)}

    def varied(self, seed: int, budgets: list[int]) -> Iterator[dict]:
        for name, changes in VARIED.items():
            setting = replace(self.world.SETTINGS["fresh"], **changes)
            world = self.world.World(setting, seed)
            gepa = 100 * change(world, self.peers.gepa_optimize(world, budgets[0]).skill).mean()
            yield {"entry": name, "gepa_lift": gepa, **self.improve(setting, seed, budgets[0])}

    def audit(self, seed: int, _: list[int]) -> Iterator[dict]:
        world = self.world.World(replace(self.world.SETTINGS["fresh"], narrow=0), seed)
        for n in range(RULES - len(self.world.ORIGINAL_LINES)):
            [(_, line)] = world.propose(f"{world.criteria[n % len(world.criteria)]}:slip", 1)
            world.skill += f"{line}\n"
        with tempfile.TemporaryDirectory() as folder:
            study = self.study(world, folder, AUDIT_CALLS)
            run, body = study.audit(progress=False), study.spec.skill.body
            shorter = run.saved.read_text(encoding="utf-8") if run.saved else world.skill
        versions = [without_rules(body, [rule]) for rule in split_rules(body)]
        worth = np.array([-change(world, version).mean() for version in versions])
        rules = pd.DataFrame(run.result["rules"])
        yield {
            "entry": "audit",
            **found(worth, rules.low, rules.high),
            "confirmed_%": 100 * (run.result["shorter"] == "confirmed"),
            "tokens_saved_%": 100 * run.result["tokens_saved"] / run.result["tokens_before"],
            "shorter_lift": 100 * change(world, shorter).mean(),
            "shorter_worse_by_5_%": 100 * (change(world, shorter).mean() < -0.05),
        }
        yield {"entry": "one at a time", **found(worth, *self.one_at_a_time(world, versions))}

    def one_at_a_time(self, world: Any, versions: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Paired t intervals. The whole skill is run five times over, which is about the best split."""
        cases = world.cases[: AUDIT_CALLS // (len(versions) + 5)]
        texts = [world.skill] * 5 + versions
        scores = np.array([[np.mean(self.peers.passes(world, world.act(t + case))) for case in cases] for t in texts])
        return ttest_rel(scores[:5].mean(axis=0, keepdims=True), scores[5:], axis=1).confidence_interval(0.9)


def change(world: Any, skill: str) -> np.ndarray:
    return world.true_rates(skill) - world.true_rates(world.skill)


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
    parser.add_argument("arena")
    parser.add_argument("table", choices=["budgets", "varied", "audit"])
    parser.add_argument("--calls", type=int, nargs="+", default=[300])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    table = getattr(Arena(options.arena), options.table)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    rows = [row for seed in seeds for row in table(seed, options.calls)]
    print(pd.DataFrame(rows).groupby("entry", sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
