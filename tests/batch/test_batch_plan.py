import json

import pytest

from tests.batch.batches import OBEDIENT, STUBBORN, write_batch, write_notebook
from tests.support import scripted
from tests.support.studies import make_study, write_study
from workbench import compare_runs
from workbench.analysis.compare import by_model
from workbench.batch.carry_over import carry_over
from workbench.batch.file import read_batch
from workbench.batch.grid import list_jobs, provider_limits
from workbench.batch.shares import job_budgets
from workbench.domain.errors import BudgetError
from workbench.models.shared_limits import Spent
from workbench.views import compare


@pytest.fixture
def grid(tmp_path):
    write_study(tmp_path)
    return lambda **keys: list_jobs(read_batch(write_batch(tmp_path, **keys)), "nightly", tmp_path / "runs")


def names(jobs):
    return {job.name for job in jobs}


def test_a_jobs_name_follows_what_it_does_and_not_its_place(grid, tmp_path):
    small = names(grid(models=[OBEDIENT], parameters={"repeats": 2}))
    large = grid(models=[STUBBORN, OBEDIENT], seeds=[1, 0, 0], parameters={"repeats": [1, 2]}, budget={"calls": 9})
    assert small < names(large)
    assert [job.task for job in large].count("improve") == [job.task for job in large].count("carry-over") == 8
    (tmp_path / "study/notes.md").write_text("Edited.")
    assert not small & names(grid(models=[OBEDIENT], parameters={"repeats": 2}))


def test_a_job_keeps_the_name_that_an_earlier_release_gave_it(tmp_path):
    """Or a batch that resumes would pay for its finished jobs again."""
    study = {"skill": "notes.md", "cases": [{"id": "a", "input": "Hi"}], "criteria": [{"contains": "Hello"}]}
    study |= {"models": {"target": "openai/gpt-4o-mini"}, "first_edits": [{"find": "kind", "replace": "warm"}]}
    (tmp_path / "study").mkdir()
    (tmp_path / "study/notes.md").write_text("Be kind.\n")
    (tmp_path / "study/study.yaml").write_text(json.dumps(study))
    jobs = list_jobs(read_batch(write_batch(tmp_path)), "nightly", tmp_path / "runs")
    assert names(jobs) == {"nightly-notes-improve-gpt-4o-mini-18463269"}


def test_a_search_setting_does_not_repeat_a_baseline(grid):
    jobs = grid(notebooks=["baseline", "improve"], parameters={"strategy": ["pooled", "stepwise"]})
    assert [job.labels["parameters"] for job in jobs] == ["", "strategy=pooled", "strategy=stepwise"]


def test_models_of_one_name_are_told_apart(grid):
    jobs = grid(models=[{"model": "openai/m", "temperature": t} for t in (0, 1)], carry_over=False)
    assert [job.labels["model"] for job in jobs] == ["openai/m (temperature=0.0)", "openai/m (temperature=1.0)"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"parameters": {"repeets": 2}}, "line 2: unknown key `repeets` in `parameters`. Did you mean `repeats`?"),
        ({"parameters": {"strategy": "stepwize"}}, "`strategy` is wrong"),
        ({"parameters": {"stop": {"plateu": 2}}}, "Did you mean `plateau`?"),
        ({"parameters": {"seed": [1]}}, "Use `seeds`"),
        ({"parameters": {"budget": 5}}, "should hold keys and values"),
        ({"parameters": {"repeats": 2}, "notebooks": "quick.ipynb"}, "unknown key `repeats`"),
        ({"modls": ["x"]}, "Did you mean `models`?"),
        ({"models": [{"model": "x", "temprature": 1}]}, "Did you mean `temperature`?"),
        ({"studies": ["absent"]}, "does not exist"),
        ({"notebooks": ["improv"]}, "Did you mean `improve`?"),
        ({"seeds": ["one"]}, "`seeds` is wrong"),
        ({"budget": {"calls": 0}}, "`calls` is wrong"),
        ({"budget": {"usd": 5}}, "price of python/scripted.py:reply is unknown"),
        ({"budget": {"calls": 20}, "seeds": [0, 1]}, "need at least 34 calls"),
        ({"concurrency": {"pyton": 2}}, "Did you mean `python`?"),
        ({"models": [{"model": "x", "api_base": "http://me:hunter2@127.0.0.1"}]}, "seems to hold a key"),
        ({"models": [{"model": "x", "params": {"extra_headers": {"a": "b"}}}]}, "seems to hold a key"),
        ({"parameters": {"note": "a-made-up-key-0123"}, "notebooks": "quick.ipynb"}, "seems to hold a key"),
    ],
)
def test_a_mistake_is_an_error_before_any_job_starts(tmp_path, cli, monkeypatch, keys, message):
    monkeypatch.setenv("MADE_UP_KEY", "a-made-up-key-0123")
    write_study(tmp_path), write_notebook(tmp_path)
    done = cli("batch", write_batch(tmp_path, **keys))
    assert (done.exit_code, message in done.data["error"]) == (2, True), done.data
    assert not list(tmp_path.glob("runs/nightly-*"))


def test_shares_fit_the_total_and_are_equal_for_equal_jobs(grid, tmp_path):
    jobs = grid(notebooks=["baseline", "improve"], models=[OBEDIENT, STUBBORN])

    def calls(total, spent=0):
        return [own["calls"] for own in job_budgets(jobs, {"calls": total}, Spent(spent), tmp_path / "runs").values()]

    assert calls(708) == calls(808, spent=100) == [30, 30, 300, 300, 24, 24]
    assert calls(70) == [10, 10, 17, 17, 8, 8]
    assert calls(10**6) == [300] * 6
    assert 394 <= sum(calls(400)) <= 400
    with pytest.raises(BudgetError, match="has 69 calls left"):
        calls(100, spent=31)


def test_dollars_go_to_the_models_that_cost_them(grid, tmp_path):
    priced = [OBEDIENT | {"input_price": 1, "output_price": 1}, STUBBORN | {"input_price": 9, "output_price": 9}]
    jobs = grid(models=[*priced, "embedded"], carry_over=False)
    budgets = job_budgets(jobs, {"usd": 0.5}, Spent(), tmp_path / "runs").values()
    assert [budget["usd"] for budget in budgets] == [pytest.approx(0.05), pytest.approx(0.45), None]
    assert {budget["calls"] for budget in budgets} == {300}


def test_a_provider_with_no_limit_gets_its_most_careful_studys(grid, tmp_path):
    jobs = grid(models=["openai/m", "anthropic/m"], parameters={"concurrency": [3, 8]}, concurrency={"openai": 20})
    assert provider_limits(read_batch(tmp_path / "nightly.yaml"), jobs) == {"openai": 20, "anthropic": 3}


def test_a_gain_carries_over_only_as_far_as_the_other_model_follows_it(tmp_path):
    def half(messages):
        return scripted.target(messages).replace("Regards", "")

    def confused(messages):
        return "Eh?" if "Hello" in messages[0]["content"] else "Noted"

    source = make_study(tmp_path, 15, strategy="stepwise").improve("a")
    for model in (half, confused):
        run = carry_over(make_study(tmp_path, 15, functions={"target": model}), source.record, model.__name__)
        assert (run.result["calls"], "searched on python/scripted.py:reply" in repr(run)) == (
            2 * 3 * len(source.record.holdout),
            True,
        )
    jobs = compare_runs(tmp_path / "runs")
    assert list(jobs.outcome) == ["improved", "carries over", "harms"]
    assert list(jobs.lift) == pytest.approx([2 / 3, 1 / 3, -1 / 3])
    assert list(by_model(jobs).lift.fillna(9)) == pytest.approx([2 / 3, 9, 9])

    jobs = jobs.assign(study="=<b>$x$")
    assert "&lt;b&gt;" in compare.lift_table(jobs, "").markup
    assert compare.lift_plot(jobs).png


def test_runs_of_a_changed_skill_are_not_averaged_together(tmp_path):
    make_study(tmp_path).baseline()
    (tmp_path / "study/notes.md").write_text(scripted.RULES["greets"])
    make_study(tmp_path).baseline()
    models = by_model(compare_runs(tmp_path / "runs"))
    assert list(models.study) == ["notes", "notes, revision 2"]
    assert list(models.pass_rate) == pytest.approx([1 / 3, 2 / 3])
