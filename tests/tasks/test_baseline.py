import itertools

import pytest

from tests.support import scripted
from tests.support.studies import CRITERIA, make_study, write_study
from workbench.domain.errors import BudgetError, Inconclusive, StudyError
from workbench.models.messages import Reply

QUESTIONS = [{"id": "kind", "judge": "Does it say Noted"}, {"id": "warm", "rubric": "How much does it say Hello"}]


def test_the_score_is_the_share_of_checks_passed(cli, tmp_path):
    result = cli("baseline", write_study(tmp_path)).data
    assert result["score"] == pytest.approx(1 / 3)
    assert result["score_interval"][0] < 1 / 3 < result["score_interval"][1]
    assert {name: part["score"] for name, part in result["criteria"].items()} == {"greets": 0, "signs": 0, "notes": 1}
    assert (result["calls"], result["errors"], result["usd"]) == (30, 0, None)


def test_weights_count(tmp_path):
    criteria = [{"id": "greets", "contains": "Hello"}, {"id": "notes", "contains": "Noted", "weight": 3}]
    assert make_study(tmp_path, criteria=criteria).baseline().score == pytest.approx(0.75)


def test_repeats_are_fresh_samples(tmp_path):
    numbers = itertools.count()
    run = make_study(tmp_path, 2, repeats=4, functions={"target": lambda _: str(next(numbers))}).baseline()
    assert len({sample.output.text for sample in run.record.samples.values()}) == 8


def test_one_judge_call_answers_all_of_an_outputs_questions(tmp_path):
    run = make_study(tmp_path, 3, criteria=QUESTIONS, repeats=1).baseline()
    assert run.record.spend.by_role == {"target": 3, "judge": 3}
    kind, warm = next(iter(run.record.samples.values())).verdicts
    assert (kind.score, kind.evidence, warm.score) == (1, "Noted", 0)


def test_a_failed_sample_is_unscored_and_tried_again_on_resume(tmp_path):
    broken = {"request 3"}

    def target(messages):
        if messages[-1]["content"] in broken:
            raise RuntimeError("no luck")
        return scripted.target(messages)

    study = make_study(tmp_path, criteria=CRITERIA[2:], repeats=1, functions={"target": target})
    first = study.baseline("once").result
    assert (first["score"], first["errors"], first["calls"]) == (1, 1, 9)
    broken.clear()
    second = study.baseline("once").result
    assert (second["errors"], second["calls"], second["samples"]) == (0, 10, 10)


def test_a_judge_that_cannot_be_read_stops_the_run_early(tmp_path):
    functions = {"judge": lambda messages: "Who can say?"}
    study = make_study(tmp_path, 100, criteria=QUESTIONS, functions=functions, concurrency=4, budget={"calls": 1000})
    with pytest.raises(Inconclusive, match="judge.*not in the form"):
        study.baseline("lost")
    assert (tmp_path / "runs/lost/journal.jsonl").read_bytes().count(b'"type":"call"') < 80


def test_one_criterion_that_is_never_scored_is_too_much(tmp_path):
    criteria = [*({"id": f"has-{n}", "contains": "Noted"} for n in range(9)), QUESTIONS[0]]
    study = make_study(tmp_path, 4, criteria=criteria, functions={"judge": lambda messages: "?"})
    with pytest.raises(Inconclusive, match="most of `kind`"):
        study.baseline()


def test_an_output_cut_off_at_the_limit_cannot_pass_for_being_short(tmp_path):
    criteria = [{"id": "short", "max_words": 5}, {"id": "notes", "contains": "Noted"}, QUESTIONS[0]]
    functions = {"target": lambda messages: Reply("Noted and", cut_off=True)}
    result = make_study(tmp_path, 2, criteria=criteria, functions=functions).baseline().result
    assert {name: part["score"] for name, part in result["criteria"].items()} == {"short": 0, "notes": 1, "kind": 0}
    assert result["cut_off"] == 6


def test_a_job_that_cannot_fit_says_so_before_it_starts(tmp_path):
    with pytest.raises(BudgetError, match="needs 30 calls.*20 calls"):
        make_study(tmp_path, repeats=3, budget={"calls": 20}).baseline()
    assert not (tmp_path / "runs").exists()


def test_default_repeats_shrink_to_fit_the_budget(tmp_path):
    assert make_study(tmp_path, budget={"calls": 25}).baseline().result["calls"] == 20


def test_resuming_a_changed_study_names_what_changed(tmp_path):
    make_study(tmp_path).baseline("first")
    changed = [*CRITERIA[:2], {"id": "notes", "contains": "Other"}]
    with pytest.raises(StudyError, match="the criteria.*criterion `notes` changed"):
        make_study(tmp_path, criteria=changed).baseline("first")
    with pytest.raises(StudyError, match="case `c10` added"):
        make_study(tmp_path, 11).baseline("first")
    with pytest.raises(StudyError, match="the target model"):
        make_study(tmp_path, functions={"target": scripted.target}).baseline("first")


def test_changing_a_criterion_rescores_the_stored_outputs(tmp_path):
    make_study(tmp_path, criteria=[CRITERIA[0], QUESTIONS[0]]).baseline("first")
    run = make_study(tmp_path, criteria=[{"id": "greets", "contains": "request"}, QUESTIONS[0]]).baseline()
    assert (run.score, run.result["calls"], run.result["rescored_from"]) == (1, 0, "first")
    asked = make_study(tmp_path, criteria=[{"id": "kind", "judge": "Does it say Hello"}]).baseline()
    assert (asked.score, asked.record.spend.by_role) == (0, {"judge": 30})


def test_rescoring_needs_no_budget_for_the_target(tmp_path):
    make_study(tmp_path, repeats=3).baseline()
    result = make_study(tmp_path, criteria=CRITERIA[2:], repeats=3, budget={"calls": 1}).baseline().result
    assert (result["score"], result["samples"], result["calls"]) == (1, 30, 0)


def test_outputs_are_not_reused_when_nothing_or_the_skill_changed(tmp_path):
    make_study(tmp_path).baseline()
    assert make_study(tmp_path).baseline().result["calls"] == 30
    assert make_study(tmp_path, criteria=CRITERIA[:2]).baseline(fresh=True).result["calls"] == 30
    (tmp_path / "study/notes.md").write_text("- Start with Hello.\n")
    assert make_study(tmp_path, criteria=CRITERIA[:1]).baseline().score == 1


def test_the_same_cases_with_no_skill(tmp_path):
    study = write_study(tmp_path)
    (study / "notes.md").write_text("- Start with Hello.\n")
    bare = make_study(tmp_path).baseline(no_skill=True).result["no_skill"]
    assert (bare["score"], bare["lift"]) == pytest.approx((1 / 3, 1 / 3))


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden"])
def test_a_name_cannot_leave_the_runs_folder(cli, tmp_path, name):
    result = cli("baseline", write_study(tmp_path), "--name", name)
    assert result.exit_code == 2
    assert "cannot name a run" in result.stderr


@pytest.mark.parametrize("arguments", [["--calls", "many"], ["--cals", "9"], ["--api-base", "http://127.0.0.1/v1"]])
def test_a_wrong_option_still_gives_one_json_object(cli, tmp_path, arguments):
    result = cli("baseline", write_study(tmp_path), *arguments)
    assert result.exit_code == 2
    assert arguments[0] in result.data["error"]


def test_outputs_cut_off_with_no_skill_are_in_view(tmp_path):
    functions = {"target": lambda messages: Reply("Noted", cut_off=messages[0]["role"] != "system")}
    run = make_study(tmp_path, 2, functions=functions).baseline(no_skill=True)
    assert "With no skill, 6 outputs were cut off" in repr(run)


def test_a_case_that_now_only_errors_is_not_said_to_be_compared(tmp_path):
    make_study(tmp_path).baseline("before")
    functions = {"target": lambda messages: Reply("", unusable="no answer" if "request 0" in str(messages) else None)}
    assert make_study(tmp_path, functions=functions).verify("before").result["compared"]["cases"] == 9
