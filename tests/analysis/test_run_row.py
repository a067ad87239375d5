"""A run's row is cached when it finishes, and is the row that its journal gives."""

import shutil

import pytest
from pandas.testing import assert_frame_equal

import workbench as wb
from tests.analysis.worlds import rewrite_journal, shop
from tests.support.studies import make_study
from workbench.analysis import cache


def test_finished_runs_are_listed_without_replaying_them(tmp_path, monkeypatch):
    study = make_study(tmp_path, 6, budget={"calls": 60})
    runs = [study.baseline(progress=False), study.improve(progress=False)]
    with monkeypatch.context() as patch:
        patch.setattr(cache, "build_tables", None)
        patch.setattr(cache, "Record", None)
        listed = wb.load_runs(study.runs_dir, to_list=True).runs
    assert list(listed["score"]) == [run.score for run in runs]
    for to_list in (True, False):
        for run in runs:
            shutil.rmtree(run.folder / ".cache")
        assert_frame_equal(wb.load_runs(study.runs_dir, to_list=to_list).runs, listed)


def test_a_cached_row_that_was_altered_is_not_believed(tmp_path):
    run = make_study(tmp_path, 2).baseline(progress=False)
    file = run.folder / ".cache/run.json"
    file.write_text(file.read_text().replace("finished", "failed"))
    assert list(run.frames.runs["status"]) == ["finished"]


@pytest.mark.parametrize("to_list", [True, False])
def test_a_run_that_lost_a_verdict_is_named(tmp_path, to_list):
    run = shop(tmp_path).baseline("damaged", progress=False)
    rewrite_journal(run, lambda events: next(e for e in events if e["type"] == "sample")["verdicts"].pop())
    runs = wb.load_runs(run.folder.parent, warn=False, to_list=to_list)
    assert not len(runs) and "`damaged` is left out" in runs.skipped[0]
