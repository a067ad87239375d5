import subprocess
import sys

import pytest

from tests.formats.conftest import checks, refusal
from workbench.domain.cases import TriggerQuery
from workbench.domain.edits import Edit
from workbench.formats import files
from workbench.formats.load import load_spec
from workbench.formats.study import cases

ONE = "cases: [hello]\ncriteria: [{max_words: 5}]\n"


def test_a_whole_study(project):
    project.write("ticket.txt", "\ufeffFrom a\r\nfile\r\n")
    project.write("judge.md", "Be strict.")
    project.write("data/a.csv", "x")
    spec = project.study("""
template: 'For {{ team }}: {{input}}'
judge_instructions: judge.md
first_edits: [{find: brief, replace: short, criterion: short}]
triggers: {should_trigger: [triage this], should_not_trigger: [write a poem]}
criteria:
  - &short {id: short, max_words: 40, weight: 2}
  - Is it kind?
  - no_em_dashes
cases:
  - {id: a, input_file: ticket.txt, variables: {team: ops}, tags: vip, files: [./data/]}
  - input: [{user: Hi}, {role: assistant, content: Hello}, "Use {{team}}"]
    variables: {team: "{{input}}"}
    replies: {lookup: {rows: 2}}
    criteria: [{<<: *short, id: shorter, max_words: 9}]
budget: {calls: 50, usd: null}
stop: never
""")
    first, second = spec.cases
    assert (first.input, first.prompt) == ("From a\nfile", "For ops: From a\nfile")
    assert (first.tags, first.files) == (("vip",), ("data",))
    assert (second.id, second.prompt) == ("case-2", "For {{input}}: Use {{team}}")
    assert second.history == ({"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"})
    assert second.replies == {"lookup": {"rows": 2}}
    assert [(c.id, c.weight) for c in second.criteria] == [
        ("short", 2),
        ("is-it-kind", 1),
        ("no-em-dashes", 1),
        ("shorter", 2),
    ]
    assert (spec.judge_instructions, spec.first_edits) == ("Be strict.", (Edit("brief", "short", "short"),))
    assert spec.trigger_queries == (TriggerQuery("triage this", True), TriggerQuery("write a poem", False))
    assert (spec.settings.budget.calls, spec.notes, spec.problems) == (50, (), ())
    project.write("data/a.csv", "y")
    assert load_spec(project.folder).cases[0].fingerprint != first.fingerprint


@pytest.mark.parametrize("text", ["no", "007", "1.10", "true", "1e3", "12:30", "2024-01-01", "0x1F", "1_000", "None"])
def test_text_stays_text(project, text):
    own = f"[{{id: {text}, contains_any: [{text}]}}, {{equals: {text}}}]"
    line = f"{{id: {text}, input: {text}, expected: {text}, tags: [{text}], variables: {{v: {text}}}, criteria: {own}}}"
    (case,) = project.study(f"cases:\n  - {line.replace(text, text if ':' not in text else repr(text))}").cases
    first, second = case.criteria
    texts = [case.id, case.input, case.expected, *case.tags, case.variables["v"], first.id, *first.argument]
    assert {(type(each), each) for each in [*texts, second.argument]} == {(str, text)}


def test_schemas_and_params_keep_their_types(project):
    spec = project.study("""
cases: [hello]
criteria: [{json_schema: {maxLength: 3, additionalProperties: false, enum: [no, 007, "1", 1.5, null]}}]
models: {target: {model: openai/x, params: {top_p: 0.5, store: false, user: "12", stop: null}}}
""")
    schema = {"maxLength": 3, "additionalProperties": False, "enum": ["no", "007", "1", 1.5, None]}
    assert checks(spec.cases[0]) == [("json_schema", schema)]
    assert spec.settings.models.target.params == {"top_p": 0.5, "store": False, "user": "12", "stop": None}


def test_overrides_replace_keys_and_merge_models_by_role(project):
    def reply(messages): ...

    overrides = {"models": {"judge": reply}, "budget": {"usd": 2}, "seed": None, "cases": ["a", {"input": "b"}]}
    spec = project.study(f"{ONE}models: openai/x\nbudget: {{calls: 9}}\nseed: 4", overrides=overrides)
    models, budget = spec.settings.models, spec.settings.budget
    assert (models.target.model, models.judge.function) == ("openai/x", reply)
    assert (budget.calls, budget.usd, spec.settings.seed) == (9, 2, 4)
    assert [case.input for case in spec.cases] == ["a", "b"]
    assert "The arguments: unknown key `sed`" in refusal(project.study, ONE, overrides={"sed": 1})


def test_a_gguf_path_is_relative_to_the_study(project):
    path = project.write("models/tiny.gguf", "")
    assert project.study(f"{ONE}models: models/tiny.gguf").settings.models.target.model == str(path)


def test_a_draft_may_lack_criteria_and_cases(project):
    assert project.study("cases: [a]\ncriteria: later.yaml", draft=True).cases[0].criteria == ()
    assert project.study("", draft=True).cases == ()


def test_a_case_with_only_an_expected_answer_is_judged_on_it(project):
    ((kind, question),) = checks(project.study("cases: [{input: a, expected: Paris}]").cases[0])
    assert kind == "judge" and question.endswith("Paris")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"{ONE}repeat: 3", 4, "Did you mean `repeats`?"),
        (f"{ONE}budget:\n  call: 3", 5, "Did you mean `calls`?"),
        (f"{ONE}budget:\n  calls: -3", 5, "`budget.calls` is wrong"),
        (f"{ONE}budget: 300", 4, "calls, usd"),
        (f"{ONE}models:\n  target:\n    model: x\n    temprature: 1", 7, "Did you mean `temperature`?"),
        (f"{ONE}models:\n  judge: {{model: x, api_key: hidden}}", 5, "api_key_env"),
        (f"{ONE}models: {{target: {{python: gone.py:f}}}}", 4, "gone.py does not exist"),
        (f"{ONE}models: gone.gguf", 4, "does not exist"),
        (f"{ONE}strategy: best", 4, "stepwise"),
        (f"{ONE}cases: [b]", 4, "also on line 2"),
        (f"{ONE}template: Say {{{{name}}}}", 2, "{{name}}"),
        (f"{ONE}template: Say it", 2, "leaves out the input"),
        (f"{ONE}template: {{{{input}}}}", 4, "in quotes"),
        (f"{ONE}first_edits: [{{fnd: a}}]", 4, "Did you mean `find`?"),
        (f"{ONE}triggers: [{{query: a}}]", 4, "should_trigger"),
        (f"{ONE}---\nseed: 1", 5, "second YAML document"),
        ("cases: []", 2, "no cases"),
        ("cases: gone.csv", 2, "`gone.csv`, which does not exist"),
        ("cases: [a]", 2, "no criteria"),
        ("cases:\n- {id: a, input: x, expected: y}\n- {id: a, input: y, expected: y}", 4, "id `a` is also at"),
        ("cases:\n- input: x\n  expeced: y", 4, "Did you mean `expected`?"),
        ("cases:\n- {input: Hi, there}", 3, "needs quotes"),
        ("cases:\n- input: Order #123 is late", 3, "drops `#123 is late`"),
        ("cases:\n- input: Subject: help", 3, "single quotes"),
        ("cases:\n- input: [{user: a}, {assistant: b}]", 3, "end with the user's turn"),
        ("cases:\n\t- a", 3, "not tabs"),
        ("cases:\n-\xa0a", 3, "no-break space"),
        ("cases: [*bold*]", 2, "quotes"),
        ("cases: [!!python/object:os.system a, !urgent b]", 2, "as a tag"),
        ("cases: [a]\ncriteria:\n- id: r\n  regex: (a", 5, "criterion `r`: `regex` is wrong"),
        ("cases: [a]\ncriteria:\n- {id: r, contains: a}\n- {id: r, contains: b}", 5, "used twice"),
        ("cases: [a]\ncriteria: [equals_expected]", 2, "no `expected`"),
        ("cases: [a]\ncriteria:\n- contains: #1", 4, "needs quotes"),
        ("cases: [{input: a, expected: b, files: [../x]}]", 2, "outside the folder"),
        ("cases: " + "[" * 50_000, 2, "levels deep"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9)), 9, "each alias"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_input_gets_its_file_line_and_cure(project, text, line, words):
    message = refusal(project.study, text)
    assert message.startswith(f"{project.folder / 'study.yaml'}, line {line}: ")
    assert words in message
    assert "hidden" not in message


def test_a_fault_in_a_named_file_is_placed_in_that_file(project):
    project.write("criteria.yaml", "criteria:\n  - id: a\n    max_words: lots\n")
    assert "criteria.yaml, line 3" in refusal(project.study, "cases: [a]\ncriteria: criteria.yaml")
    assert "cases.yaml, line 2" in refusal(project.cases, "cases.yaml", "- input: a\n  expectd: b")
    assert "cases.jsonl, line 2" in refusal(project.cases, "cases.jsonl", '\n{"input": "a", "expectd": "b"}')


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(project, encoding):
    assert "UTF-8" in refusal(project.cases, "cases.yaml", "- café".encode(encoding))


def test_curly_quotes_around_a_check_are_pointed_out(project):
    assert "curly quotes" in project.study("cases: [a]\ncriteria: [{not_contains: “sorry”}]").notes[0]


def test_limits(project, monkeypatch):
    with project.write("big.csv", "").open("wb") as big:
        big.truncate(files.MAX_FILE_BYTES + 1)
    assert "over the limit of 50 MB" in refusal(project.study, "cases: big.csv")
    assert "levels deep" in refusal(project.cases, "deep.json", "[" * 100 + "]" * 100)
    monkeypatch.setattr(cases, "MAX_CASES", 2)
    assert "cases. Use a sample" in refusal(project.study, "cases: [a, b, c]")


def test_loading_imports_nothing_heavy(project):
    project.cases("cases.csv", "input,expected\na,b")
    heavy = "{'pandas', 'numpy', 'litellm', 'openpyxl', 'jsonschema'} & set(sys.modules)"
    code = f"import sys; from workbench.formats.load import load_spec; load_spec(sys.argv[1]); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code, project.folder], text=True).strip() == "set()"
