import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.studies import write_study

ROOT = Path(__file__).parents[1]
HEAVY = {"litellm", "pandas", "numpy", "scipy", "matplotlib", "ipywidgets"}


def run(*command, **options):
    done = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def test_the_wheel_works_outside_the_checkout(tmp_path, server):
    run("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    run("-m", "zipfile", "--extract", next(tmp_path.glob("*.whl")), tmp_path / "site")
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    assert str(tmp_path) in run("-c", "import workbench; print(workbench.__file__)", **outside).stdout

    run("-m", "workbench", "init", "mine", "--example", "ticket-triage", **outside)
    run("-m", "workbench", "install-skill", "--to", "skills", **outside)
    assert "workbench improve" in (tmp_path / "skills/skill-workbench/SKILL.md").read_text()
    notebooks = {path.name for path in (tmp_path / "mine/notebooks").iterdir()}
    assert notebooks == {path.name for path in (ROOT / "notebooks").glob("*.ipynb")}
    model = ("--model", "openai/scripted", "--api-base", server.url)
    result = json.loads(run("-m", "workbench", "improve", "mine", *model, "--calls", 40, "--json", **outside).stdout)
    assert result["calls"] == len(server.requests) > 0
    report = json.loads(run("-m", "workbench", "report", result["run"], "--json", **outside).stdout)
    assert Path(report["path"]).is_relative_to(tmp_path / "data/runs")


@pytest.mark.parametrize("command", ["--help", "check"])
def test_the_quick_commands_import_nothing_heavy(tmp_path, command):
    study = write_study(tmp_path, models={"target": "openai/gpt-5-mini"})
    imports = run("-X", "importtime", "-m", "workbench", command, study, cwd=tmp_path).stderr
    assert not HEAVY & {line.rpartition("|")[2].strip() for line in imports.splitlines()}
