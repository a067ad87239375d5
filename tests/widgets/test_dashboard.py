import asyncio
import json
import threading
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

import workbench as wb
from tests.support import scripted
from tests.support.gated import MARKUP, wait_for_gate, write_gated_study
from tests.support.studies import make_study
from workbench.analysis import progress
from workbench.domain.errors import ModelError, StudyError
from workbench.store.journal import STOP_REQUEST
from workbench.store.record import Record
from workbench.views.progress import Panels, history_html
from workbench.views.result import result_html
from workbench.widgets import dashboard
from workbench.widgets.watch import WatchServer


@pytest.fixture
def stalled(tmp_path):
    """A job that has kept one edit, and waits in the trial of its second."""
    study = write_gated_study(tmp_path)
    job = wb.Study.load(study, tmp_path / "runs").start_improve("night")
    wait_for_gate(study)
    yield job
    job.stop()
    job.stop()
    job.wait()


def test_a_reader_sees_where_a_running_search_stands(stalled):
    record = Record(stalled.folder)
    status = progress.catch_up(record)
    assert (status.state, status.phase, status.done) == ("running", "search", record.spend.calls / 300)
    assert status.seconds_left == pytest.approx(record.spend.seconds / record.spend.calls * (300 - record.spend.calls))
    edits = progress.edit_standings(record)
    assert edits[["criterion", "status", "round"]].to_numpy().tolist() == [
        ["greets", "kept", 1],
        ["signs", "undecided", 2],
    ]
    assert edits["effect"][0] == pytest.approx(1 / 3)
    assert progress.confirmed_rates(record).empty
    assert "Searching" in repr(result_html(record))


def test_the_stop_command_keeps_the_best_and_does_not_stop_the_next_start(stalled, cli, tmp_path):
    assert cli("stop", "night").data["stopping"]
    panels = Panels(Record(stalled.folder))
    panels.update()
    assert "waiting for the calls that were sent" in repr(panels.headline)
    time.sleep(1)
    assert cli("stop", "night").data["stopping"]
    run = stalled.wait()
    assert (run.result["stopped"], run.saved.name) == ("interrupted", "notes-v2.md")
    assert progress.catch_up(Record(run.folder)).state == "stopped"
    assert "not confirmed" in run._repr_html_() and "lift" not in repr(result_html(run.record))
    assert not cli("stop", "night").data["stopping"]

    (tmp_path / "study/open").touch()
    assert (run.folder / STOP_REQUEST).exists()
    assert cli("improve", tmp_path / "study", "--name", "night").data["verdict"] == "improved"


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
def test_the_start_and_end_table_adds_up_to_the_lift(tmp_path, strategy):
    def model(messages, schema=None):
        return scripted.reply(messages, schema).replace("No rule covers", json.dumps(MARKUP)[1:-1])

    run = make_study(tmp_path, strategy=strategy, functions={"target": model}).improve(progress=False)
    rates = progress.confirmed_rates(run.record)
    assert rates["criterion"].tolist() == ["greets", "signs", "notes"]
    assert rates[["before", "after", "change"]].mean().tolist() == pytest.approx([1 / 3, 1, run.lift])
    assert all(words in run._repr_html_() for words in ("Improved", "+66.7 points", "Start with Hello"))
    history = history_html(run.record).markup
    assert "2 kept" in history and "&lt;img src=x" in history and "<img src=x" not in history


def test_a_run_with_nothing_to_improve_displays(tmp_path):
    run = make_study(tmp_path, functions={"target": lambda _: "Hello Noted Regards"}).improve(progress=False)
    assert "The skill stays as it is. It scored 100.0%" in repr(result_html(run.record))
    assert "None has been proposed" in repr(history_html(run.record))


def test_a_failure_is_raised_and_shown(tmp_path):
    study = make_study(tmp_path, functions={"target": lambda _: 7})
    with pytest.raises(ModelError):
        asyncio.run(dashboard.improve(study, "night"))
    panels = Panels(Record(tmp_path / "runs/night"))
    panels.update()
    assert panels.status.state == "failed" and "returned int" in repr(panels.headline)


def test_text_that_says_false_is_false(tmp_path, capfd):
    study = make_study(tmp_path)
    assert "no_skill" not in asyncio.run(dashboard.baseline(study, "b", no_skill="false")).result
    assert "b: Finished. 30 calls." in capfd.readouterr().err
    with pytest.raises(StudyError, match="True or False"):
        asyncio.run(dashboard.baseline(study, no_skill="perhaps"))


def test_an_error_names_the_notebooks_parameter(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="Raise `calls`"):
        asyncio.run(dashboard.improve(make_study(tmp_path, budget={"calls": 2})))


def test_with_nobody_watching_only_an_unfinished_run_of_the_same_study_goes_on(tmp_path):
    study, runs = write_gated_study(tmp_path), tmp_path / "runs"
    job = wb.Study.load(study, runs).start_improve()
    wait_for_gate(study)
    job.stop()
    (study / "open").touch()
    job.wait()
    names = [asyncio.run(dashboard.improve(wb.Study.load(study, runs, seed=seed))).name for seed in (1, 0, 0)]
    assert names == ["notes-improve-2", "notes-improve-1", "notes-improve-3"]


def test_leaving_a_watched_run_does_not_stop_it(stalled):
    async def look_and_leave():
        watching = asyncio.ensure_future(wb.watch("night", stalled.folder.parent))
        await asyncio.sleep(0)
        watching.cancel()
        return await watching

    assert asyncio.run(look_and_leave()).verdict is None
    assert progress.catch_up(Record(stalled.folder)).state == "running"


def test_the_page_is_on_loopback_and_needs_its_whole_address(stalled, cli):
    fetch = build_opener(ProxyHandler({})).open
    with WatchServer(stalled.folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert server.server_address[0] == "127.0.0.1"
            assert json.load(fetch(f"{server.url}view"))["live"]
            for path, data in (("view", None), ("stop", b"")):
                with pytest.raises(HTTPError, match="404"):
                    fetch(f"http://127.0.0.1:{server.server_port}/{path}", data)
            assert not (stalled.folder / STOP_REQUEST).exists()
            assert "Cannot serve on port" in cli("watch", "night", "--port", server.server_port).data["error"]
        finally:
            server.shutdown()
    assert "There is no run" in cli("watch", "day").data["error"]


def test_a_stopped_comparison_with_no_name_goes_on_unless_a_side_has_changed(tmp_path):
    def compare(b):
        return asyncio.run(wb.show.live_compare(study, "notes.md", b))

    def cut_short(run):
        lines = (run.folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
        (run.folder / "journal.jsonl").write_bytes(b"".join(lines[:30]))

    study = make_study(tmp_path)
    for name in ("b.md", "c.md"):
        (study.spec.folder / name).write_text(f"Write {name}.")
    cut_short(first := compare("b.md"))
    cut_short(again := compare("b.md"))
    assert (again.name, again.result["calls"]) == (first.name, 60)
    assert compare("c.md").name != first.name
