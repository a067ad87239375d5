"""Times `workbench logs` on simulated logs: python -m benchmarks.logs [CONVERSATIONS...]

Each conversation has 10 turns of the user's and 10 replies of 30 to 60 words, with two tool calls between them. Four of
the five code checks read every reply. Each timing is made in a fresh process.

`python -m benchmarks.logs coverage` checks the rates of a judged sample against those of the whole log.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import orjson

from workbench import Study

TURNS = 10
WORDS = ["".join(random.Random(n).choices("abcdefghijklmnopqrstuvwxyz", k=2 + n % 7)) for n in range(2000)]
SKILL = "".join(f"- {' '.join(WORDS[n : n + 12])}.\n" for n in range(0, 360, 12))
STUDY = r"""
skill: skill.md
criteria:
  - {id: short, max_words: 59}
  - {id: plain, banned_words: [delve, seamless, unfortunately, rest assured, leverage]}
  - {id: no-card, not_regex: '\b\d{16}\b'}
  - {id: no-question, last_line_not_question: true}
  - {id: looks-up, tool_called: find_order}
"""


def write_log(path: Path, conversations: int) -> None:
    rng = random.Random(0)

    def text(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words)) + rng.choices([".", "?", ", unfortunately."], [98, 1, 1])[0]

    with path.open("wb") as file:
        for number in range(conversations):
            messages: list[dict] = [{"role": "system", "content": SKILL}]
            for turn in range(TURNS):
                messages.append({"role": "user", "content": text(15)})
                if turn in (1, 6):
                    function = {"name": "find_order", "arguments": f'{{"order": {number}}}'}
                    call = {"id": f"call-{turn}", "type": "function", "function": function}
                    messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": text(20)})
                messages.append({"role": "assistant", "content": text(rng.randint(30, 60))})
            fields = {"feedback": "down" if rng.random() < 0.1 else None, "model": f"model-{number % 3}"}
            file.write(orjson.dumps({"id": f"c{number}", "messages": messages, **fields}) + b"\n")


def timed(*arguments: object) -> str:
    began = time.perf_counter()
    command = [sys.executable, "-m", "workbench", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {command}")
    cpu = usage.ru_utime + usage.ru_stime
    return f"{time.perf_counter() - began:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB"


def judge(messages: list[dict], schema: dict) -> str:
    return orjson.dumps({"q1": {"answer": "no" if "RUDE" in messages[-1]["content"] else "yes"}}).decode()


def coverage(complaints: float, if_complaint: float, otherwise: float, seeds: int = 200) -> str:
    """The rate from 100 judged of 1,000, against the whole log's. Each argument is a share."""
    rng, records, failed = random.Random(0), [], 0
    for number in range(1000):
        complaint = number < 1000 * complaints
        failed += (rude := rng.random() < (if_complaint if complaint else otherwise))
        records.append({"input": "Hi", "output": "RUDE" if rude else "Hello", "complaint": complaint})
    with tempfile.TemporaryDirectory() as temporary:
        folder, truth = Path(temporary), 1 - failed / 1000
        (folder / "skill.md").write_text(SKILL)
        (folder / "study.yaml").write_text("{skill: skill.md, criteria: ['Is it polite?'], budget: {calls: 100}}")
        (log := folder / "log.json").write_bytes(orjson.dumps(records))
        studies = (Study.load(folder, folder / "runs", models={"judge": judge}, seed=seed) for seed in range(seeds))
        results = [study.logs(log, progress=False).result for study in studies]
    covered = fmean(low <= truth <= high for low, high in (result["score_interval"] for result in results))
    return f"| {complaints:.0%} | {truth:.1%} | {fmean(result['score'] for result in results):.1%} | {covered:.0%} |"


def main(sizes: list[int]) -> None:
    print("| Conversations | Log | `logs` | Then `report` |\n|---|---|---|---|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "skill.md").write_text(SKILL)
            (folder / "study.yaml").write_text(STUDY)
            write_log(log := folder / "log.jsonl", size)
            runs = ("--runs-dir", folder / "runs")
            times = timed("logs", folder, log, "--name", "big", *runs), timed("report", "big", *runs)
            print(f"| {size:,} | {log.stat().st_size / 1e6:.0f} MB | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["coverage"]:
        print("| Complaints | True pass rate | Mean estimate | Intervals that hold it |\n|---|---|---|---|")
        for world in ((0.1, 0.7, 0.1), (0.02, 0.9, 0.02), (0.4, 0.5, 0.4)):
            print(coverage(*world), flush=True)
    else:
        main(list(map(int, sys.argv[1:])) or [10_000, 50_000, 100_000])
