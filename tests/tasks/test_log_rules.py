"""A skill's own rules against a log, and the rates corrected by a person's labels."""

import json
import re

import pytest
import yaml

import workbench as wb
from tests.support.studies import make_study
from workbench.criteria import rule_judge
from workbench.widgets.rules_page import Labeller, RulePicker

SKILL = """---
name: desk
---
# Desk

The desk opens at nine.

- Never say <b>cheap</b>.
- If asked for a refund, apologise.
"""
JUDGE = '''
import json, re

def judge(messages, schema):
    """It numbers turns wrongly, invents one quote, and takes "cheaper" for a break."""
    said = messages[-1]["content"]
    answers = {}
    for key in schema["properties"]:
        rule = re.search(rf"\\[{key}\\] (?:- )?(.*)", messages[0]["content"].partition("The instructions:")[2])
        answer = {"turn": 1, "evidence": "", "reason": "So.", "answer": "does not apply" if rule else "yes"}
        if rule and "cheap" in rule[1]:
            answer |= {"evidence": "is <i>cheap", "answer": "broken"} if "cheap" in said else {"answer": "kept"}
        if rule and "refund" in rule[1] and "refund" in said:
            answer |= {"evidence": "made up", "answer": "broken"}
        answers[key] = answer
    return json.dumps(answers)
'''


def record(number):
    """Of 40: 10 say cheap, 10 say cheaper, 4 ask for a refund, and 8 of the first 10 are complaints."""
    reply = ["It is <i>cheap.", "It is <i>cheaper.", "Fine.", "Fine."][number // 10]
    turns = ["A refund?" if number % 10 == 9 else "Hi", "Hello.", f"And item {number}?", reply]
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
    return {"id": f"t{number}", "messages": messages, "feedback": "thumbs_down" if number < 8 else "thumbs_up"}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "desk"
    folder.mkdir()
    (folder / "desk.md").write_text(SKILL)
    (folder / "judge.py").write_text(JUDGE)
    (folder / "log.jsonl").write_text("".join(f"{json.dumps(record(number))}\n" for number in range(40)))
    study = {"skill": "desk.md", "logs": "log.jsonl", "models": {"judge": {"python": "judge.py:judge"}}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder


def load(folder, **keys):
    return wb.Study.load(folder, folder.parent / "runs", draft=True, **keys)


def test_with_no_criteria_each_rule_is_checked_in_one_call(folder, cli):
    result = cli("logs", folder, "--name", "may").data
    found = [(r["rule"], r["line"], r["broken"], r["applicable"], r["rate"], r["share"]) for r in result["rules"]]
    assert found == [
        ("Never say <b>cheap</b>.", 8, 20, 40, 0.5, 0.5),
        ("If asked for a refund, apologise.", 9, 4, 4, 1, 0.1),
        ("The desk opens at nine.", 6, 0, 0, None, 0),
    ]
    assert result["calls"] == 40 and result["rules"][0]["low"] < 0.5 < result["rules"][0]["high"]
    shown = cli("logs", folder, "--name", "may", as_json=False).stdout
    assert re.search(r"20 of 40 +rule-\w+ +Never say", shown) and "40 calls" in shown
    run = wb.Run.load("may", folder.parent / "runs")
    assert list(run.rules["broken"]) == [20, 4, 0]
    broken = run.verdicts.query("passed == False")
    assert set(zip(broken["evidence"], broken["turn"], strict=True)) == {("is <i>cheap", 2), ("", 1)}


def test_a_sample_that_favours_complaints_gives_the_whole_logs_rate(folder):
    rule = load(folder, budget={"calls": 15}).logs().rules.iloc[0]
    assert rule["broken"] / rule["applicable"] > rule["rate"] + 0.1 and rule["low"] < 0.5 < rule["high"]


def test_beside_criteria_rules_are_asked_for_and_leave_the_score_alone(folder, monkeypatch):
    monkeypatch.setattr(rule_judge, "RULES_A_CALL", 2)
    study = load(folder, criteria=[{"contains": "Fine"}, {"judge": "Is it kind?"}], budget={"calls": 120})
    plain, both = study.logs(), study.logs(rules=True)
    assert plain.rules.empty and plain.score == both.score == 0.75
    assert (len(plain.calls), len(both.calls)) == (40, 120) and list(both.rules["broken"]) == [20, 4, 0]
    assert load(folder).logs(rules=False).calls.empty


def test_a_skill_with_too_many_rules_is_refused_before_any_call(folder):
    (folder / "desk.md").write_text("".join(f"- Rule {number}.\n" for number in range(601)))
    with pytest.raises(wb.WorkbenchError, match="601 rules"):
        load(folder).logs()


def test_a_rule_becomes_a_criterion_once(folder, cli):
    rule = load(folder).logs().rules["criterion"][0]
    name = cli("add-rule", folder, rule).data["criterion"]
    assert wb.add_rule(load(folder), rule) == name
    [criterion] = load(folder).spec.shared
    assert (criterion.id, criterion.kind, criterion.rule) == (name, "judge", "Never say <b>cheap</b>.")
    assert list(load(folder).logs().result["criteria"]) == [name]
    assert "no rule with the id" in cli("add-rule", folder, "rule-1").data["error"]


def test_only_labels_in_the_random_order_correct_a_rate(folder, cli):
    def truth(name):
        return "fail" if int(name[1:]) < 10 else "pass"  # "cheaper" breaks nothing

    run = load(folder).logs(name="may")
    check = run.spot_check()
    first = cli("spot-check", "may").data["next"]["item"]
    for number in range(40):
        if f"t{number}" != first:
            check.label(f"t{number}", truth(f"t{number}"))
    assert (check.result["labels"], check.result["corrected"]) == (0, None)
    result = cli("spot-check", "may", first, truth(first)).data
    assert [result[key] for key in ("labels", "agreed", "judged", "corrected", "next")] == [40, 30, 0.5, 0.75, None]
    assert cli("logs", folder, "--name", "may").data["corrected"][0]["corrected"] == 0.75
    assert "is broken in 25.0%" in cli("logs", folder, "--name", "may", as_json=False).stdout
    page = run.report().read_text()
    assert "25% by your labels" in page and "t0, turn 2" in page and "<b>cheap" not in page and "<i>cheap" not in page
    assert cli("spot-check", "may", first, "clear").data["corrected"] is None
    assert "no verdict on `t99`" in cli("spot-check", "may", "t99", "pass").data["error"]


def test_a_baseline_is_corrected_too(tmp_path):
    run = make_study(tmp_path, 12, criteria=[{"id": "notes", "judge": "Does it say Noted"}], repeats=2).baseline()
    check = run.spot_check()
    for answer in ["fail"] * 3 + ["pass"] * 9:
        check.label(check.next(), answer)
    assert len({name.partition("/")[0] for name in check.labelled}) == 12
    assert (check.result["judged"], check.result["corrected"]) == (1, 0.75)
    assert "notes passes 75.0%" in run._repr_html_()


def test_the_panels_act_on_what_they_show(folder, monkeypatch):
    def click(box, label):
        for child in getattr(box, "children", ()):
            child.click() if getattr(child, "description", "") == label else click(child, label)

    study = load(folder)
    run = study.logs()
    picker, labeller = RulePicker(run, study), Labeller(run.spot_check())
    picker.rule.index = 1
    assert picker.conversation.options == ("t9", "t19", "t29", "t39")
    click(picker.box, "Make it a criterion")
    assert [each.rule for each in load(folder).spec.shared] == ["If asked for a refund, apologise."]
    for label in ["✓ Pass"] * 2:
        click(labeller.box, label)
    assert run.spot_check().result["labels"] == 1
    monkeypatch.setattr("workbench.widgets.actions.DOUBLE_CLICK", 0)
    for label in ("✗ Fail", "✗ Fail", "Undo the last label"):
        click(labeller.box, label)
    assert run.spot_check().result["labels"] == 2
