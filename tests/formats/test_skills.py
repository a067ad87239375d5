import pytest

from workbench.formats.load import load_spec
from workbench.formats.study.skill_file import read_skill, specification_notes


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description: Use when: asked", "Use when: asked"),
        ("description: Use when: asked,\n  or told", "Use when: asked, or told"),
        ("description: >\n  Two\n  lines\nversion: 1.10", "Two lines"),
        ("description: |\n  Two\n  lines\nhint: [a] [b]", "Two\nlines"),
        ('description: "Quoted: yes"', "Quoted: yes"),
        ("description: Our #1 skill", "Our #1 skill"),
    ],
)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_front_matter_is_read_leniently_and_kept_exactly(project, front, description, mark, newline):
    text = mark + f"---\nname: 007\n{front}\n---\nOne\nTwo\n".replace("\n", newline)
    skill = read_skill(project.write("SKILL.md", text).parent)
    assert (skill.name, skill.description, skill.body, skill.text) == ("007", description, "One\nTwo\n", text)


@pytest.mark.parametrize(
    ("front", "breaches"),
    [
        ("name: demo\ndescription: Fine.\nmetadata: {a: b}", []),
        ("name: demo", ["no `description`"]),
        ("name: My--Demo\ndescription: a", ["lower-case", "the folder is demo"]),
        (f"name: demo\ndescription: {'a' * 1025}", ["1,025 characters"]),
        ("name: demo\ndescription: a: b\nversion: 2", ["not valid YAML", "(version)"]),
    ],
    ids=range(5),
)
def test_breaches_of_the_specification_are_noted(project, front, breaches):
    notes = specification_notes(read_skill(project.write("SKILL.md", f"---\n{front}\n---\nBody\n")))
    assert len(notes) == len(breaches)
    assert all(breach in note for breach, note in zip(breaches, notes, strict=True))


def test_references_never_hold_the_answers_or_the_keys(project, tmp_path):
    private = ["evals/evals.json", "evals.json", ".env", "prod.env", "data/runs/a/journal.jsonl", "LICENSE"]
    private += ["trial/study.yaml", "trial/criteria-draft.yaml", "results/b/journal.jsonl", "results/b/report.html"]
    private += ["failures.csv", "report.html"]
    for name in ["SKILL.md", "references/tone.md", "references/criteria.md", "scripts/run.py", "gold.md", *private]:
        project.write(name, "text")
    project.write("assets/logo.png", b"\x89PNG\xff")
    project.write("gold/all.csv", "input,expected\na,b")
    project.write("grade.py", "f = lambda output: True")
    project.write("model.py", "f = lambda messages: ''")
    (tmp_path / "outside.txt").write_text("secret")
    for name, target in {"out.md": tmp_path / "outside.txt", "in.md": "../.env", "loop": ".."}.items():
        (project.folder / "references" / name).symlink_to(target)
    keys = "cases: gold/all.csv\ncriteria: [{python: grade.py:f}]\njudge_instructions: gold.md"
    project.write("study.yaml", f"skill: .\n{keys}\nmodels: {{target: {{python: model.py:f}}}}")
    references = load_spec(project.folder).skill.references
    assert list(references) == ["references/criteria.md", "references/tone.md", "scripts/run.py"]


def test_mixed_line_ends_survive_an_edit(project):
    skill = read_skill(project.write("ads.md", "One\r\nTwo\nThree\r\nFour\r\n"))
    assert skill.text == "One\r\nTwo\nThree\r\nFour\r\n"
    assert skill.with_body(skill.body.replace("Four", "New")).text == "One\r\nTwo\nThree\r\nNew\r\n"


def test_a_lone_markdown_file_has_no_references(project):
    project.write("notes.md", "beside it")
    for name in ("ads.md", "skill.md"):
        skill = read_skill(project.write(name, "Body"))
        assert (skill.folder, skill.references) == (None, {})
    assert "notes.md" in read_skill(project.folder).references
