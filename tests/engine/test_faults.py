import errno
import os
import random
import resource
import shutil
import signal
from pathlib import Path

import pytest

from tests.support import faults
from tests.support.studies import CRITERIA, SKILL, make_study, write_study
from workbench import Run
from workbench.domain.errors import StoreError, StudyError

JUDGED = [*CRITERIA[:2], {"id": "notes", "judge": "Does it say Noted"}]
FIGURES = ("verdict", "baseline", "lift", "lift_interval", "version")


@pytest.fixture
def study(server, tmp_path):
    server.answer = faults.uneven_answer
    models = faults.relay_to(server, tmp_path / "study")
    return write_study(tmp_path, 20, criteria=JUDGED, models=models, concurrency=4, budget={"calls": 400})


@pytest.mark.parametrize("strategy", ["stepwise", "pooled"])
def test_a_journal_cut_at_any_byte_resumes_without_paying_twice(tmp_path, strategy):
    asked = []

    def model(messages, schema):
        asked.append(messages)
        return faults.uneven_reply(messages, schema)

    study = make_study(tmp_path, criteria=JUDGED, strategy=strategy, functions={"target": model}, budget={"calls": 200})
    whole = study.improve("whole", progress=False).result
    journal = (tmp_path / "runs/whole/journal.jsonl").read_bytes()
    for end in random.Random(0).sample(range(len(journal)), 12):
        folder = tmp_path / f"runs/cut-{end}"
        folder.mkdir()
        (folder / "journal.jsonl").write_bytes(journal[:end])
        paid = journal[: journal.rfind(b"\n", 0, end) + 1].count(b'{"type":"call"')
        asked.clear()
        result = study.improve(folder.name, progress=False).result
        assert paid + len(asked) == result["calls"] <= 200
        assert [result[key] for key in (*FIGURES, "calls")] == [whole[key] for key in (*FIGURES, "calls")]
        assert Run.load(folder.name, tmp_path / "runs").result == result


def test_kill_9_loses_only_the_calls_in_flight(server, study, tmp_path, cli):
    whole = cli("baseline", study, "--name", "whole").data
    server.requests.clear()
    server.answer = gate = faults.Gate(51)
    process = faults.start("baseline", study, "--name", "killed", runs_dir=tmp_path / "runs")
    assert gate.reached.wait(120)
    assert "already running" in cli("baseline", study, "--name", "killed").stderr
    process.kill()
    faults.finish(process)
    gate.opened.set()
    resumed = cli("baseline", study, "--name", "killed").data
    assert (resumed["score"], resumed["calls"]) == (whole["score"], whole["calls"])
    assert len(server.requests) <= whole["calls"] + 4


def test_sigterm_ends_with_a_result_and_the_run_resumes(server, study, tmp_path, cli):
    server.answer = gate = faults.Gate(110)
    arguments = ("improve", study, "--name", "night", "--strategy", "stepwise")
    process = faults.start(*arguments, runs_dir=tmp_path / "runs")
    assert gate.reached.wait(120)
    process.send_signal(signal.SIGTERM)
    assert any(b"Stopping" in line for line in process.stderr)
    gate.opened.set()
    status, result, err = faults.finish(process)
    assert (status, result["stopped"], result["verdict"]) == (130, "interrupted", "unproven")
    assert "Traceback" not in err
    assert cli(*arguments).data["verdict"] == "improved"


def test_a_full_disk_is_named_and_the_run_resumes(server, study, tmp_path, cli):
    whole = cli("baseline", study, "--name", "whole").data
    server.requests.clear()

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    process = faults.start("baseline", study, "--name", "full", runs_dir=tmp_path / "runs", preexec_fn=fill_up)
    status, _, err = faults.finish(process)
    assert status == 2
    assert "Cannot write to" in err
    assert "Traceback" not in err
    assert cli("baseline", study, "--name", "full").data["score"] == whole["score"]
    assert len(server.requests) <= whole["calls"] + 4


def test_a_full_disk_damages_no_original_and_leaves_no_half_version(tmp_path, monkeypatch):
    def no_space(path, content):
        path.open("wb").close()
        raise OSError(errno.ENOSPC, "No space left on device")

    study = make_study(tmp_path, strategy="stepwise")
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="No space"):
        patch.setattr(Path, "write_bytes", no_space)
        study.improve("first")
    assert not list((tmp_path / "study").glob("notes-v*"))
    run = study.improve("first")
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="No space"):
        patch.setattr(Path, "write_bytes", no_space)
        run.promote()
    assert (tmp_path / "study/notes.md").read_text() == SKILL


def test_a_skill_edited_during_a_run_changes_nothing_and_is_not_overwritten(tmp_path):
    skill = tmp_path / "study/notes.md"

    def meddling(messages, schema):
        skill.write_text("Mine.")
        return faults.uneven_reply(messages, schema)

    calm = make_study(tmp_path, strategy="stepwise", functions={"target": faults.uneven_reply}).improve().result
    run = make_study(tmp_path, strategy="stepwise", functions={"target": meddling}).improve("edited")
    assert [run.result[key] for key in FIGURES] == [calm[key] for key in FIGURES]
    with pytest.raises(StoreError, match="has changed"):
        run.promote()
    with pytest.raises(StudyError, match="the skill"):
        make_study(tmp_path, strategy="stepwise", functions={"target": meddling}).improve("edited")
    assert skill.read_text() == "Mine."


def test_a_locale_that_is_not_utf_8(tmp_path):
    cases = [{"id": f"c{number}", "input": f"请求 é {number}"} for number in range(8)]
    criteria = [*CRITERIA, {"id": "中文", "contains": "请求 é"}]
    study = write_study(tmp_path, cases, criteria=criteria, strategy="stepwise")
    (study / "notes.md").write_bytes((SKILL + "- 中文 é\n").encode())
    plain = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    status, result, err = faults.finish(faults.start("improve", study, runs_dir=tmp_path / "runs", env=plain))
    assert (status, result["baseline"], result["score"]) == (0, 0.5, 1), err
    assert "- 中文 é\n" in Path(result["saved"]).read_text(encoding="utf-8")


def test_a_damaged_line_or_a_newer_format_is_named(tmp_path):
    run = make_study(tmp_path).baseline("first")
    shutil.copytree(run.folder, run.folder.with_name("newer"))
    journal = (run.folder / "journal.jsonl").read_bytes()
    (run.folder / "journal.jsonl").write_bytes(journal.replace(b'{"type":"plan"', b"???"))
    (tmp_path / "runs/newer/journal.jsonl").write_bytes(journal.replace(b'"format":2', b'"format":999'))
    with pytest.raises(StoreError, match="line 4 is damaged"):
        Run.load("first", tmp_path / "runs")
    with pytest.raises(StoreError, match="newer release"):
        Run.load("newer", tmp_path / "runs")
