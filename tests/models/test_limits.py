import pytest

from tests.support.studies import make_study
from workbench.domain.errors import BudgetSpent
from workbench.models.function import FunctionModel
from workbench.models.messages import Reply
from workbench.models.meter import Meter


def priced(function, price=1):
    return {"target": {"function": function, "input_price": price, "output_price": price}}


def test_a_failure_that_the_budget_cannot_retry_is_still_counted(tmp_path):
    def target(messages):
        hard = messages[-1]["content"] == "request 9" and asked.count("request 9") == 1
        asked.append(messages[-1]["content"])
        return Reply("", unusable="no answer") if hard else "Noted"

    asked = []
    study = make_study(tmp_path, repeats=2, concurrency=1, budget={"calls": 20}, functions={"target": target})
    result = study.baseline().result
    assert (result["samples"], result["errors"], result["calls"]) == (20, 1, 20)


def test_resuming_does_not_creep_past_a_dollar_budget(tmp_path):
    study = make_study(tmp_path, budget={"usd": 0.55}, functions=priced(lambda _: Reply("Noted", usd=0.1)))
    for _ in range(2):
        with pytest.raises(BudgetSpent):
            study.baseline("dear")
    assert (tmp_path / "runs/dear/journal.jsonl").read_bytes().count(b'"type":"call"') == 5


def test_calls_that_wait_their_turn_are_not_sent_once_the_hours_are_up(tmp_path, monkeypatch):
    async def one_at_a_time(self):
        return 1

    asked = []
    monkeypatch.setattr(FunctionModel, "open", one_at_a_time)
    monkeypatch.setattr(Meter, "elapsed", property(lambda self: 1 + 1200 * len(asked)))
    study = make_study(tmp_path, budget={"hours": 1}, functions={"target": lambda m: asked.append(m) or "Noted"})
    with pytest.raises(BudgetSpent, match="1 hours"):
        study.baseline()
    assert len(asked) == 3


@pytest.mark.parametrize(("price", "budget"), [(0, "300 calls, $2"), (1, "$2")])
def test_dollars_alone_do_not_bound_a_free_model(tmp_path, price, budget):
    study = make_study(tmp_path, budget={"usd": 2}, functions=priced(lambda _: "Noted", price))
    assert study.check()["budget"] == budget


def test_check_tells_of_a_proposer_with_no_price(tmp_path):
    study = make_study(tmp_path, budget={"usd": 2}, models={"target": "openai/gpt-4o", "proposer": "openai/unlisted"})
    assert "the price of openai/unlisted is unknown" in study.check()["notes"][0]


@pytest.mark.parametrize("strategy", ["stepwise", "pooled"])
@pytest.mark.parametrize("cases", [1, 2, 10])
def test_the_smallest_budget_that_is_accepted_tries_an_edit(tmp_path, strategy, cases):
    calls = make_study(tmp_path, cases).plan.fewest_improve_samples()
    assert make_study(tmp_path, cases, strategy=strategy, budget={"calls": calls}).improve().result["rounds"] >= 1


def test_a_search_that_could_try_nothing_says_so(tmp_path):
    study = make_study(tmp_path, budget={"usd": 1}, functions=priced(lambda _: Reply("Noted", usd=0.1)))
    assert "no room to try an edit" in repr(study.improve())


def test_repeats_leave_stepwise_room_for_several_edits(tmp_path):
    assert make_study(tmp_path, 50, strategy="stepwise", repeats=3).improve().result["edits_kept"] == 2
