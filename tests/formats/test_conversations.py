import pytest

from tests.formats.conftest import refusal

ASKED, ANSWERED = {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}


def turns(spec):
    (case,) = spec.cases
    return [*(f"{turn['role']}: {turn['content']}" for turn in case.history), case.prompt]


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({"prompt": "c", "messages": [ASKED, ANSWERED]}, ["user: a", "assistant: b", "c"]),
        ({"prompt": "a", "turns": ["b", "c"]}, ["user: a", "user: b", "c"]),
        ({"prompt": "a", "turns": [{"prompt": "a"}, {"prompt": "b"}]}, ["user: a", "b"]),
        ({"prompt": "a", "turns": 3}, ["a"]),
        (
            {"turns": [{"User": "a", "Assistant": "b"}, {"role": "Human", "content": "c"}]},
            ["user: a", "assistant: b", "c"],
        ),
        ({"messages": [{"role": "user", "content": [{"type": "text", "text": "a"}]}]}, ["a"]),
        ({"turns": ["a", "b"], "files": {"n.txt": "text"}}, ["user: a\n\nThe file n.txt:\n\ntext", "b"]),
    ],
)
def test_a_conversation_stays_turns(project, keys, wanted):
    assert turns(project.evals([{**keys, "assertions": ["Kind"]}])) == wanted


def test_variables_fill_every_turn(project):
    spec = project.study("cases: [{input: ['I am {{n}}', 'Bye, {{n}}'], variables: {n: Ada}}]\ncriteria: [Kind?]")
    assert turns(spec) == ["user: I am Ada", "Bye, Ada"]


def test_what_a_turn_cannot_carry_is_named(project):
    spec = project.evals([{"turns": [{**ASKED, "assertions": ["Greets"]}, ASKED], "assertions": ["Kind"]}])
    assert spec.notes == ("evals.json: these keys of a turn are not used: assertions.",)
    system = {"messages": [{"role": "system", "content": "s"}, ASKED], "assertions": ["Kind"]}
    assert "The skill is the system prompt" in refusal(project.evals, [system])
