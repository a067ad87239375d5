"""A # in unquoted YAML, which may start a comment or be part of the text."""

import pytest

from workbench.formats.load import load_spec

KIND = "\ncriteria: [Kind?]"


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        (f"cases:\n- input: Ticket # 5 is late{KIND}", "# 5 is late"),
        (f"cases:\n- Ticket # 5 is late{KIND}", "# 5 is late"),
        (f"cases:\n- input: Love #mondays{KIND}", "#mondays"),
        (f"cases:\n- input: 12 # 5 screws{KIND}", "# 5 screws"),
        (f"cases:\n- expected: #1\n  input: a{KIND}", "#1"),
        (f"cases:\n- variables:\n   flat: Apt # 4\n  input: a{KIND}", "# 4"),
        ("cases: [a]\ncriteria:\n- contains: Room # 12", "# 12"),
        ("cases: [a]\ncriteria:\n- Does it name ticket # 5?", "# 5?"),
        ("triggers:\n  should_trigger:\n  - Close ticket # 5", "# 5"),
    ],
)
def test_text_that_may_be_cut_short_is_noted_with_its_line(project, text, dropped):
    line = text[: text.index("#")].count("\n") + 2
    assert f"study.yaml, line {line}: YAML drops `{dropped}` as a comment" in project.study(text).notes[0]


def test_comments_that_cannot_be_text_get_no_note(project):
    text = """cases: # two of them
  - id: late # the usual one
    input: Where is it?   # set apart
  - input: 'Ticket # 5 is late' # quoted
criteria:
  - no_em_dashes # house style
  - max_words: 40 # short
models:
  judge: openai/gpt-5-mini # cheap
repeats: 3 # 3 is enough
"""
    spec = project.study(text)
    assert ([case.input for case in spec.cases], spec.notes) == (["Where is it?", "Ticket # 5 is late"], ())


def test_other_tools_files_open_with_one_note_each(project):
    project.write("SKILL.md", "---\nname: demo\ndescription: Closes ticket # 5\n---\nBe brief.")
    project.write("evals/evals.yaml", "- prompt: Hi # easy\n  assertions:\n  - Greets # always\n  - Signs # too")
    spec = load_spec(project.folder)
    assert (spec.cases[0].input, spec.assertions) == ("Hi", 2)
    skill, evals = spec.notes
    assert "SKILL.md, line 3: YAML drops `# 5`" in skill
    assert "evals.yaml, line 1: YAML drops `# easy` as a comment. The same goes for lines 3, 4." in evals
