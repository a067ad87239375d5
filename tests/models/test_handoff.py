import json
from functools import partial
from pathlib import Path

import pytest

import workbench as wb
from tests.support import scripted
from tests.support.studies import make_study, write_study
from workbench.domain.errors import StudyError

TARGET = {"python": "scripted.py:reply"}
JUDGED = [{"id": "notes", "judge": "Does it say Noted?"}]
YES = json.dumps({"q1": {"evidence": "", "reason": "It does.", "answer": "yes"}})


def judged_by_hand(cases=3, **keys):
    return {"cases": cases, "criteria": JUDGED, "repeats": 1, "models": {"target": TARGET, "judge": "handoff"}, **keys}


def answer(waiting):
    """As someone would who has only the request's file."""
    for files in waiting:
        request = Path(files["request"]).read_text(encoding="utf-8")
        reply = scripted.reply([{"role": "user", "content": request}], json.loads(request.splitlines()[-1]))
        Path(files["reply"]).write_text(reply, encoding="utf-8")


def waits(verb):
    with pytest.raises(wb.Waiting) as raised:
        verb("run", progress=False)
    return raised.value.waiting


def test_all_the_judges_requests_are_written_at_once_and_nothing_is_paid_twice(tmp_path, cli):
    study = write_study(tmp_path, **judged_by_hand(12, concurrency=2))
    first, again = (cli("baseline", study, "--name", "run") for _ in range(2))
    assert first.exit_code == again.exit_code == 7 and "error" not in first.data
    assert len(first.data["waiting"]) == 12 and again.data["waiting"] == first.data["waiting"]
    answer(first.data["waiting"][:5])
    words = cli("baseline", study, "--name", "run", as_json=False).output
    assert "Waiting for 7 replies" in words and "Error" not in words
    answer(first.data["waiting"][5:])
    done = cli("baseline", study, "--name", "run")
    assert (done.exit_code, done.data["score"], done.data["errors"], done.data["calls"]) == (0, 1, 0, 24)


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
@pytest.mark.parametrize("judge", [TARGET, "handoff"])
def test_a_search_by_hand_ends_as_it_would_with_a_model(tmp_path, cli, strategy, judge):
    criteria = [{"id": "greets", "judge": "Does it say Hello?"}, {"id": "signs", "contains": "Regards"}]
    models = {"target": TARGET, "proposer": "handoff", "judge": judge}
    study = write_study(tmp_path, 20, criteria=criteria, models=models, strategy=strategy)
    for _ in range(20):
        result = cli("improve", study, "--name", "run")
        if result.exit_code != 7:
            break
        answer(result.data["waiting"])
    assert (result.exit_code, result.data["verdict"]) == (0, "improved")
    run = wb.Run.load("run", tmp_path / "runs")
    replies = list((tmp_path / "runs/run/handoff").glob("proposer-*.reply.txt"))
    assert 0 < len(replies) <= run.record.spend.by_role["proposer"]  # none was asked for in vain


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (b"I think it is fine.", "not valid JSON"),
        (b'{"q2": {}}', "'q1' is missing"),
        (YES.replace("yes", "maybe").encode(), "`answer` is 'maybe', and not yes or no"),
        (YES.encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unusable_reply_is_kept_and_asked_for_again_with_the_reason(tmp_path, reply, reason):
    study = make_study(tmp_path, **judged_by_hand(1))
    [files] = waits(study.baseline)
    request, reply_file = Path(files["request"]), Path(files["reply"])
    for _ in range(4):  # more often than a model is asked
        reply_file.write_bytes(reply)
        assert waits(study.baseline) == [files]
    assert waits(study.baseline) == [files] and reason in request.read_text(encoding="utf-8")
    assert [file.read_bytes() for file in request.parent.glob("*.unusable-*")] == [reply] * 4
    reply_file.write_text(f"Here it is:\r\n```json\r\n{YES}\r\n```", encoding="utf-8-sig")
    run = study.baseline("run", progress=False)
    assert (run.result["score"], run.record.spend.by_role["judge"]) == (1, 5)


def test_the_same_request_is_answered_once_and_an_empty_file_is_no_reply(tmp_path):
    study = make_study(tmp_path, **judged_by_hand(1, repeats=3))
    [files] = waits(study.baseline)
    Path(files["reply"]).touch()
    assert waits(study.baseline) == [files]
    answer([files])
    assert study.baseline("run", progress=False).result["calls"] == 6


def test_replies_cost_nothing_under_a_dollar_budget(tmp_path, server):
    models = {"target": server.model(input_price=1, output_price=1), "judge": "handoff"}
    study = make_study(tmp_path, **judged_by_hand(models=models, budget={"usd": 1}))
    answer(waits(study.baseline))
    run = study.baseline("run", progress=False)
    assert len(server.requests) == 3 and run.record.spend.priced_usd == pytest.approx(3 * 110e-6)


def test_a_live_tool_does_not_run_again_while_the_judge_is_awaited(tmp_path, server):
    call = {"id": "1", "type": "function", "function": {"name": "ticket", "arguments": "{}"}}
    server.answer = lambda request: "Noted" if request["messages"][-1]["role"] == "tool" else {"tool_calls": [call]}
    keys = judged_by_hand(1, models={"target": server.model(), "judge": "handoff"}, tools=[{"python": "t.py:ticket"}])
    (write_study(tmp_path, **keys) / "t.py").write_text("import uuid\ndef ticket():\n    return uuid.uuid4().hex\n")
    study = make_study(tmp_path, **keys)
    answer(waits(study.baseline))
    assert study.baseline("run", progress=False).result["score"] == 1 and len(server.requests) == 2


def test_the_target_cannot_be_handed_off(tmp_path):
    with pytest.raises(StudyError, match="not the target"):
        make_study(tmp_path, models={"target": "handoff"})


def test_drafting_can_be_answered_by_hand(tmp_path, cli):
    study = write_study(tmp_path, 3)
    draft = partial(cli, "draft", study, "--proposer", "handoff", "--name", "run")
    result = draft()
    assert result.exit_code == 7
    for _ in range(4):
        answer(result.data.get("waiting", ()))
        result = draft()
    assert result.exit_code == 0 and "pushy" in result.stdout
