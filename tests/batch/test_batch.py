import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from tests.batch.batches import OBEDIENT, STUBBORN, logged_calls, write_batch, write_notebook
from tests.support.studies import write_study
from workbench import Run, run_batch
from workbench.batch import order, run
from workbench.domain.errors import Interrupted, StoreError


def test_a_grid_runs_within_its_limits_and_a_second_time_does_nothing(tmp_path, cli):
    write_study(tmp_path, strategy="stepwise", stop={"discards": 1})
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/study.yaml").write_text("skill: absent.md")
    keys = {"studies": ["study", "broken"], "models": [OBEDIENT, STUBBORN], "budget": {"calls": 260}, "concurrency": 2}
    done = cli("batch", write_batch(tmp_path, **keys))

    assert done.exit_code == 6
    jobs = {(job["study"], job["task"], job["model"].rpartition(":")[2]): job for job in done.data["jobs"]}
    assert [job["outcome"] for job in done.data["jobs"]] == [
        "improved",
        "no gain",
        "not shown",
        "skipped",
        "failed",
        "failed",
    ]
    assert "absent.md" in done.data["jobs"][-1]["message"]
    search, carried = jobs["study", "improve", "obedient"], jobs["study", "carry-over", "stubborn"]
    assert (search["pass_rate"], search["lift"]) == pytest.approx((1 / 3, 2 / 3))
    assert carried["lift_low"] < carried["lift"] == 0 < carried["lift_high"]
    runs = tmp_path / "runs"
    assert set(Run.load(carried["run"], runs).samples.case) == set(Run.load(search["run"], runs).record.holdout)
    calls, at_once = logged_calls(tmp_path)
    assert calls == done.data["calls"] == done.data["charged"]["calls"] <= 260
    assert at_once <= 2
    assert {"notebook.ipynb", "report.html"} <= {path.name for path in (runs / search["run"]).iterdir()}
    comparison = runs / "batches/nightly/compare.ipynb"
    assert "+66.7 points" in json.dumps(json.loads(comparison.read_bytes()))

    again = cli("batch", write_batch(tmp_path, **keys), as_json=False)
    assert "3 done, 2 failed, 1 skipped" in again.stdout
    assert logged_calls(tmp_path)[0] == calls


@pytest.fixture
def no_comparison(monkeypatch):
    """The comparison notebook and the reports take seconds, and one test has covered them."""
    monkeypatch.setattr(Run, "report", lambda self: None, raising=False)
    monkeypatch.setattr(run._Batch, "_compare", lambda *_: None)


def trapped_process(folder, batch):
    while not (trapped := list(folder.glob("trapped-*"))):
        assert not batch.done(), batch.result()
        time.sleep(0.05)
    return psutil.Process(int(trapped[0].name.partition("-")[2]))


@pytest.mark.parametrize("drop", [False, True])
def test_a_stopped_batch_stops_its_jobs_and_resumes_within_the_same_total(tmp_path, no_comparison, monkeypatch, drop):
    write_study(tmp_path)
    (tmp_path / "trap").touch()
    keys, runs = (
        {"models": [OBEDIENT], "notebooks": [write_notebook(tmp_path)], "concurrency": 1},
        tmp_path / "runs {1}",
    )
    batch = write_batch(tmp_path, **keys, seeds=[0, 1])

    def interrupt(running, **_):
        trapped_process(tmp_path, next(iter(running)))
        with pytest.raises(StoreError, match="already running"):
            run_batch(batch, runs)
        raise KeyboardInterrupt

    def while_it_waits(seconds):
        time.sleep(seconds)
        if list(runs.glob("*/stop")) and not (tmp_path / "waited").exists():
            (tmp_path / "waited").touch()
            time.sleep(1)
            if drop:
                raise KeyboardInterrupt
            (tmp_path / "release").touch()

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(run, "time", SimpleNamespace(sleep=while_it_waits))
        patch.setattr(run, "wait", interrupt)
        run_batch(batch, runs, jobs=1)
    assert (len(list(runs.glob("*/journal.jsonl"))), logged_calls(tmp_path)[0]) == (1, 11)

    done = run_batch(write_batch(tmp_path, **keys, budget={"calls": 25}), runs)
    assert (done.failed, done.result["calls"], done.charged.calls, logged_calls(tmp_path)[0]) == ([], 25, 25, 25)
    assert sum(len(Run.load(name, runs).record.samples) for name in done.summary.run) == 25 - drop


def test_a_dask_worker_killed_in_mid_run_loses_nothing_and_counts_nothing_twice(tmp_path, no_comparison):
    distributed = pytest.importorskip("distributed")
    write_study(tmp_path)
    (tmp_path / "trap").touch()
    keys = {"seeds": [0, 1], "concurrency": 2, "budget": {"calls": 62}}
    batch = write_batch(tmp_path, models=[OBEDIENT], notebooks=[write_notebook(tmp_path)], **keys)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path / "dask",
        "memory_limit": 0,
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(run_batch, batch, tmp_path / "runs", scheduler=cluster.scheduler_address)
        kernel = trapped_process(tmp_path, running)
        workers = {nanny.pid for nanny in cluster.workers.values()}
        os.kill(next(parent.pid for parent in kernel.parents() if parent.pid in workers), signal.SIGKILL)
        done = running.result()

    assert (list(done.summary.status), list(done.summary.calls)) == (["done", "done"], [30, 30])
    for name in done.summary.run:
        samples = Run.load(name, tmp_path / "runs").samples
        assert len(samples) == len(samples.drop_duplicates(["case", "repeat"])) == 30
    calls, at_once = logged_calls(tmp_path, leaving_out=kernel.pid)
    assert 60 < calls <= done.charged.calls <= 62  # the one or two that the kill cut short are charged too
    assert at_once <= 2


def test_a_worker_without_the_shared_folder_says_so(tmp_path):
    absent = order.Order(str(tmp_path / "absent"), "", "", None, {})
    assert "same paths" in order.carry_out(absent)
