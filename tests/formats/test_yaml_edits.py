import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.domain.scalars import typed
from workbench.formats.documents import parse_yaml
from workbench.formats.yaml_edits import dump, edit_list, set_key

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
    expected = TEXT.replace("id: a ", "id: n ").replace('contains: "x # y"', "max_words: 3")
    assert edited == expected.replace("{id: b, equals: True}", "{id: n, max_words: 3}")


@pytest.mark.parametrize(
    ("before", "item", "after"),
    [
        ('- id: "a"  # 1\n  # 2\n  n: 1  # 3\n', {"id": "a", "n": 2}, '- id: "a"  # 1\n  # 2\n  n: 2  # 3\n'),
        ("- n: 1\n  id: é😀  # 1\n", {"id": "é😀"}, "- id: é😀  # 1\n"),
        ("- id: a\n  n: 1  # 1\n", {"id": "a"}, "- id: a\n  # 1\n"),
        ("- w:\n  - a  # 1\n  - b  # 2\n", {"w": ["b"]}, "- w:\n  - b  # 2\n"),
        ("- w: [a,  # 1\n      b]\n", {"w": ["a", "c"]}, "- w: [a,  # 1\n      c]\n"),
        ("- j: |  # 1\n    a\n", {"j": "b\nc"}, "- j: |-  # 1\n    b\n    c\n"),
        ("- j: a\n     # 1\n", {"j": "b\nc"}, '- j: "b\\nc"\n     # 1\n'),
        ("- j: a  # 1\n", {"j": "1e3"}, "- j: '1e3'  # 1\n"),
        ("- j: &j a\n  k: *j\n  n: 1\n", {"j": "a", "k": "a", "n": 2}, "- j: &j a\n  k: *j\n  n: 2\n"),
    ],
)
def test_an_edit_changes_only_its_own_value(before, item, after):
    assert edit_list(before, "criteria", {0: item}) == after


def test_an_alias_is_edited_where_it_stands():
    text = "first: &a {id: a}\ncriteria:\n- *a\n"
    assert edit_list(text, "criteria", {0: {"id": "b"}}, [{"id": "c"}]) == text.replace("*a", "{id: b}\n- id: c")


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
        ("{seed: 1, criteria: a}", 1),
        ("criteria: [\n  a,  # last\n]\n", 1),
        ("all: &all [a, b]\ncriteria: *all\n", 2),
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


WORDS = st.sampled_from(["a", "b", "no", "3", "a: b", "x\ny", "# c", ""])
VALUES = st.recursive(
    WORDS | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(VALUES, VALUES, st.booleans())
def test_any_value_can_become_any_other(old, new, flow):
    text = dump({"key": old, "last": 1}, flow=flow)
    assert typed(parse_yaml(set_key(text, "key", new), "file")) == {"key": new, "last": 1}
