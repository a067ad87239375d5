import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.formats.documents import parse_yaml
from workbench.formats.yaml_edits import edit_list, set_key

TEXT = """\
# top
criteria:
    # about a
    - id: a   # why a
      contains: "x # y"

    # about b
    - {id: b, equals: True}
    - id: c
      judge: |
        Two
        lines # no comment

# about the seed
seed:  007  # lucky
"""
NEW = {"id": "n", "max_words": 3}


def test_adding_changes_no_other_line():
    assert edit_list(TEXT, "criteria", {}, [NEW]) == TEXT.replace(
        "no comment\n", "no comment\n    - id: n\n      max_words: 3\n"
    )


def test_deleting_keeps_the_neighbours_comments():
    assert edit_list(TEXT, "criteria", {0: None}) == TEXT.replace(
        '    - id: a   # why a\n      contains: "x # y"\n', ""
    )


def test_a_changed_item_keeps_its_place_style_and_comments():
    edited = edit_list(TEXT, "criteria", {0: NEW, 1: NEW})
    assert (
        "# about a\n    - id: n  # why a\n      max_words: 3\n\n    # about b\n    - {id: n, max_words: 3}\n" in edited
    )
    assert edited.endswith(TEXT[TEXT.index("    - id: c") :])


def test_a_key_is_set_in_place():
    assert set_key(TEXT, "seed", 1) == TEXT.replace("seed:  007", "seed: 1")


@pytest.mark.parametrize(
    ("text", "before"),
    [
        ("", 0),
        ("# only a comment", 0),
        ("criteria:\nseed: 1\n", 0),
        ("criteria:  # none yet\n\n# next\nseed: 1\n", 0),
        ("criteria: []  # none\nseed: 1", 0),
        ("criteria: [a,  # first\n  b]\nseed: 1\n", 2),
        ("criteria: Is it kind?  # one\nseed: 1\n", 1),
        ("criteria: {id: a, has_number: true}\n", 1),
        ("criteria:\n  id: a\n  has_number: true\nseed: 1\n", 1),
        ("---\ncriteria:\n- a\n- id: b\n  rule:\n# next\nseed: 1\n...\n", 2),
        ("---\nseed: 1\n...\n", 0),
        ("  seed: 1\n", 0),
        ("{seed: 1}", 0),
    ],
)
def test_any_layout_takes_an_item(text, before):
    edited = edit_list(text, "criteria", {}, [NEW])
    document = parse_yaml(edited, "file")
    assert len(document["criteria"]) == before + 1 and document["criteria"][-1]["id"] == "n"
    assert ("seed" in document) == ("seed" in text) and edited.count("#") == text.count("#")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text("a1 \n\t#:-'\"{}[],?|>&*!~é\x85\x00😀", min_size=1, max_size=8), st.sampled_from([0, 1]))
def test_any_text_comes_back_the_same(text, index):
    edited = edit_list(TEXT, "criteria", {index: {"judge": text}}, [{"judge": text}])
    items = parse_yaml(edit_list(edited, "criteria", {}, [NEW]), "file")["criteria"]
    assert items[index]["judge"] == items[3]["judge"] == text
