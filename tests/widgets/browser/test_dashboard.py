import threading
import time

from playwright.sync_api import expect

import workbench as wb
from tests.support.gated import wait_for_gate, write_gated_study
from workbench.widgets.watch import WatchServer


def test_stop_keeps_the_best_and_another_process_can_be_watched_and_stopped(lab, tmp_path):
    study, runs = write_gated_study(tmp_path), tmp_path / "runs"
    notebook = lab.open("03_improve.ipynb", study=study, runs_dir=runs, name="night")

    lab.run_all(wait=False)
    expect(notebook.get_by_text("1 kept")).to_be_visible()
    expect(notebook.get_by_text("1 undecided")).to_be_visible()
    expect(notebook.get_by_role("img", name="went from 33% to 67%")).to_be_visible()
    lab.screenshot("improve-running")
    lab.button("Stop").dblclick()
    expect(notebook.get_by_text("waiting for the calls that were sent").first).to_be_visible()
    time.sleep(1.5)
    lab.button("Drop sent calls").click()
    lab.finish()
    expect(notebook.get_by_text("Stopped, so not confirmed")).to_be_visible()
    expect(lab.button("Stop")).to_have_count(0)
    assert "Start with Hello" in (study / "notes-v2.md").read_text()

    job = wb.Study.load(study, runs).start_improve("night")
    try:
        lab.run_all(wait=False)
        lab.button("Stop").click()
        time.sleep(1.5)
        lab.button("Drop sent calls").click()
        lab.finish()
        assert job.wait().result["stopped"] == "interrupted"
    finally:
        job.stop()

    (study / "open").touch()
    lab.run_all()
    expect(notebook.get_by_role("heading", name="✓ Improved").last).to_be_visible()
    expect(notebook.get_by_text("+66.7 points", exact=True).last).to_be_visible()
    lab.screenshot("improve-finished")


def test_watch_follows_a_run_and_stops_it(page, screenshots, tmp_path):
    study = write_gated_study(tmp_path)
    job = wb.Study.load(study, tmp_path / "runs").start_improve("night")
    wait_for_gate(study)
    with WatchServer(job.folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.goto(server.url)
            expect(page.get_by_role("heading", name="Searching for better wording")).to_be_visible()
            page.screenshot(path=screenshots / "watch.png")
            page.get_by_role("button", name="Stop").dblclick()
            expect(page.get_by_text("waiting for the calls that were sent")).to_be_visible()
            page.get_by_role("button", name="Drop sent calls").click()
            expect(page.get_by_text("Stopped, so not confirmed")).to_be_visible()
            expect(page.get_by_role("button", name="Stop")).to_be_hidden()
        finally:
            job.stop()
            server.shutdown()
    assert job.wait().saved.exists()
