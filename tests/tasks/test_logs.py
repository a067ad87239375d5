import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from tests.support import scripted
from tests.support.studies import make_study, write_study
from workbench.domain.cases import Case
from workbench.domain.dialogue import as_messages
from workbench.domain.errors import BudgetSpent, CannotResume, Inconclusive, Interrupted, StudyError
from workbench.domain.redaction import hide
from workbench.domain.samples import Output, Step, Turn
from workbench.store.log import CHECKS
from workbench.tasks import logs

PROMPT = "# Notes\n\n- Repeat the request."
GREETS, POLITE = {"id": "greets", "contains": "Hello"}, {"id": "polite", "judge": "Does it say please"}


def record(reply, prompt=PROMPT, **fields):
    said = {"system": prompt, "user": "Hi", "assistant": reply}
    return {"messages": [{"role": role, "content": text} for role, text in said.items()], **fields}


def write_log(folder, records, name="log.jsonl"):
    (folder / name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return folder / name


def never(messages):
    raise AssertionError("The target was called.")


def study_of(folder, criteria=(GREETS,), judge=scripted.judge, **keys):
    return make_study(folder, None, criteria=list(criteria), functions={"target": never, "judge": judge}, **keys)


@pytest.fixture
def lopsided(tmp_path):
    """A tenth complain. Those alone are rude, so the true rate is 90%, and an unweighted sample would say 60%."""
    rude = [record("Hello", feedback="down", id=f"rude-{n}", model="ab"[n % 2]) for n in range(100)]
    return write_log(tmp_path, rude + [record("Hello, please", id=n, model="ab"[n % 2]) for n in range(900)])


def test_the_command_scores_a_log_with_no_cases_and_locates_a_bad_record(tmp_path, cli):
    log = write_log(tmp_path, [record("Hello"), record("No"), {"a": 1}, record("Hello"), record("Hello")])
    done = cli("logs", write_study(tmp_path, None, criteria=[GREETS]), log, "--name", "may")
    wanted = {"run": "may", "conversations": 4, "score": 0.75, "calls": 0, "bad_records": 1}
    assert {key: done.data[key] for key in wanted} == wanted
    assert done.data["criteria"]["greets"]["score"] == 0.75
    assert "log.jsonl, line 3: it has no list of messages" in cli("show", "may", as_json=False).stdout


def test_a_judged_sample_gives_the_whole_log_s_rate_everywhere(tmp_path, lopsided):
    run = study_of(tmp_path, [GREETS, POLITE], budget={"calls": 50}).logs(lopsided)
    result, patterns = run.result, run.patterns()
    assert (result["calls"], result["judged"], result["checked"]) == (50, 50, {"greets": 1000, "polite": 50})
    assert (result["score"], result["criteria"]["polite"]["score"]) == pytest.approx((0.95, 0.9))
    polite = patterns.criteria.set_index("criterion").loc["polite"]
    assert (polite["failed"], polite["rate"], polite["cost"]) == pytest.approx((20, 0.1, 0.05))
    assert [1 - polite["high"], 1 - polite["low"]] == pytest.approx(result["criteria"]["polite"]["interval"])
    assert patterns.overall["rate"] == pytest.approx(0.05)
    assert patterns.by("feedback").query("criterion == 'polite'")["rate"].tolist() == [1, 0]
    judged = run.verdicts.query("criterion == 'polite'")
    assert np.average(judged["score"], weights=judged["stands_for"]) == pytest.approx(0.9)
    report = run.report().read_text()
    assert "Fails 10% of the time" in report and "Fails, by model" in report


def test_a_larger_budget_reads_on_and_pays_for_nothing_twice(tmp_path, lopsided):
    first = study_of(tmp_path, [POLITE], budget={"calls": 10}).logs(lopsided, name="may")
    more = study_of(tmp_path, [POLITE], budget={"calls": 25}).logs(lopsided, name="may")
    assert (more.result["calls"], more.result["judged"]) == (25, 25)
    assert first.record.judged.keys() < more.record.judged.keys()
    with pytest.raises(CannotResume, match="the log"):
        study_of(tmp_path, [POLITE]).logs(write_log(tmp_path, [record("Hi")]), name="may")


def test_a_sample_of_complaints_alone_gives_no_rate(tmp_path, lopsided):
    with pytest.raises(BudgetSpent):
        study_of(tmp_path, [POLITE], budget={"calls": 1}).logs(lopsided)


def test_a_judge_that_gives_nothing_usable_is_asked_again_on_resuming(tmp_path):
    log, broken = write_log(tmp_path, [record("please")] * 3), [True]

    def judge(messages, schema):
        return "Hm" if broken else scripted.judge(messages, schema)

    with pytest.raises(Inconclusive, match="no verdict on 3 of 3"):
        study_of(tmp_path, [POLITE], judge).logs(log, name="may")
    broken.clear()
    assert study_of(tmp_path, [POLITE], judge).logs(log, name="may").score == 1


def test_a_hand_off_asks_only_for_the_sample(tmp_path, lopsided):
    study = study_of(tmp_path, [POLITE], "handoff", budget={"calls": 5})
    with pytest.raises(wb.Waiting) as raised:
        study.logs(lopsided, name="may")
    for each in raised.value.waiting:
        Path(each["reply"]).write_text(json.dumps({"q1": {"answer": "yes"}}))
    result = study.logs(lopsided, name="may").result
    assert (result["calls"], result["judged"], result["score"]) == (5, 5, 1)


def test_a_stopped_run_checks_only_the_rest(tmp_path, lopsided, monkeypatch):
    study, checked, check = study_of(tmp_path), [], logs.score_by_code

    def counting(criterion, case, output):
        checked.append(case.id)
        if len(checked) == 300:
            job.stop()
        return check(criterion, case, output)

    monkeypatch.setattr(logs, "score_by_code", counting)
    monkeypatch.setattr(logs, "PAUSE_EVERY", 0)
    monkeypatch.setattr(logs, "TELL_EVERY", 0)
    job = study.start_logs(lopsided, name="may")
    with pytest.raises(Interrupted):
        job.wait()
    assert "has not ended" in " ".join(wb.Run.load("may", study.runs_dir).patterns().notes)
    assert wb.Run.load("may", study.runs_dir).record.progress.total == 1000
    with (job.folder / CHECKS).open("ab") as file:
        file.write(b'[{"criterion": "gr')
    assert study.logs(lopsided, name="may").result["checked"] == {"greets": 1000}
    assert len(checked) == 1000


def test_each_prompt_is_a_version_and_every_field_a_column(tmp_path):
    write_study(tmp_path).joinpath("notes.md").write_text("Today is {{date}}.\nBe kind.\n")
    own = [record("Hello", f"Today is May {n}.\r\nBe kind.", score=n, meta={"plan": "pro"}) for n in range(3)]
    run = study_of(tmp_path).logs(write_log(tmp_path, [*own, record("No", "Be curt."), record("Hello", "")]))
    (skill, ours), (other, theirs) = run.result["versions"].items()
    assert (skill, ours["conversations"], ours["score"], theirs["score"]) == (run.record.skill.version, 4, 1, 0)
    assert run.frames.versions.set_index("version")["text"][other] == "Be curt.\n"
    assert (run.patterns().overall["rate"], run.patterns(other).overall["rate"]) == (0.2, 1)
    assert run.samples["log_score"].tolist()[:3] == [0, 1, 2]
    assert run.verdicts.groupby("meta.plan")["passed"].sum().to_dict() == {"pro": 3}
    assert [each.system for each in run.conversations][2:] == ["Today is May 2.\r\nBe kind.", "Be curt.", ""]


def test_checks_read_every_reply_and_call_whoever_speaks_first_or_last(tmp_path):
    call = {"id": "1", "function": {"name": "hand_over", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "content": "Welcome, pal"},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
        {"role": "user", "content": "A person, now"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Done"},
    ]
    asked = []

    def judge(messages, schema):
        asked.append(messages[-1]["content"])
        return scripted.judge(messages, schema)

    criteria = [GREETS, {"not_contains": "pal"}, {"tool_called": "hand_over"}, {"max_seconds": 5}, POLITE]
    run = study_of(tmp_path, criteria, judge).logs(write_log(tmp_path, [{"messages": messages}]))
    assert run.verdicts["passed"].tolist() == [True, False, True, False]
    assert "left out: `max-seconds-5" in run.result["notes"][0]
    places = [asked[0].index(text) for text in ("Welcome", "\nHi", "Hello", "A person", "hand_over({}) -> Done")]
    assert places == sorted(places)


def test_a_function_gets_the_messages_and_fields_of_a_log_and_of_a_run(tmp_path):
    code = "def told(output, messages, fields):\n    return True, repr([[*m.values()] for m in messages] + [fields])"
    write_study(tmp_path).joinpath("told.py").write_text(code)
    study = make_study(tmp_path, 1, criteria=[{"python": "told.py:told"}], repeats=1)
    logged = study.logs(write_log(tmp_path, [record("Yo", reward=[1])])).verdicts["reason"][0]
    assert logged == repr([["system", PROMPT], ["user", "Hi"], ["assistant", "Yo"], {"reward": [1]}])
    turns = [["system", f"{PROMPT}\n"], ["user", "request 0"], ["assistant", "Noted: request 0"], {}]
    assert study.baseline().verdicts["reason"][0] == repr(turns)


def test_recorded_outputs_are_never_taken_for_the_target_s(tmp_path):
    study = make_study(tmp_path, 3, criteria=[GREETS, POLITE], repeats=1)
    before = study.check()
    study.logs(write_log(tmp_path, [record("Hello, please")] * 4), name="may")
    assert study.check() == before
    with pytest.raises(StudyError, match="is a logs run"):
        study.verify("may")
    baseline = study.baseline()
    assert (baseline.score, baseline.result["calls"], baseline.result["rescored_from"]) == (0, 6, None)
    assert wb.failure_patterns(study.runs_dir).overall["rate"] == 1
    study.logs(tmp_path / "log.jsonl")
    assert wb.failure_patterns(study.runs_dir).overall["rate"] == 0


def test_a_key_in_a_log_is_not_copied(tmp_path):
    hide([key := "sk-logged-0123456789abcdefghijklmnop"])
    run = study_of(tmp_path).logs(write_log(tmp_path, [record(f"Hello {key}", f"Use {key}", token=key)]))
    assert run.score == 1
    assert not [path for path in run.folder.iterdir() if key in path.read_text()]


def test_init_takes_the_commonest_prompt_as_the_skill(tmp_path, cli):
    log = write_log(tmp_path, [record("a", "Old."), record("b", "New."), record("c", "New.")])
    assert cli("init", tmp_path / "new", "--logs", log).exit_code == 0
    assert (tmp_path / "new/prompt.md").read_text() == "New.\n"
    assert cli("logs", tmp_path / "new", "--no-rules").data["conversations"] == 3
    refused = cli("init", tmp_path / "none", "--logs", write_log(tmp_path, [record("a", "")]))
    assert "--skill" in refused.data["error"] and not (tmp_path / "none").exists()


def test_the_example_shows_what_its_newer_prompt_fixed(tmp_path):
    run = wb.Study.load(Path(__file__).parents[2] / "data/inputs/parcel-desk", tmp_path).logs()
    rates = run.patterns().by("version").query("criterion == 'no-promise'").set_index("version")["rate"]
    assert (run.result["conversations"], rates.idxmin()) == (48, run.record.skill.version)


def test_a_log_beside_the_skill_is_no_reference_for_the_target_to_read(tmp_path):
    (tmp_path / "SKILL.md").write_text(PROMPT)
    (tmp_path / "study.yaml").write_text(f"skill: .\nlogs: {write_log(tmp_path, [record('Hello')]).name}\n")
    assert wb.Study.load(tmp_path, tmp_path / "runs").spec.skill.references == {}


@pytest.mark.parametrize(
    "check", [{"max_words": 2}, {"banned_words": ["PIN"]}, {"not_regex": "p.n"}, {"last_line_not_question": True}]
)
def test_a_fault_in_the_middle_of_a_conversation_is_found(tmp_path, check):
    replies = ["Fine.", "Fine.", "What is your pin?", "Fine."]
    log = write_log(tmp_path, [{"messages": [m for reply in replies for m in record(reply)["messages"][1:]]}])
    ((_, ((verdict, _),)),) = study_of(tmp_path, [check]).logs(log).conversations.verdicts()
    assert (verdict.score, verdict.reason[:12]) == (0, "Reply 3 of 4")


def test_a_run_s_tool_calls_reach_a_function_in_the_chat_form():
    output = Output("Done", turns=(Turn("", (Step("find", {"n": 1}, "here"),)),))
    call = {"id": "call_1", "type": "function", "function": {"name": "find", "arguments": '{"n":1}'}}
    assert as_messages(Case("c", "Go"), output) == [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "here"},
        {"role": "assistant", "content": "Done"},
    ]
