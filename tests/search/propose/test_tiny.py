from tests.search.propose.briefs import case, make_brief, run
from workbench.domain.cases import Criterion
from workbench.domain.edits import Edit
from workbench.models.messages import Reply

GREETS = Criterion("greets", "contains", "Hello", description='Starts with "Hello"')
RIGHT = Criterion("right", "contains_expected", True)
ANIMALS = {"It barks": "dog", "It fetches": "dog", "It purrs": "cat", "It meows": "cat"}


def animal_rows(*criteria):
    return [(case(text, *criteria, input=text, expected=label), "dog") for text, label in ANIMALS.items()]


def texts(edits):
    return [edit.replace for edit in edits]


def test_a_rule_that_loses_or_invents_a_quotation_is_drafted_again():
    brief = make_brief([(case("a", GREETS), "Hi")], ["greets"], most=1)
    edits, requests = run(brief, "Greet the reader.", 'Start with "Hello" or "Hi".', 'Start with "Hello".')
    assert texts(edits) == ['Start with "Hello".'] and edits[0].seen == ("a",)
    assert [message["role"] for message in requests[0].messages] == ["system", *["user", "assistant"] * 2, "user"]


def test_when_the_model_only_runs_on_the_owners_words_are_used():
    brief = make_brief([(case("a", GREETS), "Hi")], ["greets"], most=1)
    edits, _ = run(brief, *[Reply('Say "Hello" and and and', cut_off=True)] * 3)
    assert texts(edits) == ['Your reply must pass this check: Starts with "Hello"']


def test_shared_answers_get_a_glossary_then_examples_then_a_rule_for_the_most_missed():
    replies = ["soft sounds", "loud games", '"It hisses"', '"It growls"', "whiskers"]
    edits, _ = run(make_brief(animal_rows(RIGHT), ["right"], most=3), *replies)
    assert texts(edits) == [
        "- cat: soft sounds\n- dog: loud games",
        'Examples:\n- "It hisses" is cat.\n- "It growls" is dog.',
        "Anything about whiskers is cat.",
    ]
    assert edits[2].seen == ("It meows", "It purrs")


def test_examples_copied_from_a_case_or_from_the_worked_turns_are_dropped():
    tried = [(Edit("", "A glossary", "right"), None)]
    brief = make_brief(animal_rows(RIGHT), ["right"], most=1, tried=tried)
    edits, _ = run(brief, '"It purrs"', '"Is the cake vegan?"', "whiskers")
    assert texts(edits) == ["Anything about whiskers is cat."]


def test_one_cases_answer_never_becomes_a_rule():
    rows = [(case(name, Criterion("city", "contains", name)), "Unsure") for name in ("Paris", "Rome")]
    assert run(make_brief(rows, ["city"])) == ([], [])


def test_a_form_that_usually_fails_is_mended_before_the_answers():
    edits, _ = run(make_brief(animal_rows(RIGHT, GREETS), ["right"], most=1), 'Start with "Hello".')
    assert [edit.criterion for edit in edits] == ["greets"]


def test_a_rule_in_a_reference_file_is_brought_in_without_a_call():
    references = {"style.md": "# Style\n\nUse blue ink.\n\nA note starts with Hello.\n"}
    edits, requests = run(make_brief([(case("a", GREETS), "Hi")], ["greets"], most=1, references=references))
    assert texts(edits) == ["A note starts with Hello."] and not requests
