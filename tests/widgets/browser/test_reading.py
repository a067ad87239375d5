from playwright.sync_api import expect

from tests.drafting.desk import write_desk
from workbench import Reading, Study


def test_notes_are_typed_grouped_and_turned_into_cases(lab, tmp_path):
    folder = write_desk(tmp_path)
    notebook = lab.open("09_read_logs.ipynb", study=folder, runs_dir=tmp_path / "runs")
    lab.run_all()
    box, keys = notebook.get_by_placeholder("What went wrong?"), lab.page.keyboard
    expect(notebook.get_by_text("find_order").first).to_be_visible()
    box.click()
    typed = [("2: no greeting", 2), ("never greets", 3), ("", 4), ("<", 3), ("too short <img src=x> $5 and $10", 4)]
    for text, place in typed:
        keys.type(text)
        keys.press("Enter")
        expect(notebook).to_contain_text(f"{place} of 20")
        expect(box).to_have_value("")
    keys.type("no greeting, and no Enter")
    reading = Reading(Study.load(folder, tmp_path / "runs", draft=True))
    while len(reading.file().notes) < 4:
        lab.page.wait_for_timeout(100)

    lab.run_all()
    expect(notebook).to_contain_text("5 of 20")
    modes = notebook.locator(".wb-mode")
    expect(modes).to_have_count(3)
    for number in (0, 1):
        modes.nth(number).get_by_role("checkbox").check()
    lab.button("Merge the ticked").click()
    expect(modes).to_have_count(2)
    modes.first.get_by_role("textbox").fill("Says no hello")
    modes.first.get_by_role("button").dblclick()
    expect(lab.button("Save 0 of 4")).to_be_visible()
    expect(lab.button("Stop")).to_have_count(0)
    modes.last.get_by_text("1 note").click()
    lab.screenshot("reading")
    lab.button("Accept all").click()
    lab.button("Save 4 of 4").click()
    expect(notebook).to_contain_text("Saved in")
    cases = Study.load(folder).spec.cases
    assert [(len(case.history), case.tags[1]) for case in cases] == [(n, "says-no-hello") for n in (2, 0, 0)]
    expect(notebook.locator("img[src=x], mjx-container")).to_have_count(0)
