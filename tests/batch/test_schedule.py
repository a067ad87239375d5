import os
import shutil
import subprocess
import sys
from importlib.metadata import PathDistribution
from pathlib import Path
from zipfile import Path as ZipPath
from zipfile import ZipFile

import pytest
import yaml

from tests.runners import acting
from tests.support import folder_skill, scripted
from tests.support.folder_skill import RIGHT, TONE, WRONG, write_files, write_folder_study
from tests.support.studies import SKILL, make_study, write_study
from workbench import Run, Study
from workbench.batch.scheduled import take_turn
from workbench.domain.errors import ModelError, StudyError

GOOD = SKILL + "\n".join(scripted.RULES.values()) + "\n"
QUICK = {"strategy": "stepwise", "budget": {"calls": 120}}


class Hub:
    """A bare repository, and the shell steps of its workflow run on a fresh clone, as a runner would."""

    def __init__(self, tmp_path, git, cli, task):
        self.git, self.temp, self.number = git, tmp_path, 0
        self.bare, self.mine, self.workspace = (tmp_path / name for name in ("bare.git", "my clone", "workspace"))
        git(tmp_path, "init", "--bare", self.bare)
        git(tmp_path, "clone", self.bare, self.mine)
        self.study = write_study(self.mine / "my skills", **QUICK)
        (self.mine / ".gitignore").write_text("runs/\n*.jsonl\n")
        workflow = Path(cli("init", self.study, "--schedule", "--task", task).data["workflow"])
        self.job = yaml.safe_load(workflow.read_text())["jobs"]["workbench"]
        self.env = self.job["env"] | {"TASK": task, "GITHUB_REF": "refs/heads/main", "GITHUB_RUN_ATTEMPT": "1"}
        self.push(SKILL)

    def push(self, skill):
        (self.study / "notes.md").write_text(skill)
        self.git(self.mine, "add", ".")
        self.git(self.mine, "commit", "-m", "Edit by hand")
        if self.git(self.bare, "branch"):
            self.git(self.mine, "pull", "--rebase")
        self.git(self.mine, "push", "origin", "HEAD:main")

    def run(self, meanwhile=lambda: None):
        """The exit status of the steps Run and Commit."""
        self.number += 1
        shutil.rmtree(self.workspace, ignore_errors=True)
        self.git(self.temp, "clone", self.bare, self.workspace)
        (temp := self.temp / f"runner{self.number}").mkdir()
        self.summary = temp / "summary"
        runner = {"RUNNER_TEMP": temp, "GITHUB_STEP_SUMMARY": self.summary, "GITHUB_RUN_ID": str(self.number)}
        env = {**os.environ, **self.env, **runner, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        scripts = {step["name"]: step["run"] for step in self.job["steps"] if "run" in step}
        ran = subprocess.run(["bash", "-e", "-c", scripts["Run"]], cwd=self.workspace, env=env).returncode
        meanwhile()
        return ran, subprocess.run(["bash", "-e", "-c", scripts["Commit"]], cwd=self.workspace, env=env).returncode

    def skill(self, branch="main"):
        return self.git(self.bare, "show", f"{branch}:my skills/study/notes.md") + "\n"

    def subjects(self):
        return self.git(self.bare, "log", "--format=%s", "main").splitlines()


def test_a_scheduled_improvement_is_pushed_and_the_next_run_starts_from_it(tmp_path, git, cli):
    hub = Hub(tmp_path, git, cli, "improve")

    def push_something_else():
        (hub.mine / "other.txt").write_text("meanwhile")
        hub.push(SKILL)

    assert hub.run(push_something_else) == (0, 0)
    assert all(rule in hub.skill() for rule in scripted.RULES.values())
    assert "No rule covers greets." in git(hub.bare, "log", "-1", "main")
    assert hub.run() == (0, 0)
    assert hub.subjects()[:3] == ["Improve notes: no gain", "Improve notes: improved", "Edit by hand"]
    added = git(hub.bare, "diff", "--name-only", "main~", "main")
    assert added == ".workbench/runs/my-skills-study/scheduled-0002/journal.jsonl"


def test_results_that_clash_with_a_newer_edit_go_to_a_branch(tmp_path, git, cli):
    hub = Hub(tmp_path, git, cli, "improve")
    assert hub.run(lambda: hub.push(SKILL + "- Be brief.\n")) == (0, 1)
    assert hub.skill() == SKILL + "- Be brief.\n"
    assert scripted.RULES["greets"] in hub.skill("workbench/unmerged-1-1")


def test_a_scheduled_check_fails_on_drift_and_still_commits(tmp_path, git, cli):
    hub = Hub(tmp_path, git, cli, "verify")
    hub.push(GOOD)
    assert hub.run() == (0, 0)
    hub.push(SKILL)
    assert hub.run() == (1, 0)
    assert "| greets | 100.0% | 0.0% |" in hub.summary.read_text()
    assert hub.subjects()[:3] == ["Verify notes: failed", "Edit by hand", "Measure a baseline of notes"]


def test_a_turn_in_a_fresh_clone_keeps_the_whole_folder(tmp_path, git, cli):
    hub = Hub(tmp_path, git, cli, "improve")
    models = {"target": {"python": "folder_skill.py:reply"}}
    write_folder_study(hub.study.parent, {"long.md": "Words. " * 9000}, models=models, **QUICK)
    shutil.copy(folder_skill.__file__, hub.study)
    hub.push(SKILL)
    assert hub.run() == (0, 0)
    git(hub.mine, "pull", "--rebase")
    assert (hub.study / "notes" / TONE).read_text() == RIGHT
    runs = hub.mine / hub.env["RUNS"]
    assert f"+++ b/{TONE}" in (runs / "scheduled-0001/version.diff").read_text()
    record, study = Run.load("scheduled-0001", runs).record, Study.load(hub.study, runs)
    assert record.skill_at(record.final_version).version == record.final_version == study.spec.skill.version
    checked = study.verify("scheduled-0001", progress=False).result
    assert (checked["passed"], checked["lift"], checked["changed"]) == (True, 0, {})


def test_a_scheduled_check_has_the_files_that_its_baseline_made(tmp_path, git, cli):
    hub = Hub(tmp_path, git, cli, "verify")
    criteria = [{"id": "total", "python": "writer.py:total"}]
    write_study(
        hub.study.parent, 3, criteria=criteria, tools=["workspace"], models={"target": {"python": "writer.py:reply"}}
    )
    call = ("write_file", {"path": "report.md", "content": "Total: 3"})
    code = f"reply = actor({call})\ndef total(output, folder): return 'Total' in (folder / 'report.md').read_text()\n"
    (hub.study / "writer.py").write_text(Path(acting.__file__).read_text() + code)
    hub.push(SKILL)
    assert hub.run() == (0, 0)
    git(hub.mine, "pull", "--rebase")
    result = take_turn(Study.load(hub.study, hub.mine / hub.env["RUNS"]), "verify").run.result
    assert (result["passed"], result["compared"]["criteria"]["total"]["before"]) == (True, 1)


def test_the_reference_moves_when_a_changed_reference_file_passes(tmp_path):
    def check(tone):
        write_files(write_folder_study(tmp_path), {TONE: tone})
        study = Study.load(tmp_path / "study", tmp_path / "runs", models={"target": folder_skill.reply})
        return take_turn(study, "verify").run.result.get("passed")

    assert [check(tone) for tone in (WRONG, RIGHT, WRONG)] == [None, True, False]


def test_the_reference_moves_only_when_a_changed_study_passes_or_on_request(tmp_path):
    def against(skill, task="verify"):
        (write_study(tmp_path) / "notes.md").write_text(skill)
        return take_turn(make_study(tmp_path), task).run.result.get("against", "-")[-1]

    assert [against(skill) for skill in (SKILL, SKILL, SKILL, GOOD, SKILL, SKILL)] == list("-11144")
    assert [against(SKILL, "baseline"), against(SKILL)] == ["-", "7"]


def test_an_unfinished_search_is_resumed_and_worn_cases_stop_the_schedule(tmp_path):
    calls = []

    def fails_once(messages, schema=None):
        calls.append(messages)
        return None if len(calls) == 20 else scripted.reply(messages, schema)

    def turn():
        (write_study(tmp_path) / "notes.md").write_text(SKILL)
        return take_turn(make_study(tmp_path, functions={"target": fails_once}, **QUICK), "improve").run

    with pytest.raises(ModelError):
        turn()
    assert [(run.name[-1], run.result["held_out_uses"]) for run in (turn() for _ in range(5))] == [
        (str(number), number) for number in range(1, 6)
    ]
    paid = len(calls)
    with pytest.raises(StudyError, match="Fresh cases are needed"):
        turn()
    assert len(calls) == paid


@pytest.fixture
def workflow(tmp_path, cli):
    models = {
        "target": "openai/gpt-5-mini",
        "judge": {"model": "x", "api_base": "http://127.0.0.1", "api_key_env": "K"},
    }
    return Path(cli("init", write_study(tmp_path, models=models), "--schedule").data["workflow"])


def test_the_workflow_gets_keys_from_secrets_and_installs_a_wheel_beside_it(workflow, tmp_path, cli):
    job = yaml.safe_load(workflow.read_text())["jobs"]["workbench"]
    assert job["steps"][3]["env"] == {"K": "${{ secrets.K }}", "OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}"}
    wheel = ZipFile(tmp_path / "study" / job["env"]["WHEEL"])
    packed = PathDistribution(next(path for path in ZipPath(wheel).iterdir() if path.name.endswith(".dist-info")))
    assert packed.entry_points["workbench"].value == "workbench.cli:main"
    assert {"workbench/study.py", "workbench/criteria/judge.md"} <= set(wheel.namelist())
    workflow.write_text("edited")
    assert "never overwritten" in cli("init", tmp_path / "study", "--schedule").data["error"]
    assert workflow.read_text() == "edited"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed; conda-forge has it")
def test_actionlint_accepts_the_workflow(workflow):
    checked = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")
