"""The skill that teaches a coding agent to drive the workbench: installing it, and doing as it says."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from tests.support import scripted
from tests.support.agents import StandIns
from tests.support.studies import SKILL
from workbench.cli import main
from workbench.criteria.build import build_criterion
from workbench.formats.study.skill_file import read_skill, specification_notes


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return StandIns(tmp_path, monkeypatch).home


@pytest.fixture
def text(cli):
    return Path(cli("install-skill").data["installed"][0]).read_text(encoding="utf-8")


def test_it_installs_for_both_agents_and_keeps_an_edited_copy(cli, home):
    files = [home / folder / "skills/skill-workbench/SKILL.md" for folder in (".claude", ".agents")]
    assert cli("install-skill").data == cli("install-skill").data == {"installed": list(map(str, files))}
    assert specification_notes(read_skill(files[0].parent)) == []
    files[1].write_text("Mine.")
    assert "--force" in cli("install-skill").data["error"] and files[1].read_text() == "Mine."
    assert cli("install-skill", "--force").exit_code == 0 and files[1].read_bytes() == files[0].read_bytes()


def test_it_names_a_command_that_works_with_no_path(text):
    command = shlex.split(re.search(r"write `(.*)` in its place", text)[1])
    assert "install-skill" in subprocess.run([*command, "--help"], capture_output=True, text=True).stdout


def test_every_command_option_and_criterion_that_it_shows_exists(text, tmp_path):
    for name, rest in re.findall(r"(?:^|`)workbench ([a-z][\w-]*)([^`\n]*)", text, re.MULTILINE):
        known = {flag for parameter in main.commands[name].params for flag in parameter.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= {*known, "--help"}
    criteria = yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])["criteria"]
    (tmp_path / "checks.py").write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1])
    assert [build_criterion(fields, tmp_path).id for fields in criteria] == [fields["id"] for fields in criteria]


def answer(request):
    *sections, schema = re.split(r"^======== .* ========$", request, flags=re.MULTILINE)[1:]
    return scripted.reply([{"role": "user", "content": text} for text in sections], json.loads(schema))


def test_its_commands_in_order_improve_a_skill_through_handoff(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.md").write_text(SKILL)
    Path("inputs.csv").write_text("\n".join(["input", *(f"request {number}" for number in range(20))]))
    values = {"STUDY": "study", "SKILL": "notes.md", "FILE": "inputs.csv", "JUDGE": "handoff", "PROPOSER": "handoff"}
    values["TARGET"] = "bin/scripted.py:reply"
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    results = {}
    for line in [*lines, re.search(r"`(workbench promote .*?)`", text)[1]]:
        program, *arguments = shlex.split(re.sub(r"[A-Z]+", lambda word: values[word[0]], line))
        if program == "cd":
            monkeypatch.chdir(*arguments)
            Path("criteria-draft.yaml").write_text("criteria:\n  - {id: greets, contains: Hello}\n")  # the complaint
            continue
        while (done := CliRunner().invoke(main, arguments, catch_exceptions=False)).exit_code == 7:
            for waiting in json.loads(done.stdout)["waiting"]:
                Path(waiting["reply"]).write_text(answer(Path(waiting["request"]).read_text(encoding="utf-8")))
        assert done.exit_code == 0, done.output
        results[arguments[0]] = json.loads(done.stdout) if "--json" in arguments else {}
    assert results["approve"]["approved"] == ["greets", "repeats"]
    assert "../bin/scripted.py:reply" in Path("study.yaml").read_text()
    assert (results["improve"]["verdict"], results["improve"]["lift"]) == ("improved", 0.5)
    assert Path(results["report"]["path"]).is_file() and scripted.RULES["greets"] in (tmp_path / "notes.md").read_text()
    keys = {key for result in results.values() for key in result} | results["draft"]["criteria"][0].keys()
    named = set(re.findall(r"`([a-z]+_[a-z_]+|passed|tried|warnings|problems|notes|saved|path|flags|frozen)`", text))
    assert named - {"no_gain"} <= keys
