import os
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest

from tests.support.studies import SKILL, write_study
from workbench import Run, load_runs

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_clean_and_takes_parameters(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    wanted = {"runs_dir", "name"} | ({"study"} if "compare" not in path.stem else set())
    assert wanted <= papermill.inspect_notebook(path).keys()


def test_every_notebook_passes_nbval(tmp_path):
    places = {"WORKBENCH_STUDY": str(write_study(tmp_path)), "WORKBENCH_RUNS_DIR": str(tmp_path / "runs")}
    (tmp_path / "study/notes.md").write_text(f"{SKILL}- Be calm.\n")  # an audit needs two rules
    flags = ["--nbval-lax", "--nbval-current-env", "--nbval-cell-timeout", "120", "-p", "no:cacheprovider", "-q"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *flags, *NOTEBOOKS], env=os.environ | places, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-4000:]
    assert {"baseline", "improve", "compare", "audit"} <= set(load_runs(tmp_path / "runs").runs.kind)


def test_the_main_job_runs_under_papermill_from_any_folder(tmp_path):
    write_study(tmp_path)
    endings = []
    for path, name in zip(NOTEBOOKS, ("drafts", "first", "better", "better", "better"), strict=False):
        parameters = {"study": "study", "runs_dir": "kept", "name": name}
        done = papermill.execute_notebook(path, None, parameters, cwd=tmp_path, progress_bar=False)
        last = [cell for cell in done.cells if cell.cell_type == "code"][-1].outputs[-1].data
        assert WIDGET not in last
        endings.append(last.get("text/html", last["text/plain"]))
    assert Run.load("first", tmp_path / "kept").score == pytest.approx(1 / 3)
    assert Run.load("better", tmp_path / "kept").verdict == "improved"
    assert "Start with Hello." in endings[2]
    assert "67%" in endings[3]
