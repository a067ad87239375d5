import os

import pytest
from click.testing import CliRunner

from workbench import Study
from workbench.cli import init, main
from workbench.domain.errors import StudyError
from workbench.drafting import scaffold


def test_an_example_becomes_a_study_with_its_notebooks(cli, tmp_path):
    made = cli("init", tmp_path / "new", "--example", "ticket-triage", "--calls", 55)
    assert made.data["study"] == str(tmp_path / "new/study.yaml")
    assert (tmp_path / "new/notebooks/01_draft_criteria.ipynb").exists()
    assert Study.load(made.data["study"]).spec.settings.budget.calls == 55


def test_with_no_answers_the_starter_can_run(cli, tmp_path):
    assert cli("check", cli("init", tmp_path / "new").data["study"]).data["assertions"] == 6


def test_flags_answer_every_question(cli, tmp_path):
    (tmp_path / "mine.md").write_text("Be brief.")
    answers = ["--skill", tmp_path / "mine.md", "--model", "openai/gpt-5-mini", "--duration", "$5"]
    answers += ["--case", "007", "--case", "no", "--criterion", "Under 40 words", "--criterion", "Is it kind?"]
    spec = Study.load(cli("init", tmp_path / "new", *answers).data["study"]).spec
    assert spec.skill.path == tmp_path / "mine.md"
    assert [case.input for case in spec.cases] == ["007", "no"]
    assert [(c.kind, c.argument) for c in spec.criteria.values()] == [("max_words", 39), ("judge", "Is it kind?")]
    assert (spec.settings.budget.usd, spec.settings.models.target.model) == (5, "openai/gpt-5-mini")


def test_the_wizard_asks_again_after_a_wrong_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(init, "on_terminal", lambda: True)
    (tmp_path / "my skill.md").write_text("Be brief.")
    typed = ["", str(tmp_path / "typo.md"), f"'{tmp_path / 'my skill.md'}' ", "", "Hi", "", "Is it kind?", ""]
    result = CliRunner().invoke(main, ["init", str(tmp_path / "new")], input="\n".join([*typed, "soon", "2 hours", ""]))
    assert "does not exist" in result.output and "is no duration" in result.output
    spec = Study.load(tmp_path / "new").spec
    assert (spec.skill.body, spec.cases[0].input, spec.settings.budget.hours) == ("Be brief.", "Hi", 2)


def test_nothing_is_overwritten(cli, tmp_path):
    folder = tmp_path / "new"
    cli("init", folder)
    before, notebook = (folder / "study.yaml").read_bytes(), folder / "notebooks/01_draft_criteria.ipynb"
    notebook.write_text("mine")
    assert "never overwritten" in cli("init", folder, "--example", "ticket-triage").data["error"]
    assert cli("init", folder).exit_code == 0
    assert (folder / "study.yaml").read_bytes() == before and notebook.read_text() == "mine"
    assert not (folder / "ticket-triage.md").exists()


@pytest.mark.parametrize("flags", [("--example", "../tests"), ("--skill", "gone.md"), ("--cases", os.devnull)])
def test_a_refused_study_leaves_nothing(cli, tmp_path, flags):
    assert cli("init", tmp_path / "deep/new", *flags).exit_code == 2
    assert not (tmp_path / "deep").exists()


def test_an_installed_wheel_gives_no_keys_or_saved_versions(cli, tmp_path, monkeypatch):
    example = tmp_path / "package/bundled/examples/one"
    (example / "a-v2").mkdir(parents=True)
    files = {"study.yaml": "skill: a.md", "a.md": "Hi", ".env": "K=1", "a-v2.md": "", "a-v2.diff": "", "a-v2/b.md": ""}
    for name, text in files.items():
        (example / name).write_text(text)
    monkeypatch.setattr(scaffold, "bundled", lambda folder, _: tmp_path / "package/bundled" / folder)
    cli("init", tmp_path / "new", "--example", "one")
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"study.yaml", "a.md", ".gitignore"}


def test_durations():
    texts = {"1,500": {"calls": 1500}, "$0.50": {"usd": 0.5}, "30 min": {"hours": 0.5}, "10 Rounds": {"rounds": 10}}
    assert {text: scaffold.read_duration(text) for text in texts} == texts
    for text in ("0", "1,5 hours", "2.5 calls", "$5 hours"):
        with pytest.raises(StudyError):
            scaffold.read_duration(text)
