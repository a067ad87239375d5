"""Times a very large study and a folder of very many runs: python -m benchmarks.scale [CHECKOUT]

Name another checkout to measure that one, such as an earlier release. The models are Python functions.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.goals import WORKBENCH, Row, Usage, measure
from tests.support.studies import write_study

CASES, CRITERIA, CALLS, RUNS = 5000, 200, 180, 2000

# Each criterion asks for a word, which the target says 7 times in 10, and always once the skill holds it.
MODELS = f"""
import json, zlib

def target(messages):
    skill, request = messages[0]["content"], messages[-1]["content"]
    words = (f"w{{number}}x" for number in range({CRITERIA}))
    return " ".join(word for word in words if word in skill or zlib.crc32((word + request).encode()) % 10 < 7)

def proposer(messages, schema):
    words = schema["properties"]["edits"]["items"]["properties"]["criterion"]["enum"][:12]
    return json.dumps({{"edits": [{{"criterion": word, "find": "", "replace": f"- Say {{word}}."}} for word in words]}})
"""


def timed(used: Usage) -> str:
    return f"{used.seconds:.1f} s ({used.cpu:.1f} s of CPU)"


def large_study(folder: Path, checkout: Path) -> Iterator[Row]:
    criteria = [{"id": f"w{number}x", "contains": f"w{number}x"} for number in range(CRITERIA)]
    models = {role: {"python": f"models.py:{role}"} for role in ("target", "proposer")}
    keys = {"skill": "skill.md", "cases": "cases.csv", "criteria": criteria, "models": models}
    (folder / "study.yaml").write_text(yaml.safe_dump(keys | {"budget": {"calls": CALLS}}))
    (folder / "skill.md").write_text("Write a note.\n\n- Be useful.\n")
    (folder / "cases.csv").write_text("input\n" + "".join(f"Request {n} about topic {n % 37}\n" for n in range(CASES)))
    (folder / "models.py").write_text(MODELS)
    used = measure(*WORKBENCH, "improve", folder, "--name", "large", "--runs-dir", folder / "runs", cwd=checkout)
    journal = (folder / "runs/large/journal.jsonl").stat().st_size
    what = f"`improve`: {CASES:,} cases, {CRITERIA} criteria, {CALLS} calls"
    yield what, f"{timed(used)}, {used.megabytes:.0f} MB, a journal of {journal / 1e6:.1f} MB"


def many_runs(folder: Path, checkout: Path) -> Iterator[Row]:
    study, seeds, runs = write_study(folder, 10, budget={"calls": 100}), folder / "seeds", folder / "runs"
    kinds = ("baseline", "improve")
    for kind in kinds:
        measure(*WORKBENCH, kind, study, "--name", kind, "--runs-dir", seeds, cwd=checkout)
    for number in range(RUNS):
        shutil.copytree(seeds / kinds[number % 2], runs / f"run-{number}")

    def listing() -> str:
        return timed(measure(*WORKBENCH, "runs", "--runs-dir", runs, cwd=checkout))

    yield f"`runs` on {RUNS:,} runs", listing()
    yield "The same again", listing()
    for cache in runs.glob("*/.cache"):
        shutil.rmtree(cache)
    yield "The same with every cache deleted", listing()


if __name__ == "__main__":
    for part in (large_study, many_runs):
        with tempfile.TemporaryDirectory() as name:
            for row in part(Path(name), Path(*sys.argv[1:2])):
                print(f"| {' | '.join(row)} |", flush=True)
