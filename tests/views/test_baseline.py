from collections import Counter

import pytest

from tests.support import scripted
from tests.support.gated import MARKUP
from tests.support.studies import make_study
from workbench.analysis import baseline
from workbench.views import baseline as views


@pytest.fixture
def uneven(tmp_path):
    """`steady` never greets, `flaky` greets on two tries of three, and `fine` always does. With no skill, none does."""
    tries = Counter()

    async def target(messages):
        asked = messages[-1]["content"]
        if messages[0]["role"] != "system" or not messages[0]["content"]:
            return "Noted"
        tries[asked] += 1
        greets = asked == "fine" or (asked == "flaky" and tries[asked] > 1)
        return f"{'Hello ' * greets}Noted Regards"

    cases = [{"id": name, "input": name} for name in ("fine", "flaky", "steady")]
    return make_study(tmp_path, cases, functions={"target": target}).baseline(no_skill=True, progress=False)


def test_steady_failures_are_told_from_flaky_ones(uneven):
    cells = baseline.cell_outcomes(uneven.record)
    greets = cells[cells["criterion"] == "greets"].set_index("case")
    assert greets["pattern"].to_dict() == {"fine": "passes", "flaky": "flaky", "steady": "steady"}
    assert baseline.worst_cases_first(cells) == ["steady", "flaky", "fine"]
    assert baseline.steadiness(cells).to_dict("records") == [
        {"criterion": "greets", "steady": ["steady"], "flaky": ["flaky"], "once": []}
    ]
    assert ">2/3<" in views.heat_map(uneven.record).markup
    assert "greets fails on 2 cases" in repr(views.failing_outputs(uneven.record))


def test_criteria_agree_with_the_result_and_leave_no_skill_apart(uneven):
    weakest = baseline.criterion_scores(uneven.record).iloc[0]
    assert (weakest["criterion"], weakest["score"], weakest["no_skill"]) == ("greets", pytest.approx(5 / 9), 0)
    assert [weakest["low"], weakest["high"]] == pytest.approx(uneven.result["criteria"]["greets"]["interval"])
    assert "85.2%" in uneven._repr_html_() and "+51.9 points" in uneven._repr_html_()


def test_one_try_is_not_called_steady(tmp_path):
    record = make_study(tmp_path, 2, repeats=1).baseline(progress=False).record
    assert set(baseline.cell_outcomes(record)["pattern"]) == {"once", "passes"}
    assert "cannot tell steady from flaky" in repr(views.steady_and_flaky(record))


def test_an_error_is_shown_as_unscored_and_not_as_a_failure(tmp_path):
    def broken(messages):
        if messages[-1]["content"] == "request 0":
            raise ConnectionError
        return "Hello Noted Regards"

    record = make_study(tmp_path, 8, repeats=1, functions={"target": broken}).baseline(progress=False).record
    assert baseline.cell_outcomes(record)["pattern"].value_counts().to_dict() == {"passes": 21, "unscored": 3}
    assert "could not be scored" in repr(views.heat_map(record))
    assert "No check failed" in repr(views.steady_and_flaky(record))


def test_criteria_of_single_cases_share_one_column(tmp_path):
    cases = [{"id": f"c{n}", "input": "x", "criteria": [{"id": f"own-{n}", "contains": "absent"}]} for n in range(45)]
    record = make_study(tmp_path, cases, repeats=1).baseline(progress=False).record
    page = views.heat_map(record)
    assert page.markup.count("<th ") == 5 * 2  # pages
    assert "own-0: 1 failed" in page.markup and "41 to 45 of 45" in repr(page)
    said = repr(views.failing_outputs(record))
    assert "11 to 20 of 47" in said and "The first 20 of 47" in said and "4 to 6 of 45" in said


def test_markup_stays_text_and_long_text_is_cut(tmp_path):
    cases = [{"id": "c", "input": MARKUP + "long " * 50_000}]
    criteria = [{"id": "asks", "description": MARKUP, "contains": "absent"}]
    study = make_study(tmp_path, cases, criteria=criteria, functions={"target": scripted.reply})
    record = study.baseline(progress=False).record
    parts = (views.baseline_html, views.heat_map, views.steady_and_flaky, views.failing_outputs)
    for page in (study._repr_html_(), *(view(record).page for view in parts)):
        assert "&lt;img" in page and "<img" not in page and len(page) < 40_000
