"""Reference files, workspaces and conversations."""

import json

import pytest

from tests.runners.acting import actor, one_case, only_sample, results, write
from tests.support.server import Refusal
from workbench import Study
from workbench.criteria.judge import material
from workbench.domain.cases import Case
from workbench.domain.errors import Inconclusive
from workbench.domain.matching import BINARY, NOT_STORED
from workbench.domain.samples import Output
from workbench.runners.references import PAGE

FOLDER = {
    "guide/SKILL.md": "---\nname: guide\ndescription: Guides.\n---\nSee references/tone.md.\n",
    "guide/references/tone.md": "Be calm.",
    "guide/references/history.md": "Long ago. " * 500,
    "guide/evals/answers.md": "The answers.",
    "private.txt": "Not for the model.",
}
READS_TONE = [{"reference_read": "tone.md"}]


def test_references_are_read_through_a_tool_that_stays_in_the_folder(tmp_path):
    folder = write(tmp_path, FOLDER)
    (folder / "guide/references/link.md").symlink_to(folder / "private.txt")
    paths = ["../private.txt", str(folder / "private.txt"), "references/link.md", "evals/answers.md", "./tone.md"]
    seen = []
    target = actor([("read_reference", {"path": path}) for path in paths], seen=seen)
    sample = only_sample(one_case(tmp_path, target, skill="guide", criteria=READS_TONE))
    *refused, read = sample.output.trace
    assert all(step.result.startswith("Error: that is not one of the skill's files") for step in refused)
    assert (read.arguments, read.result) == ({"path": "references/tone.md"}, "Be calm.")
    assert sample.verdicts[0].passed
    assert seen[0]["messages"][0]["content"] == "See references/tone.md."


def test_a_long_reference_comes_in_pages(tmp_path):
    write(tmp_path, FOLDER | {"guide/references/tone.md": "a" * PAGE + "the end"})
    target = actor([("read_reference", {"path": "tone.md", "page": page}) for page in (None, 2, 3)])
    first, second, third = results(one_case(tmp_path, target, skill="guide"))
    assert first.endswith("a\n[page 1 of 2]")
    assert (second, third) == ("the end\n[page 2 of 2]", "Error: `page` goes from 1 to 2.")


def test_without_tool_calling_the_references_that_fit_go_in_the_prompt(tmp_path):
    write(tmp_path, FOLDER)
    seen = []
    target = {"function": actor(seen=seen), "tool_calling": False, "context": 1000}
    study = one_case(tmp_path, target, skill="guide", criteria=[*READS_TONE, {"reference_read": "history.md"}])
    assert "left out: references/history.md" in study.check()["notes"][-1]
    assert [verdict.passed for verdict in only_sample(study).verdicts] == [True, False]
    assert "Be calm." in seen[0]["messages"][0]["content"] and not seen[0]["tools"]


@pytest.mark.parametrize("tool_calling", [True, False])
def test_the_arm_with_no_skill_gets_no_references(tmp_path, tool_calling):
    write(tmp_path, FOLDER)
    seen = []
    target = {"function": actor(seen=seen), "tool_calling": tool_calling}
    one_case(tmp_path, target, skill="guide").baseline(no_skill=True, progress=False)
    assert seen[1] == {"messages": [{"role": "user", "content": "Go."}], "tools": {}}


def test_an_endpoint_that_refuses_tools_gets_its_cure_named(tmp_path, server):
    write(tmp_path, FOLDER)
    server.answer = lambda request: Refusal(400, "This model does not support tools")
    with pytest.raises(Inconclusive, match="tool_calling: false"):
        one_case(tmp_path, server.model(), skill="guide").baseline(progress=False)


def test_each_sample_works_on_its_own_copy_of_the_files(tmp_path):
    folder = write(tmp_path, {"data/in.txt": "one", "data/logo.png": b"\x89PNG\0", "data/big.txt": "x" * 30_000})
    target = actor(
        [("list_files", {}), ("read_file", {"path": "data/in.txt"})],
        [("write_file", {"path": "data/in.txt", "content": "two"}), ("write_file", {"path": "a/b.md", "content": ""})],
    )
    run = one_case(tmp_path, target, {"files": ["data"]}, repeats=2, concurrency=1).baseline(progress=False)
    for sample in run.record.samples.values():
        assert [step.result for step in sample.output.trace[:2]] == ["data/big.txt, data/in.txt, data/logo.png", "one"]
        expected = {"a/b.md": "", "data/big.txt": NOT_STORED, "data/in.txt": "two", "data/logo.png": BINARY}
        assert sample.output.files == expected
    assert (folder / "data/in.txt").read_text() == "one"


def test_no_path_leaves_the_workspace(tmp_path):
    folder = write(tmp_path, FOLDER)
    private = folder / "private.txt"

    def link(workspace):
        (workspace / "out").symlink_to(folder)
        (workspace / "file").symlink_to(private)

    paths = ["../x.txt", "..\\x.txt", str(private), "out/private.txt", "file", "a\0b", "x" * 999, "."]
    calls = [(tool, {"path": path, "content": "changed"}) for path in paths for tool in ("read_file", "write_file")]
    study = one_case(tmp_path)
    models = {"target": actor(("link", {}), calls)}
    output = only_sample(Study.load(study.spec.path, study.runs_dir, tools=["workspace", link], models=models)).output
    assert all(step.result.startswith("Error: ") for step in output.trace[1:])
    assert (output.files, private.read_text()) == ({}, "Not for the model.")


def test_a_file_check_brings_a_workspace_so_old_outputs_are_not_rescored(tmp_path):
    target = actor(("write_file", {"path": "report.md", "content": "Total: 3"}))
    one_case(tmp_path, target).baseline(progress=False)
    criteria = [{"file_matches": {"path": "*.md", "pattern": r"Total: \d"}}]
    assert one_case(tmp_path, target, criteria=criteria).baseline(progress=False).score == 1


def test_the_judge_is_not_sent_all_of_a_huge_workspace():
    shown = material(Case("c", "Go."), Output("", files={"dump.csv": "x" * 900_000, "report.md": "All is well."}))
    assert len(shown) < 101_000 and "All is well." in shown and "the rest of this file is not shown" in shown


def test_without_tool_calling_the_files_go_in_the_prompt(tmp_path):
    write(tmp_path, {"in.txt": "seven geese"})
    output = only_sample(one_case(tmp_path, lambda messages: messages[0]["content"], {"files": ["in.txt"]})).output
    assert '<file path="in.txt">\nseven geese\n</file>' in output.text
    assert (output.tools, output.files) == (None, {"in.txt": "seven geese"})


def test_the_model_answers_each_of_the_users_turns_that_has_no_reply(tmp_path):
    def echo(messages):
        return "+".join(message["content"] for message in messages[1:])

    turns = [{"user": "a"}, {"assistant": "b"}, {"user": "c"}, {"user": "d"}]
    study = one_case(tmp_path, echo, {"input": turns})
    output = only_sample(study).output
    assert output.replies == ["a+b+c", "a+b+c+a+b+c+d"]
    assert study.check()["baseline"]["calls"] == 2


def test_an_eval_file_cannot_start_a_program(tmp_path):
    evals = {"evals": [{"prompt": "Go.", "assertions": ["Is it done?"]}], "skill": "."}
    evals |= {"runner": ["false"], "tools": [{"mcp": ["false"]}]}
    folder = write(tmp_path, FOLDER | {"guide/evals/evals.json": json.dumps(evals)})
    settings = Study.load(folder / "guide", tmp_path / "runs").spec.settings
    assert (settings.runner, settings.tools) == (None, ())
