import json

import pytest

from tests.formats.conftest import checks
from tests.support import scripted
from tests.support.studies import make_study, write_study
from workbench.formats.load import load_spec
from workbench.formats.study.prose import exact_check


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_a_baseline_is_written_as_gradings(tmp_path, cli):
    make_study(tmp_path, 2, repeats=2).baseline("first", no_skill=True, progress=False)
    result = cli("export", "first", "--to", tmp_path / "out")
    assert len(result.data["gradings"]) == 2 * 2 * 2
    run = tmp_path / "out/eval-2/with_skill/run-2"
    grading = read(run / "grading.json")
    assert grading["summary"] == {"passed": 1, "failed": 2, "total": 3, "pass_rate": 0.3333}
    assert grading["expectations"][0] == {
        "text": "Holds this text: Hello",
        "passed": False,
        "evidence": 'Does not contain "Hello".',
    }
    assert (run / "outputs/output.md").read_text() == "Noted: request 1"
    assert read(run / "eval_metadata.json") == {"eval_id": 2, "eval_name": "c1", "prompt": "request 1"}
    assert "already holds files" in cli("export", "first", "--to", tmp_path / "out").data["error"]


def test_an_improvement_is_written_from_its_confirmation_alone(tmp_path, cli):
    run = make_study(tmp_path, strategy="stepwise").improve("better", progress=False)
    cli("export", "better", "--to", tmp_path / "out")
    for name, rate in {"new_skill": 1, "old_skill": 0.3333}.items():
        assert {read(path)["summary"]["pass_rate"] for path in tmp_path.glob(f"out/*/{name}/*/grading.json")} == {rate}
    assert {read(path)["eval_name"] for path in tmp_path.glob("out/*/eval_metadata.json")} == set(run.record.holdout)


def test_an_unscored_verdict_is_not_written_as_a_failure(tmp_path, cli):
    write_study(tmp_path).joinpath("odd.py").write_text("f = lambda output: None if output.endswith(' 0') else True")
    criteria = [{"contains": "Noted"}, {"id": "odd", "python": "odd.py:f"}]
    make_study(tmp_path, 20, repeats=1, criteria=criteria).baseline("first", progress=False)
    cli("export", "first", "--to", tmp_path / "out")
    grading = read(tmp_path / "out/eval-1/with_skill/run-1/grading.json")
    assert (grading["summary"]["total"], grading["summary"]["pass_rate"]) == (1, 1)
    assert "odd.py:f returned None" in grading["user_notes_summary"]["needs_review"][0]


def test_exported_cases_load_again(project, tmp_path, cli):
    entry = {
        "id": 0,
        "prompt": "Écris",
        "expected_output": "An ad",
        "files": ["SKILL.md"],
        "assertions": ["Has a hook"],
    }
    before = project.evals([entry]).cases
    cli("export", project.folder, "--to", tmp_path / "out")
    assert project.evals(read(tmp_path / "out/evals.json")).cases == before


@pytest.mark.parametrize(
    ("prose", "check"),
    [
        ("Under 300 words", {"max_words": 299}),
        ("The response is at most 1,200 characters long.", {"max_characters": 1200}),
        ("Is the reply three sentences or fewer?", {"max_sentences": 3}),
        ("Total word count is under 300", {"max_words": 299}),
        ("Output must not exceed 5 lines", {"max_lines": 5}),
        ("Has more than 50 words", {"min_words": 51}),
        ("Does not use em dashes", {"no_em_dashes": True}),
        ("Output is valid JSON", {"valid_json": True}),
        ("Does not end with a question", {"last_line_not_question": True}),
        ("The output includes 'Q3 Report'", {"contains": "Q3 Report"}),
        ('Never uses the word "delve"', {"not_contains": "delve", "ignore_case": True, "whole_word": True}),
        ("The headline is under 10 words", None),
        ("Each sentence is under 20 words", None),
        ("Is under 300 words and friendly", None),
        ("Is not under 300 words", None),
        ("Contains 'a' or 'b'", None),
    ],
)
def test_prose_becomes_a_check_only_when_the_check_says_it_all(prose, check):
    assert exact_check(prose) == check


def test_an_exact_check_is_used_only_once_approved(project, cli):
    spec = project.evals([{"prompt": "a", "assertions": ["Under 300 words", "No em dashes", "Is kind"]}])
    original = spec.path.read_bytes()
    assert "workbench exact" in spec.notes[0]
    assert [offer["criterion"] for offer in cli("exact", project.folder).data["offers"]] == [
        "under-300-words",
        "no-em-dashes",
    ]
    assert load_spec(project.folder) == spec
    assert cli("exact", project.folder, "--accept", "is-kind").exit_code == 2
    assert len(cli("exact", project.folder, "--accept", "under-300-words").data["offers"]) == 1
    cli("exact", project.folder, "--accept", "all")
    after = load_spec(project.folder)
    assert checks(after.cases[0]) == [("max_words", 299), ("no_em_dashes", True), ("judge", "Is kind")]
    assert (list(after.criteria), after.notes, spec.path.read_bytes()) == (list(spec.criteria), (), original)


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
def test_a_search_that_kept_no_edit_exports_the_original(tmp_path, cli, strategy):
    study = make_study(
        tmp_path,
        functions={"target": lambda messages: "Noted", "proposer": scripted.reply},
        strategy=strategy,
        budget={"calls": 60},
    )
    assert study.improve("flat", progress=False).verdict == "no_gain"
    gradings = cli("export", "flat", "--to", tmp_path / "out").data["gradings"]
    assert gradings and all("with_skill" in path for path in gradings)
