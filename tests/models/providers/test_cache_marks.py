"""Claude charges more to write a prompt to its cache, so only one that will be read again is marked."""

from collections import defaultdict

import pytest

from tests.models.providers.asking import JUDGED, STOCK, sender, study_on
from tests.models.providers.hosted import role_of, scripted_turn
from tests.models.providers.own_wires import Anthropic
from tests.support.studies import CRITERIA


@pytest.fixture
def claude():
    def answer(asked):
        running.marked[role_of(asked)].append("cache_control" in str(running.requests[-1]))
        return scripted_turn(asked)

    with Anthropic() as running:
        running.answer, running.marked = answer, defaultdict(list)
        yield running


@pytest.mark.parametrize(
    ("keys", "marked"),
    [({}, [False]), ({"cases": 2}, [True, True]), ({"repeats": 2}, [True, True]), ({"tools": [STOCK]}, [True, True])],
)
def test_a_skill_is_marked_for_several_samples_or_for_tool_turns(claude, tmp_path, keys, marked):
    study_on(claude.model(), tmp_path, concurrency=1, **keys).baseline()
    assert claude.marked["target"] == marked


def test_the_judges_instructions_are_marked(claude, tmp_path):
    study_on(claude.model(), tmp_path, criteria=JUDGED, concurrency=1).baseline()
    assert (claude.marked["target"], claude.marked["judge"]) == ([False], [True])


def test_the_proposers_prompt_is_not_marked(claude, tmp_path):
    study_on(claude.model(), tmp_path, 10, criteria=CRITERIA[:1], concurrency=1, budget={"calls": 60}).improve()
    assert set(claude.marked["proposer"]) == {False}


def test_a_text_that_is_cached_stays_marked_so_that_it_is_read(claude):
    ask = sender(claude.model())
    for system, reread in [("A", True), ("A", False), ("B", False), ("B", False)]:
        ask(system=system, reread=reread)
    assert claude.marked["target"] == [True, True, False, False]
