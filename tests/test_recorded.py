import shutil
from pathlib import Path

import pytest

import workbench as wb
from tests.support.studies import make_study
from workbench import notebook
from workbench.views.review_words import describe_standing

RECORDED = Path(__file__).parents[1] / "data/recorded"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """That of a fresh clone, with the notebooks' folder as the working one."""
    shutil.copytree(RECORDED, tmp_path / "data/recorded")
    for folder in ("data/runs", "notebooks"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setattr(notebook, "_CHECKOUT_DATA", tmp_path / "data")
    return tmp_path / "data"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_fresh_clone_shows_the_recorded_run_and_works_on_a_copy(data, capsys):
    runs = wb.runs_or_recorded(None, None, "")
    assert "a recorded one" in capsys.readouterr().out
    assert wb.failure_patterns(runs).criteria.criterion[0] == "helpdesk-line"
    assert wb.runs_or_recorded(None, None, "recorded-improve") == runs
    assert wb.compare_runs(runs).lift.max() == pytest.approx(0.56)
    review = wb.Review.latest(runs)
    review.vote(review.next_pair().case.id, "A")
    review.decide("promote")
    assert wb.Review.latest(wb.runs_or_recorded(None)).standing == "promoted"
    review.decide("rollback")
    assert describe_standing(wb.Review.latest(runs)).startswith("Rolled back to the original.")
    assert contents(data / "recorded") == contents(RECORDED)
    assert not len(wb.load_runs())


def test_the_recorded_run_never_stands_in_for_the_users_own(data, tmp_path):
    assert wb.runs_or_recorded("mine") == "mine"
    assert wb.runs_or_recorded(None, "my-study") is None
    make_study(tmp_path).baseline("first", progress=False).folder.rename(data / "runs/first")
    assert wb.runs_or_recorded(None) is None


def test_a_study_elsewhere_gets_no_recorded_run(data, tmp_path, monkeypatch):
    (tmp_path / "mine/data/runs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "mine")
    assert wb.runs_or_recorded(None) is None
