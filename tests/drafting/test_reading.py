import json
from pathlib import Path

import papermill
import pytest

import workbench as wb
from tests.drafting.desk import PRIVATE, TOPICS, call, say, write_desk
from tests.models.test_handoff import answer
from tests.support import scripted
from tests.support.abilities import pretend
from workbench.domain.conversations import Conversation
from workbench.domain.errors import CallFailed, StoreError, StudyError
from workbench.models.messages import Reply
from workbench.tasks.drafting.log_cases import case_fields, exchanges


def open_reading(folder, name=None, **overrides):
    return wb.Reading(wb.Drafter(wb.Study.load(folder, folder.parent / "runs", draft=True, **overrides), name))


def test_complaints_come_first_and_then_what_is_unlike_the_rest(tmp_path):
    queue = open_reading(write_desk(tmp_path)).queue
    assert {each.id for each in queue[:8]} == set(TOPICS) and len(queue) == 20
    assert "odd" in [each.id for each in queue[8:10]]


def test_with_no_log_named_the_last_one_scored_is_read(tmp_path):
    folder = write_desk(tmp_path, logs=None, criteria=[{"max_words": 5}])
    assert open_reading(folder).queue == []
    wb.Study.load(folder, tmp_path / "runs", draft=True).logs(folder / "chats.jsonl", progress=False)
    assert len(open_reading(folder).queue) == 20


def test_notes_become_cases_that_improve_runs_on(tmp_path):
    folder = write_desk(tmp_path)
    reading = open_reading(folder)
    for topic in TOPICS:
        reading.note(topic, "no greeting for ann@example.com")
    reading.note("odd", "fine, really")
    assert reading.group() == {"No greeting": 8}
    assert len(reading.draft("No greeting")) == 9 and reading.draft("No greeting") == []
    assert reading.drafter.paid.run.record.spend.calls == 1 + 1 + 8
    assert not wb.Study.load(folder, draft=True).spec.cases
    reading.drafter.approve()
    assert reading.draft("No greeting") == []
    assert not [text for text in PRIVATE if text in (folder / "study.yaml").read_text()]
    assert not [text for text in PRIVATE[1:] if text in (folder / "criteria-notes.jsonl").read_text()]
    run = wb.Study.load(folder, tmp_path / "runs").improve(progress=False)
    assert (run.verdict, run.lift) == ("improved", 1) and run.record.holdout


def test_a_case_is_cut_at_its_turn_and_its_tools_answer_as_they_did(tmp_path):
    def target(messages):
        if len(messages) > 4:
            return messages[-1]["content"]
        calls = {"find_order": {"email": "[email-1]"}, "refund": {"why": "In other words, it was late"}}
        return Reply("", tool_calls=[{"id": n, "name": n, "arguments": json.dumps(calls[n])} for n in calls])

    models = {"target": {"function": target, "tool_calling": True}, "proposer": scripted.reply}
    reading = open_reading(write_desk(tmp_path), models=models)
    reading.note("lamp", "no greeting", turn=2)
    reading.group()
    reading.draft("No greeting")
    reading.drafter.try_out()
    [(case, output)] = reading.drafter.samples()
    assert [turn["content"] for turn in case.history] == [
        "Where is my lamp? I am [email-1], on [phone-1].",
        "It is late.",
    ]
    assert case.input == "Refund [card-1]."
    assert [json.loads(step.result) for step in output.trace] == [
        {"item": "lamp", "phone": "[phone-1]"},
        {"done": True},
    ]
    reading.drafter.change_case(case.id, input="Refund it.")
    assert reading.drafter.cases()[0].history == case.history


def test_the_result_of_the_failing_turn_wins_and_a_template_is_not_applied_twice():
    turns = [say(f"Ticket: {n}. Answer.", *call("status", state, id=7), "So.") for n, state in enumerate("abc")]
    conversation = Conversation("", "", [message for turn in turns for message in turn])
    fields = case_fields(exchanges(conversation), 2, "Ticket: {{input}}. Answer.", {"shop": "Lamps"})
    assert fields["input"][-1] == {"user": "1"} and fields["variables"] == {"shop": "Lamps"}
    assert fields["replies"] == {"status": [{"when": {"id": 7}, "reply": '"b"'}]}


def test_notes_and_modes_outlast_the_log_and_later_grouping(tmp_path):
    folder = write_desk(tmp_path)
    reading = open_reading(folder)
    for name, text in {"lamp": "no greeting", "sofa": "never greets", "tent": "too short", "odd": "too long"}.items():
        reading.note(name, text)
    reading.group()
    reading.merge("No greeting", "Never greets")
    reading.rename("Too short", "Too curt")
    reading.note("odd", "no greeting at all")
    (folder / "chats.jsonl").write_text(json.dumps({"messages": say("Hi", "Ho")}))
    again = open_reading(folder)
    assert again.group() == {"No greeting": 3, "Too curt": 1}
    assert again.notes.groupby("mode").size().to_dict() == {"No greeting": 3, "Too curt": 1}
    assert len(again.draft("Too curt")) == 2
    assert "too long" in again.file().path.read_text()


def test_mistakes_are_named_and_cost_no_note(tmp_path):
    reading = open_reading(
        write_desk(tmp_path), models={"proposer": lambda _: '{"modes": [{"name": "a", "notes": [2]}]}'}
    )
    reading.note("lamp", "rude")
    with pytest.raises(StudyError, match="no answered turn 4.*1, 2, 3"):
        reading.note("lamp", "rude", 4)
    with pytest.raises(StudyError, match="No conversation has the id `lmap`"):
        reading.note("lmap", "rude")
    with pytest.raises(CallFailed, match="not from 1 to 1"):
        reading.group()
    assert [note.text for note in reading.ungrouped()] == ["rude"]
    with reading.file().path.open("a") as file:
        file.write('{"format": 1, "ke')
    with pytest.raises(StoreError, match="line 2: this is not a note"):
        reading.note("sofa", "rude")


def test_a_small_model_is_not_asked(tmp_path, monkeypatch):
    pretend(monkeypatch, follows_long_prompts=False)
    reading = open_reading(write_desk(tmp_path))
    for name, text in {"lamp": "promised a refund", "sofa": "refund promised again", "tent": "rude tone"}.items():
        reading.note(name, text)
    assert reading.group() == {"promised a refund": 2, "rude tone": 1}
    assert reading.draft("rude tone")[1].endswith("turn-3") and reading.drafter.paid.run is None


def test_a_person_can_answer_for_the_model(tmp_path):
    folder = write_desk(tmp_path)
    open_reading(folder).note("lamp", "no greeting")
    for _ in range(4):
        reading = open_reading(folder, "by-hand", models={"proposer": "handoff"})
        try:
            reading.group()
            reading.draft("No greeting")
        except wb.Waiting as waiting:
            answer(waiting.waiting)
    assert len(reading.drafter.draft_file().ids) == 2


def test_a_study_that_checks_answers_asks_for_the_new_cases_answer(tmp_path):
    folder = write_desk(tmp_path, cases=[{"input": "Hi", "expected": "Hi"}], criteria=["contains_expected"])
    reading = open_reading(folder)
    reading.note("odd", "no greeting")
    reading.group()
    _, case = reading.draft("No greeting")
    reading.drafter.try_out()
    assert reading.drafter.review().cards[0].tally == "1 of 1 samples pass"
    with pytest.raises(StudyError, match="has no `expected`"):
        reading.drafter.approve()
    reading.drafter.change_case(case, expected="Yes")
    assert len(reading.drafter.approve()) == 2


def test_the_notebook_goes_from_notes_to_a_better_skill_under_papermill(tmp_path):
    notes = {topic: f"1: {'no greeting' if number else 'never greets'}" for number, topic in enumerate(TOPICS)}
    steps = {"notes": notes, "rename": {"Never greets": "No greeting"}, "draft": "all", "approve": "all"}
    places = {"study": str(write_desk(tmp_path)), "runs_dir": str(tmp_path / "runs"), "name": "first"}
    path = Path(__file__).parents[2] / "notebooks/09_read_logs.ipynb"
    done = papermill.execute_notebook(path, None, {**places, **steps, "improve": True}, progress_bar=False)
    assert "[Figure: No greeting: 8]" in str(done) and "widget-view" not in str(done)
    assert "[email-1]" in str(done) and PRIVATE[0] not in str(done)
    assert wb.Run.load("first-improve", tmp_path / "runs").verdict == "improved"
    again = wb.ReadingPage(wb.Study.load(places["study"], places["runs_dir"], draft=True))
    again.read(notes)
    again.group(steps["rename"], "all")
    assert again.drafter.paid.run is None and again.drafter.draft_file().ids == []
