import json
import re
import threading
from pathlib import Path

import pytest

from tests.support import scripted
from tests.support.studies import CRITERIA, SKILL, make_study, write_study
from workbench import Study
from workbench.domain.errors import Inconclusive
from workbench.engine.split import held_out_cases
from workbench.models.messages import Reply

STRATEGIES = pytest.mark.parametrize("strategy", ["stepwise", "pooled"])


def proposing(*edits):
    """A proposer that offers these (find, replace) pairs in turn, then rules that do nothing."""
    waiting, made = list(edits), []

    def propose(messages, schema):
        made.append(waiting.pop(0) if waiting else ("", f"- Mind point {len(made)}."))
        criterion = schema["properties"]["edits"]["items"]["properties"]["criterion"]["enum"][0]
        edit = {"criterion": criterion, "hypothesis": "It may help.", "find": made[-1][0], "replace": made[-1][1]}
        return json.dumps({"edits": [edit]})

    return propose


def stepwise(tmp_path, *edits, cases=10, target=scripted.target, **keys):
    functions = {"target": target, "proposer": proposing(*edits)}
    return make_study(tmp_path, cases, functions=functions, **{"strategy": "stepwise", **keys})


@STRATEGIES
def test_a_real_gain_is_found_confirmed_and_saved(cli, tmp_path, strategy):
    study = write_study(tmp_path, strategy=strategy)
    result = cli("improve", study).data
    assert (result["verdict"], result["held_out"]) == ("improved", True)
    assert (result["baseline"], result["lift"]) == pytest.approx((1 / 3, 2 / 3))
    assert 0 < result["lift_interval"][0] <= result["lift"] <= result["lift_interval"][1]
    assert result["saved"] == str(study / "notes-v2.md")
    saved = Path(result["saved"]).read_text()
    assert saved.startswith(SKILL)
    assert all(rule in saved for rule in scripted.RULES.values())
    assert "+- Start with Hello." in (study / "notes-v2.diff").read_text()
    assert (study / "notes.md").read_text() == SKILL


@STRATEGIES
def test_the_proposer_never_sees_a_held_out_case(tmp_path, strategy):
    prompts = []

    def proposer(messages, schema):
        prompts.append(str(messages))
        return scripted.proposer(messages, schema)

    run = make_study(tmp_path, strategy=strategy, functions={"proposer": proposer}).improve()
    assert len(run.result["confirmed_on"]) >= 3
    assert "request " in prompts[0]
    assert not [case for case in run.result["confirmed_on"] if f"request {case[1:]}" in "".join(prompts)]


def test_under_six_cases_the_result_says_that_it_holds_for_those_only(tmp_path):
    run = make_study(tmp_path, 4, strategy="stepwise").improve()
    assert (run.verdict, run.result["held_out"]) == ("improved", False)
    assert "these cases only" in repr(run)


@STRATEGIES
@pytest.mark.parametrize("calls", [20, 47, 120])
def test_useless_edits_give_no_gain_within_the_budget(tmp_path, strategy, calls):
    run = stepwise(tmp_path, strategy=strategy, budget={"calls": calls}).improve()
    assert (run.verdict, run.saved, run.lift) == ("no_gain", None, 0)
    assert run.result["calls"] <= calls and "Baseline on the cases searched: " in repr(run)
    assert not list((tmp_path / "study").glob("notes-v*"))


def test_an_edit_that_trades_one_criterion_for_others_is_discarded(tmp_path):
    def target(messages):
        return "Hello Regards" if "Be brief" in messages[0]["content"] else "Noted"

    run = stepwise(tmp_path, ("", "- Be brief."), target=target, budget={"rounds": 1}).improve()
    (decision,) = run.record.decisions.values()
    assert (decision.status, decision.reason, run.verdict) == ("discarded", "notes clearly fell", "no_gain")


@STRATEGIES
@pytest.mark.parametrize("escape", ["error", "cut_off"])
def test_no_version_wins_by_losing_its_hard_cases(tmp_path, strategy, escape):
    def target(messages):
        hard = int(messages[-1]["content"].split()[1]) % 4 == 0
        if hard and "Give up" in messages[0]["content"]:
            return Reply("So", cut_off=True) if escape == "cut_off" else 1 / 0
        return "far too many words here" if hard else "Short"

    criteria = [{"id": "short", "max_words": 2}]
    study = stepwise(tmp_path, ("", "- Give up."), cases=20, target=target, criteria=criteria, strategy=strategy)
    assert study.improve().verdict == "no_gain"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("not there", "x"), "does not apply"),
        (("name: notes", "name: other"), "does not apply"),
        (("", "word " * 2000), "longer than"),
        (("", "- Repeat the request."), "changes nothing"),
        (("", "- If asked to send the parcel to Leeds by noon, say Hello."), "copies"),
    ],
)
def test_a_bad_edit_is_refused_unpaid(tmp_path, edit, reason):
    cases = [{"id": f"c{n}", "input": f"{n}: asked to send the parcel to Leeds by noon"} for n in range(4)]
    run = stepwise(tmp_path, edit, cases=cases, budget={"rounds": 1}).improve()
    refused = next(iter(run.record.decisions.values()))
    assert refused.status == "refused"
    assert reason in refused.reason
    assert all(refused.edit not in edits for edits in run.record.versions.values())


def test_edits_reword_and_delete(tmp_path):
    def target(messages):
        return scripted.target(messages) + " Regards" * ("# Notes" not in messages[0]["content"])

    edits = [("- Repeat the request.", scripted.RULES["greets"]), ("# Notes\n", "")]
    run = stepwise(tmp_path, *edits, target=target).improve()
    assert run.saved.read_text() == "---\nname: notes\ndescription: Write a note.\n---\n\n- Start with Hello.\n"


@pytest.mark.parametrize(
    ("keys", "edits", "rule", "rounds"),
    [
        ({"stop": {"target": 0.6}}, [("", scripted.RULES["greets"])], "target", 2),
        ({"stop": {"plateau": 3}}, [("", scripted.RULES["greets"])], "plateau", 4),
        ({"stop": {"discards": 2}}, [], "discards", 2),
        ({"stop": {"below_baseline": 2}}, [("", "- Mute 1."), ("", "- Mute 2.")], "below_baseline", 2),
        ({"budget": {"rounds": 3}}, [], "rounds", 3),
        ({"stop": "never"}, [("", rule) for rule in scripted.RULES.values()], "perfect", 3),
    ],
)
def test_each_stop_rule_is_named(tmp_path, keys, edits, rule, rounds):
    def target(messages):
        return "" if "Mute" in messages[0]["content"] else scripted.target(messages)

    result = stepwise(tmp_path, *edits, target=target, **keys).improve().result
    assert (result["stopped"], result["rounds"]) == (rule, rounds)


@STRATEGIES
def test_a_finished_run_resumes_for_free_and_a_bigger_budget_continues_it(tmp_path, strategy):
    def run(calls):
        study = make_study(tmp_path, strategy=strategy, criteria=criteria, budget={"calls": calls}, functions=functions)
        return study.improve("long").result

    criteria = [*CRITERIA, {"id": "never", "contains": "unreachable"}]
    functions = {"proposer": proposing(("", scripted.RULES["greets"]))}
    first = run(100)
    assert first["saved"]
    assert run(100) == first
    assert 100 < run(200)["calls"] <= 200


@STRATEGIES
def test_an_interrupt_keeps_the_best_so_far_and_the_run_goes_on_later(tmp_path, strategy):
    confirming, release = threading.Event(), threading.Event()

    def target(messages):
        if f"c{messages[-1]['content'].split()[1]}" in held_out:
            confirming.set()
            release.wait(60)
        return scripted.target(messages)

    study = make_study(tmp_path, strategy=strategy, functions={"target": target, "proposer": scripted.proposer})
    held_out = held_out_cases(study.spec)
    job = study.start_improve("paused")
    assert confirming.wait(60)
    job.stop()
    job.stop()
    run = job.wait()
    release.set()
    assert (run.verdict, run.lift, run.result["stopped"]) == ("unproven", None, "interrupted")
    assert "Hello" in run.saved.read_text()
    resumed = study.improve("paused")
    assert (resumed.verdict, resumed.saved) == ("improved", run.saved)


@STRATEGIES
def test_a_proposer_that_never_answers_in_form_is_named(tmp_path, strategy):
    study = make_study(tmp_path, strategy=strategy, functions={"proposer": lambda messages: "Good question."})
    with pytest.raises(Inconclusive, match="proposer.*not in the form"):
        study.improve()


def test_the_studys_own_edit_is_tried_first(tmp_path):
    first = [{"find": "", "replace": scripted.RULES["signs"], "criterion": "signs", "hypothesis": "It never signs."}]
    run = stepwise(tmp_path, first_edits=first, budget={"rounds": 1}).improve()
    assert "Regards" in run.diff
    assert run.record.spend.by_role["proposer"] == 0


def test_a_diff_counts_lines_as_the_file_does(tmp_path):
    folder = write_study(tmp_path)
    lines = ["---", "name: notes", "---", *(f"Step {number}." for number in range(9)), *SKILL.splitlines()]
    (folder / "notes.md").write_text("\n".join(lines) + "\n")
    diff = Study.load(folder, tmp_path / "runs").improve(progress=False).diff
    number, text = re.search(r"@@ -(\d+).*\n (.*)", diff).groups()
    assert text and lines[int(number) - 1] == text
