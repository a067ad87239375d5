"""The faults that take too long for the tests: many kills, and an outage of a real minute.

python -m benchmarks.faults
"""

import random
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from tests.support import faults
from tests.support.server import LoopbackServer, Refusal
from tests.support.studies import CRITERIA, SKILL, write_study

KILLS = 50
AT_ONCE = 4
FIGURES = ("score", "verdict", "baseline", "lift", "lift_interval")
JOBS = (("baseline",), ("improve", "--strategy", "stepwise"), ("improve", "--strategy", "pooled"))
CRITERIA_WITH_JUDGE = [*CRITERIA[:2], {"id": "notes", "judge": "Does it say Noted"}]


def run_or_kill(server: LoopbackServer, command: tuple[Any, ...], runs_dir: Path, nth: float, delay: float) -> Any:
    """The command's result, or None if it was killed, `delay` seconds after its nth request."""
    reached, before = threading.Event(), len(server.requests)

    def answer(request: dict[str, Any]) -> str:
        if len(server.requests) - before >= nth:
            reached.set()
        time.sleep(0.01)
        return faults.uneven_answer(request)

    server.answer = answer
    process = faults.start(*command, runs_dir=runs_dir)
    while process.poll() is None:
        if reached.wait(0.005):
            time.sleep(delay)
            process.kill()
    status, result, complaints = faults.finish(process)
    assert status in (0, -9), complaints
    return result if status == 0 else None


def kills(folder: Path) -> None:
    dice, killed, runs, same, extra = random.Random(0), 0, 0, 0, []
    with LoopbackServer() as server:
        models = faults.relay_to(server, folder / "study")
        study = write_study(folder, 20, criteria=CRITERIA_WITH_JUDGE, models=models, concurrency=AT_ONCE)
        calm = {job: run_or_kill(server, (job[0], study, *job[1:]), folder / "runs", float("inf"), 0) for job in JOBS}
        while killed < KILLS:
            job = JOBS[runs % len(JOBS)]
            runs += 1
            server.requests.clear()
            result, killed_before = None, killed
            while result is None:
                nth = dice.randint(1, 60) if killed < KILLS else float("inf")
                command = (job[0], study, *job[1:], "--name", f"killed-{runs}")
                result = run_or_kill(server, command, folder / "runs", nth, dice.uniform(0, 0.05))
                killed += result is None
            same += all(result.get(key) == calm[job].get(key) for key in FIGURES)
            extra.append((len(server.requests) - result["calls"]) / max(killed - killed_before, 1))
    assert (study / "notes.md").read_text() == SKILL
    print(f"{killed} kills over {runs} runs; {same} gave the figures of an undisturbed run.")
    print(f"Calls paid twice for each kill: at most {max(extra):.1f} on a run's average, with {AT_ONCE} in flight.")


def outage(folder: Path, seconds: float = 60) -> None:
    def answer(request: dict[str, Any]) -> Any:
        if len(server.requests) > 20 and not began:
            began.append(time.monotonic())
        down = began and time.monotonic() - began[0] < seconds
        return dice.choice([Refusal(503), Refusal(None)]) if down else faults.uneven_answer(request)

    began: list[float] = []
    dice = random.Random(0)
    with LoopbackServer(answer) as server:
        study = write_study(folder, 30, models={"target": server.model()})
        results = [faults.finish(faults.start("baseline", study, runs_dir=folder / "runs"))[1] for _ in range(2)]
    for label, result in zip((f"Down for {seconds:g} s", "Undisturbed"), results, strict=True):
        print(f"{label}: score {result['score']:.4f}, {result['errors']} errors, {result['calls']} calls.")


if __name__ == "__main__":
    for fault in (kills, outage):
        with tempfile.TemporaryDirectory() as name:
            fault(Path(name))
