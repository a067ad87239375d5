import pytest

from tests.formats.conftest import checks, refusal
from workbench.criteria.checks import run_check
from workbench.domain.samples import Output
from workbench.formats.load import load_spec

CONFIG = """
prompts: ['Translate {{text}} to {{ language }}']
providers: [openai:gpt-5-mini]
assertionTemplates:
  polite: {type: llm-rubric, value: Is polite}
defaultTest:
  vars: {language: French}
  assert: [{type: not-icontains, value: 'in {{language}}'}]
tests:
  - description: Greeting
    vars: {text: no, language: [German, Dutch]}
    metadata: {topic: short}
    assert: [{type: equals, value: 007, weight: 2, metric: exact}, {type: javascript, value: output.length > 1}]
  - vars: {text: file://long.txt}
    assert:
      - $ref: '#/assertionTemplates/polite'
      - {type: assert-set, assert: [{type: is-json, value: file://schema.json}]}
      - {type: contains, value: a, transform: output.trim()}
  - file://more/*.csv
"""


def cannot(what):
    return "cannot_run", f"This assertion cannot run here: {what}."


def configured(project, prompts, variables="{}", asserts="{type: contains, value: a}", **arguments):
    text = f"prompts: {prompts}\ntests: [{{vars: {variables}, assert: [{asserts}]}}]"
    return load_spec(project.write("promptfooconfig.yaml", text), **arguments)


def test_a_configuration(project):
    project.write("SKILL.md", "Translate.")
    project.write("long.txt", "a long text\n")
    project.write("schema.json", {"maxItems": 2})
    project.write("more/a.csv", "text,__expected\nbye,regex: ^Au")
    project.write("promptfooconfig.yaml", CONFIG)
    spec = load_spec(project.folder)
    german, dutch, long, bye = spec.cases
    assert [case.id for case in spec.cases] == ["Greeting-1", "Greeting-2", "case-3", "case-4"]
    assert (german.prompt, long.prompt) == ("Translate no to German", "Translate a long text to French")
    assert checks(dutch)[:2] == [("contains", "in Dutch", ("ignore_case", True), ("negate", True)), ("equals", "007")]
    assert checks(dutch)[2:] == [cannot("javascript")]
    assert (dutch.tags, dutch.criteria[1].id, dutch.criteria[1].weight) == (("short",), "exact", 2)
    assert len({case.criteria[0].id for case in spec.cases}) == 1
    assert checks(long)[1:] == [
        ("judge", "Is polite"),
        ("json_schema", {"maxItems": 2}),
        cannot("contains with transform"),
    ]
    assert checks(bye)[1:] == [("regex", "^Au")]
    assert "javascript (2), contains with transform (1)" in "\n".join(spec.notes)
    assert "not used: providers" in "\n".join(spec.notes)
    assert spec.skill.references == {}


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("Paris", [("equals", "Paris")]),
        ("Note: 1.10", [("equals", "Note: 1.10")]),
        ("cost", [("equals", "cost")]),
        ("contains: Paris", [("contains", "Paris")]),
        ('icontains-any: a, "1,000"', [("contains_any", ["a", "1,000"], ("ignore_case", True))]),
        ("not-contains-all:a,b", [("contains_all", ["a", "b"], ("negate", True))]),
        ("is-json", [("valid_json", True)]),
        ("contains-json: {required: [a]}", [("contains_json", True, ("schema", {"required": ["a"]}))]),
        ("starts-with: Hi", [("starts_with", "Hi")]),
        ("word-count: 3", [("min_words", 3), ("max_words", 3)]),
        ("grade: Is kind", [("judge", "Is kind")]),
        ("similar(0.8): Hello", [cannot("similar")]),
        ("file://check.py", [cannot("python")]),
        (
            r'contains-all: "a \"big\" dog", "x""y", c:\d,, "\\"',
            [("contains_all", ['a "big" dog', 'x"y', r"c:\d", "\\"])],
        ),
    ],
)
def test_an_expected_column(project, cell, wanted):
    quoted = cell.replace('"', '""')
    (case,) = project.cases("tests.csv", f'question,__expected1,__expected2\nWhy?,regex:.,"{quoted}"').cases
    assert (case.prompt, checks(case)[1:]) == ("Why?", wanted)


def test_without_a_prompt_an_answer_is_never_sent(project):
    tests = "- vars: {city: Rome, gold: Italy, reference: IT}\n  assert: [{type: contains, value: '{{gold}}'}]"
    (case,) = project.cases("tests.yaml", tests).cases
    assert (case.prompt, case.expected, checks(case)) == ("Rome", "IT", [("contains", "Italy")])
    assert project.cases("tests.yaml", tests, "template: Where is {{city}}?").cases[0].prompt == "Where is Rome?"


def test_a_prompt_file_with_no_skill_beside_it_is_the_skill(project):
    project.write("prompt.md", "Translate {{text}} into {{ to | upper }}.")
    tests = "tests: [{vars: {text: a, to: b}, assert: [{type: equals, value: {n: 1}}]}]"
    spec = load_spec(project.write("promptfooconfig.yaml", f"prompts: [file://prompt.md]\n{tests}"))
    assert (spec.skill.path.name, spec.cases[0].prompt) == ("prompt.md", "text: a\nto: b")
    assert checks(spec.cases[0]) == [("equals_json", {"n": 1})]


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        ("[{vars: {a: b}, assert: [{type: latency, threshold: 5}]}]", "cannot run: latency (1)"),
        ("[{vars: {a: b}, assert: [{type: contains, value: '{{c}}'}]}]", "{{c}}"),
        ("[{vars: {a: 'file://../secret.txt'}}]", "outside the folder"),
        ("[{vars: {a: 'file://.env'}}]", "holds keys"),
        ("file://../*.yaml", "outside the folder"),
        ("file://tests.yaml", "in a circle"),
        ("file://make.js", "Save it as one of .yaml"),
        ("[{vars: {" + ", ".join(f"v{n}: [a, b, c, d]" for n in range(20)) + "}}]", "at most 100,000"),
    ],
    ids=range(8),
)
def test_what_cannot_run_is_refused(project, tests, words):
    assert words in refusal(project.cases, "tests.yaml", f"tests: {tests}")


def test_tests_may_be_named_without_file_before_them(project):
    project.write("t.csv", "q,__expected\na,b\nc,d")
    spec = project.cases("config.yaml", "prompts: ['Ask {{q}}']\ntests: t.csv")
    assert [(case.prompt, checks(case)) for case in spec.cases] == [
        ("Ask a", [("equals", "b")]),
        ("Ask c", [("equals", "d")]),
    ]


def test_a_variable_may_use_another_and_numbers_stay_one_list(project):
    test = "{vars: {q: 'sort {{n}}', n: [2, 1]}, assert: [{type: contains, value: x}]}"
    spec = project.cases("config.yaml", f"prompts: ['Please {{{{q}}}}']\ntests: [{test}]")
    assert [case.prompt for case in spec.cases] == ["Please sort [2, 1]"]


@pytest.mark.parametrize(
    ("prompts", "variables", "sent"),
    [
        ("['Name a fruit.']", "{}", "Name a fruit."),
        ("['Name a fruit.']", "{expected: pear}", "Name a fruit."),
        ("['Say {{note}}']", "{who: {name: Ada}, note: 'hello to {{who.name}}'}", "Say hello to Ada"),
        ("['{{ a.b[1] }} {{c}}']", "{a: {b: [1, 2]}, c: '{{d}}', d: '{{e}}', e: deep}", "2 deep"),
        ("[file://two.txt]", "{q: hi}", "Be formal: hi"),
        ("[file://one.md]", "{q: hi}", "Be formal: hi\n---\nBe casual: hi"),
        ("['{{q | upper}}']", "{q: hi}", "hi"),
    ],
)
def test_the_message_is_what_promptfoo_sends(project, prompts, variables, sent):
    project.write("SKILL.md", "Answer.")
    for name in ("two.txt", "one.md"):
        project.write(name, "Be formal: {{q}}\r\n---\r\nBe casual: {{q}}\r\n")
    assert configured(project, prompts, variables).cases[0].prompt == sent


def test_the_first_prompt_of_a_file_is_the_skill_and_the_rest_is_kept(project):
    project.write("p.txt", "Greet {{who.name}}.\r\n---\r\nHail {{who.name}}.\r\n")
    spec = configured(project, "[file://p.txt]", "{who: {name: Ada}}")
    assert (spec.skill.body, spec.cases[0].skill_values) == ("Greet {{who.name}}.", {"who.name": "Ada"})
    assert spec.skill.with_body("New.").text == "New.\r\n---\r\nHail {{who.name}}.\r\n"
    assert "only the first is used" in " ".join(spec.notes)


def test_a_prompt_written_in_place_opens_with_an_empty_skill(project):
    spec = configured(project, "['Put this into French: {{text}}']", "{text: hi}")
    assert (spec.skill.body, spec.cases[0].prompt) == ("", "Put this into French: hi")
    assert "SKILL.md" in refusal(configured, project, "['A {{text}}', 'B {{text}}']", "{text: hi}")


@pytest.mark.parametrize("template", [None, "Say {{Topic}}"])
def test_a_skill_beside_the_tests_gets_their_values_but_not_their_answer(project, template):
    project.write("SKILL.md", "Speak of {{topic}}, in the form Answer: {{answer}}")
    spec = configured(project, "['{{Topic}}']", "{Topic: lamps, answer: x}", overrides={"template": template})
    assert spec.cases[0].skill_values == {"topic": "lamps"}


def test_an_output_can_be_held_to_be_empty_or_not(project):
    (case,) = configured(project, "[Hi]", asserts="{type: not-equals, value: ''}, {type: equals, value: ''}").cases
    scores = [[run_check(each, case, Output(text)).score for each in case.criteria] for text in ("a", "")]
    assert scores == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("assertion", "what"),
    [
        ("{type: latency, threshold: 5}", "latency"),
        ("{type: equals, value: 'file://answer.py:make'}", "equals with code for its value"),
        ("{type: contains, value: '{{q | upper}}'}", "contains with a template filter"),
        ("{type: contains, value: '{{q}}'}", "contains with no value"),
        ("{type: assert-set, threshold: 0.5, assert: [{type: is-json}]}", "assert-set"),
    ],
)
def test_an_assertion_that_cannot_run_stays_unless_it_is_left_out(project, assertion, what):
    arguments = (project, "[Hi]", "{q: ''}", f"{assertion}, {{type: contains, value: a}}")
    assert checks(configured(*arguments).cases[0]) == [cannot(what), ("contains", "a")]
    assert checks(configured(*arguments, overrides={"leave_out_unrunnable": True}).cases[0]) == [("contains", "a")]


def test_unused_keys_of_assertions_are_named(project):
    group = "{type: assert-set, weight: 3, assert: [{type: llm-rubric, value: Kind, threshold: 0.8}]}"
    (note,) = project.cases("tests.yaml", f"- {{vars: {{q: a}}, assert: [{group}]}}").notes
    assert "weight (of an assert-set), threshold (of an assertion)" in note
