"""The widgets' slow paths, clicked in this process. The browser test drives the rest."""

import asyncio
import threading

import ipywidgets as widgets

from tests.drafting.shop import Proposer, open_desk, write_shop
from tests.drafting.test_judge_check import open_check
from workbench.widgets.actions import Worker
from workbench.widgets.editor import Editor
from workbench.widgets.labelling import Labelling


def visible(widget):
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def click(panel, label):
    next(w for w in visible(panel.box) if isinstance(w, widgets.Button) and w.description.startswith(label)).click()


def text_when_idle(panel, worker):
    worker.submit(lambda: None).result()
    return " ".join(w.value for w in visible(panel.box) if isinstance(w, widgets.HTML))


def test_stop_ends_a_slow_judge_and_keeps_the_draft(tmp_path, monkeypatch):
    asked, questions = threading.Event(), []

    async def judge(messages):
        questions.append(messages)
        asked.set()
        await asyncio.Event().wait()

    desk = open_desk(write_shop(tmp_path), judge=judge)
    editor = Editor(desk, worker := Worker(desk.sitting))
    editor.question.value = "Does it soothe?"
    click(editor, "Add")
    asked.wait()
    click(editor, "Stop")
    monkeypatch.setattr("workbench.widgets.stop_button.DOUBLE_CLICK", 0)
    click(editor, "Drop sent calls")
    assert "Stopped." in text_when_idle(editor, worker)
    assert desk.draft_file().ids == ["soothe"] and desk.sitting.run.record.spend.calls == 4 + len(questions)


def test_drafted_cases_and_exact_checks_are_accepted(tmp_path):
    folder = write_shop(tmp_path, "skill: shop.md\ncases: [{input: Hi, criteria: [Under 300 words]}]\n")
    desk = open_desk(folder, proposer=Proposer(cases=[{"input": "Where is my lamp?", "question": "Does it say?"}]))
    editor = Editor(desk, worker := Worker(desk.sitting))
    for label, said in (("Draft more cases", "1 more cases"), ("Draft more criteria", "1 more criteria")):
        click(editor, label)
        assert said in text_when_idle(editor, worker)
    next(w for w in visible(editor.box) if getattr(w, "value", "") == "Where is my lamp?").value = "007"
    text_when_idle(editor, worker)
    click(editor, "Accept all")
    click(editor, "Save 3 of 3")
    found = {case.input: [each.argument for each in case.criteria] for case in desk.study.spec.cases}
    assert found == {"Hi": [39, 299], "007": [39, "Does it say?"]}


def test_an_unproven_judge_is_used_only_on_request(tmp_path):
    (check := open_check(tmp_path, 9)).fetch_more()
    for item, _ in check.queue():
        if "Sorry" in item.output.text:
            check.label(item, "we erred" in item.output.text)
    panel = Labelling(check, worker := Worker(check.desk.sitting))
    click(panel, "Tune the judge")
    assert "stays as it is" in text_when_idle(panel, worker) and not check.desk.study.spec.judge_instructions
    click(panel, "Use these instructions")
    assert "now follows" in text_when_idle(panel, worker) and check.agreement().kappa == 1
