"""How often a local judge is right on the questions in local_judge.yaml: python benchmarks/local_judge.py [MODEL]"""

import asyncio
import sys
import time
from collections import defaultdict
from pathlib import Path

import yaml

from workbench.criteria.judge import judge
from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import CallFailed
from workbench.domain.results import Spend
from workbench.domain.samples import Output
from workbench.domain.settings import Models, ModelSettings, Settings
from workbench.models.background import background_loop
from workbench.models.client import Caller, Client


async def main(model: str = "embedded/3b") -> None:
    settings = Settings(models=Models(judge=ModelSettings(model=model)))
    caller = Caller(Client(settings, Path(), Spend(), lambda call: print(call, file=sys.stderr)), "judge")
    marks: dict[str, list[bool]] = defaultdict(list)
    started = time.monotonic()
    for row in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()):
        criteria = [Criterion(question, "judge", question) for *_, question in row["questions"]]
        try:
            verdicts = await judge(criteria, Case("case", row["input"]), Output(row["output"]), caller)
            answers = [(verdict.passed, f"{verdict.abstained or ''} {verdict.reason}".strip()) for verdict in verdicts]
        except CallFailed as error:
            answers = [(None, f"No answer: {error}")] * len(criteria)
        for (kind, truth, question), (answer, reason) in zip(row["questions"], answers, strict=True):
            for group in ("all", "yes" if truth else "no", kind):
                marks[group].append(answer == truth)
            print("right" if answer == truth else "WRONG", kind, truth, question, reason, sep=" | ", flush=True)
    for group, rights in sorted(marks.items()):
        print(f"{group}: {sum(rights)} of {len(rights)}")
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    asyncio.run_coroutine_threadsafe(main(*sys.argv[1:]), background_loop()).result()
