"""Writes a world out as a study, and runs the workbench on it with default settings."""

import tempfile
from pathlib import Path
from typing import Any

import yaml

from benchmarks.arena.peers import Outcome
from benchmarks.arena.server import Server, answer
from benchmarks.arena.world import World
from workbench import Study

ROLES = ("target", "proposer")


def make_study(world: World, folder: Path, server: Server | None = None, **keys: Any) -> Study:
    """Its models answer in this process, or through `server`. Other keys go into study.yaml."""
    cases = [
        {"id": f"c{number}", "input": text, "criteria": [{"id": name, "contains": f"{name}:ok"} for name in names]}
        for number, (text, names) in enumerate(zip(world.cases, world.applies, strict=True))
    ]
    study = {"skill": "field-notes.md", "cases": cases, "seed": world.seed, **keys}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "field-notes.md").write_text(world.skill, encoding="utf-8")
    (folder / "study.yaml").write_text(yaml.safe_dump(study), encoding="utf-8")

    def model(role: str) -> Any:
        async def reply(messages: list[dict], schema: dict | None = None) -> str:
            return answer(world, {"model": role, "messages": messages, "response_format": schema})

        return {"model": f"openai/{role}", "api_base": server.url} if server else reply

    return Study.load(folder, folder / "runs", models={role: model(role) for role in ROLES})


def improve(world: World, budget: int, server: Server | None = None, **keys: Any) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        run = make_study(world, Path(folder), server, budget={"calls": budget}, **keys).improve(progress=False)
        if world.calls.total() > budget:
            raise RuntimeError(f"spent {world.calls.total()} calls of a budget of {budget}")
        if not run.saved:
            return Outcome(world.skill, 0.0, False)
        return Outcome(run.saved.read_text(encoding="utf-8"), run.lift, run.verdict == "improved", run.lift_interval)
