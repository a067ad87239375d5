import pytest

from workbench.domain.markdown import needs, tidy
from workbench.domain.rules import split_rules, without_rules


def cut(text):
    """Without the rules that hold an X."""
    return tidy(without_rules(text, [rule for rule in split_rules(text) if "X" in rule.text]), text)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("# T\n\nA.\n\n## B\n\n### C\n\n- X\n\n## D\n\nE.\n\n## F\n\nX.\n", "# T\n\nA.\n\n## D\n\nE.\n"),
        ("B\n---\nX.\n\nD\n---\nE.\n", "D\n---\nE.\n"),
        ("A. X.\n\n## Answer\n", "A.\n\n## Answer\n"),
        ("1. X\n2. X\n3. C\n   1) X\n   2) D\n4. X\n5. E\n", "1. C\n   1) D\n2. E\n"),
        ("1. X\n2. B\n\n```\n7. code\n# too\n```\n\n3. C\n", "1. B\n\n```\n7. code\n# too\n```\n\n2. C\n"),
        ("# A\n\n1. A\n2. B\n\n# C\n\n1. X\n2. X\n3. D\n", "# A\n\n1. A\n2. B\n\n# C\n\n1. D\n"),
        ("0. X\n1. A\n2. B\n", "0. A\n1. B\n"),
        ("1. A\n1. X\n1. B\n", "1. A\n1. B\n"),
        ("A.\n\n## T\n\n| a | b |\n|---|---|\n| X | X |\n\n## U\n\nB.\n", "A.\n\n## U\n\nB.\n"),
        ("A.\n\n---\n\nX.\n\n---\n\nB.\n\n---\n\nX.\n", "A.\n\n---\n\nB.\n"),
        ("- A\n\n  | a |\n  |---|\n  | X |\n\n- B\n", "- A\n\n- B\n"),
        ("X.\n\n1. A, 2. B\n3. C\n", "1. A, 2. B\n3. C\n"),
        ("A.\n\n<tone>\nX.\n</tone>\n", "A.\n"),
    ],
)
def test_a_cut_leaves_sound_markdown(text, left):
    assert cut(text) == left
    assert tidy(text, text) == text


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("- A\n  - B\n- C\n", {1: {0}}),
        ("Be kind. Never say:\n\n- A\n- B\n", {1: {2}, 2: {1}, 3: {1}}),
        ("> One. Two.\n\nThree.\n", {0: {1}, 1: {0}}),
        ("1. A\n\nThen.\n\n1. B\n", {2: {1}}),
        ("1. A\n2. B\n\nSee step 2.\n", {0: {1}, 1: {0}, 2: {0, 1}}),
    ],
)
def test_a_rule_needs_those_that_give_it_its_meaning(text, wanted):
    found = {place: others - {place} for place, others in needs(text, split_rules(text)).items()}
    assert {place: others for place, others in found.items() if others} == wanted
