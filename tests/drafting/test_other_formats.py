"""Drafting on another tool's project."""

from tests.drafting.shop import open_drafter
from tests.widgets.test_drafting import click, text_when_idle
from workbench.widgets.actions import ActionQueue
from workbench.widgets.editor import Editor

CONFIG = """
prompts: [file://p.txt]
defaultTest: {assert: [{type: javascript, value: output.length < 9}]}
tests: [{vars: {topic: lamps}, assert: [{type: contains, value: lamps}]}]
"""


def test_drafts_are_tried_on_the_filled_skill_and_what_cannot_run_stays(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "p.txt").write_text("Speak of {{topic}}.\n---\nSing of {{topic}}.\n")
    (folder / "promptfooconfig.yaml").write_text(CONFIG)
    seen = set()

    def target(messages):
        seen.add(messages[0]["content"])
        return "Noted."

    drafter = open_drafter(folder, target=target)
    editor = Editor(drafter, actions := ActionQueue(drafter.paid))
    editor.question.value = "Under 300 words"
    for label in ("Add", "Accept all", "Save"):
        click(editor, label)
        text_when_idle(editor, actions)
    assert seen == {"Speak of lamps."}
    assert [each.kind for each in drafter.study.spec.cases[0].criteria] == ["max_words", "cannot_run", "contains"]
    assert drafter.study.spec.skill.body == "Speak of {{topic}}."
