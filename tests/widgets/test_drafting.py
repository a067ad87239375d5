"""The widgets' slow paths, clicked in this process. The browser test drives the rest."""

import asyncio
import threading

import ipywidgets as widgets

from tests.drafting.shop import Proposer, open_drafter, write_shop
from tests.drafting.test_judge_check import open_check
from workbench.widgets.actions import ActionQueue
from workbench.widgets.editor import Editor
from workbench.widgets.labelling import Labelling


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
