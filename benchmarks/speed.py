"""Times the overheads, then every feature through the command, Python and papermill, at three sizes.

    python -m benchmarks.speed [--sizes 10 100 1000] [--only growth start-up cpu wall features]
                               [--features check improve ...]

The model is a Python function that answers at once, so each time is the workbench's own.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, suppress
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import workbench as wb
from benchmarks.goals import GOALS, WORKBENCH, measure
from benchmarks.logs import write_log
from tests.support.studies import CRITERIA, SKILL, write_study

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
INTERFACES = ("command", "Python", "papermill")
CALLS_PER_CASE = CONVERSATIONS_PER_CASE = 10
STUDY = "STUDY"
WORKBOOK_TOOL = NOTEBOOKS.parent / "data/inputs/expense-claim/tools.py"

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
OTHER_MODELS = """
import json, random
from workbench.models.messages import Reply

def rule_judge(messages, schema):
    answers = random.Random(messages[-1]["content"]).choices(["kept", "broken", "does not apply"], [2, 1, 1], k=99)
    return json.dumps({key: {"answer": answer} for key, answer in zip(schema["properties"], answers)})

def condenser(messages, schema):
    return json.dumps({"edits": [{"find": f"Keep to house rule {n}.", "replace": f"Rule {n}."} for n in range(9)]})

def clerk(messages, tools):
    arguments = json.dumps({"name": "note.xlsx", "rows": [[messages[-1]["content"], n] for n in range(20)]})
    call = {"id": "call", "name": "save_workbook", "arguments": arguments}
    return "Saved." if messages[-1]["role"] == "tool" else Reply("", [call])
"""


class Feature(NamedTuple):
    command: tuple[str, ...]
    python: Callable[[wb.Study], object]
    notebook: tuple[str, dict[str, Any]] | None = None
    keys: dict[str, Any] | None = None  # of study.yaml, in place of the usual ones


def models(**functions: str) -> dict[str, Any]:
    others = {role: {"python": f"others.py:{name}"} for role, name in functions.items()}
    return {"target": {"python": "restless.py:reply"}, **others}


def baseline(name: str, **keys: Any) -> Feature:
    command = ("baseline", STUDY, "--name", name, "--fresh")
    return Feature(command, lambda study: study.baseline(name, fresh=True), ("02", {"name": name, "fresh": True}), keys)


def logs(**keys: Any) -> Feature:
    return Feature(("logs", STUDY), lambda study: study.logs(), ("08", {}), {"logs": "log.jsonl", **keys})


FEATURES = {
    "check": Feature(("check", STUDY), lambda study: study.check()),
    "baseline": baseline("first"),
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
    "condense": Feature(
        ("condense", STUDY, "--to", "60%", "--cut-untested"),
        lambda study: study.condense("60%", cut_untested=True),
        ("11", {"to": "60%", "cut_untested": True}),
        {"models": models(proposer="condenser")},
    ),
    "logs": logs(),
    "logs, by rule": logs(cases=None, criteria=None, models=models(judge="rule_judge")),
    "handoff": baseline("by-hand", criteria=["Is it kind?"], models=models() | {"judge": "handoff"}),
    "produced files": baseline(
        "files",
        criteria=[{"file_matches": {"path": "note.xlsx", "pattern": "request"}}],
        tools=[{"python": "tools.py:save_workbook"}],
        max_turns=2,
        models=models(target="clerk"),
    ),
}


def write_inputs(folder: Path, cases: int) -> Path:
    queries = [{"query": f"{('note', 'spell')[n % 2]} {n}", "should_trigger": n % 2 == 0} for n in range(cases)]
    study = write_study(
        folder,
        cases,
        criteria=CRITERIA,
        triggers=queries,
        models=models(),
        budget={"calls": CALLS_PER_CASE * cases},
    )
    (study / "notes.md").write_text(SKILL + "".join(f"- Keep to house rule {number}.\n" for number in range(9)))
    (study / "other.md").write_text(SKILL)
    (study / "restless.py").write_text(MODEL)
    (study / "others.py").write_text(OTHER_MODELS)
    shutil.copy(WORKBOOK_TOOL, study)
    write_log(study / "log.jsonl", CONVERSATIONS_PER_CASE * cases)
    batch = {"studies": ["."], "notebooks": ["baseline"], "seeds": [0, 1], "budget": {"calls": 10 * cases}}
    (study / "batch.yaml").write_text(yaml.safe_dump(batch))
    return study


def use(feature: Feature, interface: str, study: Path, runs_dir: Path) -> None:
    if interface == "command":
        arguments = [argument.replace(STUDY, str(study)) for argument in feature.command]
        measure(*WORKBENCH, *arguments, "--runs-dir", runs_dir)
    elif interface == "Python":
        with redirect_stderr(StringIO()):
            feature.python(wb.Study.load(study, runs_dir))
    elif feature.notebook:
        number, extra = feature.notebook
        parameters = yaml.safe_dump({"study": str(study), "runs_dir": str(runs_dir), **extra})
        notebook = next(NOTEBOOKS.glob(f"{number}_*.ipynb"))
        measure(sys.executable, "-m", "papermill", notebook, runs_dir.with_name("out.ipynb"), "-y", parameters)


def seconds(feature: Feature, interface: str, study: Path) -> float | None:
    if interface == "papermill" and feature.notebook is None:
        return None
    runs_dir = study.with_name("runs")
    if feature.keys:
        keys = yaml.safe_load((study / "study.yaml").read_text()) | feature.keys
        (study := study / "changed.yaml").write_text(yaml.safe_dump(keys))
    start = time.perf_counter()
    if feature is FEATURES["handoff"]:  # once to write the requests, and once to read their replies
        with suppress(RuntimeError, wb.Waiting):
            use(feature, interface, study, runs_dir)
        for request in runs_dir.glob("*/handoff/*.request.md"):
            request.with_name(request.name.replace("request.md", "reply.txt")).write_text('{"q1": {"answer": "yes"}}')
    use(feature, interface, study, runs_dir)
    return time.perf_counter() - start


def features(folder: Path, sizes: list[int], names: list[str]) -> Iterator[tuple[str, ...]]:
    warm_up = write_inputs(folder / "warm-up", 10)  # so that Python's times leave out imports
    studies = {(way, size): write_inputs(folder / f"{way}-{size}", size) for way in INTERFACES for size in sizes}
    yield f"Seconds for {' / '.join(f'{size:,}' for size in sizes)} cases", *INTERFACES
    yield ("---",) * (len(INTERFACES) + 1)
    for name in names:
        seconds(FEATURES[name], "Python", warm_up)
        times = ([seconds(FEATURES[name], way, studies[way, size]) for size in sizes] for way in INTERFACES)
        yield name, *(" / ".join(f"{taken:.1f}" for taken in row if taken is not None) for row in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100, 1000], help="numbers of cases")
    parser.add_argument("--only", nargs="+", choices=[*GOALS, "features"], default=[*GOALS, "features"])
    parser.add_argument(
        "--features", nargs="+", choices=FEATURES, default=list(FEATURES), help="some need earlier runs"
    )
    options = parser.parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for row in features(folder, options.sizes, options.features) if part == "features" else GOALS[part](folder):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
