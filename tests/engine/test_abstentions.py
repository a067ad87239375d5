"""The judge's "does not apply" and "cannot tell": no failure, no error, and no way to gain."""

import json

import pytest

from tests.support.studies import SKILL, make_study
from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import Inconclusive
from workbench.domain.samples import Sample, SampleKey, Verdict
from workbench.engine.compare import compare, paired, shuffled

CRITERIA = [{"id": "price", "judge": "If it gives a price, is that right?"}, {"id": "notes", "contains": "Noted"}]
DODGE = "- Be vague."
ANSWERS = {"p": (1.0, None), "f": (0.0, None), "n": (None, "does not apply"), "c": (None, "cannot tell")}


def judge(messages):
    output = messages[-1]["content"].rpartition("<<<OUTPUT")[2]
    words = {"vague": "does not apply", "unsure": "cannot tell", "wrong": "no"}
    answer = next((answer for word, answer in words.items() if word in output), "yes")
    return json.dumps({"q1": {"evidence": "", "reason": "So it is.", "answer": answer}})


def shop(folder, kinds, **keys):
    """Each case is answered as its kind says. Told to be vague, the target is so where it would be wrong."""
    proposals = []

    def target(messages):
        asked = messages[-1]["content"]
        return f"Noted: {asked.replace('wrong', 'vague') if DODGE in messages[0]['content'] else asked}"

    def proposer(messages):
        proposals.append(messages)
        return json.dumps({"edits": [{"criterion": "price", "hypothesis": "Safer.", "find": "", "replace": DODGE}]})

    cases = [{"id": f"c{n}", "input": f"{kind} {n}"} for n, kind in enumerate(kinds)]
    functions = {"target": target, "judge": judge, "proposer": proposer}
    return make_study(folder, cases, functions=functions, **{"criteria": CRITERIA, **keys}), proposals


def side(cells):
    """One case for each word, and one sample for each of its letters."""
    return [
        Sample(SampleKey("v", str(case), repeat), "confirm", 0, None, None, (Verdict("q", score, abstained=why),))
        for case, letters in enumerate(cells.split())
        for repeat, (score, why) in enumerate(map(ANSWERS.get, letters))
    ]


def test_they_are_counted_apart_shown_and_paid_for_once(tmp_path):
    study, _ = shop(tmp_path, ["right", "wrong", "vague", "vague", "vague", "unsure"], repeats=1)
    run = study.baseline(name="once")
    result = run.record.outcome
    assert (result.criteria["price"].score, result.errors, result.unscored_checks) == (0.5, 0, 0)
    assert result.abstained == run.verdicts["abstained"].value_counts().to_dict()
    assert result.abstained == {"does not apply": 3, "cannot tell": 1}
    assert run.samples["unscored"].sum() == 0 and run.samples["failed"].sum() == 1
    assert "does not apply" in run._repr_html_() and "cannot tell" in repr(run)
    assert len(study.baseline(name="once").calls) == len(run.calls) == 12


def test_a_judge_that_decides_nothing_gives_no_score(tmp_path):
    study, _ = shop(tmp_path, ["unsure"] * 8, criteria=CRITERIA[:1])
    for measure in (study.baseline, study.improve):
        with pytest.raises(Inconclusive, match="cannot tell"):
            measure()


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
def test_the_search_does_not_chase_them(tmp_path, strategy):
    study, proposals = shop(tmp_path, ["right", "vague", "unsure"] * 4, strategy=strategy, budget={"calls": 200})
    assert study.improve().record.stopped == "perfect" and not proposals


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
def test_the_search_does_not_keep_an_edit_that_dodges(tmp_path, strategy):
    study, _ = shop(tmp_path, ["right", "wrong"] * 8, strategy=strategy, budget={"calls": 250})
    run = study.improve()
    assert run.verdicts["abstained"].notna().any(), "the edit was never tried"
    assert run.verdict == "no_gain" and "kept" not in set(run.edits["status"])


def test_verify_gives_a_dodge_no_lift_and_no_pass_of_a_minimum(tmp_path):
    kinds = ["right", "wrong"] * 3 + ["vague"]
    shop(tmp_path, kinds)[0].baseline(name="then")
    assert shop(tmp_path, kinds)[0].verify("then", min_pass_rate=0.75).record.outcome.passed
    (tmp_path / "study" / "notes.md").write_text(f"{SKILL}{DODGE}\n")
    study, _ = shop(tmp_path, kinds)
    assert study.verify("then").record.outcome.lift == 0
    with pytest.raises(Inconclusive, match="left out"):
        study.verify("then", min_pass_rate=0.9)


def test_compare_does_not_call_a_dodge_better(tmp_path):
    study, _ = shop(tmp_path, ["right", "wrong"] * 6)
    (tmp_path / "vague.md").write_text(f"{SKILL}{DODGE}\n")
    result = study.compare(tmp_path / "study" / "notes.md", tmp_path / "vague.md").result
    assert result["abstained"] and (result["verdict"], result["lift"], result["rose"]) == ("unclear", 0, [])


@pytest.mark.parametrize("test", [paired(), shuffled(0)])
@pytest.mark.parametrize(
    ("before", "after", "start", "lift"),
    [
        ("pf pf", "pn pc", 0.5, 0),  # dodges only where it would fail
        ("ff ff", "pp nn", 0, 0.5),  # the dodge does not enlarge a true gain
        ("pp pp", "pp nn", 1, -0.5),
        ("pp nn", "pp pp", 1, 0),  # raising an easy question is no gain either
        ("pp nn", "pp ff", 1, -0.5),
        ("ff nn", "pp nn", 0, 1),
    ],
)
def test_a_lift_needs_both_more_passes_and_fewer_failures(test, before, after, start, lift):
    cases = {str(n): Case(str(n), str(n), (Criterion("q", "judge", "?"),)) for n in range(2)}
    comparison = compare(side(before), side(after), cases, test)
    for changes in (comparison.measured, comparison.at_worst):
        assert (changes.score.before, changes.score.lift, changes.criteria["q"].lift) == (start, lift, lift)
