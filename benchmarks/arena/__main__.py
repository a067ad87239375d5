"""python -m benchmarks.arena workbench:300 gepa:300 --worlds general knowledge --seeds 40

gepa needs `pip install gepa`.
"""

import argparse
import itertools
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd

from benchmarks.arena import race
from benchmarks.arena.world import SETTINGS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="+", help=f"each NAME:CALLS, from {', '.join(race.OPTIMISERS)}")
    parser.add_argument("--worlds", nargs="+", choices=[*race.WORLDS, *race.GROUPS], default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--latency", type=float, help="seconds for each call, over HTTP; not for plain or untested")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--csv", help="a file for the row of each run")
    options = parser.parse_args()
    worlds = [world for name in options.worlds for world in race.GROUPS.get(name, [name])]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    runs = pd.DataFrame(itertools.product(worlds, options.entries, seeds), columns=["world", "entry", "seed"])
    os.environ.update(OPENBLAS_NUM_THREADS="1", LITELLM_LOCAL_MODEL_COST_MAP="True")
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        settings, latencies = runs["world"].map(race.WORLDS), itertools.repeat(options.latency)
        runs = runs.join(pd.DataFrame(pool.map(race.run, runs["entry"], settings, runs["seed"], latencies)))
    if options.csv:
        runs.to_csv(options.csv, index=False)
    print(race.summarise(runs).round(1).to_string())


if __name__ == "__main__":
    main()
