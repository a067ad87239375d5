"""Times the overheads, then every feature through the command, Python and papermill, at three sizes.

    python -m benchmarks.speed [--sizes 10 100 1000] [--only growth start-up cpu wall features]

The model is a Python function that answers at once, so each time is the workbench's own.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import workbench as wb
from benchmarks.goals import GOALS, WORKBENCH, measure
from tests.support.studies import CRITERIA, SKILL, write_study

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
INTERFACES = ("command", "Python", "papermill")
CALLS_PER_CASE = 10
STUDY = "STUDY"

# Some outputs always fail, and there is always another edit, so a search spends its whole budget.
MODEL = """
import itertools, json, zlib
import scripted

numbers = itertools.count()

def reply(messages, schema=None):
    text = scripted.reply(messages, schema)
    if not schema:
        return text.replace("Noted", "Seen") if zlib.crc32(repr(messages).encode()) % 5 == 0 else text
    answer = json.loads(text)
    if "edits" in answer:
        answer["edits"].append({"criterion": "notes", "find": "", "replace": f"- Mind point {next(numbers)}."})
    return json.dumps(answer)
"""


class Feature(NamedTuple):
    command: tuple[str, ...]
    python: Callable[[wb.Study], object]
    notebook: tuple[str, dict[str, Any]] | None = None


FEATURES = {
    "check": Feature(("check", STUDY), lambda study: study.check()),
    "baseline": Feature(
        ("baseline", STUDY, "--name", "first"), lambda study: study.baseline("first"), ("02", {"name": "first"})
    ),
    "improve": Feature(
        ("improve", STUDY, "--name", "better"), lambda study: study.improve("better"), ("03", {"name": "better"})
    ),
    "failures": Feature(("failures",), lambda study: repr(wb.failure_patterns(study.runs_dir)), ("04", {})),
    "review": Feature(
        ("review", "better"), lambda study: wb.Review.load("better", study.runs_dir).facts(), ("05", {"name": "better"})
    ),
    "report": Feature(("report", "better"), lambda study: wb.Run.load("better", study.runs_dir).report()),
    "verify": Feature(("verify", STUDY, "--against", "first"), lambda study: study.verify("first")),
    "compare": Feature(
        ("compare", STUDY, "notes.md", "other.md"),
        lambda study: study.compare("notes.md", "other.md"),
        ("10", {"b": "other.md"}),
    ),
    "audit": Feature(("audit", STUDY), lambda study: study.audit(), ("04", {"audit": True})),
    "triggers": Feature(("triggers", STUDY), lambda study: study.triggers().measure(), ("06", {"measure_only": True})),
    "draft": Feature(("draft", STUDY), lambda study: wb.Drafter(study).draft(), ("01", {})),
    "batch of 2 baselines": Feature(
        ("batch", f"{STUDY}/batch.yaml"), lambda study: wb.run_batch(study.spec.folder / "batch.yaml", study.runs_dir)
    ),
}


def write_inputs(folder: Path, cases: int) -> Path:
    queries = [{"query": f"{('note', 'spell')[n % 2]} {n}", "should_trigger": n % 2 == 0} for n in range(cases)]
    study = write_study(
        folder,
        cases,
        criteria=CRITERIA,
        triggers=queries,
        models={"target": {"python": "restless.py:reply"}},
        budget={"calls": CALLS_PER_CASE * cases},
    )
    (study / "notes.md").write_text(SKILL + "".join(f"- Keep to house rule {number}.\n" for number in range(9)))
    (study / "other.md").write_text(SKILL)
    (study / "restless.py").write_text(MODEL)
    batch = {"studies": ["."], "notebooks": ["baseline"], "seeds": [0, 1], "budget": {"calls": 10 * cases}}
    (study / "batch.yaml").write_text(yaml.safe_dump(batch))
    return study


def seconds(feature: Feature, interface: str, study: Path) -> float | None:
    runs_dir = study.with_name("runs")
    if interface == "command":
        arguments = [argument.replace(STUDY, str(study)) for argument in feature.command]
        return measure(*WORKBENCH, *arguments, "--runs-dir", runs_dir).seconds
    if interface == "Python":
        start = time.perf_counter()
        with redirect_stderr(StringIO()):
            feature.python(wb.Study.load(study, runs_dir))
        return time.perf_counter() - start
    if feature.notebook is None:
        return None
    number, extra = feature.notebook
    parameters = yaml.safe_dump({"study": str(study), "runs_dir": str(runs_dir), **extra})
    notebook = next(NOTEBOOKS.glob(f"{number}_*.ipynb"))
    return measure(sys.executable, "-m", "papermill", notebook, study.with_name("out.ipynb"), "-y", parameters).seconds


def features(folder: Path, sizes: list[int]) -> Iterator[tuple[str, ...]]:
    warm_up = write_inputs(folder / "warm-up", 10)  # so that Python's times leave out imports
    studies = {(way, size): write_inputs(folder / f"{way}-{size}", size) for way in INTERFACES for size in sizes}
    yield f"Seconds for {' / '.join(f'{size:,}' for size in sizes)} cases", *INTERFACES
    yield ("---",) * (len(INTERFACES) + 1)
    for name, feature in FEATURES.items():
        seconds(feature, "Python", warm_up)
        times = ([seconds(feature, way, studies[way, size]) for size in sizes] for way in INTERFACES)
        yield name, *(" / ".join(f"{taken:.1f}" for taken in row if taken is not None) for row in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100, 1000], help="numbers of cases")
    parser.add_argument("--only", nargs="+", choices=[*GOALS, "features"], default=[*GOALS, "features"])
    options = parser.parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as name:
            for row in features(Path(name), options.sizes) if part == "features" else GOALS[part](Path(name)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
