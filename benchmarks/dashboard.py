"""How soon a stop request ends a run in another process: python -m benchmarks.dashboard"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.gated import wait_for_gate, write_gated_study
from workbench.store.journal import is_being_written, request_stop

TRIALS = 5


def seconds_to_stop(folder: Path) -> float:
    """From the request until the best version is saved and the run's lock is free, with calls in flight."""
    study, run = write_gated_study(folder), folder / "runs/night"
    command = [sys.executable, "-m", "workbench", "improve", study, "--name", run.name, "--runs-dir", run.parent]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_for_gate(study)
        started = time.perf_counter()
        request_stop(run)
        while is_being_written(run):
            time.sleep(0.005)
        taken = time.perf_counter() - started
    if not (study / "notes-v2.md").exists():
        raise SystemExit("The best version was not saved.")
    return taken


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        times = [seconds_to_stop(Path(home, str(trial))) for trial in range(TRIALS)]
    print(f"Stop: median {statistics.median(times):.2f} s, longest {max(times):.2f} s, of {TRIALS} runs.")
