from playwright.sync_api import expect

from tests.support.gated import MARKUP
from tests.support.studies import SKILL, write_study
from workbench import load_runs


def test_triggers_are_measured_and_improved(lab, tmp_path):
    wanted = [f"note {MARKUP}", "note two", f"zebra {MARKUP}", *(f"memo {number}" for number in range(12))]
    queries = {"should_trigger": wanted, "should_not_trigger": ["Write a poem", *(f"tune {n}" for n in range(6))]}
    rivals = [{"name": "music", "description": f"Plays a tune, or a zebra. {MARKUP}"}]
    study = write_study(tmp_path, rivals=rivals)
    notebook = lab.open("06_triggers.ipynb", study=study, runs_dir=tmp_path / "runs")
    lab.run_all()
    expect(notebook.get_by_text("Nothing is run until")).to_have_count(2)
    assert list(load_runs(tmp_path / "runs").runs.kind) == ["triggers-draft"]
    for box, lines in zip(notebook.locator(".widget-textarea textarea").all(), queries.values(), strict=True):
        box.fill("\n".join(lines))
    lab.button("Approve these queries").click()
    expect(notebook).to_contain_text("Approved.")
    lab.run_all()
    expect(notebook.get_by_role("cell", name=f"zebra {MARKUP}").first).to_be_visible()
    expect(notebook.get_by_text("Before and after, as confirmed")).to_be_visible()
    lab.button("Promote").dblclick()
    expect(notebook).to_contain_text("Promoted.")
    assert "memo" in (study / "notes.md").read_text()
    lab.screenshot("triggers")
    lab.run_all()
    lab.button("Roll back").click()
    expect(notebook).to_contain_text("Rolled back.")
    assert (study / "notes.md").read_text() == SKILL
    assert list(load_runs(tmp_path / "runs").runs.kind).count("triggers-improve") == 1
