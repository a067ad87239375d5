import json
import sys

import pytest

from benchmarks.real_race.__main__ import main
from tests.support import scripted
from tests.support.server import LoopbackServer
from workbench.models.local import embedded

SKILL = "Take a note."
FIXED = f"{SKILL}\n{scripted.RULES['greets']}"


@pytest.fixture
def server(monkeypatch):
    """Stands in for the local model."""
    with LoopbackServer() as server:
        server.loads = []
        endpoint = embedded.Endpoint(server.url, "a-test-key", 1, 16384)
        monkeypatch.setattr(embedded, "serve", lambda name: server.loads.append(name) or endpoint)
        yield server


@pytest.fixture
def race(tmp_path, monkeypatch):
    task = tmp_path / "notes"
    task.mkdir()
    (task / "skill.md").write_text(SKILL)
    (task / "study.yaml").write_text("skill: skill.md\ncases: cases.csv\ncriteria: [{id: greets, contains: Hello}]")
    (task / "cases.csv").write_text("input\n" + "".join(f"topic {n}\n" for n in range(10, 28)))
    (task / "untouched.csv").write_text("input\nunseen 1\nunseen 2\nHello\n")

    def race(entry, *more):
        places = ["--tasks", str(task), "--folder", str(tmp_path / "race")]
        terms = ["--target", "embedded/3b", "--max-tokens", "16", "--proposer", "handoff", "--calls", "70"]
        monkeypatch.setattr(sys, "argv", ["race", *places, *terms, "--entries", entry, *more])
        return main()

    return race


def answer_all(folder, entry):
    edits = {"edits": [{"criterion": "greets", "hypothesis": "No rule.", "find": SKILL, "replace": FIXED}]}
    reply = {"one-request": FIXED, "gepa": f"```\n{FIXED}\n```"}.get(entry, json.dumps(edits))
    for request in folder.rglob("*.request.md"):
        assert "unseen" not in request.read_text()
        request.with_name(request.name.replace("request.md", "reply.txt")).write_text(reply)


@pytest.mark.parametrize(("entry", "texts"), [("one-request", 1), ("gepa", 2), ("stepwise", 2)])
def test_an_entry_waits_for_its_replies_and_pays_for_nothing_twice(entry, texts, race, server, tmp_path):
    if entry == "gepa":
        pytest.importorskip("gepa")
    folder = tmp_path / f"race/notes/{entry}-0-70"
    assert race(entry) == 7
    assert race(entry) == 7
    assert len(server.loads) == 1
    for _ in range(10):
        answer_all(folder, entry)
        if race(entry) == 0:
            break

    result = json.loads((folder / "result.json").read_text())
    assert (result["skill"], result["right"], result["texts"]) == (FIXED, 3, texts)
    asked = [json.dumps(request["messages"]) for request in server.requests]
    assert len(asked) == len(set(asked))
    assert {(request["temperature"], request["max_tokens"]) for request in server.requests} == {(0, 16)}


def test_the_figures_of_one_request(race, server, tmp_path, capsys):
    race("one-request")
    answer_all(tmp_path, "one-request")
    capsys.readouterr()
    assert race("one-request") == 0

    uncached = (len(SKILL) + 18 * len("topic 10")) // 4
    row = capsys.readouterr().out.splitlines()[2]
    assert " ".join(row.split()) == f"notes one-request 0 19 3/3 100.0 66.7 33.3 {len(FIXED)} 1 {uncached}"


def test_results_of_another_target_are_not_reused(race, server, capsys):
    race("one-request")
    assert race("one-request", "--max-tokens", "32") not in (0, 7)
    assert "other models" in capsys.readouterr().err
