import json
from dataclasses import replace

import pytest

from tests.drafting.shop import SKILL, STUDY, Proposer, card, open_drafter, write_shop
from workbench import Study
from workbench.domain.errors import StudyError
from workbench.tasks.drafting import forms

CRITERIA = (
    "criteria:\n  # legal asked for this\n  - {id: short, max_words: 40}  # see ticket\n  - {id: hi, contains: Hi}\n"
)
OSLO = Proposer(cases=[{"id": "new", "input": "Something else entirely", "expected": "007", "question": "Is it so?"}])


def test_saving_keeps_comments_order_and_line_ends(tmp_path):
    folder = write_shop(tmp_path, "\ufeff" + (CRITERIA + STUDY).replace("\n", "\r\n"))
    drafter = open_drafter(folder)
    drafter.change(forms.reworded(card(drafter, "short").criterion, "max_words", "1,000", weight=2))
    drafter.delete("hi")
    drafter.add("Is it kind?", "Is it cruel?")
    assert [each.state for each in drafter.review().cards] == ["changed", "deleted", "new", "new"]
    drafter.approve(["short", "hi", "kind"])
    wanted = CRITERIA.replace("40", "1000, weight: 2").replace(
        "{id: hi, contains: Hi}", "id: kind\n    judge: Is it kind?"
    )
    assert (folder / "study.yaml").read_bytes().decode() == "\ufeff" + (wanted + STUDY).replace("\n", "\r\n")
    assert drafter.draft_file().ids == ["cruel"]


def test_a_criterion_changed_meanwhile_is_not_overwritten(tmp_path):
    folder = write_shop(tmp_path, CRITERIA + STUDY)
    drafter = open_drafter(folder)
    drafter.change(replace(card(drafter, "short").criterion, argument=10))
    drafter.add("Is it kind?")
    theirs = CRITERIA.replace("40", "50") + "  - {id: kind, contains: dear}\n" + STUDY
    (folder / "study.yaml").write_text(theirs)
    for name in ("short", "kind"):
        with pytest.raises(StudyError, match=f"`{name}` is not the one"):
            drafter.approve([name])
    assert (folder / "study.yaml").read_text() == theirs


def test_a_change_that_would_break_the_study_is_not_saved(tmp_path):
    folder = write_shop(tmp_path, CRITERIA + STUDY)
    drafter = open_drafter(folder)
    drafter.add(forms.from_form("equals_expected", "", id="right"))
    with pytest.raises(StudyError, match="Nothing was saved.*has no `expected`"):
        drafter.approve()
    assert (folder / "study.yaml").read_text() == CRITERIA + STUDY and drafter.draft_file().ids == ["right"]


def test_aliases_are_never_edited_wrongly(tmp_path):
    drafter = open_drafter(
        write_shop(tmp_path, STUDY + "criteria:\n  - &one {id: b, contains: y}\n  - {<<: *one, id: c}\n")
    )
    drafter.delete("b")
    with pytest.raises(StudyError, match="Nothing was saved"):
        drafter.approve()


def test_the_draft_file_can_be_edited_by_hand(cli, tmp_path):
    folder = write_shop(tmp_path)
    (folder / "criteria-draft.yaml").write_text(
        "criteria:\n  - {id: a, contains: 007}\n  # unsure\n  - judge: Is it kind?\n"
    )
    assert "Did you mean `is-it-kind`" in cli("approve", folder, "is-it-knd").data["error"]
    assert cli("approve", folder, "a").data["awaiting_approval"] == ["is-it-kind"]
    assert "# unsure" in (folder / "criteria-draft.yaml").read_text()
    assert Study.load(folder).spec.criteria["a"].argument == "007"
    cli("approve", folder)
    assert "Nothing awaits" in cli("approve", folder).data["error"]


def test_named_files_get_the_criteria_and_a_table_stays_as_it_is(tmp_path):
    folder = write_shop(tmp_path, "skill: shop.md\ncases: cases.csv\ncriteria: criteria.yaml\n")
    (folder / "cases.csv").write_text(table := "input,expected\nMy order is late,delivery\n")
    drafter = open_drafter(folder, proposer=OSLO)
    drafter.draft(cases=1)
    drafter.approve()
    spec = Study.load(folder).spec
    assert [case.expected for case in spec.cases] == ["delivery", "007"] and (folder / "cases.csv").read_text() == table
    assert "contains_expected" in (folder / "criteria.yaml").read_text()


def test_expected_answers_still_count_once_there_are_criteria(tmp_path):
    folder = write_shop(tmp_path, "skill: shop.md\ncases: [{input: Hi, expected: A warm greeting with the name}]\n")
    drafter = open_drafter(folder)
    drafter.add("Under 40 words")
    drafter.approve()
    assert "expected-output" in Study.load(folder).spec.criteria


def test_a_skill_folder_gets_a_study_and_its_evals_stay(tmp_path):
    folder = tmp_path / "shop"
    (folder / "evals").mkdir(parents=True)
    (folder / "references").mkdir()
    (folder / "SKILL.md").write_text(SKILL)
    (folder / "references/tone.md").write_text("# Tone\n\nCall the customer by name.\n")
    evals = json.dumps(
        {"evals": [{"id": 1, "prompt": "Hi", "assertions": ["Under 300 words", "Does not promise a refund"]}]}
    )
    (folder / "evals/evals.json").write_text(evals)
    drafter = open_drafter(folder, proposer=OSLO)
    review = drafter.draft(cases=1)
    untested = {rule.words: rule.place for rule in review.untested}
    assert untested["Call the customer by name."] == "references/tone.md, line 3"
    assert "Never promise a refund." not in untested
    drafter.approve(exact=[offer.criterion for offer in review.offers])
    spec = Study.load(folder).spec
    assert [[c.argument for c in case.criteria] for case in spec.cases] == [
        [39, 299, "Does not promise a refund"],
        [39, "Is it so?"],
    ]
    assert (folder / "evals/evals.json").read_text() == evals and list(spec.skill.references) == ["references/tone.md"]


COMMENTED = """\
criteria:
  # legal asked for this
  - id: short  # keep
    description: Brief enough  # for the report
    # agreed in May
    max_words: 40  # see ticket
    turns: last
    # more to come

  # no id
  - contains: Hi  # case matters
    ignore_case: no
  - {judge: Is it kind?}  # soft
"""


@pytest.mark.parametrize(
    ("name", "change", "old", "new"),
    [
        ("short", {"text": "30"}, "40", "30"),
        ("short", {"weight": 2}, "    # more to come\n", "    weight: 2\n    # more to come\n"),
        ("contains-hi", {"weight": 2}, "case: no\n", "case: no\n    weight: 2\n"),
        ("is-it-kind", {"weight": 2}, "kind?}", "kind?, weight: 2}"),
    ],
)
def test_only_the_value_that_was_changed_is_written(tmp_path, name, change, old, new):
    folder = write_shop(tmp_path, COMMENTED + STUDY)
    drafter = open_drafter(folder)
    criterion = next(each for each in drafter.criteria() if each.id.startswith(name))
    drafter.change(forms.reworded(criterion, criterion.kind, **{"text": forms.value_text(criterion), **change}))
    drafter.approve()
    assert (folder / "study.yaml").read_text() == COMMENTED.replace(old, new) + STUDY
