import json

import pytest

from tests.support.studies import make_study
from workbench.domain.cases import Case
from workbench.domain.edits import Edit
from workbench.search.guard import Guard

BODY = "Answer the customer.\n"
POLICY = "Refunds go back to the original payment method within 14 business days"
CASES = [
    *(Case(f"refund-{n}", f"Where is my money for order {n}?", expected=f"{POLICY}.") for n in range(12)),
    Case("lone", "Which day does my parcel come?", expected="Your parcel comes on the ninth of May"),
    Case("hidden", "Can I pay with a gift card?", expected="Gift cards work in every shop"),
]


def refusal(text, cases=CASES, **fields):
    return Guard(BODY, cases, 4000, held_out={"hidden"}).refusal(Edit("", text, **fields), BODY, ())


def test_a_fact_that_cases_share_may_be_taught():
    assert refusal(f"{POLICY}.", reply="r") is None


def test_a_shared_fact_may_be_taught_when_each_answer_goes_on_in_its_own_way():
    cases = [Case(name, name, expected=f"{POLICY}, so {name} has it by Friday.") for name in ("Ann", "Bo")]
    assert refusal(POLICY, cases, reply="r") is None
    assert refusal(f"{POLICY}, so Ann has it by Friday.", cases, reply="r") == "it copies the answer of case `Ann`"


@pytest.mark.parametrize(
    ("text", "source"),
    [("Say: your parcel comes on the ninth of May.", "answer"), ('"Which day does my parcel come" is post.', "input")],
)
def test_one_cases_input_or_answer_is_refused(text, source):
    assert refusal(text, reply="r") == f"it copies the {source} of case `lone`"


def test_held_out_cases_never_change_what_a_proposer_is_told():
    assert refusal("Gift cards work in every shop.", reply="r") is None
    twin = Case("hidden", "And mine?", expected=CASES[-2].expected)
    assert refusal(twin.expected, [CASES[-2], twin], reply="r") == "it copies the answer of case `lone`"


def test_the_studys_own_edit_may_not_copy_a_held_out_case():
    assert refusal("Gift cards work in every shop.") == "it copies the answer of case `hidden`"


def test_a_search_teaches_a_shared_policy_and_says_what_it_refused(tmp_path):
    def target(messages):
        return POLICY if POLICY in messages[0]["content"] else "No idea."

    def proposer(messages):
        return json.dumps({"edits": [{"replace": "Filler. " * 600}, {"replace": POLICY}]})

    cases = [{"id": f"c{n}", "input": f"refund {n}", "expected": POLICY} for n in range(20)]
    criteria = [{"id": "right", "contains_expected": True}]
    study = make_study(tmp_path, cases, criteria=criteria, functions={"target": target, "proposer": proposer})
    run = study.improve(progress=False)
    reason = "it makes the skill longer than `max_growth` allows"
    assert (run.verdict, run.result["refused"]) == ("improved", {reason: 1})
    assert "1 edit was refused" in repr(run) and reason in repr(run) and "1 edit was refused" in run._repr_html_()
