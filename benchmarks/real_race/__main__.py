"""Race the searches, gepa and one request to fix the prompt, and score each winner on untouched cases.

    python -m benchmarks.real_race --seeds 0 1 2
    python -m benchmarks.real_race --tasks my-study --target embedded/3b --max-tokens 16 --proposer handoff

A task is a built-in name, or a study's folder that also holds untouched.csv. Its cases take one reply, and its
criteria need no judge. The target runs at temperature 0. gepa needs `pip install gepa`.

Results are kept, so the same command goes on where it stopped or waited. Delete an entry's folder to run it anew.
benchmarks.real_race.serve keeps a local model loaded in between.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.real_race.cache import cached_replies, write_json
from benchmarks.real_race.entries import ENTRIES
from benchmarks.real_race.trials import Trials
from workbench import Study, Waiting, WorkbenchError
from workbench.domain.cases import Case
from workbench.domain.digest import digest
from workbench.models.catalogue import CHARACTERS_PER_TOKEN
from workbench.runners.chat import conversation
from workbench.tasks.improve import STRATEGIES

ROOT = Path(__file__).parents[2]
TASKS = {
    "ticket-triage": ROOT / "data/inputs/ticket-triage",
    "commit-subject": ROOT / "benchmarks/real_tasks/commit-subject",
    "order-reply": ROOT / "benchmarks/real_tasks/order-reply",
    "desk-reply": ROOT / "benchmarks/real_tasks/desk-reply",
}
LEGEND = f"""\
right: untouched cases that pass their first criterion. score, lift, se, claimed: points; se is the lift's
standard error over those cases, paired with the original. chars: the skill's length.
texts: distinct skills sent to the target before the untouched cases. uncached: input tokens of those calls, with each
distinct skill counted once and each case every time, at {CHARACTERS_PER_TOKEN} characters a token."""
Row = dict[str, Any]


class Task(NamedTuple):
    name: str
    folder: Path
    untouched: Path

    @classmethod
    def find(cls, name: str) -> "Task":
        if name in TASKS:
            return cls(name, TASKS[name], ROOT / f"benchmarks/real_tasks/{name}-untouched.csv")
        folder = Path(name).resolve()
        if not (folder / "untouched.csv").is_file():
            raise WorkbenchError(f"{name} is neither {' nor '.join(TASKS)}, nor a folder with an untouched.csv.")
        return cls(folder.name, folder, folder / "untouched.csv")


class Race:
    def __init__(self, task: Task, options: argparse.Namespace) -> None:
        self.task, self.folder, self.calls = task, options.folder.resolve() / task.name, options.calls
        spec = Study.load(task.folder, self.folder).spec
        given = {"model": options.target, "api_base": options.api_base, "max_tokens": options.max_tokens}
        target = {} if options.target else spec.settings.models.target.model_dump(exclude_defaults=True)
        target |= {"temperature": 0, "max_tokens": spec.settings.models.target.max_tokens}
        target |= {key: value for key, value in given.items() if value}
        self.models = {"target": target, **({"proposer": options.proposer} if options.proposer else {})}
        self.untouched = Study.load(task.folder, self.folder, cases=str(task.untouched), models=self.models)
        plan = self.untouched.plan
        if "judge" in plan.roles() or plan.runner.calls_per_sample > 1:
            raise WorkbenchError(f"{task.name} needs a judge or several calls for a case, which a race cannot count.")
        cases = [repr(case) for case in (*spec.cases, *self.untouched.spec.cases)]
        self._require_same({"models": self.models, "skill and cases": digest(spec.skill.body, cases)})

    def _require_same(self, terms: Row) -> None:
        kept = self.folder / "terms.json"
        if not kept.exists():
            write_json(kept, terms)
        elif json.loads(kept.read_bytes()) != terms:
            raise WorkbenchError(f"The results in {self.folder} are of other models or cases. Give another --folder.")

    def result(self, entry: str, seed: int) -> Row:
        folder = self.folder / (f"{entry}-{seed}-{self.calls}" if self.calls else f"{entry}-{seed}")
        kept = folder / "result.json"
        if not kept.exists():
            write_json(kept, self._run(entry, seed, folder))
        return dict(json.loads(kept.read_bytes()))

    def _run(self, entry: str, seed: int, folder: Path) -> Row:
        """Each entry has its own copy and its own runs, so that none learns from another."""
        copy = folder / "study"
        shutil.copytree(
            self.task.folder,
            copy,
            ignore=shutil.ignore_patterns(self.task.untouched.name),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        for path in (copy, *copy.rglob("*/")):  # the task's own folders may be read-only
            path.chmod(0o755)
        strategy = entry if entry in STRATEGIES else None
        budget = {"calls": self.calls} if self.calls else None
        study = Study.load(copy, folder, seed=seed, strategy=strategy, budget=budget, models=self.models)
        outcome = ENTRIES[entry](study, folder)
        trials = Trials(self.untouched, folder)
        scored = [trials.run(outcome.skill, case) for case in self.untouched.spec.cases]
        return {
            "task": self.task.name,
            "entry": entry,
            "seed": seed,
            "calls": outcome.calls,
            "texts": len({text.strip() for text, _ in outcome.sent}),
            "uncached": uncached_tokens(outcome.sent),
            "claimed": outcome.claimed,
            "verdict": outcome.verdict,
            "skill": outcome.skill.strip(),
            "right": sum(bool(trial.verdicts[0].passed) for trial in scored),
            "scores": [trial.score for trial in scored],
            "outputs": [trial.output.text for trial in scored],
        }


def uncached_tokens(sent: list[tuple[str, Case]]) -> int:
    """As if a cache kept every whole skill for good. So it does not depend on the order, or on stored replies."""
    skills = sum(map(len, {text.strip() for text, _ in sent}))
    cases = sum(len(message["content"]) for _, case in sent for message in conversation("", case))
    return round((skills + cases) / CHARACTERS_PER_TOKEN)


def summary(row: Row, original: Row) -> Row:
    scores = 100 * pd.Series(row["scores"], dtype=float)
    change = scores - 100 * pd.Series(original["scores"], dtype=float)
    return {
        **{key: row[key] for key in ("task", "entry", "seed", "calls")},
        "right": f"{row['right']}/{len(scores)}",
        "score": scores.mean(),
        "lift": change.mean(),
        "se": change.sem(),
        "chars": len(row["skill"]),
        "texts": row["texts"],
        "uncached": row["uncached"],
        "claimed": float("nan") if row["claimed"] is None else 100 * row["claimed"],
        "verdict": row["verdict"] or "",
    }


def run_races(options: argparse.Namespace) -> int:
    rows, waiting = [], []
    for name in options.tasks:
        race = Race(Task.find(name), options)
        finished = []
        for entry in options.entries:
            for seed in options.seeds:
                try:
                    finished.append(race.result(entry, seed))
                except Waiting as wait:
                    waiting += [f"{entry}, seed {seed}: {each['request']}" for each in wait.waiting]
        if finished:
            original = race.result("original", 0)
            rows += [summary(row, original) for row in (original, *finished)]
    if rows:
        print(pd.DataFrame(rows).round(1).to_string(index=False, na_rep=""), LEGEND, sep="\n\n")
    if waiting:
        print("Waiting. Each request says where its reply goes. Then run this command again.", *waiting, sep="\n  ")
    return Waiting.exit_status if waiting else 0


def main() -> int:
    rivals = [entry for entry in ENTRIES if entry != "original"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), help=f"{', '.join(TASKS)}, or folders")
    parser.add_argument("--entries", nargs="+", choices=rivals, default=rivals)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--calls", type=int, help="in place of each task's budget")
    parser.add_argument("--target", help="in place of each task's target, such as embedded/3b")
    parser.add_argument("--api-base", help="the target's address, if it is an endpoint")
    parser.add_argument("--max-tokens", type=int, help="in place of each task's limit on the target's replies")
    parser.add_argument("--proposer", help="a model, or handoff")
    parser.add_argument("--folder", type=Path, default=ROOT / "data/runs/.real-race", help="for results and replies")
    options = parser.parse_args()
    try:
        with cached_replies(options.folder / "replies"):
            return run_races(options)
    except WorkbenchError as error:
        print(error, file=sys.stderr)
        return error.exit_status


if __name__ == "__main__":
    sys.exit(main())
