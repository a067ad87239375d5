import random

import pytest

import workbench as wb
from tests.analysis.worlds import CRITERIA, SKILL, rewrite_journal, shop, shop_model
from tests.support import scripted
from tests.support.studies import make_study
from workbench.analysis.breakdowns import break_down, over_time
from workbench.analysis.edit_effects import edit_effects
from workbench.analysis.examples import examples, verdicts_in_cell
from workbench.analysis.findings import findings
from workbench.analysis.together import fail_together
from workbench.views.patterns import causes
from workbench.views.trends import what_is_counted


def rates(frame, *keys):
    return frame.set_index(list(keys))["rate"].round(3).to_dict()


def test_criteria_are_ranked_with_counts_and_the_baselines_own_intervals(baseline):
    failures = baseline.failures().set_index("criterion")
    assert (failures.index[0], failures.index[-1]) == ("signs", "order-number")
    counts = failures[["failed", "checks", "failing_cases", "steady_cases"]]
    assert [list(counts.loc[name]) for name in ("short", "thanks")] == [[12, 36, 4, 4], [12, 36, 12, 0]]
    for name, measured in baseline.result["criteria"].items():
        mirrored = [1 - measured["score"], 1 - measured["interval"][1], 1 - measured["interval"][0]]
        assert list(failures.loc[name, ["rate", "low", "high"]]) == pytest.approx(mirrored)
    assert failures["cost"].sum() == pytest.approx(1 - baseline.score)


def test_unscored_is_not_failed_and_a_case_counts_once(tmp_path):
    run = shop(tmp_path).baseline(progress=False)

    def lose_verdicts(events):
        for event in (event for event in events if event["type"] == "sample"):
            event["verdicts"][4]["score"] = None
            if event["case"].startswith("charge") and event["repeat"]:
                event["verdicts"][2]["score"] = None

    rewrite_journal(run, lose_verdicts)
    failures = run.failures().set_index("criterion")
    assert list(failures.loc["short", ["rate", "failed", "checks", "unscored"]]) == pytest.approx([1 / 3, 4, 28, 8])
    assert failures.index[-1] == "signs" and failures["rate"].isna().sum() == 1
    assert "44 checks could not be scored" in repr(run.patterns())


def test_rates_are_of_one_version_and_never_of_trials(improved):
    verdicts, record = improved.verdicts, improved.record
    original, best = (rates(improved.failures(version), "criterion") for version in (None, "best"))
    assert (original["signs"], best["signs"]) == (1, 0)
    confirmed = verdicts[(verdicts["version"] == record.best) & (verdicts["phase"] == "confirm")]
    assert improved.patterns("best").overall["checks"] == len(confirmed) < (verdicts["version"] == record.best).sum()
    assert improved.patterns("all").overall["checks"] == len(verdicts)
    assert "describe no one version" in repr(improved.patterns("all"))


def test_versions_are_compared_on_the_same_cases(improved):
    table = break_down(wb.failure_patterns(improved.folder.parent), "version")
    shared = len(improved.result["confirmed_on"])
    assert 0 < shared < 12
    assert table.totals[["label", "cases"]].values.tolist() == [["original", shared], ["result of search", shared]]
    assert f"{shared} cases that every version ran" in what_is_counted(table)


def test_other_kinds_other_studies_and_no_skill_are_left_out(tmp_path):
    wb.Study(shop(tmp_path / "elsewhere").spec, tmp_path / "runs").baseline("elsewhere", progress=False)
    study = shop(tmp_path)
    study.baseline("quality", no_skill=True, progress=False)
    rewrite_journal(study.baseline("drafts", progress=False), lambda events: events[0].update(kind="draft"))
    patterns = wb.failure_patterns(study.runs_dir, version="all")
    assert (list(patterns.runs["run"]), patterns.overall["outputs"]) == (["quality"], 36)
    assert "Set `study` to see another's" in patterns.notes[0]
    assert list(wb.failure_patterns(study.runs_dir, study=tmp_path / "elsewhere/study").runs["run"]) == ["elsewhere"]


def test_a_study_that_has_moved_finds_its_runs(tmp_path):
    shop(tmp_path).baseline("before", progress=False)
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    assert list(wb.failure_patterns(tmp_path / "runs", study=moved).runs["run"]) == ["before"]


def test_two_definitions_under_one_id_are_never_pooled(tmp_path):
    shop(tmp_path).baseline("strict", progress=False)
    lenient = [criterion | {"max_words": 99} if criterion["id"] == "short" else criterion for criterion in CRITERIA]
    shop(tmp_path, criteria=lenient).baseline("lenient", fresh=True, progress=False)
    patterns = wb.failure_patterns(tmp_path / "runs")
    found = patterns.criteria.set_index("criterion")
    assert found.loc[["short", "short (as in strict)", "thanks"], "failed"].tolist() == [0, 12, 24]
    assert "each definition is counted apart: short." in repr(patterns)
    assert list(over_time(patterns)["changed"]) == ["", "cases or criteria"]


def test_rescored_outputs_count_once(tmp_path):
    shop(tmp_path).baseline("first", progress=False)
    shop(tmp_path, criteria=CRITERIA[:3]).baseline("rescored", progress=False)
    assert wb.failure_patterns(tmp_path / "runs").overall["outputs"] == 36


def test_an_older_skills_failures_show_only_in_the_trends(tmp_path):
    shop(tmp_path).baseline("old", progress=False)
    shop(tmp_path, skill=f"{SKILL}- End with Regards.\n").baseline("new", progress=False)
    patterns = wb.failure_patterns(tmp_path / "runs")
    assert rates(patterns.criteria, "criterion")["signs"] == 0
    assert "count only in the trends" in repr(patterns)
    assert rates(over_time(patterns), "run", "changed") == {("old", ""): 0.4, ("new", "skill"): 0.2}
    assert rates(patterns.where(run="old").criteria, "criterion")["signs"] == 1


def test_models_are_told_apart(tmp_path):
    def terse(messages):
        return "Thank you. 1042. Regards"

    shop(tmp_path).baseline(progress=False)
    shop(tmp_path, model=terse).baseline(progress=False)
    patterns = wb.failure_patterns(tmp_path / "runs")
    assert rates(break_down(patterns, "model").totals, "model") == {"python/reply": 0.4, "python/terse": 0}
    assert patterns.where(model="python/terse").overall["failed"] == 0
    with pytest.raises(wb.WorkbenchError, match="no model `gpt`. Choose from: python/reply, python/terse"):
        patterns.where(model="gpt")


def test_one_model_under_other_settings_is_pooled_only_with_a_note(tmp_path):
    shop(tmp_path).baseline(progress=False)
    run = shop(tmp_path).baseline(progress=False)
    assert not wb.failure_patterns(tmp_path / "runs").notes
    rewrite_journal(run, lambda events: events[0]["fingerprint"].update(references="edited"))
    assert "reference files differ between these runs" in repr(wb.failure_patterns(tmp_path / "runs"))


def test_a_cell_leads_to_its_own_outputs_one_from_each_case_first(baseline):
    patterns = baseline.patterns()
    table = break_down(patterns, "tag")
    by_tag = rates(table.rates, "theme", "tag")
    assert (by_tag["short", "billing"], by_tag["short", "delivery"]) == (1, 0)
    found, total = examples(patterns, verdicts_in_cell(patterns, table, "thanks", "billing"), most=5)
    assert total == 12 and {example.case.id for example in found[:4]} == {f"charge-{n}" for n in range(4)}
    assert [example.sample.verdicts[0].passed for example in found] == [False] * 4 + [True]


def test_rules_carry_the_rate_of_their_checks_and_their_line_in_the_file(tmp_path):
    run = shop(tmp_path, skill=f"---\nname: shop\n---\n{SKILL}").baseline(progress=False)
    rules = run.patterns().rules.set_index("text")
    assert list(rules["rate"].round(2).fillna(-1)) == [-1, 0.33, 0.33, 0.33, 0, -1]
    assert list(rules["matched"].dropna()) == ["stated"] * 3 + ["wording"]
    assert run.record.skill.text.splitlines()[rules["line"]["Never promise a refund."] - 1].endswith("a refund.")
    assert run.patterns().failures_without_rule == (36, 72)


def test_findings_tell_a_missing_rule_a_hard_tag_and_flakiness_apart(baseline):
    found = {finding.theme: finding for finding in findings(baseline.patterns(), most=9)}
    assert list(found)[:2] == ["signs", "short"] and "order-number" not in found
    assert found["signs"].rules.empty
    assert "Cases tagged billing fail it 100% of the time, against 0% for the rest." in causes(found["short"])
    assert "not reliably" in list(causes(found["thanks"]))[-1]
    assert found["short"].reasons["failures"].tolist() == [12]


def test_only_criteria_with_one_cause_fail_together(baseline, tmp_path):
    pairs = fail_together(baseline.patterns())
    assert [{pair.first, pair.second} for pair in pairs.itertuples()] == [{"short", "no-refund"}]
    assert pairs[["both", "cases", "if_failed", "if_passed"]].values.tolist() == [[12, 4, 1, 0]]

    rng, letters = random.Random(0), "ABCDEFGH"
    criteria = [{"id": letter, "contains": letter} for letter in letters]
    model = {"target": lambda messages: " ".join(["-", *(letter for letter in letters if rng.random() < 0.6)])}
    run = make_study(tmp_path, 30, functions=model, criteria=criteria, concurrency=1).baseline(progress=False)
    assert fail_together(run.patterns()).empty


@pytest.mark.parametrize("strategy", ["stepwise", "pooled"])
def test_a_kept_edit_shows_what_it_fixed_and_broke(tmp_path, strategy):
    plain = shop_model()

    def model(messages, schema=None):
        reply = plain(messages, schema)
        return (
            reply.replace("1042", "it") if not schema and scripted.RULES["signs"] in messages[0]["content"] else reply
        )

    criteria = [CRITERIA[1], CRITERIA[3] | {"weight": 0.1}, CRITERIA[4]]
    run = shop(tmp_path, model=model, criteria=criteria, strategy=strategy, budget={"calls": 160}).improve(
        progress=False
    )
    edit = next(name for name, edit in run.record.edits.items() if edit.criterion == "signs")

    def keep_it(events):  # a search refuses an edit that breaks so much
        version = next(e["id"] for e in events if e["type"] == "version" and e["edits"] == [edit])
        events[-1]["result"].update(version=version, verdict="unproven")

    rewrite_journal(run, keep_it)
    outcomes = edit_effects(run.patterns()).set_index("theme")[["outcome", "passes_without", "passes_with"]]
    assert outcomes.loc[["signs", "order-number"]].values.tolist() == [["fixed", 0, 1], ["broke", 1, 0]]
    assert outcomes["outcome"]["no-refund"] == "unchanged"


def test_a_classifier_stuck_on_one_answer_is_named_with_the_rule_that_lists_the_answers(tmp_path):
    cases = [
        {"id": str(n), "input": str(n), "expected": label} for n, label in enumerate(["billing", "login", "bug"] * 4)
    ]
    keys = {"cases": cases, "criteria": [{"id": "right", "contains_expected": True}], "repeats": 1}
    run = shop(tmp_path, skill="Be brief. Pick billing, login or bug.", model=lambda _: "bug", **keys).baseline(
        progress=False
    )
    (finding,) = findings(run.patterns())
    assert list(finding.rules["text"]) == ["Pick billing, login or bug."]
    assert next(causes(finding)) == "8 of 8 failing cases got the same output, “bug”."


def test_a_negated_criterion_is_shown_as_what_it_requires(tmp_path):
    criteria = [{"id": "no-refund", "contains": "refund", "negate": True}]
    run = shop(tmp_path, model=lambda _: "A refund", cases=["a"], criteria=criteria).baseline(progress=False)
    assert findings(run.patterns())[0].wording == "the opposite of: contains: refund"


def test_copies_of_a_case_are_one_cluster_in_a_failure_rates_interval(tmp_path):
    tickets = [f"I was charged twice, ticket {n}." if n < 2 else f"Where is my parcel, ticket {n}?" for n in range(6)]
    found = []
    for copies in (1, 4):
        cases = [{"id": f"{n}-{copy}", "input": text} for n, text in enumerate(tickets) for copy in range(copies)]
        run = shop(tmp_path / str(copies), cases=cases, criteria=[CRITERIA[1]]).baseline(progress=False)
        found.append(run.failures().iloc[0])
    once, copied = found
    assert (once["cases"], copied["cases"]) == (6, 24)
    assert list(copied[["rate", "low", "high"]]) == pytest.approx(list(once[["rate", "low", "high"]]))
