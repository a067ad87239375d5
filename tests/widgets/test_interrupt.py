import time

import pytest
from jupyter_client.manager import start_new_kernel

from tests.support import faults
from tests.support.studies import write_study
from workbench import Run
from workbench.store.journal import is_being_written


@pytest.mark.parametrize(
    ("cell", "drop"),
    [("await wb.watch(study.start_baseline('night'))", True), ("study.baseline('night')", False)],
)
def test_a_kernels_first_interrupt_waits_and_its_second_drops(server, tmp_path, cell, drop):
    server.answer = gate = faults.Gate(11)
    study, runs = write_study(tmp_path, concurrency=4, models=faults.relay_to(server, tmp_path / "study")), tmp_path
    manager, client = start_new_kernel(startup_timeout=200)
    try:
        client.execute(f"import workbench as wb\nstudy = wb.Study.load({str(study)!r}, {str(runs)!r})\n{cell}")
        while len(server.requests) < 14:
            time.sleep(0.02)
        manager.interrupt_kernel()
        time.sleep(1)
        assert is_being_written(runs / "night")
        manager.interrupt_kernel() if drop else gate.opened.set()
        assert client.get_shell_msg(timeout=60)["content"]["ename"] == "Interrupted"
    finally:
        gate.opened.set()
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    record = Run.load("night", runs).record
    replayable = sum(bool(call.request) for calls in record.replies.values() for call in calls)
    assert (record.spend.calls, len(server.requests), replayable) == (14, 14, 0 if drop else 4)
