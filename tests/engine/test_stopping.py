import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.support import faults
from tests.support.server import Refusal
from tests.support.studies import make_study, write_study
from workbench import Run
from workbench.domain.errors import WAITING, Interrupted, ModelError
from workbench.store.journal import request_stop
from workbench.widgets.stop_button import StopButton

STOPS = {"python": lambda job: job.stop(), "file": lambda job: request_stop(job.folder)}
PROGRAM = "import sys, workbench; workbench.Study.load(sys.argv[1], sys.argv[2]).baseline('night')"


def until(condition):
    while not condition():
        time.sleep(0.01)


@pytest.fixture
def gate(server):
    """Ten of a baseline's 30 calls are answered, and the next four wait."""
    server.answer = gate = faults.Gate(11)
    yield gate
    gate.opened.set()


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("way", STOPS)
def test_a_first_stop_records_the_calls_sent_and_a_second_counts_them(server, gate, tmp_path, capsys, way, drop):
    study = make_study(tmp_path, concurrency=4, models={"target": server.model(input_price=1, output_price=1)})
    job = study.start_baseline("night")
    until(lambda: len(server.requests) == 14)
    STOPS[way](job)
    until(lambda: WAITING in capsys.readouterr().err)
    time.sleep(0.3)
    assert not job.done
    STOPS[way](job) if drop else gate.opened.set()
    with pytest.raises(Interrupted):
        job.wait()
    assert len(server.requests) == 14
    gate.opened.set()
    result = study.baseline("night").result
    assert len(server.requests) == result["calls"] == 30 + 4 * drop
    assert (result["samples"], result["errors"], result["usd"]) == (30, 0, pytest.approx(result["calls"] * 110e-6))


@pytest.mark.parametrize(
    ("how", "number", "drop"),
    [
        ("command", signal.SIGTERM, False),
        ("command", signal.SIGINT, True),
        ("python", signal.SIGTERM, False),
        ("command", signal.SIGHUP, False),
    ],
)
def test_signals_stop_in_the_same_two_steps(server, gate, tmp_path, cli, how, number, drop):
    study = write_study(tmp_path, concurrency=4, models=faults.relay_to(server, tmp_path / "study"))
    runs, heeding = tmp_path / "runs", {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    if how == "command":
        process = faults.start("baseline", study, "--name", "night", runs_dir=runs, **heeding)
    else:
        process = subprocess.Popen([sys.executable, "-c", PROGRAM, study, runs], stderr=subprocess.PIPE)
    until(lambda: len(server.requests) == 14)
    process.send_signal(number)
    assert any(WAITING.encode() in line for line in process.stderr)
    time.sleep(0.3)
    process.send_signal(number) if drop else gate.opened.set()
    status, _, err = faults.finish(process)
    assert status == (130 if how == "command" and number != signal.SIGHUP else -number) and "Traceback" not in err
    gate.opened.set()
    assert cli("baseline", study, "--name", "night").data["calls"] == len(server.requests) == 30 + 4 * drop


def test_calls_beside_one_that_fails_are_recorded_or_counted(server, tmp_path, monkeypatch):
    def answer(request):
        together.wait(60)
        case = request["messages"][-1]["content"]
        if case == "request 0":
            return Refusal(401)
        return "Noted" if not release.wait(0.2 if case == "request 1" else 60) else "Late"

    together, release = threading.Barrier(3), threading.Event()
    server.answer = answer
    with pytest.raises(ModelError):
        make_study(tmp_path, 3, repeats=1, models={"target": server.model()}).baseline("night")
    release.set()
    calls = [call for calls in Run.load("night", tmp_path / "runs").record.replies.values() for call in calls]
    assert [(call.text, bool(call.request)) for call in calls] == [("Noted", True), ("", False)]


def test_a_double_click_is_one_stop(monkeypatch):
    stops = []
    button = StopButton(lambda: stops.append(1))
    button.click()
    button.click()
    assert (len(stops), button.description) == (1, "Drop sent calls")
    monkeypatch.setattr("workbench.widgets.stop_button.DOUBLE_CLICK", 0)
    button.click()
    assert len(stops) == 2
