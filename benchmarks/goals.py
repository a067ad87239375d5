"""Measures the workbench's own overheads, each against its yardstick."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.endpoint import endpoint
from tests.support.studies import make_study, write_study
from workbench.models.background import background_loop
from workbench.models.provider import load_litellm

WORKBENCH = (sys.executable, "-m", "workbench")
Row = tuple[str, str]


class Usage(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(*command: object, cwd: Path | None = None) -> Usage:
    """Run a command, which must succeed."""
    offline = {**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    start = time.perf_counter()
    words = [*map(str, command)]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=offline, cwd=cwd)
    assert process.stderr is not None
    complaints = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed: {complaints.decode()[-2000:]}")
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def start_up(folder: Path) -> Iterator[Row]:
    def seconds(*command: object) -> float:
        return statistics.median(measure(*command).seconds for _ in range(5))

    study = write_study(folder, 30, models={"target": "openai/gpt-5.4-mini"})
    litellm = seconds(sys.executable, "-c", "import litellm")
    commands = {
        "import workbench": (sys.executable, "-c", "import workbench"),
        "--help": (*WORKBENCH, "--help"),
        "check": (*WORKBENCH, "check", study),
    }
    for name, command in commands.items():
        taken = seconds(*command)
        yield f"`{name}`", f"{taken:.2f} s, {taken / litellm:.0%} of importing litellm ({litellm:.1f} s)"


def cpu_per_sample(folder: Path, samples: int = 640) -> Iterator[Row]:
    async def bare_calls() -> None:
        async def worker(number: int) -> None:
            messages = [{"role": "system", "content": "# Notes"}, {"role": "user", "content": f"request {number}"}]
            for _ in range(samples // 32):
                await load_litellm().acompletion(**model, api_key="none", messages=messages, max_retries=0)

        await asyncio.gather(*map(worker, range(32)))

    def milliseconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return 1000 * (time.process_time() - start) / samples

    with endpoint() as model:
        study = make_study(folder, samples, models={"target": model}, repeats=1, budget={"calls": samples})
        turns = [
            (
                milliseconds(lambda: asyncio.run_coroutine_threadsafe(bare_calls(), background_loop()).result()),
                milliseconds(lambda: study.baseline(progress=False)),
            )
            for _ in range(4)
        ]
    bare, ours = map(statistics.median, zip(*turns[1:], strict=True))  # the first turn warms up
    yield "CPU for a scored, journalled sample", f"{ours:.1f} ms, {ours / bare:.2f} times a bare call ({bare:.1f} ms)"


def wall_time(folder: Path, samples: int = 2000, at_once: int = 64) -> Iterator[Row]:
    ideal = samples / at_once
    load_litellm()
    for interface in ("Python", "command"):
        with endpoint(latency=1) as model:
            keys = {"models": {"target": model}, "repeats": 1, "concurrency": at_once, "budget": {"calls": samples}}
            study, start = make_study(folder, samples, **keys), time.perf_counter()
            if interface == "Python":
                study.baseline(progress=False)
            else:
                measure(*WORKBENCH, "baseline", study.spec.path, "--runs-dir", study.runs_dir)
            taken = time.perf_counter() - start
        what = f"{samples:,} samples at 1 s, {at_once} at once, one call of 20 s ({interface})"
        yield what, f"{taken:.1f} s, {taken / ideal - 1:.0%} over the ideal"


def growth(folder: Path, sizes: tuple[int, ...] = (10_000, 100_000)) -> Iterator[Row]:
    for samples in sizes:
        study = write_study(folder / str(samples), 1000, repeats=samples // 1000, budget={"calls": samples})
        command = (*WORKBENCH, "baseline", study, "--runs-dir", study / "runs", "--name", "large")
        first, again = measure(*command), measure(*command)
        calls = (study / "runs/large/journal.jsonl").read_bytes().count(b'{"type":"call"')
        yield f"{samples:,} samples of a Python model", f"{first.cpu:.1f} s of CPU, {first.megabytes:.0f} MB"
        yield f"Resuming those {samples:,} calls", f"{again.seconds:.1f} s, {calls - samples} new calls"


# Growth comes first, while this process is small: a child's peak memory starts at its parent's.
GOALS = {"growth": growth, "start-up": start_up, "cpu": cpu_per_sample, "wall": wall_time}
