from playwright.sync_api import expect

from tests.support.studies import write_study
from workbench import Study
from workbench.widgets.actions import DOUBLE_CLICK

RISKY = "Is <img src=x onerror=document.title='hacked'> worth $5 and $10?"
SKILL = "# Notes\n\n- Repeat the request.\n- Keep the reply under 40 words.\n- Never promise a refund.\n"


def test_criteria_are_drafted_edited_approved_and_labelled(lab, tmp_path):
    criteria = [{"id": "greets", "contains": "Hello"}]
    folder = write_study(tmp_path, [RISKY, "My order is late.", "The lamp is broken."], criteria=criteria)
    (folder / "notes.md").write_text(SKILL)
    notebook = lab.open("01_draft_criteria.ipynb", study=folder, runs_dir=tmp_path / "runs")
    lab.run_all()

    def row(name):
        return notebook.locator(".wb-row").filter(has=lab.page.locator(f"b.name:text-is('{name}')"))

    def retype(box, text):
        box.fill(text)
        box.blur()

    limit = row("max-words")
    retype(limit.locator("textarea").first, "few")
    expect(limit).to_contain_text("is wrong")
    limit.get_by_label("Accept").check()
    lab.button("Save 1 of").click()
    expect(notebook).to_contain_text("Not saved: max-words")
    limit.get_by_label("Accept").uncheck()
    retype(limit.locator("textarea").first, "3")
    expect(limit).to_contain_text("1 of 5 samples pass")
    question, kind = row("repeats").locator("textarea").first, row("repeats").locator("select")
    retype(question, "Is it friendly, and does it say late?")
    expect(row("repeats")).to_contain_text("matter of taste")
    kind.select_option(label="Valid JSON")
    expect(row("repeats")).to_contain_text("0 of 5 samples pass")
    kind.select_option(label="Ask the judge")
    expect(question).to_have_value("Is it friendly, and does it say late?")
    expect(row("repeats")).to_contain_text("1 of 5 samples pass")
    expect(row("repeats")).to_contain_text("matter of taste")
    retype(notebook.get_by_placeholder("A real failure"), "I asked for T3NPB and got no greeting")
    lab.button("Diagnose").dblclick()
    expect(notebook).to_contain_text("The failure came back")
    expect(lab.button("Stop")).to_have_count(0)
    row("repeats").get_by_text("See the samples").click()
    lab.screenshot("draft-editor")

    row("repeats").get_by_role("button", name="Use the rewrite").click()
    expect(row("say-late")).to_contain_text("1 of 6 samples pass")
    row("repeats").get_by_role("button", name="Delete").click()
    row("repeats-2").get_by_role("button", name="Delete").click()
    row("pushy").get_by_role("button", name="Delete").click()
    lab.button("Add a criterion for it").click()
    expect(row("never-promise-refund")).to_contain_text("samples pass")
    retype(row("say-late").locator("input[type=number]"), "2")
    expect(row("say-late")).to_contain_text("Weight 2.")
    row("greets").get_by_role("button", name="Suggest a rewrite").click()
    expect(row("greets")).to_contain_text("would leave `greets` as it is")
    row("greets").get_by_role("button", name="Delete").click()
    row("greets").get_by_role("button", name="Undo").click()
    retype(notebook.get_by_placeholder("A yes/no question"), "Does it say Noted?")
    notebook.get_by_role("button", name="Add", exact=True).click()
    expect(row("say-noted")).to_contain_text("5 of 5 samples pass")
    row("say-noted").get_by_role("button", name="Delete").click()
    expect(row("say-noted")).to_have_count(0)
    assert list(Study.load(folder).spec.criteria) == ["greets"]
    lab.button("Accept all").click()
    expect(limit.get_by_label("Accept")).to_be_checked()
    limit.get_by_label("Accept").uncheck()
    lab.button("Save 5 of 6").click()
    expect(notebook).to_contain_text("Saved in")
    spec = Study.load(folder).spec
    weights = {name: criterion.weight for name, criterion in spec.criteria.items()}
    assert weights == {"greets": 1, "say-late": 2, "never-promise-refund": 1, "failure-fixed": 1}
    assert len(spec.first_edits) == 1

    lab.button("Get more outputs").click()
    expect(notebook).to_contain_text("9 to label")
    lab.button("Pass").click()
    lab.button("Undo the last label").click()
    expect(lab.button("Undo the last label")).to_have_count(0)
    (note := notebook.get_by_placeholder("Why?")).fill("Not for the next one")
    lab.button("Skip").click()
    expect(note).to_have_value("")
    for left, answer in ((9, "Fail"), (8, "Pass"), (7, "Fail")):
        expect(notebook).to_contain_text(f"{left} to label")
        lab.page.wait_for_timeout(1000 * DOUBLE_CLICK)
        lab.button(answer).dblclick()
    expect(notebook).to_contain_text("6 to label")
    expect(notebook).to_contain_text("judge too lenient")
    lab.button("Tune the judge").click()
    expect(notebook).to_contain_text("needs labels on at least 6 outputs")
    lab.screenshot("draft-labels")
    assert len((folder / "criteria-labels.jsonl").read_text().splitlines()) == 5
    expect(notebook.locator("img[src=x], mjx-container")).to_have_count(0)

    retype(notebook.get_by_placeholder("A case of your own"), "Is the shop open?")
    lab.button("Add the case").dblclick()
    expect(row("shop-open")).to_be_visible()
    lab.restart()
    lab.run_all()
    expect(lab.button("Save 0 of 2")).to_be_visible()
    expect(notebook).to_contain_text("No rule asks for a greeting.")
    expect(row("repeats")).to_have_count(0)


def test_a_bare_skill_gets_a_study_in_which_only_a_changed_value_changes(lab, tmp_path):
    folder = write_study(tmp_path)
    (file := folder / "study.yaml").unlink()
    given = {"model": {"python": "scripted.py:reply"}, "cases": ["Where is my lamp?"]}
    notebook = lab.open("01_draft_criteria.ipynb", study=folder / "notes.md", runs_dir=tmp_path / "runs", **given)
    lab.run_all()
    lab.button("Accept all").click()
    lab.button("Save 2 of 2").click()
    expect(notebook).to_contain_text("Saved in")
    spec = Study.load(folder).spec
    assert (spec.cases[0].input, spec.settings.models.target.python) == ("Where is my lamp?", "scripted.py:reply")

    own = "criteria:\n  - id: short  # ours\n    # agreed\n    max_words: 40  # see ticket\n    description: Brief\n"
    file.write_text(before := file.read_text().replace("criteria:\n", own))
    lab.run_all()
    limit = notebook.locator(".wb-row textarea").first
    expect(limit).to_have_value("40")
    limit.fill("30")
    lab.button("Accept all").click()
    lab.button("Save 1 of 1").click()
    expect(notebook).to_contain_text("Saved in")
    assert file.read_text() == before.replace("40", "30")
