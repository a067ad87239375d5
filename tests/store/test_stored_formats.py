"""What a release stored must open in every later one. Add fixtures for a new format, and never edit the old."""

import shutil
from pathlib import Path

import pytest

import workbench as wb
from workbench.drafting.label_file import read_labels

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1", tmp_path / "stored")
    for journal in folder.glob("runs/*/journal.jsonl"):
        journal.write_bytes(journal.read_bytes().replace(b"/FIXTURE", folder.as_posix().encode()))
    return folder


def test_format_1_opens_whole(stored):
    frames = wb.load_runs(stored / "runs")
    sizes = {name: len(getattr(frames, name)) for name in ("runs", "samples", "verdicts", "edits", "calls")}
    assert sizes == {"runs": 2, "samples": 51, "verdicts": 153, "edits": 2, "calls": 105}
    assert wb.Run.load("first", stored / "runs").score == pytest.approx(7 / 24)
    run = wb.Run.load("better", stored / "runs")
    assert (run.verdict, run.lift, run.result["calls"]) == ("improved", pytest.approx(2 / 3), 89)
    assert "+- End with Regards." in run.diff
    assert "Start with Hello." in run.report().read_text(encoding="utf-8")
    assert wb.Review.load("better", stored / "runs").tally()["new"] == 1
    (label,) = read_labels(stored / "study/criteria-labels.jsonl").values()
    assert (label.item.criterion.id, label.item.case.input) == ("notes", "request 0")


def test_format_1_resumes_with_no_calls_and_its_version_can_be_promoted(stored):
    study = wb.Study.load(stored / "study", stored / "runs")
    assert study.baseline("first").result["calls"] == 16
    run = study.improve("better")
    assert (run.verdict, run.result["calls"], run.saved) == ("improved", 89, stored / "study/notes-v2.md")
    run.promote()
    assert (stored / "study/notes.md").read_bytes() == run.saved.read_bytes()
