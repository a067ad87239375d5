import numpy as np
import pytest

from workbench.domain.edits import Edit, apply_edits
from workbench.domain.skill import MAIN
from workbench.search.pooled.choice import design
from workbench.search.pooled.layout import Layout

BODY = "# Notes\n\n- Be brief and kind.\n- Sign off.\n"
ADD = Edit("", "- Cite sources.")


def layout(*edits, room=1000):
    """Each edit was written for the version that holds ADD, if ADD comes before it."""
    bases = {edit.id: [ADD.id] for edit in edits[1:] if edits[0] == ADD}
    return Layout({MAIN: BODY}, edits, bases, room)


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        (("Be brief", "Be thorough"), ("brief and kind", "blunt"), True),
        (("Be brief", "Be brief, very"), ("Be brief", "Be long"), True),
        (("- Sign off.", ""), ("Sign off.", "Sign off warmly."), True),
        (("", "- Sign off. Always."), ("- Sign off.", "- Do not sign."), True),
        (("Be brief", "Be thorough"), ("- Sign off.", ""), False),
        (("- Sign off.", "- Sign off.\n- Date it."), ("- Sign off.", "- Sign off.\n- Smile."), False),
        (("", "- Smile."), ("- Sign off.", ""), False),
    ],
)
def test_edits_clash_when_they_change_the_same_text(first, second, clash):
    assert layout(Edit(*first), Edit(*second)).clash[0, 1] == clash


def test_rewording_an_added_line_needs_the_edit_that_added_it():
    reword, other = Edit("Cite sources", "Cite two sources"), Edit("Sign off", "Sign")
    made = layout(ADD, reword, other)
    assert made.settle([1]) == (ADD.id, reword.id)
    assert made.settle([2]) == (other.id,)
    assert made.flips(np.array([True, True, True]))[0].tolist() == [False, False, True]


def test_every_designed_version_applies_and_fits():
    edits = [
        ADD,
        Edit("Cite sources", "Cite two sources"),
        Edit("- Cite sources.", ""),
        Edit("Be brief", "Be thorough"),
        Edit("brief and kind", "blunt"),
        *(Edit("", f"- Mind point number {n}.") for n in range(8)),
    ]
    by_id = {edit.id: edit for edit in edits}
    versions = design(np.full(len(edits), 0.5), layout(*edits, room=80), 100, np.random.default_rng(0))
    assert max(len(apply_edits(BODY, map(by_id.get, version))) for version in versions) <= len(BODY) + 80
    assert {name for version in versions for name in version} == set(by_id)
