import json
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.runners.acting import journals, one_case, only_sample, write
from tests.support.studies import make_study
from workbench.domain.errors import BudgetSpent, Inconclusive, Interrupted, StudyError
from workbench.domain.samples import Step

COMMAND = [sys.executable, "-SE", "agent.py"]
CLAUDE = {"preset": "claude-code", "command": COMMAND}
SKILL = "---\nname: guide\ndescription: Guides.\n---\nSee references/tone.md.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PID_FILE", str(tmp_path / "pids"))
    files = {"guide/SKILL.md": SKILL, "guide/references/tone.md": "Be calm.", "guide/evals/answers.md": "Answers."}
    agent = Path(__file__).with_name("stand_in_agent.py").read_bytes()
    return write(tmp_path, files | {"guide/assets/logo.png": b"\x89PNG\0", "agent.py": agent, "in.txt": "geese"})


def facts(sample):
    return json.loads(sample.output.files["facts.json"])


def assert_all_ended(tmp_path):
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids, deadline = json.loads((tmp_path / "pids").read_text()), time.monotonic() + 20
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_command_runs_in_a_fresh_folder_with_the_skill_and_the_case(tmp_path):
    text = "$(touch made) `touch made`; touch made --help {skill} 漢"
    case = {"input": text, "files": ["in.txt"]}
    run = one_case(tmp_path, case=case, skill="guide", runner=[*COMMAND, "{skill}"]).baseline(no_skill=True)
    (sample,), (bare,) = run.record.select("baseline"), run.record.select("no_skill")
    assert (sample.output.text, sample.output.tools, run.result["calls"]) == ("Done.", "live", 2)
    assert sorted(sample.output.files) == ["facts.json", "in.txt"]
    assert facts(sample) == {
        "prompt": text,
        "arguments": [".agents/skills/guide"],
        "skill": SKILL,
        "installed": ["SKILL.md", "assets/logo.png", "references/tone.md"],
        "keys": {},
    }
    assert facts(bare)["skill"] is None


def test_the_search_installs_each_candidate(tmp_path):
    keys = {"criteria": [{"id": "greets", "contains": "Hello"}], "budget": {"calls": 30}, "strategy": "stepwise"}
    run = make_study(tmp_path, 4, runner=COMMAND, **keys).improve(progress=False)
    assert (run.lift, run.saved.read_text().count("Start with Hello")) == (1, 1)


def test_the_claude_code_preset_reads_the_trace_and_the_cost(tmp_path):
    criteria = [{"reference_read": "tone.md"}, {"tool_called": "Write", "with": {"file_path": "out.md"}}]
    run = one_case(tmp_path, skill="guide", runner=CLAUDE, criteria=criteria, max_turns=7).baseline(progress=False)
    (sample,) = run.record.samples.values()
    assert sample.output.trace == (
        Step("read_reference", {"path": "references/tone.md"}, "Be calm."),
        Step("Write", {"file_path": "out.md"}, "Error: Denied {}"),
    )
    assert (run.score, sample.output.text, run.result["usd"]) == (1, "Done.", 0.25)
    assert run.result["tokens"] == {"input": 330, "output": 40, "cached": 300}
    arguments = " ".join(facts(sample)["arguments"])
    assert all(part in arguments for part in ("--print --verbose", "--max-turns 7", ".claude/skills/guide/SKILL.md"))


def test_the_users_own_flag_replaces_the_presets(tmp_path):
    runner = CLAUDE | {"command": [*COMMAND, "--permission-mode=plan"]}
    arguments = facts(only_sample(one_case(tmp_path, runner=runner)))["arguments"]
    assert "--permission-mode=plan" in arguments and "acceptEdits" not in arguments


def test_the_reported_cost_holds_a_dollar_budget(tmp_path):
    study = make_study(tmp_path, 4, runner=CLAUDE, repeats=1, budget={"usd": 0.6})
    assert study.check()["baseline"]["usd"] is None
    with pytest.raises(BudgetSpent):
        study.baseline("run", progress=False)
    assert journals(tmp_path).count('"usd":0.25') == 2


def test_runs_at_once_share_the_dollar_budget(tmp_path):
    cases = ["first", *(f"greedy {word}" for word in ("ant", "bee", "cat", "dog"))]
    study = make_study(tmp_path, cases, runner=CLAUDE, repeats=1, budget={"usd": 4})
    with pytest.raises(BudgetSpent):
        study.baseline("run", progress=False)
    costs = [json.loads(line)["usd"] for line in journals(tmp_path).splitlines() if '"role":"target"' in line]
    assert len(costs) > 1 and 3 < sum(costs) < 4.001


def test_running_out_of_turns_is_a_cut_off_output(tmp_path):
    output = only_sample(one_case(tmp_path, case={"input": "turns"}, runner=CLAUDE)).output
    assert (output.cut_off, output.text) == (True, "Looking.")


@pytest.mark.parametrize(
    ("runner", "prompt", "message"),
    [(CLAUDE, "overloaded", "Overloaded"), (CLAUDE, "crash", "Something broke"), (COMMAND, "crash", "status 1")],
)
def test_an_agent_that_fails_is_unscored(tmp_path, runner, prompt, message):
    with pytest.raises(Inconclusive, match=message):
        one_case(tmp_path, case={"input": prompt}, runner=runner).baseline(progress=False)


def test_it_sees_only_the_keys_meant_for_it_and_none_is_stored(tmp_path, monkeypatch):
    write(tmp_path, {".env": "SHOP_LOGIN=login-0123456789abcdef"})
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in-0123456789abcdef")
    monkeypatch.setenv("SHOP_API_KEY", "other-0123456789abcdef")
    sample = only_sample(one_case(tmp_path, runner=CLAUDE | {"env": "SHOP_LOGIN"}))
    assert facts(sample)["keys"] == {"SHOP_LOGIN": "[key]", "ANTHROPIC_API_KEY": "[key]"}
    assert "0123456789abcdef" not in journals(tmp_path)


def test_children_end_when_it_does(tmp_path):
    assert only_sample(one_case(tmp_path, case={"input": "spawn"}, runner=COMMAND)).output.text == "Done."
    assert_all_ended(tmp_path)


def test_a_stop_ends_it_and_its_children(tmp_path):
    job = one_case(tmp_path, case={"input": "spawn and hang"}, runner=COMMAND).start_baseline()
    while not job.done and not ((tmp_path / "pids").exists() and (tmp_path / "pids").stat().st_size):
        time.sleep(0.01)
    job.stop()
    job.stop()
    with pytest.raises(Interrupted):
        job.wait()
    assert_all_ended(tmp_path)


def test_a_timeout_ends_it_and_its_children(tmp_path):
    (tmp_path / "pids").write_text("[]")  # in case a busy machine has not started it by then
    study = one_case(tmp_path, case={"input": "spawn and hang"}, runner={"command": COMMAND, "timeout": 1.5})
    with pytest.raises(Inconclusive, match="took over 1.5 s"):
        study.baseline(progress=False)
    assert_all_ended(tmp_path)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"runner": "agent --fast"}, "as a list"),
        ({"runner": ["sh", "-c", "agent {prompt}"]}, "case text is never an argument"),
        ({"runner": ["no-such-agent-program"]}, "is not installed"),
        ({"runner": COMMAND, "budget": {"usd": 5}}, "reports no cost"),
        ({"runner": COMMAND, "criteria": [{"tool_not_called": "Bash"}]}, "reports no tool calls"),
        ({"runner": CLAUDE, "tools": ["workspace"]}, "brings its own tools"),
        ({"runner": CLAUDE, "case": {"files": [".claude/settings.json"]}}, "the agent's own settings"),
        ({"runner": CLAUDE | {"env": ["SHOP_UNSET"]}}, "SHOP_UNSET is not set"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    write(tmp_path, {".claude/settings.json": "{}"})
    with pytest.raises(StudyError, match=message):
        one_case(tmp_path, **keys).baseline(progress=False)
