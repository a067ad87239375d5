"""Slips in a study's tools and files that would change a score without a word."""

import pytest

from tests.runners.acting import actor, one_case, results, write

WEATHER = {"name": "weather", "parameters": {"city": "Its name"}, "reply": "Sun"}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"criteria": [{"tool_not_called": "weather", "with": {"City": "Oslo"}}]}, "Did you mean `city`?"),
        ({"replies": {"weather": [{"when": {"town": "Oslo"}, "reply": "Rain"}]}}, "the argument `town`"),
        ({"replies": {"weather": [{"when": {"city": "Oslo"}, "then": "Rain"}]}}, "Write each rule as"),
        ({"replies": {"weather": [{"when": "Oslo", "reply": "Rain"}]}}, "Write each rule as"),
    ],
)
def test_a_condition_that_can_never_hold_bars_a_run(tmp_path, case, words):
    (problem,) = one_case(tmp_path, actor(), case, tools=[WEATHER]).check()["problems"]
    assert words in problem


def test_a_reply_may_be_data_with_a_when(tmp_path):
    study = one_case(tmp_path, actor(("diary", {})), {"replies": {"diary": [{"when": "Monday", "what": "Dentist"}]}})
    assert results(study) == ['[{"what":"Dentist","when":"Monday"}]']


def test_a_table_is_looked_up_as_a_model_types_and_says_what_it_skips(tmp_path):
    write(tmp_path, {"shops.csv": "name;rate;\nCafe\u0301\xa0Nord;1,5;old\nSud;2,5;\n"})
    study = one_case(tmp_path, actor(("lookup_shops", {"name": "Café Nord"})), tools=["shops.csv"])
    assert '"rate":"1,5"' in results(study)[0]
    assert "column 3 has no header" in study.check()["notes"][0]


def test_a_fixture_that_the_target_cannot_read_is_named(tmp_path):
    write(tmp_path, {"in/bill.pdf": b"%PDF\xff\0", "in/a.txt": "a"})
    assert (
        "cannot read these files of its cases: in/bill.pdf."
        in one_case(tmp_path, actor(), {"files": ["in"]}).check()["notes"][0]
    )


def test_a_key_may_be_a_list_or_a_number(tmp_path):
    write(tmp_path, {"drugs.json": '[{"names": ["T3", 7], "dose": 1}, {"names": "T4", "dose": 2}]'})
    study = one_case(
        tmp_path, actor(*[("lookup_drugs", {"names": name}) for name in ("t3", 7.0)]), tools=["drugs.json"]
    )
    assert results(study) == ['[{"names":["T3",7],"dose":1}]'] * 2
