import asyncio

import pytest

from tests.formats.conftest import refusal
from tests.support import scripted
from workbench import Study
from workbench.criteria.functions import run_function
from workbench.domain.samples import Output
from workbench.formats.load import load_spec

CONFIG = """
provider: openai
model: gpt-5
api_key_env: MY_KEY
judge_provider: anthropic
judge_model: claude-haiku-4-5
results_tsv: results.tsv
max_iterations: 20
max_hours: 0
convergence_window: 4
max_concurrent: 3
replicates_per_prompt: 1
llm_judge_dimensions:
  - {name: task_accuracy, weight: 0.4, rubric: Follows the skill on Noted}
  - {name: waffle, weight: 0.2, direction: lower_is_better, rubric: How much is Noted}
deterministic_metrics:
  - {name: brevity, weight: 0.3}
  - {name: errors, weight: 0.1, direction: lower_is_better}
"""
SCRIPT = """
import json, os, sys
paths = dict(zip(sys.argv[1::2], sys.argv[2::2]))
text = open(paths["--sample-path"]).read()
assert "MY_KEY" not in os.environ
open("ran.txt", "a").write("x")
json.dump({"brevity": {"score": 0.5, "text": text}, "errors": {"score": 0.25}}, open(paths["--output-path"], "w"))
"""


def write(project, config=CONFIG, script=SCRIPT):
    project.write("SKILL.md", "Always say Noted")
    project.write("prompts/prompts.json", [{"id": "mail", "genre": "email", "prompt": "Write a café mail"}])
    project.write("tools/eval_deterministic.py", script)
    return project.write("config.yaml", config).parent


def baseline(project):
    models = {"target": scripted.reply, "judge": scripted.reply}
    return Study.load(project.folder, project.folder / "runs", models=models).baseline(progress=False)


def test_providers_limits_and_metrics(project):
    spec = load_spec(write(project))
    settings, (case,) = spec.settings, spec.cases
    assert (settings.models.target.model, settings.models.target.api_key_env) == ("openai/gpt-5", "MY_KEY")
    assert (settings.models.judge.model, settings.models.judge.api_key_env) == ("anthropic/claude-haiku-4-5", None)
    assert (settings.budget.rounds, settings.budget.hours, settings.stop.plateau, settings.concurrency) == (
        20,
        None,
        4,
        3,
    )
    assert (case.id, case.tags, case.input) == ("mail", ("email",), "Write a café mail")
    assert [(c.kind, c.weight) for c in case.criteria] == [
        ("rubric", 0.4),
        ("rubric", 0.2),
        ("python", 0.3),
        ("python", 0.1),
    ]
    assert ["Always say Noted" in c.argument for c in case.criteria[:2]] == [True, False]
    assert (spec.skill.folder, spec.skill.references) == (None, {})
    assert spec.notes == ("config.yaml: these keys are not used: results_tsv.",)
    assert not (project.folder / "ran.txt").exists()


def test_the_score_is_the_weighted_composite_from_one_run_of_the_script(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret")
    write(project)
    run = baseline(project)
    assert run.score == pytest.approx(0.4 * 1 + 0.2 * (1 - 1) + 0.3 * 0.5 + 0.1 * (1 - 0.25))
    assert "café" in run.record.select("baseline")[0].verdicts[2].reason
    assert (project.folder / "ran.txt").read_text() == "x"


def test_a_metric_that_the_script_lacks_is_unscored_not_zero(project):
    spec = load_spec(write(project, CONFIG.replace("name: errors", "name: other")))
    verdict = asyncio.run(run_function(spec.criteria["other"], spec.cases[0], Output("text"), spec.folder))
    assert verdict.score is None and "no `other`, only brevity, errors" in verdict.reason


@pytest.mark.parametrize(
    ("config", "script", "words"),
    [
        (CONFIG.replace("lower_is_better", "lower"), SCRIPT, "config.yaml, line 15: `direction`"),
        (CONFIG.replace("max_concurrent: 3", "max_concurrent: many"), SCRIPT, "config.yaml, line 11"),
        (f"{CONFIG}skill_path: ../SKILL.md", SCRIPT, "outside the folder"),
        (f"{CONFIG}prompts_path: gone.json", SCRIPT, "does not exist"),
        (CONFIG, "def (", "line 1: SyntaxError"),
    ],
    ids=range(5),
)
def test_a_fault_is_placed_in_the_projects_own_file(project, config, script, words):
    assert words in refusal(load_spec, write(project, config, script))


def test_its_prompts_cannot_name_an_outside_file(project, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    write(project)
    project.write("prompts/prompts.json", [{"input_file": "../secret.txt"}])
    assert "outside the folder" in refusal(load_spec, project.folder)
