from xml.etree import ElementTree

import pytest

from tests.support import scripted
from tests.support.server import Refusal
from tests.support.studies import CRITERIA, SKILL, make_study, write_study
from workbench import Study
from workbench.domain.errors import StudyError

GOOD = SKILL + "\n".join(scripted.RULES.values()) + "\n"


@pytest.fixture
def study(tmp_path, cli):
    """A perfect skill, with a baseline named `then`."""
    folder = write_study(tmp_path)
    (folder / "notes.md").write_text(GOOD)
    assert cli("baseline", folder, "--name", "then").data["score"] == 1
    return folder


def break_greeting(study):
    (study / "notes.md").write_text(GOOD.replace(scripted.RULES["greets"], ""))


def test_an_unchanged_study_passes_on_fresh_calls(study, cli):
    for _ in range(2):
        done = cli("verify", study, "--against", "then")
        assert (done.exit_code, done.data["drifted"], done.data["lift"], done.data["calls"]) == (0, False, 0, 30)
        assert done.data["lift_interval"][0] < 0 < done.data["lift_interval"][1]
        assert done.data["changed"] == {}


def test_a_fall_exits_with_one_and_names_the_criterion_and_the_change(study, cli, tmp_path):
    break_greeting(study)
    reports = ["--junit", tmp_path / "out/junit.xml", "--markdown", tmp_path / "summary.md"]
    done = cli("verify", study, "--against", "then", *reports)
    assert (done.exit_code, done.data["fell"], done.data["changed"]) == (1, ["greets"], {"skill": "the skill"})
    assert done.data["lift"] == pytest.approx(-1 / 3)
    assert done.data["lift_interval"][1] < 0
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("4", "2")
    assert [test.get("name") for test in suite.findall("testcase[failure]")] == ["score", "greets"]
    assert "| greets | 100.0% | 0.0% |" in (tmp_path / "summary.md").read_text()
    assert "the score, greets fell" in cli("show", done.data["run"], as_json=False).stdout


def test_a_clear_rise_is_the_headline(tmp_path, cli):
    folder = write_study(tmp_path)
    cli("baseline", folder, "--name", "then")
    break_greeting(folder)
    done = cli("verify", folder, "--against", "then")
    assert (done.exit_code, done.data["drifted"], done.data["rose"]) == (0, False, ["signs"])
    assert "Better since run then: the score, signs rose" in cli("show", done.data["run"], as_json=False).stdout


def test_a_changed_model_is_named(study, tmp_path):
    def curt(messages):
        return "Noted"

    result = Study.load(study, tmp_path / "runs", models={"target": curt}).verify("then").result
    assert set(result["fell"]) == {"greets", "signs"}
    assert result["changed"] == {"target": "the target model (python/scripted.py:reply is now python/curt)"}


def test_harder_cases_and_stricter_criteria_are_no_drift(study, cli, tmp_path):
    cases = [{"id": f"c{n}", "input": f"request {n}" if n < 5 else "hard"} for n in range(12)]
    stricter = [*CRITERIA[:2], {"id": "notes", "contains": "Absent"}, {"id": "easy", "contains": "request"}]
    write_study(tmp_path, cases, criteria=stricter)
    data = cli("verify", study, "--against", "then").data
    assert (data["drifted"], data["lift"], data["compared"]["cases"]) == (False, 0, 5)
    assert data["score"] < data["compared"]["score"]["after"] == 0.75
    assert "case `c11` added" in data["changed"]["cases"]
    assert "criterion `notes` changed" in data["changed"]["criteria"]


def test_a_new_judge_scores_both_sides(tmp_path):
    def harsh(messages, schema):
        return scripted.judge(messages, schema).replace('"yes"', '"no"')

    criteria = [{"id": "notes", "judge": "Does it say Noted"}]
    assert make_study(tmp_path, criteria=criteria).baseline("then").score == 1
    assert make_study(tmp_path, criteria=criteria).verify("then").result["calls"] == 60
    result = make_study(tmp_path, criteria=criteria, functions={"judge": harsh}).verify("then").result
    assert (result["drifted"], result["score"], result["calls"], list(result["changed"])) == (False, 0, 90, ["judge"])


def test_an_improve_run_lends_only_the_samples_that_chose_nothing(tmp_path):
    run = make_study(tmp_path).improve("search")
    untouched = make_study(tmp_path).verify("search").result
    assert (untouched["drifted"], untouched["compared"]["score"]["before"]) == (False, pytest.approx(1 / 3))
    run.promote()
    promoted = make_study(tmp_path).verify("search").result
    assert (promoted["drifted"], promoted["changed"]) == (False, {})
    assert (promoted["compared"]["score"]["before"], promoted["compared"]["cases"]) == (1, len(run.record.holdout))
    (tmp_path / "study/notes.md").write_text(SKILL)
    assert set(make_study(tmp_path).verify("search").result["fell"]) == {"greets", "signs"}


def test_the_minimum_pass_rate_fails_without_drift(tmp_path, cli):
    folder = write_study(tmp_path)
    cli("baseline", folder, "--name", "then")
    assert cli("verify", folder, "--against", "then", "--min-pass-rate", 0.3).exit_code == 0
    done = cli("verify", folder, "--against", "then", "--min-pass-rate", 0.8)
    assert (done.exit_code, done.data["drifted"], done.data["below_minimum"]) == (1, False, True)
    assert "fraction of 1" in cli("verify", folder, "--against", "then", "--min-pass-rate", 80).data["error"]


def test_an_outage_has_its_own_status_and_replaces_the_last_report(study, cli, server, tmp_path):
    server.answer = lambda request: Refusal(503)
    check = ["verify", study, "--against", "then", "--junit", tmp_path / "junit.xml"]
    assert cli(*check).exit_code == 0
    assert cli(*check, "--model", "openai/down", "--api-base", server.url, "--concurrency", 4).exit_code == 3
    assert "not answering" in ElementTree.parse(tmp_path / "junit.xml").find("*/*/error").get("message")


def test_nothing_but_a_fall_exits_with_one(study, cli, tmp_path, monkeypatch):
    assert cli("verify", study, "--against", "absent").exit_code == 2
    assert cli("verify", study, "--against", "then", "--name", "now").exit_code == 0
    again = cli("verify", study, "--against", "then", "--name", "now")
    assert (again.exit_code, "needs fresh calls" in again.data["error"]) == (2, True)
    monkeypatch.setattr("workbench.tasks.verify.compare", lambda *_: 1 / 0)
    assert cli("verify", study, "--against", "then").exit_code == 2


def test_with_no_case_in_common_nothing_is_paid_for(study, tmp_path):
    with pytest.raises(StudyError, match="nothing can be compared"):
        make_study(tmp_path, [{"id": "c0", "input": "other"}]).verify("then")
    assert [folder.name for folder in (tmp_path / "runs").iterdir()] == ["then"]


def test_few_samples_get_more_repeats_or_a_warning(tmp_path):
    folder = write_study(tmp_path, 3, repeats=1)
    (folder / "notes.md").write_text(GOOD)
    make_study(tmp_path, 3, repeats=1).baseline("then")
    break_greeting(folder)
    assert make_study(tmp_path, 3, repeats=1).verify("then").result["fell"] == ["greets"]
    assert "too few samples" in repr(make_study(tmp_path, 3, budget={"calls": 3}).verify("then"))


def test_names_stay_text_in_the_reports(tmp_path, cli):
    folder = write_study(tmp_path, criteria=[{"id": "<b>a|b</b> & $x$", "contains": "Noted"}])
    cli("baseline", folder, "--name", "then")
    cli("verify", folder, "--against", "then", "--junit", tmp_path / "j.xml", "--markdown", tmp_path / "s.md")
    assert ElementTree.parse(tmp_path / "j.xml").findall("*/testcase")[-1].get("name") == "<b>a|b</b> & $x$"
    assert r"| \<b\>a\|b\</b\> \& \$x\$ |" in (tmp_path / "s.md").read_text()


def test_held_out_uses_are_counted_until_fresh_cases_are_needed(tmp_path):
    study = make_study(tmp_path, strategy="stepwise", budget={"calls": 100})
    runs = [study.improve(f"run{number}") for number in range(5)]
    assert [run.result["held_out_uses"] for run in runs] == [1, 2, 3, 4, 5]
    assert ["Fresh cases are needed" in repr(run) for run in runs] == [False] * 4 + [True]
    assert study.improve("run1").result["held_out_uses"] == 2
    assert any("Fresh cases" in note for note in study.check()["notes"])
    fresh = make_study(tmp_path, [{"id": f"c{n}", "input": f"new {n}"} for n in range(10)])
    assert fresh.check()["improve"]["held_out_uses"] == 0
