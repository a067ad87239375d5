"""The widgets' slow paths, clicked in this process. The browser test drives the rest."""

import asyncio
import threading

import ipywidgets as widgets
import pytest

import workbench as wb
from tests.drafting.desk import write_desk
from tests.drafting.shop import Proposer, open_drafter, write_shop
from tests.drafting.test_judge_check import open_check
from tests.support.studies import SKILL, write_study
from workbench.domain.redaction import hide
from workbench.widgets.actions import ActionQueue
from workbench.widgets.editor import Editor
from workbench.widgets.labelling import Labelling
from workbench.widgets.notes import NoteTaker


def visible(widget):
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def click(panel, label):
    next(w for w in visible(panel.box) if isinstance(w, widgets.Button) and w.description.startswith(label)).click()


def text_when_idle(panel, actions):
    actions.submit(lambda: None).result()
    return " ".join(w.value for w in visible(panel.box) if isinstance(w, widgets.HTML))


def test_stop_ends_a_slow_judge_and_keeps_the_draft(tmp_path, monkeypatch):
    asked, questions = threading.Event(), []

    async def judge(messages):
        questions.append(messages)
        asked.set()
        await asyncio.Event().wait()

    drafter = open_drafter(write_shop(tmp_path), judge=judge)
    editor = Editor(drafter, actions := ActionQueue(drafter.paid))
    editor.question.value = "Does it soothe?"
    click(editor, "Add")
    asked.wait()
    click(editor, "Stop")
    monkeypatch.setattr("workbench.widgets.stop_button.DOUBLE_CLICK", 0)
    click(editor, "Drop sent calls")
    assert "Stopped." in text_when_idle(editor, actions)
    assert drafter.draft_file().ids == ["soothe"] and drafter.paid.run.record.spend.calls == 4 + len(questions)


def test_drafted_cases_and_exact_checks_are_accepted(tmp_path):
    folder = write_shop(tmp_path, "skill: shop.md\ncases: [{input: Hi, criteria: [Under 300 words]}]\n")
    drafter = open_drafter(
        folder, proposer=Proposer(cases=[{"input": "Where is my lamp?", "question": "Does it say?"}])
    )
    editor = Editor(drafter, actions := ActionQueue(drafter.paid))
    for label, said in (("Draft more cases", "1 more cases"), ("Draft more criteria", "1 more criteria")):
        click(editor, label)
        assert said in text_when_idle(editor, actions)
    next(w for w in visible(editor.box) if getattr(w, "value", "") == "Where is my lamp?").value = "007"
    text_when_idle(editor, actions)
    click(editor, "Accept all")
    click(editor, "Save 3 of 3")
    found = {case.input: [each.argument for each in case.criteria] for case in drafter.study.spec.cases}
    assert found == {"Hi": [39, 299], "007": [39, "Does it say?"]}


def test_an_unproven_judge_is_used_only_on_request(tmp_path):
    (check := open_check(tmp_path, 9)).fetch_more()
    for item, _ in check.queue():
        if "Sorry" in item.output.text:
            check.label(item, "we erred" in item.output.text)
    panel = Labelling(check, actions := ActionQueue(check.drafter.paid))
    click(panel, "Tune the judge")
    assert "stays as it is" in text_when_idle(panel, actions) and not check.drafter.study.spec.judge_instructions
    click(panel, "Use these instructions")
    assert "now follows" in text_when_idle(panel, actions) and check.agreement().kappa == 1


def run_all(folder, study=None, opened=None, approve=None, **asked):
    """As the drafting notebook does in a new kernel."""
    page = wb.DraftingPage(wb.open_study(study or folder, folder.parent / "runs", draft=True, **(opened or {})))
    page.draft(**asked)
    page.edit(approve)
    return page.drafter


@pytest.mark.parametrize("asked", [{}, {"cases": 1}, {"cases": ["My own"]}, {"failure": "No greeting"}])
def test_a_second_run_leaves_the_study_as_saved_and_costs_nothing(tmp_path, asked):
    folder = write_study(tmp_path, 3)
    drafter = run_all(folder, **asked)
    drafted = drafter.draft_file().ids
    assert "repeats" in drafted and run_all(folder, **asked).draft_file().ids == drafted
    drafter.delete("repeats")
    drafter.delete(next(iter(drafter.draft_file().cases)))
    drafter.add("Under 40 words")
    drafter.approve()
    again = run_all(folder, **asked)
    assert again.draft_file().ids == [] and again.paid.run is None
    assert "repeats" not in again.draft(more=True, cases=0).draft.ids


def test_every_diagnosis_stays_and_none_is_made_twice(tmp_path):
    folder = write_study(tmp_path, 3)
    (folder / "criteria-draft.yaml").write_text("failure: Old\ndiagnosis: Kept\ncriteria: [{id: a, contains: a}]\n")
    drafter = run_all(folder, approve="a")
    for report in ("First", "First", "Second"):
        drafter.diagnose(report)
    drafter.approve()
    again = run_all(folder, approve="a")
    assert [each.failure for each in again.draft_file().diagnoses] == ["Old", "First", "Second"]
    assert len(again.study.spec.first_edits) == 2 and "First" in again.review()._repr_html_()


def test_a_bare_skills_parameters_go_into_its_study(tmp_path):
    hide(["script-0f3a9c71d2e8"])  # a key that merely begins as the model's name does
    folder = write_study(tmp_path)
    (folder / "study.yaml").unlink()
    given = {"model": {"python": "scripted.py:reply"}, "settings": {"cases": [{"id": "own", "input": "Mine"}]}}
    first = run_all(folder, folder / "notes.md", given, "all")
    spec = wb.Study.load(folder).spec
    assert [case.id for case in spec.cases] == ["own", "part-number", "pushy"] and spec.skill.text == SKILL
    assert spec.settings.models.target.python == "scripted.py:reply"
    again = run_all(folder, folder / "notes.md", given, "all")
    assert again.cases() == first.cases() and again.paid.run is None
    again.add_case("One more")
    assert again.approve() == ["one-more"]


@pytest.mark.parametrize(
    ("opened", "said"),
    [
        ({"calls": "x"}, "^`calls` is wrong"),
        ({"calls": 2}, "Raise `calls`, or lower `samples`"),
        ({"settings": 1}, "`settings`"),
    ],
)
def test_errors_name_the_notebooks_parameters(tmp_path, opened, said):
    with pytest.raises(wb.WorkbenchError, match=said):
        run_all(write_study(tmp_path), opened=opened)


def test_keys_that_arrive_late_never_put_a_note_on_another_conversation(tmp_path):
    reading = wb.Reading(wb.Study.load(write_desk(tmp_path), tmp_path / "runs", draft=True))
    box = NoteTaker(reading, ActionQueue()).note
    for typed in ("rude", "rude\n", "rude\n\n", "2: cold\n", "\n", "9: lost\n"):
        box.value = typed
    found = reading.notes.set_index("conversation").note.to_dict()
    assert found == {reading.queue[n].id: text for n, text in {0: "rude", 1: "cold", 3: "lost"}.items()}
    assert box.value == "9: lost"
