"""What is journalled reads back the same."""

import json

import pytest

from tests.runners.acting import actor, one_case, only_sample
from tests.support.studies import make_study
from workbench.domain.digest import digest
from workbench.domain.events import Chosen, Planned
from workbench.store.live_record import LiveRecord
from workbench.store.produced import ProducedFiles
from workbench.store.record import Record


def test_an_event_that_could_not_be_read_is_not_written(tmp_path):
    folder = make_study(tmp_path, 2).baseline(progress=False).folder
    with LiveRecord(folder) as record:
        with pytest.raises(ValueError, match="round"):
            record.log(Planned("search", "first", ()))
        record.log(Chosen("panel", ("a", "b")))
        assert record.choose("panel", list) == ["a", "b"]
    assert Record(folder).choices == {"panel": ["a", "b"]}


def test_deeply_nested_arguments_of_a_tool_call_are_kept(tmp_path):
    arguments = json.loads('{"a":' * 230 + "1" + "}" * 230)
    study = one_case(tmp_path, actor(("look", arguments)), tools=[{"name": "look", "reply": "Seen."}])
    assert only_sample(study).output.trace[0].arguments == arguments


def test_shared_criteria_are_journalled_once_and_every_case_gets_them_back(tmp_path):
    cases = [
        {"id": f"c{n}", "input": f"request {n}", "criteria": [{"id": "own", "contains": f"{n}"}]} for n in range(4)
    ]
    study = make_study(tmp_path, [*cases, {"id": "bare", "input": "nothing of its own"}])
    run = study.baseline(progress=False)
    assert (run.folder / "journal.jsonl").read_text().splitlines()[1].count('"Regards"') == 1
    assert tuple(Record(run.folder).cases.values()) == study.spec.cases
    scoring = [(c.expected, sorted((k.id, k.fingerprint, k.weight) for k in c.criteria)) for c in study.spec.cases]
    assert run.record.header.fingerprint.criteria == digest([scoring[-1], *scoring[:-1]])  # by the cases' ids


def test_the_size_of_a_runs_files_follows_what_is_added_and_is_counted_afresh_on_resuming(tmp_path):
    store = ProducedFiles(tmp_path)
    assert store.size() == 0
    names = [store.add("a.txt", content) for content in (b"one", b"three", b"one")]
    assert store.size() == 8
    (store.folder / names[0]).unlink()
    with LiveRecord(tmp_path):
        assert store.size() == 5
