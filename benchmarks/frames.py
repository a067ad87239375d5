"""Times the frames, the failure notebook and its filters on simulated runs: python -m benchmarks.frames [RUNS]

Each run has 5,000 verdicts: 100 cases, 5 repeats, 5 shared criteria and 5 of each case's own, all with reasons.
Every timing is made in a fresh process.
"""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from workbench.domain import events
from workbench.domain.calls import Call
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output, Verdict
from workbench.domain.skill import Skill
from workbench.store.encoding import encode
from workbench.store.journal import Writer

CASES, REPEATS, SHARED, OWN, RULES = 100, 5, 5, 5, 60
USAGE = {"input_tokens": 900, "output_tokens": 120, "cached_tokens": 0, "usd": 0.001}
NOTEBOOK = Path(__file__).parents[1] / "notebooks/04_failure_patterns.ipynb"
VOCABULARY = ["".join(random.Random(n).choices("abcdefghijklmnopqrstuvwxyz", k=6)) for n in range(2000)]


def write_runs(folder: Path, runs: int) -> None:
    rng = random.Random(0)

    def text(words: int) -> str:
        return " ".join(rng.choices(VOCABULARY, k=words))

    rules = [text(10) for _ in range(RULES)]
    body = "".join(f"\n## Part {n // 6}\n\n" * (n % 6 == 0) + f"- {rule}.\n" for n, rule in enumerate(rules))
    shared = tuple(Criterion(f"shared-{n}", "judge", rules[n]) for n in range(SHARED))
    cases = []
    for number in range(CASES):
        own = [Criterion(f"own-{number}-{n}", "judge", f"{rng.choice(rules)[:34]} {text(4)}") for n in range(OWN)]
        cases.append(Case(f"case-{number}", text(40), (*shared, *own), tags=(f"tag-{number % 6}",)))
    chance = {criterion.id: rng.random() ** 3 for case in cases for criterion in case.criteria}
    for number in range(runs):
        skill = Skill(folder / "skill.md", f"{body}- Revision {number // 50}.\n", name="skill")
        began, model = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number), f"model-{number % 3}"
        models = dict.fromkeys(("target", "judge"), events.ModelUsed(model, model, {}))
        parts = events.Fingerprint(cases="same", criteria="same", judge="same")
        header = events.Header("baseline", began.isoformat(), "skill", folder / "study.yaml", skill.path, models, parts)
        lines: list[events.Event] = [header, events.StudyRead(skill, tuple(cases))]
        for repeat in range(REPEATS):
            for case in cases:
                output = Output(text(70))
                scores = {c.id: float(rng.random() > chance[c.id]) for c in case.criteria}
                verdicts = tuple(Verdict(name, score, text(10), output.text[:27]) for name, score in scores.items())
                scope = f"{skill.version}/{case.id}/{repeat}"
                lines += [Call(scope, role, model, "", began.timestamp(), 1, output.text, **USAGE) for role in models]
                lines.append(events.Sampled(skill.version, case.id, repeat, "baseline", 0, output, None, verdicts))
        journal = Writer(folder / f"run-{number}")
        journal.append(b"".join(map(encode, lines)))
        journal.close()


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def peak(who: int = resource.RUSAGE_SELF) -> str:
    return f"peak {resource.getrusage(who).ru_maxrss / 1024:.0f} MB"


def time_frames(folder: str) -> str:
    from workbench.analysis.frames import load_runs

    def load() -> None:
        runs = load_runs(folder)
        sizes.extend(len(getattr(runs, name)) for name in ("verdicts", "runs", "samples", "edits", "calls"))

    sizes: list[int] = []
    wall, cpu = timed(load)
    return f"{wall:.1f} s ({cpu:.1f} s of CPU), {peak()}, {sizes[0]:,} verdicts in {sizes[1]} runs"


def time_filters(folder: str) -> str:
    """Each is a change of one of the explorer's menus, up to the new table and outputs, with all verdicts chosen."""
    from workbench.analysis.patterns import failure_patterns
    from workbench.widgets.explorer import Explorer

    explorer = Explorer(failure_patterns(folder, version="measured"))
    menus = explorer.filters | {"rows": explorer.rows, "columns": explorer.across}
    choices = {"tag": "tag-1", "model": "model-1", "run": "run-1", "version": "original", "rows": "criterion"}
    changes = [*choices.items(), *(("columns", what) for what in ("tag", "version", "model", "run"))]
    times = []
    for name, value in changes:
        for step in (value, menus[name].value):
            times.append(timed(lambda menu=menus[name], step=step: setattr(menu, "value", step)))
    wall, cpu = ([1000 * each for each in column] for column in zip(*times, strict=True))
    median = statistics.median
    return (
        f"median {median(wall):.0f} ms ({median(cpu):.0f} of CPU), slowest {max(wall):.0f} ms ({max(cpu):.0f} of CPU)"
    )


def time_notebook(folder: str) -> str:
    command = [sys.executable, "-m", "papermill", NOTEBOOK, f"{folder}/out.ipynb", "-p", "runs_dir", folder]
    wall, _ = timed(lambda: subprocess.run([*command, "-p", "version", "measured"], check=True, capture_output=True))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return f"{wall:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU), {peak(resource.RUSAGE_CHILDREN)}"


STEPS = {
    "Five frames, cold": time_frames,
    "Five frames, warm": time_frames,
    "The notebook under papermill": time_notebook,
    "A filter": time_filters,
}


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder), runs)
        for step in STEPS:
            subprocess.run([sys.executable, "-m", "benchmarks.frames", step, folder], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [step, folder]:
            print(f"{step}: {STEPS[step](folder)}")
        case size:
            main(int(size[0]) if size else 200)
