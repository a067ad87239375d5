import asyncio
import json
from dataclasses import replace

import pytest

from benchmarks.arena import product
from tests.support import scripted, worlds
from tests.support.studies import CRITERIA, SKILL, make_study
from workbench.domain.calls import Call
from workbench.domain.events import Planned, Started
from workbench.domain.samples import SampleKey
from workbench.engine.split import held_out_cases
from workbench.store.journal import EventReader
from workbench.store.live_record import LiveRecord
from workbench.store.record import sample_scope


def offering(*edits):
    """A proposer that offers all of these (criterion, find, replace) whose text to find is in its prompt."""

    def propose(messages, schema):
        fields = ("criterion", "find", "replace")
        usable = [dict(zip(fields, edit, strict=True)) for edit in edits if edit[1] in messages[-1]["content"]]
        return json.dumps({"edits": [edit | {"hypothesis": "It may help."} for edit in reversed(usable)]})

    return propose


def improve(tmp_path, *edits, target=scripted.target, cases=10, **keys):
    study = make_study(tmp_path, cases, functions={"target": target, "proposer": offering(*edits)}, **keys)
    return study.improve(progress=False)


def decisions(run):
    return {run.record.edits[name].replace: decision for name, decision in run.record.decisions.items()}


def test_each_edit_gets_its_own_decision_and_effect(tmp_path):
    def target(messages):
        return scripted.target(messages).replace("Noted", "Seen" if "Vary" in messages[0]["content"] else "Noted")

    run = improve(
        tmp_path, *(("greets", "", line) for line in ("- Start with Hello.", "- Vary.", "- Smile.")), target=target
    )
    good, bad, idle = (decisions(run)[line] for line in ("- Start with Hello.", "- Vary.", "- Smile."))
    assert (good.status, bad.status) == ("kept", "discarded")
    assert (good.effect, bad.effect, idle.effect) == pytest.approx((1 / 3, -1 / 3, 0), abs=0.07)
    assert bad.high < 0 < good.low
    assert run.saved.read_text() == f"{SKILL}- Start with Hello.\n"


def test_a_revision_that_cures_everything_ends_the_search_early(tmp_path):
    run = improve(tmp_path, *((name, "", rule) for name, rule in scripted.RULES.items()), cases=40)
    searched = run.samples.query("phase == 'search'")
    assert (run.verdict, run.result["stopped"]) == ("improved", "perfect")
    assert searched.version.nunique() == 2 and len(searched) == 3 * searched.case.nunique()


def test_the_proposer_is_told_which_failures_are_from_an_earlier_version(tmp_path):
    prompts, greets = [], scripted.RULES["greets"]

    def propose(messages, schema):
        prompts.append(messages[-1]["content"])
        return offering(("greets", "", greets))(messages, schema)

    make_study(tmp_path, 10, functions={"target": scripted.target, "proposer": propose}).improve(progress=False)
    cured = [prompt for prompt in prompts if greets in prompt.partition("# Criteria")[0]]
    samples = [sample for prompt in cured for sample in prompt.partition("# Passing")[0].split("\nSample ")[1:]]
    assert "earlier version" not in prompts[0] and any("earlier version" in sample for sample in samples)
    assert all(("earlier version" in sample) == ("Failed greets" in sample) for sample in samples)


def test_of_two_rewordings_of_one_line_the_better_is_kept(tmp_path):
    one, both = scripted.RULES["greets"], "\n".join(scripted.RULES.values())
    run = improve(
        tmp_path,
        ("greets", "- Repeat the request.", one),
        ("greets", "- Repeat the request.", both),
        criteria=[*CRITERIA, {"id": "never", "contains": "unreachable"}],
    )
    assert run.saved.read_text() == SKILL.replace("- Repeat the request.", both)
    assert decisions(run)[one].reason == "a better edit changes the same text"


def test_an_edit_that_loses_to_one_of_the_same_idea_is_told_so(tmp_path):
    weak = f"Keep every note warm, polite, friendly and personal.\n{scripted.RULES['greets']}"
    strong = f"{weak}\n{scripted.RULES['signs']}"
    run = improve(
        tmp_path,
        first_edits=[{"replace": text, "criterion": "greets"} for text in (weak, strong)],
        criteria=[*CRITERIA, {"id": "never", "contains": "unreachable"}],
    )
    assert decisions(run)[strong].status == "kept"
    assert decisions(run)[weak].reason == "a better edit says the same"


def test_a_later_edit_can_reword_a_line_that_an_earlier_one_added(tmp_path):
    added = "- Start with Hello. Then stop."
    run = improve(tmp_path, ("greets", "", added), ("signs", "Then stop.", "- End with Regards."))
    assert run.saved.read_text() == f"{SKILL}- Start with Hello. - End with Regards.\n"


def test_a_harmful_rule_is_deleted(tmp_path):
    def target(messages):
        return scripted.target(messages) + " Hello" * ("Repeat" not in messages[0]["content"])

    run = improve(tmp_path, ("greets", "- Repeat the request.", ""), target=target)
    assert (run.verdict, "Repeat" in run.saved.read_text()) == ("improved", False)


def test_with_nothing_held_out_curing_one_cases_own_criterion_counts(tmp_path):
    words = ["Hello", "Noted", "request"]
    cases = [{"id": w, "input": "request", "criteria": [{"id": w.lower(), "contains": w}]} for w in words]
    run = improve(tmp_path, ("hello", "", scripted.RULES["greets"]), cases=cases, criteria=[])
    assert (run.verdict, run.result["held_out"]) == ("improved", False)
    assert run.lift == pytest.approx(1 / 3)


def test_no_sample_outgrows_max_growth(tmp_path):
    record = product.make_study(worlds.world(), tmp_path, max_growth=200, budget={"calls": 150}).improve().record
    sizes = [len(record.text_at(version)) for version in record.versions]
    assert 120 < max(sizes) - min(sizes) <= 200


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"stop": {"target": 0.55}}, "target"),
        ({"stop": {"discards": 2}}, "discards"),
        ({"budget": {"rounds": 2}}, "rounds"),
    ],
)
def test_stop_rules_end_the_search_early(tmp_path, keys, rule):
    result = (
        product.make_study(worlds.world(harms=0.9 if rule == "discards" else 0.15, harm=(2, 3)), tmp_path, **keys)
        .improve(progress=False)
        .result
    )
    assert result["stopped"] == rule
    assert result["calls"] < 280


def test_a_plateau_ends_a_search_that_finds_nothing(tmp_path):
    study = product.make_study(worlds.world(helps=0, narrow=0), tmp_path, stop={"plateau": 2})
    assert study.improve(progress=False).result["stopped"] == "plateau"


def test_after_a_failed_confirmation_only_untouched_cases_confirm(tmp_path):
    """The first cure works for the search cases alone. The second is offered once a held-out failure is seen."""

    def target(messages):
        skill, case = messages[0]["content"], f"c{messages[-1]['content'].split()[1]}"
        return "Hello" if "Always" in skill or ("Mostly" in skill and case not in held_out) else f"Missed {case}."

    def proposer(messages, schema):
        informed = any(f"Missed {case}." in messages[-1]["content"] for case in held_out)
        return offering(("greets", "", "- Always greet." if informed else "- Mostly greet."))(messages, schema)

    criteria, functions = [{"id": "greets", "contains": "Hello"}], {"target": target, "proposer": proposer}
    study = make_study(tmp_path, 200, criteria=criteria, functions=functions, budget={"calls": 500})
    held_out = set(held_out_cases(study.spec))
    run = study.improve("twice", progress=False)
    released = held_out - set(run.record.holdout)
    searched = {sample.key.case for sample in run.record.select("search")}
    assert (run.verdict, run.lift, "Always" in run.diff) == ("improved", 1, True)
    assert released & searched
    assert set(run.result["confirmed_on"]) <= held_out - released - searched
    assert study.improve("twice", progress=False).result == run.result


def test_a_case_that_a_first_edit_was_written_for_is_never_held_out(tmp_path):
    cases = [{"id": f"c{n}", "input": f"request {n}", "tags": ["real-failure"] * (n < 3)} for n in range(6)]
    assert sorted(held_out_cases(make_study(tmp_path, cases).spec)) == ["c3", "c4", "c5"]


def test_a_cure_for_the_only_failing_search_case_goes_to_the_confirmation(tmp_path):
    held_out = held_out_cases(make_study(tmp_path, 6).spec)
    greeted = {*held_out, min({f"c{n}" for n in range(6)} - set(held_out))}
    checks = [{"id": "notes", "contains": "Noted"}], [{"id": "greets", "contains": "Hello"}]
    cases = [{"id": f"c{n}", "input": f"request {n}", "criteria": checks[f"c{n}" in greeted]} for n in range(6)]
    run = improve(tmp_path, ("greets", "", scripted.RULES["greets"]), cases=cases, criteria=[])
    assert (run.verdict, run.lift, run.result["stopped"]) == ("improved", 1, "perfect")
    assert run.record.decisions.popitem()[1].low > 0


def test_a_version_that_always_fails_one_case_is_never_scored_as_perfect(tmp_path):
    def target(messages):
        return "" if messages[-1]["content"].endswith("0") else "Hello Noted Regards"

    run = improve(tmp_path, ("greets", "", "- Smile."), target=target, cases=3, budget={"calls": 150})
    assert [past.score for past in run.record.rounds] == pytest.approx([2 / 3] * len(run.record.rounds), abs=0.2)


@pytest.mark.parametrize("strategy", ["stepwise", "pooled"])
def test_gains_are_confirmed_when_the_proposer_then_breaks_down(tmp_path, strategy):
    replies = iter([offering(("greets", "", scripted.RULES["greets"]))])

    def proposer(messages, schema):
        return next(replies, lambda *_: "Good question.")(messages, schema)

    result = make_study(tmp_path, strategy=strategy, functions={"proposer": proposer}).improve(progress=False).result
    assert (result["verdict"], result["stopped"]) == ("improved", "proposer_failed")


def test_a_version_saved_as_unproven_is_relabelled_when_it_fails_its_confirmation(tmp_path):
    async def target(messages):
        if f"c{messages[-1]['content'].split()[1]}" not in held_out:
            return scripted.target(messages)
        if jobs:
            jobs[0].stop()
            jobs.pop().stop()
            await asyncio.sleep(60)
        return "Noted"

    study = make_study(tmp_path, functions={"target": target, "proposer": scripted.proposer}, concurrency=1)
    held_out, jobs = held_out_cases(study.spec), []
    jobs.append(job := study.start_improve("twice"))
    diff = job.wait().saved.with_suffix(".diff")
    assert "unproven" in diff.read_text()
    assert study.improve("twice", progress=False).saved is None
    assert "no_gain" in diff.read_text()


def test_a_confirmation_sample_that_the_budget_cut_short_counts_as_unscored(tmp_path):
    study = make_study(tmp_path, budget={"calls": 100})
    whole = study.improve("cut", progress=False)
    call = next(event for event in EventReader(whole.folder) if isinstance(event, Call))
    keys = [SampleKey(whole.result["version"], case, n) for case in whole.record.holdout for n in range(100, 110)]
    with LiveRecord(whole.folder) as record:
        record.log(Started(record.settings))
        record.log(Planned("confirm", len(record.rounds), tuple(keys)))
        for key in keys:
            record.log(replace(call, scope=sample_scope(key)))
    assert (whole.verdict, study.improve("cut", progress=False).verdict) == ("improved", "no_gain")


def test_an_edit_that_helps_alone_but_harms_beside_a_far_better_one_is_usually_left_out(tmp_path):
    def target(messages):
        skill, case = messages[0]["content"], int(messages[-1]["content"].split()[1])
        form, hint = "Use the form." in skill, "Take the hint." in skill
        right = case % 10 < {(0, 0): 1, (0, 1): 8, (1, 0): 9, (1, 1): 7}[form, hint]
        return "Hello " * form + "Noted" * right

    criteria = [{"id": "greets", "contains": "Hello"}, {"id": "notes", "contains": "Noted", "weight": 2}]
    edits = ("greets", "", "- Use the form."), ("notes", "", "- Take the hint.")
    keys = {"target": target, "cases": 100, "criteria": criteria, "budget": {"calls": 200}}
    saved = [improve(tmp_path / str(seed), *edits, seed=seed, **keys).saved.read_text() for seed in range(8)]
    assert saved.count(f"{SKILL}- Use the form.\n") >= 5


def test_edits_for_criteria_that_one_case_each_has_are_kept_on_thin_evidence(tmp_path):
    def lift(seed):
        world = worlds.world(seed, cases=10)
        cases = [
            {"input": text, "criteria": [{"id": f"{name}-{n}", "contains": f"{name}:ok"} for name in world.criteria]}
            for n, text in enumerate(world.cases)
        ]
        run = product.make_study(world, tmp_path / str(seed), cases=cases).improve(progress=False)
        return world.true_change(run.saved.read_text()).mean() if run.saved else 0

    assert sum(map(lift, range(4))) / 4 > 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_version_is_not_scored_as_perfect_before_it_meets_the_cases_that_the_original_failed(tmp_path, seed):
    def target(messages):
        cured = "Smile" in messages[0]["content"] or case_number(messages) % 2
        return "Hello" if cured and case_number(messages) != hopeless else "No."

    def case_number(messages):
        return int(messages[-1]["content"].split()[1])

    keys = {"cases": 100, "criteria": [{"id": "greets", "contains": "Hello"}], "seed": seed}
    hopeless = None
    first = improve(tmp_path / "first", ("greets", "", "- Smile."), target=target, **keys)
    hopeless = int(first.record.select("search", round=0)[0].key.case[1:])
    run = improve(tmp_path / "again", ("greets", "", "- Smile."), target=target, **keys)
    assert (first.result["stopped"], max(past.score for past in run.record.rounds) < 1) == ("perfect", True)


@pytest.mark.parametrize("seed", [9, 22, 35, 41])
def test_an_edit_that_cures_a_rare_failure_is_kept_and_not_credited_to_the_original(tmp_path, seed):
    def target(messages):
        rare = int(messages[-1]["content"].split()[1]) % 25 == 0
        return "No." if rare and "Smile" not in messages[0]["content"] else "Hello"

    keys = {"cases": 50, "criteria": [{"id": "greets", "contains": "Hello"}], "seed": seed}
    record = improve(tmp_path, ("greets", "", "- Smile."), target=target, **keys).record
    original = record.select("search", version=record.skill.version)
    assert any(sample.verdicts[0].passed is False for sample in original)
    assert "Smile" in record.text_at(record.best)
