"""Race the pooled search, stepwise and gepa on the embedded model, and score each winner on untouched cases.

    python benchmarks/real_race.py --seeds 0 1 2

gepa needs `pip install gepa`. Results are kept in data/runs/.real-race, so the race can be run in parts.
"""

import argparse
import itertools
import json
import random
import shutil
import urllib.request
from pathlib import Path
from typing import Any

import pandas as pd

from workbench import Study
from workbench.criteria.checks import run_check
from workbench.domain.cases import Case
from workbench.domain.digest import digest
from workbench.domain.samples import Output, Verdict
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.models.local import embedded
from workbench.runners.chat import conversation
from workbench.tasks.improve import STRATEGIES

ROOT = Path(__file__).parent.parent
TASKS = {
    "ticket-triage": ROOT / "data/inputs/ticket-triage",
    "commit-subject": ROOT / "benchmarks/real_tasks/commit-subject",
}
ENTRIES = ("original", "pooled", "stepwise", "gepa")
REFLECTION_TOKENS = 200
FOLDER = ROOT / "data/runs/.real-race"
REPLIES = FOLDER / "replies"


def complete(messages: Any, **options: Any) -> Output:
    """Every request here is greedy or seeded, so its reply is stored, and a race that was stopped loses nothing."""
    kept = REPLIES / f"{digest(messages, options)}.json"
    if not kept.exists():
        REPLIES.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(send(messages, options)), encoding="utf-8")
    choice = json.loads(kept.read_bytes())
    return Output(choice["message"]["content"], cut_off=choice["finish_reason"] == "length")


def send(messages: Any, options: dict[str, Any]) -> dict[str, Any]:
    endpoint = embedded.serve("embedded")
    request = urllib.request.Request(
        f"{endpoint.url}/chat/completions",
        json.dumps({"messages": messages, **options}).encode(),
        {"Authorization": f"Bearer {endpoint.api_key}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]


def run_target(spec: StudySpec, messages: Any) -> Output:
    target = spec.settings.models.target
    return complete(messages, temperature=target.temperature, max_tokens=target.max_tokens)


def judge(case: Case, output: Output) -> tuple[float, list[Verdict]]:
    verdicts = [run_check(criterion, case, output) for criterion in case.criteria]
    earned = sum(c.weight for c, verdict in zip(case.criteria, verdicts, strict=True) if verdict.passed)
    return earned / sum(criterion.weight for criterion in case.criteria), verdicts


def run_workbench(study: Study, name: str) -> dict[str, Any]:
    result = study.improve(name).result
    saved = result["saved"] and Path(result["saved"])
    skill = Skill.from_text(saved, saved.read_text(encoding="utf-8")) if saved else study.spec.skill
    return {"skill": skill.body, "claimed": result["lift"], "verdict": result["verdict"], "calls": result["calls"]}


def run_gepa(spec: StudySpec) -> dict[str, Any]:
    """gepa's defaults, told the same criteria and reasons that our proposer is. A third of the cases validate."""
    import gepa
    from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult

    spent, outputs, seed = 0, {}, spec.settings.seed

    def target(messages: Any) -> str:
        nonlocal spent
        spent += 1
        output = run_target(spec, messages)
        outputs[output.text] = output
        return output.text

    def reflect(prompt: str) -> str:
        nonlocal spent
        spent += 1
        messages = [{"role": "user", "content": prompt}]
        return complete(messages, max_tokens=REFLECTION_TOKENS, seed=1000 * seed + spent).text

    def evaluate(data: dict[str, Any], text: str) -> Any:
        case = cases[data["input"]]
        score, verdicts = judge(case, outputs[text])
        failed = [f"{c.wording}: {v.reason}" for c, v in zip(case.criteria, verdicts, strict=True) if not v.passed]
        return EvaluationResult(score, f"Failed. {' '.join(failed)}" if failed else "Correct.")

    cases = {case.prompt: case for case in spec.cases}
    data: Any = [{"input": prompt, "answer": "", "additional_context": {}} for prompt in cases]
    random.Random(seed).shuffle(data)
    result = gepa.optimize(
        {"skill": spec.skill.body.strip()},
        valset=data[: len(data) // 3],
        trainset=data[len(data) // 3 :],
        adapter=DefaultAdapter(target, evaluate),
        reflection_lm=reflect,
        stop_callbacks=lambda _: spent >= spec.settings.budget.calls,
        seed=seed,
    )
    scores = result.val_aggregate_scores
    return {"skill": result.best_candidate["skill"], "claimed": max(scores) - scores[0], "calls": spent}


def score_untouched(task: str, body: str) -> dict[str, Any]:
    spec = Study.load(TASKS[task], cases=str(ROOT / f"benchmarks/real_tasks/{task}-untouched.csv")).spec
    outputs = [run_target(spec, conversation(body, case)) for case in spec.cases]
    scores, verdicts = zip(*map(judge, spec.cases, outputs), strict=True)
    return {
        "scores": scores,
        "right_answer": sum(bool(row[0].passed) for row in verdicts) / len(verdicts),
        "outputs": [output.text for output in outputs],
    }


def race(task: str, entry: str, seed: int, calls: int | None = None) -> dict[str, Any]:
    name = f"{task}-{entry}-{seed}" + (f"-{calls}" if calls else "")
    kept = FOLDER / f"{name}.json"
    if not kept.exists():
        copy = shutil.copytree(TASKS[task], FOLDER / task, dirs_exist_ok=True)
        strategy = entry if entry in STRATEGIES else None
        study = Study.load(copy, FOLDER / "runs", seed=seed, strategy=strategy, budget=calls and {"calls": calls})
        if entry == "original":
            outcome = {"skill": study.spec.skill.body}
        else:
            outcome = run_gepa(study.spec) if entry == "gepa" else run_workbench(study, name)
        row = {"task": task, "entry": entry, "seed": seed, **outcome, **score_untouched(task, outcome["skill"])}
        kept.write_text(json.dumps(row, indent=1), encoding="utf-8")
    return json.loads(kept.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--entries", nargs="+", choices=ENTRIES[1:], default=ENTRIES[1:])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--calls", type=int, help="in place of each task's budget")
    options = parser.parse_args()
    rows = []
    for task in options.tasks:
        original = race(task, "original", 0)
        entries = itertools.product(options.entries, options.seeds)
        for row in (original, *(race(task, entry, seed, options.calls) for entry, seed in entries)):
            change = pd.Series(row["scores"]) - pd.Series(original["scores"])
            score = sum(row["scores"]) / len(change)
            rows.append({**row, "score": score, "lift": change.mean(), "+-": change.sem(), "chars": len(row["skill"])})
    table = pd.DataFrame(rows).drop(columns=["skill", "scores", "outputs"])
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
