import json

import pytest

from tests.formats.conftest import refusal
from tests.support.agents import StandIns
from workbench.criteria.checks import run_check
from workbench.domain.samples import Output, Step, Turn
from workbench.formats.load import load_spec

SKILL = "---\nname: notes\ndescription: Writes notes.\n---\nRun `python3 scripts/count.py`.\n"
FIRED = """type: tool_used\ntool: Skill\ninput_match: '"skill"\\s*:\\s*"(?:[\\w-]+:)?NAME"'"""


def markdown(front, body=""):
    return f"---\n{front}\n---\n\n{body}\n"


@pytest.fixture
def plugin(project):
    project.write(".claude-plugin/plugin.json", {"name": "desk"})
    project.write("skills/notes/SKILL.md", SKILL)
    project.write("skills/notes/scripts/count.py", "print(42)")
    project.write("skills/notes/references/tone.md", "Be calm.")
    project.write("evals/first/prompt.md", markdown("max_turns: 10\ntags: [smoke]", "Note the 007 order."))
    project.write("evals/first/graders/noted.md", markdown("type: llm\nweight: 2", "PASS if it says Noted"))
    project.write("evals/results/old/prompt.md", "An earlier run's copy.")
    return project


def add_case(plugin, name, *graders, more=""):
    plugin.write(f"evals/{name}/prompt.md", f"About {name}.")
    for number, grader in enumerate(graders):
        plugin.write(f"evals/{name}/graders/g{number}.md", markdown(grader))
    if more:
        plugin.write(f"evals/{name}/case.yaml", f'schema_version: "1.1"\nname: it\n{more}')


@pytest.mark.parametrize("place", [".", "evals", "skills/notes", "skills/notes/SKILL.md"])
def test_a_suite_opens_from_any_of_its_folders_and_a_grader_is_no_case(plugin, place):
    spec = load_spec(plugin.folder / place)
    (case,) = spec.cases
    assert (spec.skill.name, case.id, case.input, case.tags) == ("notes", "first", "Note the 007 order.", ("smoke",))
    assert [(c.id, c.kind, c.weight) for c in case.criteria] == [("noted", "judge", 2)]
    assert "not used: max_turns" in " ".join(spec.notes)
    assert load_spec(spec.path).cases == spec.cases


def test_a_suite_runs_end_to_end_on_claude_code(plugin, tmp_path, monkeypatch, cli):
    StandIns(tmp_path, monkeypatch)
    ran = "type: tool_used\ntool: Bash\ninput_match: 'count\\.py'"
    add_case(plugin, "second", ran, "type: regex\npattern: hello\nflags: i", FIRED.replace("NAME", "notes"))
    result = cli("baseline", plugin.folder, "--model", "claude-code", "--repeats", 1).data
    assert (result["score"], result["calls"]) == (0.75, 3)


def test_a_study_elsewhere_finds_the_plugins_suite(plugin, tmp_path, cli):
    cli("init", tmp_path / "study", "--skill", plugin.folder / "skills/notes", "--no-input")
    assert [case.id for case in load_spec(tmp_path / "study").cases] == ["first"]


def test_a_skills_own_suite_is_no_reference_wherever_its_manifest_puts_it(project):
    project.write("SKILL.md", SKILL)
    project.write(".claude-plugin/plugin.json", {"experimental": {"evals": "qa"}})
    graders = "graders:\n  - {name: polite, type: llm, criteria: It thanks them.}"
    project.write("qa/group/one/case.yaml", f"name: one\nexecution: {{prompt: Hi., model: haiku}}\n{graders}")
    spec = load_spec(project.folder)
    assert [(case.id, case.input, case.criteria[0].id) for case in spec.cases] == [("group/one", "Hi.", "polite")]
    assert spec.skill.references == {}


def calls(*steps):
    return Output("Done.", turns=(Turn("Sorry.", tuple(Step(*step, "") for step in steps)),))


def files(**texts):
    return Output("Done.", files={f"{name}.md": text for name, text in texts.items()})


IN_FILE = "type: regex\ntarget: {source: file, path: a.md}\n"
GIT = ("Bash", {"command": "git status"})


@pytest.mark.parametrize(
    ("grader", "passing", "failing"),
    [
        ("type: regex\npattern: '^b.c'\nflags: ims", Output("a\nB\nc"), Output("ab c")),
        ("type: regex\npattern: '\\bAPI\\b'", Output("用API吧"), Output("APIs")),
        ("type: regex\npattern: 'a[^]b'", Output("a\nb"), Output("ab")),
        ("type: regex\npattern: Sorry\nmatch: not_contains", calls(), Output("a\nSorry")),
        ("type: regex\npattern: 'a+'\nmatch: 'count:2'", Output("aa b aaa"), Output("aaaa")),
        ("type: regex\npattern: 'a+'\nmatch: 'count:2'", Output("a a"), Output("a a a")),
        (f"{IN_FILE}pattern: '^b'", files(a="b"), files(a="a\nb")),
        (f"{IN_FILE}pattern: b\nmatch: not_contains", files(a="a"), files()),
        (
            'type: tool_used\ntool: Bash\ninput_match: \'"command":"git\'',
            calls(GIT),
            calls(("Bash", {"command": "ls"})),
        ),
        ("type: tool_used\ntool: Bash\nmax: 1", calls(GIT), calls()),
        ("type: tool_used\ntool: Bash\nmin: 0\nmax: 0", calls(), calls(GIT)),
        ("type: tool_used\ntool: Write\ninput_match: '/a\\.md'", calls(("Write", {"file_path": "a.md"})), calls()),
        (
            "type: tool_used\ntool: Read\ninput_match: notes/references/tone",
            calls(("read_reference", {"path": "references/tone.md"})),
            calls(("read_reference", {"path": "SKILL.md"})),
        ),
        ("type: tool_order\nbefore: Bash\nafter: {tool: Edit}", calls(GIT, ("Edit", {})), calls(("Edit", {}), GIT)),
        ("type: file_exists\npath: '*.md'", files(a=""), files()),
        ("type: file_exists\npath: '*.md'\nexists: false", files(), files(a="")),
    ],
)
def test_a_grader_passes_what_its_documentation_says(plugin, grader, passing, failing):
    add_case(plugin, "second", grader)
    case = load_spec(plugin.folder).cases[1]
    assert [run_check(case.criteria[0], case, output).score for output in (passing, failing)] == [1, 0]


def test_fixtures_and_history_carry_over_and_a_given_file_is_not_a_created_one(plugin):
    context = "context: {add_dirs: [data], history_file: before.jsonl}"
    add_case(plugin, "second", "type: file_exists\npath: '**/*.md'", more=context)
    plugin.write("evals/second/data/prompt.md", "A fixture, and no case.")
    said = [("user", "Hi."), ("assistant", [{"type": "text", "text": "Hello."}])]
    lines = [{"type": "summary"}, *({"type": role, "message": {"role": role, "content": c}} for role, c in said)]
    plugin.write("evals/second/before.jsonl", "\n".join(map(json.dumps, lines)))
    _, case = load_spec(plugin.folder).cases
    assert (case.files, [turn["content"] for turn in case.history]) == (("evals/second/data",), ["Hi.", "Hello."])
    assert run_check(case.criteria[0], case, Output("", files={"evals/second/data/prompt.md": ""})).score == 0


def test_what_does_not_carry_over_is_named(plugin):
    plugin.write("skills/memos/SKILL.md", "Write a memo.")
    any_reply, ours = "type: regex\npattern: .", FIRED.replace("NAME", "notes")
    add_case(plugin, "memo", any_reply, FIRED.replace("NAME", "memos"))
    add_case(plugin, "memos/long", any_reply, "type: tool_used\ntool: Skill")
    add_case(plugin, "quiet", any_reply, f"{ours}\nmin: 0\nmax: 0\narm: both")
    add_case(plugin, "seeded", any_reply, more="context: {scaffold_script: seed.sh}")
    add_case(plugin, "traced", f"{any_reply}\ntarget: trace", any_reply, f"{any_reply}\narm: with-only", ours)
    assert "Name the folder of the one to measure" in refusal(load_spec, plugin.folder)
    spec = load_spec(plugin.folder / "skills/notes")
    kinds = {case.id: [criterion.kind for criterion in case.criteria] for case in spec.cases}
    assert kinds == {"first": ["judge"], "traced": ["cannot_run", "regex"]}
    queries = {query.query: query.should_trigger for query in spec.trigger_queries}
    assert queries == {"About memo.": False, "About quiet.": False, "About traced.": True}
    notes = " ".join(spec.notes)
    assert all(
        part in notes for part in ("left out: memo, memos/long, quiet.", "left out: seeded.", "with-only", "`trace`")
    )


@pytest.mark.parametrize(
    ("graders", "more", "message"),
    [
        ([], "", "has no grader"),
        (["weight: 2"], "", "g0.md, line 2: this grader has no `type`"),
        (["type: regexp"], "", "Did you mean `regex`"),
        (["type: regex\npattern: a\nmatches: not_contains"], "", "g0.md, line 4: unknown key `matches`"),
        (["type: regex\npattern: '('"], "", "not a regular expression"),
        (["type: llm"], "", "has no `criteria`"),
        (["type: regex\npattern: a"], "context: {add_dirs: [.]}", "apart from the graders"),
        (["type: regex\npattern: a"], "context: {add_dirs: [../first]}", "outside"),
    ],
)
def test_a_mistake_is_named(plugin, graders, more, message):
    add_case(plugin, "second", *graders, more=more)
    assert message in refusal(load_spec, plugin.folder)
