"""The estimate is held against what a server charges that counts four characters as a token."""

import json
import random
import subprocess
import sys

import pytest

from tests.support.studies import SKILL, write_study
from workbench import Study
from workbench.domain.errors import BudgetError

PRICES = {"input_price": 2, "output_price": 10}
WORDS = "The parcel left our depot on Monday. "


def text(characters):
    return (WORDS * (characters // len(WORDS) + 1))[:characters]


def charging(*, calls=(), writes=lambda: 200, reasons=0):
    """A model that makes these tool calls, one a turn, and then answers."""

    def answer(request):
        messages, schema = request["messages"], request.get("response_format", {}).get("json_schema", {}).get("schema")
        done = sum(message["role"] == "tool" for message in messages)
        if schema:
            verdict = {"evidence": "", "reason": "It does.", "answer": "yes"}
            message = {"content": json.dumps(dict.fromkeys(schema["properties"], verdict))}
        elif request.get("tools") and done < len(calls):
            call = {"name": calls[done][0], "arguments": json.dumps(calls[done][1])}
            message = {"content": None, "tool_calls": [{"id": f"c{done}", "type": "function", "function": call}]}
        else:
            message = {"content": text(4 * writes())}
        sent, written = len(json.dumps([messages, request.get("tools")])) // 4, len(json.dumps(message)) // 4 + reasons
        return message | {
            "usage": {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        }

    return answer


def load(tmp_path, server, files=(), cases=8, model=(), **keys):
    folder = write_study(tmp_path, cases, models={"target": server.model(**PRICES, **dict(model))}, **keys)
    for name, content in dict(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return Study.load(folder, tmp_path / "runs")


def each_case(**fields):
    return [{"id": f"c{number}", "input": f"request {number}", **fields} for number in range(8)]


def log_normal(seed):
    dice = random.Random(seed)
    return lambda: int(dice.lognormvariate(6.9, 0.8))


REFERENCES = {"notes/SKILL.md": SKILL} | {f"notes/references/{n}.md": text(35_000) for n in range(5)}
READS = [("read_reference", {"path": f"references/{n}.md"}) for n in range(5)]
JUDGED = [{"judge": "Is it polite?"}, {"judge": "Is it true?"}]
TURNS = [{"role": "user", "content": f"{n}. {text(6000)}"} for n in range(5)]
TOOL = {"tools.py": "def search(query: str):\n    return 'A result. ' * 2500\n"}
KINDS = {
    "labels": ({"writes": lambda: 1}, {}),
    "lengths that vary": ({"writes": log_normal(1)}, {}),
    "unannounced reasoning": ({"reasons": 6000}, {}),
    "a judge that reasons": ({"reasons": 3000}, {"criteria": JUDGED, "model": {"params": {"reasoning_effort": "low"}}}),
    "references all read": ({"calls": READS}, {"files": REFERENCES, "skill": "notes", "criteria": JUDGED}),
    "references unread": ({}, {"files": REFERENCES, "skill": "notes"}),
    "references inlined": ({}, {"files": REFERENCES, "skill": "notes", "model": {"tool_calling": False}}),
    "a Python tool": ({"calls": [("search", {"query": "x"})] * 3}, {"files": TOOL, "tools": ["tools.py:search"]}),
    "fixed replies": ({"calls": [("find", {})] * 2}, {"cases": each_case(replies={"find": text(39_000)})}),
    "conversations": ({}, {"cases": each_case(input=TURNS), "criteria": JUDGED}),
    "files": (
        {"calls": [("read_file", {"path": "a.txt", "page": page}) for page in (1, 2, 3)]},
        {"files": {"a.txt": text(110_000)}, "cases": each_case(files=["a.txt"]), "criteria": JUDGED},
    ),
    "variables in the skill": (
        {},
        {"files": {"notes.md": "Use {{page}}."}, "cases": each_case(variables={"page": text(80_000)})},
    ),
    "long expected answers": ({}, {"cases": each_case(expected=text(80_000)), "criteria": JUDGED}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_baselines_cost_is_in_the_range_which_an_earlier_run_narrows(tmp_path, server, kind):
    behaviour, keys = KINDS[kind]
    server.answer = charging(**behaviour)
    # A limit on the reply takes away the room for error that unknown reasoning would leave.
    tight = {} if "reason" in kind or "vary" in kind else {"max_tokens": 250}
    study = load(tmp_path, server, repeats=2, **keys | {"model": tight | keys.get("model", {})})
    before, first = study.check(), study.baseline("first").result["usd"]
    after, second = study.check(), study.baseline("second").result["usd"]
    (low, high), (new_low, new_high) = before["baseline"]["usd_range"], after["baseline"]["usd_range"]
    assert low <= first <= high
    assert new_low <= second <= new_high
    assert new_high / new_low < (10 if "vary" in kind else 1.7)
    assert after["baseline"]["usd"] == pytest.approx(first, rel=0.001)
    assert (before["estimated_from"], after["estimated_from"]) == ([], ["first"])
    assert "earlier runs: first, second" in repr(study)


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"max_tokens": 5000}},
        {"cases": each_case(input="something else")[:1]},
        {"tools": [{"name": "find", "reply": "Nothing."}]},
    ],
)
def test_a_run_of_another_model_or_other_cases_or_tools_is_not_used(tmp_path, server, change):
    load(tmp_path, server).baseline()
    assert load(tmp_path, server, **change).check()["estimated_from"] == []


@pytest.mark.parametrize(
    "change",
    [
        {"files": {"notes.md": SKILL + text(50_000)}},
        {"cases": [*each_case(), {"id": "long", "input": text(100_000)}]},
        {"criteria": JUDGED},
    ],
)
def test_an_earlier_run_is_used_for_what_has_not_changed(tmp_path, server, change):
    server.answer = charging(reasons=2000)
    load(tmp_path, server).baseline("first")
    study = load(tmp_path, server, **change)
    plan, cost = study.check(), study.baseline(fresh=True).result["usd"]
    assert plan["estimated_from"] == ["first"]
    assert plan["baseline"]["usd_range"][0] <= cost <= plan["baseline"]["usd_range"][1]
    assert plan["baseline"]["usd"] == pytest.approx(cost, rel=0.5 if "criteria" in change else 0.05)


def test_an_edited_tool_widens_the_range_again(tmp_path, server):
    server.answer = charging(calls=[("search", {"query": "x"})] * 3)
    keys = {"tools": ["tools.py:search"], "model": {"max_tokens": 250}}
    load(tmp_path, server, {"tools.py": "def search(query: str):\n    return 'None.'\n"}, **keys).baseline()
    study = load(tmp_path, server, TOOL, **keys)
    assert study.check()["baseline"]["usd_range"][1] >= study.baseline().result["usd"]


def test_a_searchs_cost_is_in_its_range(tmp_path, server):
    study = load(tmp_path, server, cases=10, budget={"calls": 120})
    study.baseline()
    low, high = study.check()["improve"]["usd_range"]
    assert low <= study.improve().result["usd"] <= high


def test_a_run_that_may_fit_is_not_refused_until_a_run_shows_that_it_cannot(tmp_path, server):
    server.answer = charging(writes=lambda: 5)
    study = load(tmp_path, server, budget={"usd": 0.02}, repeats=2, model={"max_tokens": 300})
    plan = study.check()
    assert plan["baseline"]["usd"] > 0.02
    assert not any("baseline needs" in note for note in plan["notes"])
    assert study.baseline().result["samples"] == 16
    with pytest.raises(BudgetError, match="needs about"):
        load(tmp_path, server, budget={"usd": 0.02}, repeats=50, model={"max_tokens": 300}).baseline()


def test_a_resumed_run_keeps_its_repeats_whatever_the_estimate_has_become(tmp_path, server):
    server.answer = charging(writes=lambda: 5)
    study = load(tmp_path, server, budget={"usd": 0.04}, model={"max_tokens": 300})
    assert study.baseline("first").result["samples"] == 8
    assert study.check()["baseline"]["repeats"] == 3
    journal = tmp_path / "runs/first/journal.jsonl"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-2]))
    assert study.baseline("first").result["samples"] == 8
    assert study.baseline("second").result["samples"] == 24


def test_rescoring_pays_for_no_new_outputs_though_more_repeats_now_fit(tmp_path, server):
    server.answer = charging(writes=lambda: 5)
    keys = {"budget": {"usd": 0.04}, "model": {"max_tokens": 300}}
    load(tmp_path, server, **keys).baseline()
    for word in WORDS.split():
        study = load(tmp_path, server, criteria=[{"contains": word}], **keys)
        result = study.baseline().result
        assert (result["samples"], result["calls"]) == (8, 0)
    assert study.check()["estimated_from"] == ["notes-baseline-1"]


def test_a_damaged_run_is_passed_over(tmp_path, server):
    study = load(tmp_path, server)
    study.baseline("first")
    with (tmp_path / "runs/first/journal.jsonl").open("ab") as journal:
        journal.write(b"???\n")
    assert study.check()["baseline"]["usd"] > 0


def test_the_estimate_does_not_import_litellm(tmp_path, server):
    study = load(tmp_path, server, criteria=JUDGED)
    study.baseline()
    code = "import sys, workbench; print(workbench.Study.load(*sys.argv[1:]), 'litellm' in sys.modules)"
    shown = subprocess.check_output([sys.executable, "-c", code, study.spec.folder, study.runs_dir], text=True)
    assert "earlier runs" in shown
    assert shown.split()[-1] == "False"


def test_the_range_leaves_out_reasoning_and_caching_that_cannot_happen(tmp_path):
    def usd_range(model, skill=SKILL):
        folder = write_study(tmp_path, 8, models={"target": model}, repeats=1)
        (folder / "notes.md").write_text(skill)
        return Study.load(folder, tmp_path / "runs").check()["baseline"]["usd_range"]

    listed = "anthropic/claude-haiku-4-5"
    unlisted = {"model": "openai/new", "input_price": 1, "output_price": 5}  # at the same prices, with no cache
    assert usd_range(listed)[1] < usd_range(unlisted)[1] / 3
    assert usd_range({"model": listed, "params": {"reasoning_effort": "low"}})[1] == pytest.approx(
        usd_range(unlisted)[1]
    )
    assert usd_range(listed)[0] == pytest.approx(usd_range(unlisted)[0])
    assert usd_range(listed, text(50_000))[0] < usd_range(unlisted, text(50_000))[0] / 5
