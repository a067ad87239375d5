from playwright.sync_api import expect

from tests.support.gated import MARKUP
from tests.support.studies import write_study


def test_triggers_are_measured_and_improved(lab, tmp_path):
    wanted = [f"note {MARKUP}", "note two", f"zebra {MARKUP}", *(f"memo {number}" for number in range(12))]
    queries = {"should_trigger": wanted, "should_not_trigger": ["Write a poem", *(f"tune {n}" for n in range(6))]}
    rivals = [{"name": "music", "description": f"Plays a tune, or a zebra. {MARKUP}"}]
    study = write_study(tmp_path, triggers=queries, rivals=rivals)
    notebook = lab.open("06_triggers.ipynb", study=study, runs_dir=tmp_path / "runs")
    lab.run_all()
    expect(notebook.get_by_role("cell", name=f"zebra {MARKUP}").first).to_be_visible()
    expect(notebook.get_by_text("Before and after, as confirmed")).to_be_visible()
    lab.screenshot("triggers")
