from playwright.sync_api import expect

import workbench as wb
from tests.support.gated import MARKUP, write_gated_study


def test_vote_blind_then_decide(lab, tmp_path):
    study, runs = write_gated_study(tmp_path), tmp_path / "runs"
    (study / "open").touch()
    run = wb.Study.load(study, runs).improve("night", progress=False)
    skill, original = study / "notes.md", (study / "notes.md").read_bytes()
    notebook = lab.open("05_review.ipynb", runs_dir=runs, fill_in=True)
    lab.run_all()

    ballot = wb.Review.load("night", runs).ballot
    expect(notebook.locator(".widget-html .text").first).to_have_text(ballot[0].case.input)
    assert MARKUP in ballot[0].case.input
    lab.screenshot("review-voting")
    lab.button("No difference").click()
    expect(notebook.get_by_text("Pair 2 of 10")).to_be_visible()
    notebook.get_by_role("button", name="Back", exact=True).click()
    for number, pair in enumerate(ballot[:-1], 1):
        expect(notebook.get_by_text(f"Pair {number} of 10")).to_be_visible()
        lab.button("A is better" if "Hello" in pair.blind["A"] else "B is better").click()
    expect(notebook.get_by_text("Pair 10 of 10")).to_be_visible()
    lab.button("Skip").click()
    expect(notebook.get_by_text("the new version won 9 of the 9")).to_have_count(2)
    assert wb.Review.load("night", runs).tally()["left"] == 1

    lab.button("Discard").click()
    expect(notebook.get_by_text("The new version is not saved")).to_have_count(2)
    lab.button("Keep as a new version").click()
    expect(notebook.get_by_text("Kept as")).to_have_count(2)
    skill.write_bytes(b"Changed meanwhile")
    lab.button("Promote").click()
    expect(notebook.get_by_text("promoting would lose those changes")).to_be_visible()
    skill.write_bytes(original)
    lab.button("Promote").click()
    expect(notebook.get_by_text("Promoted:")).to_have_count(2)
    assert skill.read_bytes() == run.saved.read_bytes()
    notebook.get_by_text("fixed greets, signs").first.click()
    lab.screenshot("review-decided")
    lab.button("Roll back").click()
    expect(notebook.get_by_text("Kept as")).to_have_count(2)
    assert skill.read_bytes() == original
    expect(notebook.locator("img[onerror], mjx-container")).to_have_count(0)
