import threading
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.support import scripted
from tests.support.gated import wait_for_gate, write_gated_study
from tests.support.server import Refusal
from tests.support.studies import make_study
from workbench.models import model
from workbench.widgets.watch import WatchServer

WRONG_MODEL = {"target": lambda _: 7}


def stop_twice(lab):
    lab.button("Stop").dblclick()
    expect(lab.notebook.get_by_text("waiting for the calls that were sent").first).to_be_visible()
    time.sleep(1.5)
    lab.button("Drop sent calls").click()
    lab.finish()


def test_one_unnamed_run_outlives_a_reload_a_stop_a_restart_and_another_process(lab, tmp_path):
    study, runs = write_gated_study(tmp_path), tmp_path / "runs"
    notebook = lab.open("03_improve.ipynb", study=study, runs_dir=runs)
    headline = notebook.get_by_role("heading", name="Searching for better wording")

    lab.run_all(wait=False)
    expect(notebook.get_by_text("1 kept")).to_be_visible()
    expect(notebook.get_by_text("1 undecided")).to_be_visible()
    expect(notebook.get_by_role("img", name="went from 33% to 67%")).to_be_visible()
    expect(headline).to_be_in_viewport()
    expect(lab.button("Stop")).to_be_in_viewport()
    lab.screenshot("improve-running")

    lab.reload()
    lab.run_all(wait=False)
    expect(notebook.get_by_text("1 kept")).to_be_visible()
    expect(lab.button("Stop")).to_be_in_viewport()
    stop_twice(lab)
    expect(notebook.get_by_text("Stopped, so not confirmed")).to_be_visible()
    expect(lab.button("Stop")).to_have_count(0)
    assert "Start with Hello" in (study / "notes-v2.md").read_text()

    job = wb.Study.load(study, runs).start_improve("notes-improve-1")
    try:
        lab.run_all(wait=False)
        expect(headline).to_be_visible()
        lab.page.evaluate("panel.sessionContext.session.kernel.interrupt()")
        lab.finish()
        expect(notebook.get_by_text("The run goes on")).to_be_visible()
        expect(notebook.get_by_text("Stopped")).to_have_count(0)
        lab.run_all(wait=False)
        stop_twice(lab)
        assert job.wait().result["stopped"] == "interrupted"
    finally:
        job.stop()

    (study / "open").touch()
    lab.restart()
    for _ in range(2):
        lab.run_all()
        expect(notebook.get_by_text("+66.7 points", exact=True).last).to_be_visible()
        expect(notebook.get_by_role("heading", name="✓ Improved").first).to_be_in_viewport()
    assert [folder.name for folder in runs.iterdir()] == ["notes-improve-1"]
    lab.screenshot("improve-finished")


def test_a_stopped_baseline_goes_on_with_stop_and_then_its_headline_in_view(lab, tmp_path):
    study, runs = write_gated_study(tmp_path), tmp_path / "runs"
    (study / "notes.md").write_text("\n".join(scripted.RULES.values()))
    notebook = lab.open("02_baseline.ipynb", study=study, runs_dir=runs)
    lab.run_all(wait=False)
    expect(lab.button("Stop")).to_be_in_viewport()
    with pytest.raises(AssertionError, match="Interrupted: Stopped"):  # it has no score for the other cells
        stop_twice(lab)
    (study / "open").touch()
    lab.run_all()
    expect(notebook.get_by_text("100.0%", exact=True).first).to_be_in_viewport()
    assert [folder.name for folder in runs.iterdir()] == ["notes-baseline-1"]


@contextmanager
def watching(page, folder):
    with WatchServer(folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.set_viewport_size({"width": 800, "height": 900})
            page.goto(server.url)
            yield
            assert page.evaluate("document.documentElement.scrollWidth") <= 800
        finally:
            server.shutdown()


def test_watch_follows_a_run_that_starts_over_and_stops_it(page, screenshots, tmp_path):
    study = write_gated_study(tmp_path)
    job = wb.Study.load(study, tmp_path / "runs", models=WRONG_MODEL).start_improve("night")
    with pytest.raises(wb.WorkbenchError):
        job.wait()
    with watching(page, job.folder):
        expect(page.get_by_text("returned int")).to_be_visible()
        job = wb.Study.load(study, tmp_path / "runs").start_improve("night")
        try:
            wait_for_gate(study)
            expect(page.get_by_role("heading", name="Searching for better wording")).to_be_visible()
            page.screenshot(path=screenshots / "watch.png")
            page.get_by_role("button", name="Stop").dblclick()
            expect(page.get_by_text("waiting for the calls that were sent")).to_be_visible()
            page.get_by_role("button", name="Drop sent calls").click()
            expect(page.get_by_text("Stopped, so not confirmed")).to_be_visible()
            expect(page.get_by_role("button", name="Stop")).to_be_hidden()
        finally:
            job.stop()
    assert job.wait().saved.exists()


def test_an_outage_and_unscored_samples_show_their_causes(page, screenshots, server, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "OUTAGE_PATIENCE", 60)
    repaired = threading.Event()

    def answer(request):
        if request["messages"][-1]["content"] == "request 0":
            return Refusal(400, "Too long for me.")
        return "Noted" if repaired.is_set() or len(server.requests) <= 12 else Refusal(503, "Down for repairs.")

    server.answer = answer
    job = make_study(tmp_path, models={"target": server.model()}, concurrency=1).start_baseline()
    with watching(page, job.folder):
        try:
            expect(page.get_by_text("Down for repairs")).to_be_visible()
            expect(page.get_by_text("Too long for me")).to_be_visible()
            expect(page.locator(".tile", has_text="left in this step").locator("b")).to_have_text("–")
            page.screenshot(path=screenshots / "outage.png")
        finally:
            repaired.set()
        expect(page.locator("#result").get_by_text("Too long for me")).to_be_visible()
        expect(page.get_by_text("Down for repairs")).to_have_count(0)
