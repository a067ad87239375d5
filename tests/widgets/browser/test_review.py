import time

from playwright.sync_api import expect

import workbench as wb
from tests.support.gated import MARKUP, wait_for_gate, write_gated_study
from workbench.widgets.actions import DOUBLE_CLICK


def test_vote_blind_then_decide(lab, tmp_path):
    study, runs = write_gated_study(tmp_path), tmp_path / "runs"
    job = wb.Study.load(study, runs).start_improve("night")
    wait_for_gate(study)
    job.stop()
    (study / "open").touch()
    run = job.wait()
    early = wb.Review.load("night", runs)
    early.vote_all({pair.case.id: "tie" for pair in early.ballot[1:]})
    skill, original = study / "notes.md", (study / "notes.md").read_bytes()
    notebook = lab.open("05_review.ipynb", runs_dir=runs, fill_in=True)
    lab.run_all()

    review = wb.Review.load("night", runs)
    new = [pair for pair in review.ballot if not review.winner(pair)]
    assert 1 < len(new) < len(review.ballot) == 10
    expect(notebook.locator(".widget-html .text").first).to_have_text(new[0].case.input)
    assert MARKUP in new[0].case.input
    lab.screenshot("review-voting")
    lab.button("No difference").dblclick()
    expect(notebook.get_by_text(f"{len(new) - 1} pairs left to vote on")).to_be_visible()
    notebook.get_by_role("button", name="Back", exact=True).click()
    for number, pair in enumerate(new, 11 - len(new)):
        expect(notebook.get_by_text(f"Pair {number} of 10")).to_be_visible()
        expect(notebook.get_by_text("the new version won")).to_have_count(0)
        time.sleep(DOUBLE_CLICK)
        lab.button("A is better" if "Hello" in pair.blind["A"] else "B is better").click()
    expect(notebook.get_by_text(f"the new version won {len(new)} of the {len(new)}")).to_have_count(2)
    assert wb.Review.load("night", runs).tally()["tie"] == 10 - len(new)

    caution = notebook.get_by_text("not shown to be better. Stopped, so not confirmed").bounding_box()
    assert 0 < lab.button("Promote").bounding_box()["y"] - caution["y"] < 80
    lab.button("Discard").click()
    expect(notebook.get_by_text("The new version is not saved")).to_have_count(2)
    lab.button("Keep as a new version").click()
    expect(notebook.get_by_text("Kept as")).to_have_count(2)
    skill.write_bytes(b"Changed meanwhile")
    lab.button("Promote").click()
    expect(notebook.get_by_text("promoting would lose those changes")).to_be_visible()
    skill.write_bytes(original)
    time.sleep(DOUBLE_CLICK)
    lab.button("Promote").dblclick()
    expect(notebook.get_by_text("Promoted:")).to_have_count(2)
    assert skill.read_bytes() == run.saved.read_bytes()
    notebook.get_by_text("fixed greets").first.click()
    lab.screenshot("review-decided")
    lab.page.evaluate("panel.context.save()")
    lab.reload()
    lab.button("Roll back").click()
    expect(notebook.get_by_text("Kept as")).to_have_count(2)
    expect(notebook.get_by_text("Promoted:")).to_have_count(0)
    assert skill.read_bytes() == original
    lab.run_all()
    expect(notebook.get_by_role("heading", name="Stopped, so not confirmed")).to_be_in_viewport()
    expect(notebook.locator("img[onerror], mjx-container")).to_have_count(0)
