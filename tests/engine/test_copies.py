"""Copies of a case are one piece of evidence, and a case's side follows from its content."""

import json
import re
import time
from itertools import islice, permutations, product

import pytest

from tests.support.studies import make_study
from workbench import Study
from workbench.domain.cases import REAL_FAILURE, Case
from workbench.domain.copies import mark_copies
from workbench.engine.split import held_out_cases

TICKET = "My parcel never arrived and nobody answers the phone at your depot"
THINGS = ["kettle", "lamp", "sofa", "router", "bicycle", "mirror", "piano", "helmet", "jacket", "toaster"]


def clusters(*texts):
    return len({case.cluster for case in mark_copies([Case(f"c{n}", text) for n, text in enumerate(texts)])})


def tickets(forms=("{}",), things=THINGS):
    texts = [form.format(f"The {thing} came broken, and I want another one") for thing in things for form in forms]
    return [{"id": f"c{number}", "input": text} for number, text in enumerate(texts)]


def held_texts(study):
    held = held_out_cases(study.spec)
    return {case.input for case in study.spec.cases if case.id in held}


@pytest.mark.parametrize(
    "copy",
    [
        TICKET,
        f"Re: {TICKET}",
        f"FW: RE: {TICKET.upper()}!!",
        f"> {TICKET}",
        f"Hi team,\n\n{TICKET}.\n\nThanks\nSent from my iPhone",
        f"[EXTERNAL] {TICKET}",
        f"[EXT] Re[2]: {TICKET}",
        f"{TICKET}. Any news on this?",
        TICKET.replace("arrived", "arived"),
        TICKET.replace("answers", "anwsers").replace(" ", "  "),
    ],
)
def test_near_copies_are_one(copy):
    assert clusters(TICKET, copy) == clusters(copy, TICKET) == 1


def test_two_forwards_are_one_without_their_original():
    assert clusters(f"Re: {TICKET}", f"Fwd: {TICKET}. Thanks") == 1


@pytest.mark.parametrize(
    "pair",
    [
        (f"Order 1041. {TICKET}", f"Order 1042. {TICKET}"),
        (TICKET, f"{TICKET} 2"),
        (f"Maria says: {TICKET}", f"Marie says: {TICKET}"),
        (TICKET, TICKET.replace("parcel", "letter")),
        ("What is 2+3?", "What is 2*3?"),
        ("Write to McDonald", "Write to MacDonald"),
        ("Is a != b?", "Is a = b?"),
        ("Square -5", "Square 5"),
        ("Round 1.5", "Round 15"),
        ("Put it from French into English", "Put it from English into French"),
        ("Refund", "Refund my broken lamp"),
        ("Hello", "Thanks"),
        ("我的包裹没有到", "我的发票没有到"),
    ],
)
def test_another_name_number_or_subject_is_another_case(pair):
    assert clusters(*pair) == 2


@pytest.mark.parametrize(
    "texts",
    [
        (f"user guest{''.join(code)} cannot log in" for code in product("abcdefghij", repeat=4)),
        (" ".join(order) for order in islice(permutations(THINGS), 10_000)),
        (" ".join(moves) for moves in product(["up", "down", "left", "right"], repeat=6)),
    ],
    ids=["codes", "orders", "moves"],
)
def test_thousands_of_cases_from_a_few_words_are_told_apart_quickly(texts):
    texts, began = list(texts), time.process_time()
    assert clusters(*texts) == len(texts)
    assert time.process_time() - began < 10


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
@pytest.mark.parametrize("forms", [["{}"] * 4, ["{}", "Re: {}", "Re: Re: {}", "{}. Thanks!"]])
def test_memorising_copies_proves_nothing(tmp_path, strategy, forms):
    def target(messages):
        thing = re.search(r"The (\w+)", messages[-1]["content"])[1]
        return f"{'Right' if thing in messages[0]['content'] else 'Wrong'} about the {thing}"

    def proposer(messages, schema):
        seen = " ".join(thing for thing in THINGS if thing in str(messages))
        return json.dumps(
            {"edits": [{"criterion": "right", "hypothesis": "", "find": "", "replace": f"- Mind {seen}"}]}
        )

    functions, criteria = {"target": target, "proposer": proposer}, [{"id": "right", "contains": "Right"}]
    run = make_study(tmp_path, tickets(forms), functions=functions, criteria=criteria, strategy=strategy).improve()
    assert (run.verdict, run.lift) == ("no_gain", 0)
    assert "Only 10 of the 40 cases are distinct" in repr(run)


def test_copies_do_not_narrow_an_interval(tmp_path):
    def measure(name, forms):
        study = make_study(tmp_path / name, tickets(forms), criteria=[{"id": "e", "regex": "The [a-l]"}], repeats=1)
        run = study.baseline()
        (row,) = run.failures().itertuples()
        return run.result["score_interval"][1] - run.result["score_interval"][0], row.high - row.low

    assert measure("four", ["{}"] * 4) == pytest.approx(measure("one", ["{}"]), abs=0.02)


def test_a_new_case_a_new_id_or_another_order_leaves_the_others_on_their_side(tmp_path):
    texts = [f"request {number}" for number in range(60)]
    sides = [
        held_texts(make_study(tmp_path, [{"id": f"c{n}", "input": text} for n, text in enumerate(texts[size::-1])]))
        for size in range(9, 60)
    ]
    moved = [len((new ^ old) - {texts[size]}) for size, old, new in zip(range(10, 60), sides, sides[1:], strict=False)]
    assert max(moved) <= 1
    assert sum(moved) <= len(moved) / 4
    assert all(0.28 <= len(held) / size <= 0.55 for size, held in enumerate(sides, 10))


@pytest.mark.parametrize("seed", range(8))
def test_a_real_failures_twin_is_never_held_out(tmp_path, seed):
    cases = [*tickets(), {"id": "real", "input": f"Re: {tickets()[0]['input']}", "tags": [REAL_FAILURE]}]
    assert not {"c0", "real"} & set(held_out_cases(make_study(tmp_path, cases, seed=seed).spec))


def test_uses_of_the_held_out_cases_follow_the_skill_to_its_next_version(tmp_path):
    run = make_study(tmp_path).improve()
    run.saved.write_text(run.saved.read_text().replace("name: notes", "name: notes-v2"))
    study = Study.load(tmp_path / "study", tmp_path / "runs", skill=run.saved.name)
    assert study.check()["improve"]["held_out_uses"] == 1
