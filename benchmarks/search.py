"""Runs the search on simulated models, and prints what it truly gained beside what it claimed.

python -m benchmarks.search --seeds 20
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.simulation import Conditions, Simulation
from workbench import Study

STEADY = {"noise": 0.05, "size": 2.5, "reach": 0.6, "quirks": 0.3}
WORLDS = {
    "plain": Conditions(),
    "small effects": Conditions(size=0.5),
    "memorising": Conditions(cases=12, helps=0.2, memorises=0.5),
    "4 cases": Conditions(cases=4),
    "4,000 cases": Conditions(cases=4000),
    "one-case criteria": Conditions(cases=10, own_criteria=True),
    "graded, weighted": Conditions(graded=True),
    "noisy judge": Conditions(misjudged=0.15),
    "rewordings": Conditions(rewords=0.6),
    "near-deterministic": Conditions(**STEADY),
    "edits that interact": Conditions(interplay=0.3, size=0.9),
    "sweeping edits": Conditions(sweeps=0.06, size=1.0, helps=0.2, harms=0.4),
    "nothing helps": Conditions(helps=0),
    "nothing helps, near-deterministic": Conditions(helps=0, **STEADY),
}


def measure(study: Study, true_change: Callable[[str], np.ndarray], weights: np.ndarray | None = None) -> dict:
    """One improve run against the truth, in points and per cent."""
    started = time.process_time()
    run = study.improve(progress=False)
    seconds = time.process_time() - started
    change = true_change(run.saved.read_text(encoding="utf-8") if run.saved else study.spec.skill.text)
    lift, won = np.average(change, weights=weights), run.verdict == "improved"
    return {
        "true_lift": 100 * lift,
        "overclaim": 100 * (run.lift - lift) if run.saved else 0,
        "win_%": 100 * won,
        "false_win_%": 100 * (won and lift <= 0),
        "harmed_%": 100 * (lift < -0.01),
        "regressed_%": 100 * (change.min() < -0.05),
        "covered_%": 100 * (run.lift_interval[0] <= lift <= run.lift_interval[1]) if run.saved else np.nan,
        "edits": run.result["edits_kept"] if run.saved else 0,
        "proposer_calls": run.record.spend.by_role["proposer"],
        "cpu_seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--strategy", default="pooled")
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    rows = []
    for name in options.worlds:
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            world = Simulation(WORLDS[name], seed)
            with tempfile.TemporaryDirectory() as folder:
                study = world.study(Path(folder), strategy=options.strategy, budget={"calls": options.calls})
                rows.append({"world": name, **measure(study, world.true_change, world.weights)})
    print(pd.DataFrame(rows).groupby("world", sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
