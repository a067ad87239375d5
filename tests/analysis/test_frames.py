import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import workbench as wb
from tests.analysis.worlds import rewrite_journal, shop
from workbench.analysis import cache
from workbench.analysis.tables import SCHEMAS
from workbench.domain.events import Sampled
from workbench.domain.samples import SampleKey, Verdict
from workbench.store.live_record import LiveRecord


@pytest.fixture
def run(baseline, tmp_path):
    shutil.copytree(baseline.folder, tmp_path / "runs/base")
    return wb.Run.load("base", tmp_path / "runs")


def test_the_frames_hold_what_the_journal_does(improved):
    runs, record = wb.load_runs(improved.folder.parent), improved.record
    assert list(runs.runs["run"]) == ["base", "search"]
    row = runs.runs.iloc[1]
    assert (row["status"], row["verdict"], row["lift"]) == ("finished", "improved", improved.lift)
    assert pd.isna(row["usd"])
    assert len(improved.calls) == row["calls"] == record.spend.calls
    assert len(improved.samples) == row["samples"] == len(record.samples)
    assert list(improved.edits.query("status == 'kept'")["replace"]) == ["- End with Regards."]
    columns = ["version", "case", "repeat", "criterion", "passed", "reason"]
    assert set(improved.verdicts[columns].itertuples(index=False, name=None)) == {
        (*key, v.criterion, v.passed, v.reason) for key, sample in record.samples.items() for v in sample.verdicts
    }


def test_the_samples_weighted_scores_average_to_the_runs_score(baseline):
    assert baseline.samples["score"].mean() == pytest.approx(baseline.score)


def test_a_later_sample_replaces_an_earlier_one_and_unscored_is_missing(run):
    assert run.verdicts["passed"].notna().all()
    key = SampleKey(run.record.skill.version, "charge-0", 0)
    verdicts = [Verdict(criterion.id, None, "timed out") for criterion in run.record.cases[key.case].criteria]
    with LiveRecord(run.folder) as record:
        record.log(Sampled(*key, "baseline", 0, None, "x", tuple(verdicts)))
    assert (len(run.verdicts), run.verdicts["passed"].isna().sum()) == (180, 5)
    sample = run.samples.query("unscored > 0").squeeze()
    assert (sample["failed"], pd.isna(sample["score"]), pd.isna(sample["output"])) == (0, True, True)


def test_a_warm_load_reads_no_journal(run, monkeypatch):
    cold = run.verdicts
    monkeypatch.setattr(cache, "build_tables", None)
    assert_frame_equal(run.verdicts, cold)
    assert (run.folder / ".cache/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("damage", ["deleted", "cut", "overwritten", "blocked"])
def test_the_cache_can_always_be_rebuilt(run, damage):
    before, file = run.verdicts, run.folder / ".cache/verdicts.parquet"
    content = file.read_bytes()
    if damage in ("deleted", "blocked"):
        shutil.rmtree(file.parent)
        if damage == "blocked":
            file.parent.write_text("a file, where the folder would go")
    else:
        file.write_bytes(content[:300] if damage == "cut" else content[:60] + bytes(400) + content[460:])
    assert_frame_equal(run.verdicts, before)


def test_a_renamed_run_has_its_new_name(run):
    assert set(run.verdicts["run"]) == {"base"}
    run.folder.rename(run.folder.with_name("007"))
    assert set(wb.load_runs(run.folder.parent).verdicts["run"]) == {"007"}


def test_no_runs_give_empty_frames_with_their_columns(tmp_path):
    (tmp_path / "unborn").mkdir()
    (tmp_path / "unborn/journal.jsonl").write_text('{"type": "ru')
    for folder in (tmp_path, tmp_path / "missing"):
        for name, schema in SCHEMAS.items():
            frame = getattr(wb.load_runs(folder), name)
            assert frame.empty and list(frame) == schema.names


def test_a_run_being_written_is_read_up_to_its_torn_line(run):
    rewrite_journal(run, lambda events: events.pop())
    with LiveRecord(run.folder), (run.folder / "journal.jsonl").open("a") as journal:
        print('{"type": "sam', end="", file=journal, flush=True)
        assert run.frames.runs[["status", "samples"]].values.tolist() == [["running", 36]]
    assert list(run.frames.runs["status"]) == ["interrupted"]


def test_a_damaged_run_is_named_and_the_others_load(run, tmp_path):
    other = shop(tmp_path).baseline("damaged", progress=False)
    with (other.folder / "journal.jsonl").open("a") as journal:
        journal.write("not JSON\n")
    with pytest.warns(UserWarning, match="`damaged` is left out"):
        assert set(wb.load_runs(tmp_path / "runs").verdicts["run"]) == {"base"}
    assert "`damaged` is left out" in wb.failure_patterns(tmp_path / "runs").notes[0]
    with pytest.raises(wb.WorkbenchError, match="is damaged"):
        other.failures()
