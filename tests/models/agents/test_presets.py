import shutil

import pytest
import yaml

from tests.runners.acting import one_case, only_sample, write
from tests.support.agents import PROGRAMS, StandIns, hide_real_agents
from tests.support.studies import make_study, write_study
from workbench.domain.errors import Inconclusive, ModelError, StudyError
from workbench.domain.samples import Step

both = pytest.mark.parametrize("agent", ["claude-code", "codex"])
JUDGED = [{"id": "greets", "judge": "Does it say Hello"}]


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    return StandIns(tmp_path, monkeypatch)


def with_script(tmp_path, command, **keys):
    skill = f"---\nname: count\ndescription: Counts.\n---\nRun `{command}`.\n"
    write(tmp_path, {"count/SKILL.md": skill, "count/scripts/count.py": "print(6 * 7, end='')"})
    return one_case(tmp_path, skill="count", criteria=[{"contains": "42"}], **keys)


def test_no_real_agent_can_be_found():
    assert not any(map(shutil.which, PROGRAMS))


def test_hiding_an_agent_keeps_the_programs_beside_it(programs):
    shutil.copy(programs.folder / "claude", programs.folder / "other")
    hide_real_agents()
    assert [bool(shutil.which(name)) for name in (*PROGRAMS, "other")] == [False, False, True]


@both
def test_one_name_fills_all_three_roles(tmp_path, programs, cli, agent):
    cases = [f"request about {word}" for word in ("ants", "bees", "cats", "dogs", "eels", "figs", "gnus", "hens")]
    study = write_study(tmp_path, cases, criteria=JUDGED, models=None, strategy="stepwise", repeats=1)
    result = cli("improve", study, "--model", f"{agent}/small", "--calls", 50, "--name", "run").data
    assert (result["lift"], result["calls"]) == (1, len(programs.starts))
    assert {start["flags"]["model"] for start in programs.starts} == {"small"}
    assert result["models"] == dict.fromkeys(("target", "judge", "proposer"), f"{agent}/small")

    answering = [start for start in programs.starts if start["stdin"].startswith("Answer from this text alone")]
    assert {len(start["files"]) for start in answering} == {0}
    assert not any(str(study) in str([start["flags"], start["stdin"]]) for start in answering)
    proposals = " ".join(start["stdin"] for start in answering if '"edits"' in start["stdin"])
    held_out = make_study(tmp_path, cases).checked().improve.held_out
    assert 0 < sum(case in proposals for case in cases) <= len(cases) - held_out


def test_a_claude_judge_loads_nothing_of_the_users_and_sees_no_other_key(tmp_path, programs, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "other-0123456789abcdef")
    models = {"target": {"python": "scripted.py:reply"}, "judge": "claude-code"}
    assert one_case(tmp_path, criteria=JUDGED, models=models).baseline(progress=False).result["score"] == 0
    (start,) = programs.starts
    assert start["flags"]["tools"] == "" and start["flags"]["strict_mcp_config"]
    assert {"CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_DISABLE_ATTACHMENTS"} <= start["environment"].keys()
    assert not {"SHOP_API_KEY", "CLAUDECODE", "PWD"} & start["environment"].keys()


@both
def test_the_reply_of_a_judge_that_used_a_tool_is_not_used(tmp_path, programs, agent):
    programs.behave("peeks")
    with pytest.raises(Inconclusive, match="may use none"):
        one_case(tmp_path, criteria=JUDGED, models={"target": agent}).baseline(progress=False)


@pytest.mark.parametrize(("agent", "tool"), [("claude-code", "Bash"), ("codex", "shell")])
def test_a_skills_script_runs(tmp_path, programs, agent, tool):
    sample = only_sample(with_script(tmp_path, "python3 scripts/count.py", runner=agent))
    assert (sample.verdicts[0].score, sample.output.trace[-1].tool, sample.output.trace[-1].result) == (1, tool, "42")


def test_codex_printing_a_file_of_the_skill_is_reading_it(tmp_path, programs):
    study = with_script(tmp_path, "python3 scripts/count.py", models="codex")
    assert only_sample(study).output.trace[0] == Step("read_reference", {"path": "SKILL.md"}, study.spec.skill.text)


@both
def test_a_blocked_run_is_unscored_and_the_cure_that_it_names_works(tmp_path, programs, agent):
    with pytest.raises(Inconclusive, match="says nothing of the skill") as caught:
        with_script(tmp_path, "python3 -c print(42)", models=agent).baseline(progress=False)
    cure = yaml.safe_load("runner:" + str(caught.value).partition("`runner:")[2].partition("`")[0])
    assert with_script(tmp_path, "python3 -c print(42)", models=agent, **cure).baseline(progress=False).score == 1


@pytest.mark.parametrize(
    ("agent", "said", "cure"),
    [
        ("claude-code", "Not logged in · Please run /login", "sign in"),
        ("claude-code", "You've hit your session limit · resets 3pm", "Wait until"),
        ("codex", "You've hit your usage limit. Try again later.", "Wait until"),
    ],
)
def test_a_login_or_a_limit_stops_the_run_and_it_resumes_whole(tmp_path, programs, agent, said, cure):
    study = one_case(tmp_path, criteria=[{"contains": "Noted"}], models=agent)
    programs.behave(f"fails: {said}")
    with pytest.raises(ModelError, match=cure):
        study.baseline("run", progress=False)
    programs.behave("")
    assert study.baseline("run", progress=False).score == 1


def test_an_agent_chooses_among_skills_with_no_tools(tmp_path, programs, cli):
    queries = [{"query": "note on ants", "should_trigger": True}, {"query": "spell bees", "should_trigger": False}]
    study = write_study(tmp_path, triggers=queries, repeats=1)
    assert cli("triggers", study, "--model", "codex").exit_code == 0
    assert [start["flags"]["sandbox"] for start in programs.starts] == ["read-only"] * 2


def test_check_names_the_programs_and_starts_none(tmp_path, programs, cli):
    served = {"model": "ollama/small", "api_base": "http://127.0.0.1:1"}
    study = write_study(tmp_path, criteria=JUDGED, models={"target": served})
    used = cli("check", study, "--model", "codex", "--judge", "claude-code", "--proposer", "handoff").data["would_use"]
    assert (used["programs"], used["addresses"], programs.starts) == (["codex", "claude"], [], [])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": {"target": {"model": "codex", "temperature": 0}}}, "takes no `temperature`"),
        ({"models": "codex", "budget": {"usd": 5}}, "reports no cost"),
        ({"models": "codex", "criteria": [{"reference_read": "a.md"}]}, "every call to read_reference"),
        ({"models": "codex", "criteria": [{"tool_not_called": "Bash"}]}, "It reports shell"),
        ({"models": {"target": {"python": "scripted.py:reply"}, "judge": "codex"}, "criteria": JUDGED}, "not on PATH"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    with pytest.raises(StudyError, match=message):
        one_case(tmp_path, **keys).baseline(progress=False)
