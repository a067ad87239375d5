import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import workbench as wb
from tests.support.gated import write_gated_study

IMPROVE = Path(__file__).parents[2] / "notebooks/03_improve.ipynb"


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_papermill_shows_progress_and_an_interrupt_keeps_the_best(tmp_path, interrupt):
    study = write_gated_study(tmp_path)
    parameters = ["-p", "study", "study", "-p", "runs_dir", "runs", "-p", "name", "night"]
    # A shell's background job ignores SIGINT, and so would its children.
    launch = "import signal, papermill.cli; signal.signal(2, signal.default_int_handler); papermill.cli.papermill()"
    command = [sys.executable, "-c", launch, IMPROVE, "out.ipynb", *parameters]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as papermill:
        try:
            assert any("round 1, estimated score 67%" in line for line in papermill.stderr)
        finally:
            papermill.send_signal(interrupt)
        assert any("waiting for the calls that were sent" in line for line in papermill.stderr)
        if interrupt == signal.SIGTERM:  # after SIGINT, papermill's own shutdown drops the calls
            (study / "open").touch()
        rest = papermill.stderr.read()  # to its end, which is the kernel's

    assert papermill.returncode != 0
    assert f"The best version so far is {study / 'notes-v2.md'}" in rest
    assert wb.Run.load("night", tmp_path / "runs").verdict == "unproven"
    assert "widget-view" not in nbformat.writes(nbformat.read(tmp_path / "out.ipynb", 4))
