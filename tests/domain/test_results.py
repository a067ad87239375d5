import json
from pathlib import Path

import pytest

from workbench.domain.results import BaselineResult, ImproveResult, read_result

RUNS = Path(__file__).parents[1] / "fixtures/format-1/runs"


@pytest.mark.parametrize(("run", "expected"), [("first", BaselineResult), ("better", ImproveResult)])
def test_an_old_result_is_typed_by_its_runs_kind_and_keeps_its_keys(run, expected):
    header, *events = map(json.loads, (RUNS / run / "journal.jsonl").read_bytes().splitlines())
    [stored] = (event["result"] for event in events if event["type"] == "result")
    result = read_result(header["kind"], stored)
    assert type(result) is expected
    assert (result.withheld, result.notes) == ({}, ())
    assert result.as_dict() == stored
