import pytest

from tests.formats.conftest import checks, refusal
from tests.support import scripted
from workbench import Study
from workbench.criteria.checks import run_check
from workbench.domain.samples import Output
from workbench.formats.load import load_spec

HOOK = [("judge", "Has a hook")]
CASE = {"prompt": "Write an ad", "assertions": ["Has a hook"]}


def assertion(project, item):
    return project.evals([{"prompt": "a", "assertions": [item]}]).cases[0]


@pytest.mark.parametrize(
    "document",
    [
        {"skill_name": "demo", "evals": [{"id": 0, "expected_output": "An ad", "files": [], **CASE}]},
        [CASE],
        CASE,
        {"skill": "demo", "tests": [CASE]},
        {"cases": {"first": CASE}},
        {"testCases": [{"Question": "Write an ad", "expectations": "Has a hook"}]},
        [{"query": "Write an ad", "expected_behavior": ["Has a hook"]}],
        [{"input": "Write an ad", "assertions": [{"id": 1, "text": "Has a hook"}]}],
        [{"prompt": "Write an ad", "assertions": [{"name": "hook", "description": "Has a hook"}]}],
        [{"prompt": "Write an ad", "assertions": [{"type": "qualitative", "check": "Has a hook"}]}],
        [{"prompt": "Write an ad", "assertions": {"hook": "Has a hook"}}],
        [{**CASE, "expectations": ["Has a hook"]}],
    ],
)
def test_every_shape_gives_the_same_case(project, document):
    spec = project.evals(document)
    assert [(case.input, checks(case)) for case in spec.cases] == [("Write an ad", HOOK)]
    assert (spec.skill.name, spec.notes, spec.path.name) == ("demo", (), "evals.json")
    assert load_spec(spec.path) == spec


@pytest.mark.parametrize("key", ["expected_output", "expected", "ground_truth", "expected_behavior"])
def test_an_expected_output_alone_is_one_judge_criterion(project, key):
    (case,) = project.evals([{"prompt": "a", key: "A short ad"}]).cases
    assert [(kind, text.endswith("A short ad")) for kind, text in checks(case)] == [("judge", True)]
    assert len(load_spec(project.folder, overrides={"criteria": [{"max_words": 9}]}).cases[0].criteria) == 2


def test_assertions_and_expectations_both_count(project):
    document = [{**CASE, "expectations": ["Is short"], "must_not_contain": ["sorry", "alas"]}]
    negated = ("contains_any", ["sorry", "alas"], ("negate", True))
    assert checks(project.evals(document).cases[0]) == [*HOOK, ("judge", "Is short"), negated]


def test_ids_that_only_count_do_not_merge_different_assertions(project):
    lists = [
        [{"id": "a1", "text": "One"}, {"id": "tone", "text": "Two"}, {"id": "tone", "text": "Three"}],
        [{"id": "a1", "text": "Four"}],
    ]
    spec = project.evals([{"prompt": "a", "assertions": each} for each in lists])
    assert list(spec.criteria) == ["one", "tone", "tone-2", "four"]


@pytest.mark.parametrize(
    ("item", "passing", "failing"),
    [
        ({"type": "contains", "value": "a.b", "text": "Names the host"}, "a.b", "axb"),
        ({"type": " Contains.", "text": "007"}, "007", "7"),
        ({"type": "contains", "value": 1.5}, "1.5", "15"),
        ({"type": "output_contains", "pattern": "cat|dog"}, "dog", "cow"),
        ({"type": "contains", "pattern": "C++"}, "C++", "CC"),
        ({"type": "not_contains", "values": ["a", "b"]}, "c", "b"),
        ({"type": "does-not-contain", "value": "a", "case_sensitive": False}, "b", "A"),
        ({"check": "content_contains_all", "patterns": ["a.*b", "c"]}, "c\nab", "ab"),
        ({"type": "contains_any", "keywords": ["a", "b"]}, "b", "c"),
        ({"type": "regex", "pattern": r"\d{3}"}, "123", "12"),
        ({"pattern": "^a", "flags": "i", "description": "Starts with a"}, "Ab", "ba"),
        ({"type": "regex_not_match", "pattern": "a+"}, "b", "a"),
        ({"type": "max_words", "value": 1}, "a", "a b"),
        ({"type": "is_json"}, "{}", "{"),
        ({"type": "no_em_dashes"}, "a", "a—b"),
        ({"id": "short", "max_words": 1}, "a", "a b"),
    ],
)
def test_typed_checks_run_as_code(project, item, passing, failing):
    case = assertion(project, item)
    assert [run_check(case.criteria[0], case, Output(text)).passed for text in (passing, failing)] == [True, False]


@pytest.mark.parametrize(
    ("item", "wanted"),
    [
        ({"type": "contains", "text": "Mentions the price"}, ("judge", "Mentions the price")),
        ({"type": "must_not", "text": "Apologise"}, ("judge", "Apologise (kind of assertion: must_not)")),
        ({"text": "Apologises", "negate": True}, ("judge", "Apologises", ("negate", True))),
        ({"type": "llm-rubric", "value": "Is kind"}, ("judge", "Is kind")),
    ],
)
def test_prose_keeps_its_meaning(project, item, wanted):
    assert checks(assertion(project, item)) == [wanted]


FILES = {"report.md": "Java and Go\nPII PII", "out/a.avsc": "PII", "out/deep/b.avsc": "", "out/c.tf": ""}


@pytest.mark.parametrize(
    ("item", "passes"),
    [
        ({"check": "file_exists", "path": "report.md"}, True),
        ({"check": "files_exist", "paths": ["report.md", "out/c.tf"]}, True),
        ({"check": "files_exist", "paths": ["report.md", "gone.md"]}, False),
        ({"check": "directory_exists", "path": "out"}, True),
        ({"check": "directory_not_exists", "path": "out"}, False),
        ({"check": "file_exists_pattern", "path": "out", "pattern": ".tf"}, True),
        ({"check": "file_count", "path": "out/**", "pattern": "*.avsc", "expected": 2}, True),
        ({"check": "file_count", "path": "out/**", "pattern": "*.avsc", "expected": 1}, False),
        ({"check": "file_count_min", "path": "out", "pattern": "*.avsc", "min_expected": 3}, False),
        ({"check": "content_contains", "path": "report.md", "pattern": "Java.*Go|Rust"}, True),
        ({"check": "content_contains_all", "path": "report.md", "patterns": ["Go", "PII"]}, True),
        ({"check": "content_contains_all", "path": "report.md", "patterns": ["Go", "Rust"]}, False),
        ({"check": "grep_count", "path": "report.md", "pattern": "PII", "expected": 2}, True),
        ({"check": "grep_count_min", "path": "out", "pattern": "PII", "min_expected": 2}, False),
    ],
)
def test_typed_checks_on_files_run_on_the_workspace(project, item, passes):
    case = assertion(project, {"description": "Prose for people", **item})
    assert run_check(case.criteria[0], case, Output("", files=FILES)).passed is passes


def test_what_is_not_used_is_named(project):
    odd = {"type": "cell_value", "description": "B2 holds the sum", "expected": 7, "sheet": "A"}
    spec = project.evals(
        {"owner": "x", "evals": [{"prompt": "a", "trap": "t", "assertions": [odd]}, {"id": "bare", "prompt": "b"}]}
    )
    assert checks(spec.cases[0]) == [("judge", "B2 holds the sum (expected: 7)")]
    for words in ("owner, trap, sheet (of an assertion)", "made no code check: cell_value", "left out: bare"):
        assert words in "\n".join(spec.notes)


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"suite": [], "owner": "x"}, ["`suite`, `owner`", "under `evals`"]),
        ([{"ask": "a", "want": "b"}], ["line 2", "`ask`, `want`", "Rename"]),
        ([{"prompt": "a", "want": "b"}], ["`prompt`, `want`", "under `assertions`"]),
        ([{"prompt": "a", "assertions": [{"op": "gt", "n": 1}]}], ["line 2", "`op`, `n`", "under `text`"]),
        ([{"prompt": "a", "rubric": {"clarity": 0.3}}], ["`clarity`"]),
        ([{"prompt": "a", "criteria": [{"python": "run.py:f"}]}], ["cannot run"]),
        ('{"evals": [\n{"prompt": "a",}]}', ["line 2", "extra comma"]),
        ('```json\n{"evals": []}\n```', ["Remove the ```"]),
    ],
)
def test_an_unknown_shape_names_its_keys_and_the_cure(project, document, words):
    message = refusal(project.evals, document)
    assert all(each in message for each in ["evals.json", *words]), message


def test_fixtures_are_found_from_the_root_or_the_eval_file_and_missing_ones_are_named(project):
    project.write("evals/files/a.txt", "a")
    project.write("references/tone.md", "b")
    files = [
        "references/tone.md",
        "./files/",
        "evals\\files\\a.txt",
        "gone.pdf",
        {"path": "n.txt", "content": "inline"},
    ]
    spec = project.evals([{**CASE, "files": files}])
    assert spec.cases[0].files == ("references/tone.md", "evals/files", "evals/files/a.txt", "gone.pdf")
    assert spec.cases[0].input == "Write an ad\n\nThe file n.txt:\n\ninline"
    assert list(spec.skill.references) == ["references/tone.md"]
    assert ["gone.pdf" in problem for problem in spec.problems] == [True]


@pytest.mark.parametrize("name", ["../secret.txt", "{outside}", "link.txt", "holder", ".env"])
def test_a_fixture_cannot_lead_outside_the_skill_or_to_its_keys(project, tmp_path, name):
    (outside := tmp_path / "secret.txt").write_text("secret")
    project.write(".env", "KEY=secret")
    project.write("holder/a.txt", "a")
    for link in ("link.txt", "holder/link.txt"):
        (project.folder / link).symlink_to(outside)
    message = refusal(project.evals, [{**CASE, "files": [name.format(outside=outside)]}])
    assert "outside the folder" in message or "holds keys" in message


def test_trigger_queries_are_gathered_from_every_place(project):
    project.write("evals/trigger-eval.json", [{"query": "a", "should_trigger": True}])
    project.write(
        "evals/trigger-cases.json", {"skill_name": "demo", "should_trigger": ["b"], "should_not_trigger": ["c"]}
    )
    spec = project.evals({"evals": [CASE, {"prompt": "d", "should_trigger": False}], "should_trigger": ["e"]})
    answers = {each.query: each.should_trigger for each in spec.trigger_queries}
    assert (len(spec.cases), answers) == (1, {"a": True, "b": True, "c": False, "d": False, "e": True})


def test_a_study_file_that_names_no_cases_takes_the_skills_own(project):
    project.evals([CASE])
    project.write("study.yaml", "skill: .\nseed: 3")
    spec = load_spec(project.folder)
    assert (checks(spec.cases[0]), spec.settings.seed) == (HOOK, 3)


def test_a_skill_folder_is_improved_with_no_study_file(project, tmp_path):
    assertions = [{"id": "greets", "type": "contains", "value": "Hello"}, "Says Noted"]
    project.evals([{"prompt": f"request {number}", "assertions": assertions} for number in range(10)])
    study = Study.load(project.folder, tmp_path / "runs", models=scripted.reply, strategy="stepwise")
    run = study.improve(progress=False)
    assert (run.verdict, run.lift, run.saved) == ("improved", 0.5, tmp_path / "demo-v2" / "SKILL.md")
    assert Study.load(run.saved.parent).spec.cases == study.spec.cases


def test_cases_grouped_under_names_take_them_as_tags(project):
    spec = project.evals({"evals": {"happy": [CASE, CASE], "edge": [CASE]}})
    assert [(case.tags, checks(case)) for case in spec.cases] == [(("happy",), HOOK)] * 2 + [(("edge",), HOOK)]


def test_a_fixture_of_an_unknown_shape_is_not_pasted_into_the_request(project):
    assert "`source`, `dest`" in refusal(project.evals, [{**CASE, "files": [{"source": "a.csv", "dest": "b.csv"}]}])


def test_a_bare_type_beside_a_pattern_is_a_regular_expression(project):
    typed = [{"type": "content", "pattern": "(?i)menu"}, {"type": "must_not", "pattern": "format the disk"}]
    (case,) = project.evals([{"prompt": "a", "assertions": typed}]).cases
    assert checks(case) == [("regex", "(?i)menu"), ("not_regex", "format the disk")]


def test_an_assertion_that_nothing_can_take_is_unscored_beside_the_rest(project):
    (case,) = project.evals([{"prompt": "a", "assertions": [{"type": "script", "run": "x.sh"}, "Is kind"]}]).cases
    assert [criterion.kind for criterion in case.criteria] == ["cannot_run", "judge"]
    assert "x.sh" in case.criteria[0].wording


def test_quality_checks_are_assertions(project):
    (case,) = project.cases("quality.json", [{"prompt": "a", "quality_checks": ["Has a greeting"]}]).cases
    assert checks(case) == [("judge", "Has a greeting")]


@pytest.mark.parametrize("start", [".", "evals/evals.json", "skills/helper", "skills/helper/SKILL.md"])
def test_evals_at_the_root_of_a_repository_of_skills(project, start):
    for name in ("helper", "other"):
        project.write(f"skills/{name}/SKILL.md", f"Be {name}.")
    project.write("evals/evals.json", {"skill_name": "helper", "evals": [CASE]})
    spec = load_spec(project.folder / start)
    assert (spec.skill.body, len(spec.cases)) == ("Be helper.", 1)
    assert "no cases" in refusal(load_spec, project.folder / "skills/other")
    project.write("evals/evals.json", [CASE])
    assert "skills/helper, skills/other" in refusal(load_spec, project.folder)


@pytest.mark.parametrize(
    ("keys", "lacking"),
    [({}, "WebSearch, Bash."), ({"tools": [{"name": "web_search", "reply": "x"}, {"name": "bash"}]}, None)],
)
def test_tools_that_the_skill_declares_and_the_study_lacks_are_named(project, keys, lacking):
    project.evals([CASE])
    project.write("SKILL.md", "---\nallowed-tools: WebSearch Bash(git add:*)\n---\nLook it up.")
    notes = [note for note in load_spec(project.folder, overrides=keys).notes if "declares tools" in note]
    assert [lacking in note for note in notes] == [True] * bool(lacking)
