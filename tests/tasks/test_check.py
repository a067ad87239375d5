import sys

import pytest

from tests.support.studies import SKILL, make_study, write_study
from workbench import Study
from workbench.domain.errors import StudyError
from workbench.formats.reads import study_files

MARKS = "import pathlib\npathlib.Path(__file__).with_suffix('.ran').touch()\n"
DECORATED = "import functools\n@functools.cache\n"
KEY = "sk-0123456789abcdefghij"


def write(folder, files, **keys):
    study = write_study(folder, 3, **keys)
    for name, content in files.items():
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).write_text(content, encoding="utf-8")
    return study


@pytest.mark.parametrize("start", ["", DECORATED])
@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("def f(output): return True", {"criteria": [{"python": "own.py:f"}]}),
        ("def f(): ...", {"criteria": [{"python": "own.py", "metric": "tone"}]}),
        ("def f(messages, tools): ...", {"models": {"target": {"python": "own.py:f"}}, "tools": ["workspace"]}),
        ("def f(messages): ...", {"models": {"target": "openai/gpt-4o", "proposer": {"python": "own.py:f"}}}),
        ("def f(city: str): ...", {"tools": ["own.py:f"], "criteria": [{"tool_called": "f"}]}),
        ("def f(): ...", {"tools": [{"mcp": [sys.executable, "own.py"]}]}),
        ("def f(): ...", {"runner": [sys.executable, "own.py"]}),
    ],
)
def test_checking_or_showing_a_study_runs_none_of_it(tmp_path, cli, start, code, keys):
    folder = write(tmp_path, {"own.py": f"{MARKS}import helper\n{start}{code}\n", "helper.py": MARKS}, **keys)
    study = Study.load(folder, tmp_path / "runs")
    for shown in (repr(study), study._repr_html_(), cli("check", folder, as_json=False).stdout):
        assert "own.py" in shown
    assert {"own.py", "helper.py"} <= set(cli("check", folder).data["would_use"]["python_files"])
    assert list(folder.glob("*.ran")) == []


def test_an_earlier_run_does_not_make_check_run_a_tool(tmp_path, server):
    model = server.model(input_price=1, output_price=1)
    folder = write(tmp_path, {"own.py": "def f(city: str): ..."}, tools=["own.py:f"], models={"target": model})
    Study.load(folder, tmp_path / "runs").baseline("first")
    (folder / "own.py").write_text(f"{MARKS}def f(city: str): ...")
    assert Study.load(folder, tmp_path / "runs").check()["estimated_from"] == ["first"]
    assert list(folder.glob("*.ran")) == []


def test_it_lists_what_a_run_would_use_and_shows_no_key(tmp_path, cli):
    outside = {
        "cases.csv": "input\nHello\n",
        "orders.csv": "id,state\n1,sent\n",
        "checks.py": "from lib.words import count\ndef f(output): ...",
        "lib/words.py": "",
        "skill.md": SKILL,
    }
    address = f"http://ada:{KEY}@127.0.0.1:9/v1?key={KEY}"
    folder = write(
        tmp_path,
        {f"../{name}": content for name, content in outside.items()} | {".env": f"MINE={KEY}\n", "server.py": ""},
        skill="../skill.md",
        criteria=[{"python": "../checks.py:f"}, {"judge": "Is it kind?"}],
        models={"target": {"model": "openai/x", "api_base": address, "api_key_env": "MINE"}, "judge": "gpt-4o"},
        tools=[
            {"table": "../orders.csv"},
            {"mcp": ["python", "server.py", "two words"], "env": ["SHOP_TOKEN"]},
            {"mcp": f"http://127.0.0.1:9/mcp?key={KEY}", "api_key_env": "MCP_KEY"},
        ],
    )
    study = Study.load(folder, tmp_path / "runs", cases=tmp_path / "cases.csv")
    assert study.check()["would_use"] == {
        "programs": ["python server.py 'two words'"],
        "python_files": [str(tmp_path / "checks.py"), str(tmp_path / "lib/words.py"), "server.py"],
        "addresses": ["http://127.0.0.1:9/v1", "the API of openai", "http://127.0.0.1:9/mcp"],
        "key_variables": ["MINE", "OPENAI_API_KEY", "SHOP_TOKEN", "MCP_KEY"],
        "outside_files": sorted(str(tmp_path / name) for name in outside),
    }
    assert KEY not in f"{study!r}{study._repr_html_()}{study.check()}"


def test_a_studys_files_include_those_that_other_files_name(tmp_path):
    files = {
        "cases.yaml": "- {input: Hello, files: [a.txt]}",
        "a.txt": "a",
        "notes/SKILL.md": SKILL,
        "notes/references/tone.md": "Be kind.",
        "rivals/other/SKILL.md": SKILL,
    }
    folder = write(tmp_path, files | {"unused.csv": "a\n"}, skill="notes", rivals=["rivals"])
    found = study_files(Study.load(folder, cases=folder / "cases.yaml").spec)
    assert {file.relative_to(folder).as_posix() for file in found} == {*files, "study.yaml", "scripted.py"}


USES = {
    "criterion": {"criteria": [{"python": "own.py:f"}]},
    "tool": {"tools": ["own.py:f"]},
    "model": {"models": {"target": {"python": "own.py:f"}}},
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\ndef f(text:\n", "line 2: SyntaxError"),
        ("return 1", "line 1: SyntaxError"),
        ("def g(text): f()", "no function `f`"),
        ("class A:\n    def f(text): ...", "no function `f`"),
    ],
)
def test_a_mistake_that_shows_in_the_text_is_found_on_loading(tmp_path, use, code, message):
    with pytest.raises(StudyError, match=message):
        Study.load(write(tmp_path, {"own.py": code}, **USES[use]))


@pytest.mark.parametrize(
    ("use", "code", "message"),
    [
        *((use, "import not_installed\ndef f(text): ...", "line 1: ModuleNotFoundError") for use in USES),
        *((use, "f = 3", "no function `f`") for use in USES),
        ("criterion", f"{DECORATED}def f(text, answer): ...", "cannot be called.*answer"),
        ("tool", "import socket\ndef f(text: socket.socket): ...", "need JSON types"),
    ],
)
def test_any_other_mistake_is_found_before_a_call(tmp_path, server, use, code, message):
    folder = write(tmp_path, {"own.py": code}, **{"models": {"target": server.model()}} | USES[use])
    study = Study.load(folder, tmp_path / "runs")
    assert study.check()["problems"] == []
    with pytest.raises(StudyError, match=message):
        study.baseline()
    assert (server.requests, list(tmp_path.glob("runs/*"))) == ([], [])


@pytest.mark.parametrize(
    "code",
    [
        "from operator import truth as f",
        "from truthful import *",
        "def f(): ...\nf = lambda text: True",
        "globals()['f'] = lambda text: True",
        "def make():\n    global f\n    f = lambda text: True\nmake()",
        "def fill(g):\n    return lambda text: g(text, 1)\n@fill\ndef f(text, other): return True",
        "try:\n    from not_installed import f\nexcept ImportError:\n    def f(text): return True",
        "def f(text, /, n=1, *more, m=2, **rest): return True",
    ],
)
def test_a_function_may_be_defined_in_any_way(tmp_path, code):
    folder = write(tmp_path, {"own.py": code, "truthful.py": "def f(text): return True"}, **USES["criterion"])
    assert Study.load(folder, tmp_path / "runs").baseline().result["score"] == 1


def test_a_misspelt_argument_of_a_python_tool_is_found_by_check_or_else_before_a_call(tmp_path, server):
    keys = {"criteria": [{"tool_called": "f", "with": {"citty": "Oslo"}}], "models": {"target": server.model()}}
    for start, found in (("", 1), (DECORATED, 0)):
        folder = write(tmp_path, {"own.py": f"{start}def f(city: str): ..."}, **keys, **USES["tool"])
        study = Study.load(folder, tmp_path / "runs")
        assert len(study.check()["problems"]) == found
        with pytest.raises(StudyError, match="citty"):
            study.baseline()
    assert server.requests == []


def test_a_run_uses_the_code_that_the_study_was_loaded_with(tmp_path):
    folder = write(tmp_path, {"own.py": "def f(text): return True"}, **USES["criterion"])
    study = Study.load(folder, tmp_path / "runs")
    (folder / "own.py").write_text("def f(text): return False")
    assert study.baseline().result["score"] == 1


def test_it_names_a_retired_model(tmp_path):
    notes = make_study(tmp_path, models={"target": "openai/gpt-4o", "proposer": "gpt-5-mini"}).check()["notes"]
    assert [note.partition(" on 20")[0] for note in notes if "retired" in note] == ["gpt-5-mini was retired"]


@pytest.mark.parametrize("budget", [(), ("--usd", 1)])
def test_a_study_with_only_trigger_queries_is_counted_and_refuses_to_run(tmp_path, cli, budget):
    queries = '[{"query": "Tidy this", "should_trigger": true}, {"query": "Add two", "should_trigger": false}]'
    (tmp_path / "notes/evals").mkdir(parents=True)
    (tmp_path / "notes/SKILL.md").write_text(SKILL)
    (tmp_path / "notes/evals/trigger-eval.json").write_text(queries)
    checked = cli("check", tmp_path / "notes", *budget)
    assert (checked.exit_code, checked.data["cases"], checked.data["trigger_queries"]) == (0, 0, 2)
    assert "no cases" in Study.load(tmp_path / "notes")._repr_html_()
    for command in (["baseline"], ["improve"], ["audit"], ["verify", "--against", "first"]):
        refused = cli(*command, tmp_path / "notes", *budget)
        assert (refused.exit_code, "no cases" in refused.data["error"]) == (2, True)
