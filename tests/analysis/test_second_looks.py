"""What the analysis says once there is a second model, a changed criterion, a failed run or an audit."""

import json
import shutil

import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure

import workbench as wb
from tests.analysis.worlds import CRITERIA, NASTY, shop
from tests.support.studies import make_study, write_study
from workbench.analysis.findings import findings
from workbench.views.patterns import causes
from workbench.views.tables import table
from workbench.widgets.explorer import Explorer

OTHER = {"python": "other.py:reply"}


def flawless(messages):
    return "Thank you. 1042. Regards"


def found(tmp_path, **choices):
    return wb.failure_patterns(tmp_path / "runs", **choices)


def shaded(patterns):
    return patterns.rules.dropna(subset="rate").set_index("text")["matched"].to_dict()


@pytest.mark.parametrize(
    ("check", "rule"),
    [
        ({"not_contains": "refund"}, "Never promise a refund."),
        ({"banned_words": ["voucher", "refunds"]}, "Never promise a refund."),
        ({"contains": "refund", "negate": True}, "Never promise a refund."),
        ({"contains": "refund"}, "A refund takes five days."),
        ({"not_contains": "days"}, None),
    ],
)
def test_a_check_for_one_word_finds_the_rule_that_asks_for_or_forbids_it(tmp_path, check, rule):
    skill = "- A refund takes five days.\n- Never promise a refund.\n- Be brief.\n"
    run = shop(tmp_path, skill=skill, criteria=[check | {"id": "x"}], repeats=1).baseline(progress=False)
    assert list(shaded(run.patterns())) == [rule] * bool(rule)


def test_a_rule_named_after_the_run_is_shaded_at_once(tmp_path):
    run = shop(tmp_path, criteria=[CRITERIA[4]], repeats=1).baseline(progress=False)
    assert shaded(run.patterns()) == {}
    shop(tmp_path, criteria=[CRITERIA[4] | {"rule": "Write in British English"}])
    assert shaded(run.patterns()) == {"Write in British English.": "stated"}
    (tmp_path / "study/study.yaml").write_text("criteria: [")
    assert shaded(run.patterns()) == {}


def test_a_second_model_hides_no_version(tmp_path):
    run = shop(tmp_path, strategy="stepwise", stop={"target": 0.7}).improve("search", progress=False)
    shop(tmp_path, model=flawless).baseline(progress=False)
    best = found(tmp_path, version="best")
    assert best.shown_version == run.record.best != run.record.skill.version and "run search ended" in best.scope
    cells = wb.failure_cells(found(tmp_path), by="version")
    assert set(cells["version"]) == {"original", "result of search"} and "python/reply only" in cells.attrs["note"]
    explorer = Explorer(found(tmp_path))
    explorer.filters["version"].value = "best"
    assert "result of search" in explorer.outputs.value


def test_one_model_that_always_fails_and_one_that_never_does_are_not_one_flaky_model(tmp_path):
    for model in (None, flawless):
        shop(tmp_path, model=model, criteria=[CRITERIA[1]]).baseline(progress=False)
    said = " ".join(causes(findings(found(tmp_path))[0]))
    assert "With python/reply: It fails on 4 of 12 cases, every time." in said
    assert "With python/flawless: It never fails." in said and "reliably" not in said


@pytest.mark.parametrize("changed", [{"id": "short", "max_words": 99, "weight": 2}, {"max_words": 99, "weight": 2}])
def test_a_changed_criterion_leaves_the_others_costs_alone(tmp_path, changed):
    before = shop(tmp_path).baseline(progress=False).failures().set_index("criterion")["cost"]
    run = shop(tmp_path, criteria=[*CRITERIA[:2], changed, *CRITERIA[3:]]).baseline(fresh=True, progress=False)
    patterns = found(tmp_path)
    after, others = patterns.criteria.set_index("criterion")["cost"], before.index.drop("short")
    assert list(after[others]) == pytest.approx(list(before[others])) and pd.isna(after.iloc[-1])
    assert after.sum() == pytest.approx(1 - run.score)
    assert patterns.overall["rate"] == pytest.approx(run.patterns().overall["rate"])
    assert "nan" not in repr(wb.show.ranking(patterns))


@pytest.mark.parametrize("place", ["", "elsewhere"])
def test_a_run_in_which_every_call_failed_hides_no_other(tmp_path, place, monkeypatch):
    monkeypatch.setattr("workbench.models.model.FIRST_WAIT", 0)
    shop(tmp_path).baseline(progress=False)
    broken = shop(tmp_path / place, skill="Another text.", model=lambda messages: 1 / 0, repeats=1)
    with pytest.raises(wb.WorkbenchError):
        wb.Study(broken.spec, tmp_path / "runs").baseline("broken", progress=False)
    assert found(tmp_path).overall["checks"] == 180
    assert ("elsewhere" if place else "no output fully scored: broken") in repr(found(tmp_path))


def test_an_audit_runs_on_the_model_shown_once_and_is_shown_for_that_model_only(tmp_path):
    folder, runs = write_study(tmp_path, 6, budget={"calls": 60}), tmp_path / "runs"
    (folder / "notes.md").write_text("- Repeat the request.\n- Be brief.\n")
    (folder / "other.py").write_text("def reply(messages):\n    return 'Noted'\n")
    own = wb.open_study(folder, runs).baseline("own", progress=False)
    other = wb.open_study(folder, runs, model=OTHER).baseline("other", progress=False)
    with pytest.raises(wb.WorkbenchError, match="Raise `calls`"):
        wb.start_audit(None, runs, calls=2)
    audit = wb.start_audit(None, runs, model="python/other.py:reply").wait()
    assert set(audit.calls["model"]) == {"python/other.py:reply"}
    again = wb.start_audit(None, runs, name="other").wait()
    assert (again.name, len(again.calls)) == (audit.name, len(audit.calls))
    for run in (own, other):
        label = f"The audit is run {audit.name}, on python/other.py:reply."
        shown = [label in page for page in (run.report().read_text(), repr(wb.show.latest_audit(run.patterns())))]
        assert [*shown, len(wb.pattern_frames(run.patterns())["audit"]) == 2] == [run is other] * 3
    wb.open_study(folder, runs, model=OTHER | {"temperature": 1}).baseline("warm", progress=False)
    with pytest.raises(wb.WorkbenchError, match="had other settings"):
        wb.start_audit(None, runs, name="warm")


def test_an_export_has_what_the_screen_shows(improved, tmp_path, cli):
    patterns = wb.failure_patterns(improved.folder.parent)
    path = wb.export(wb.pattern_frames(patterns), tmp_path / "all.xlsx")
    sheets = pd.read_excel(path, sheet_name=None)
    assert sheets["headline"]["rate"][0] == pytest.approx(patterns.overall["rate"])
    assert list(sheets["totals"].query("by == 'version'")["label"]) == ["original", "result of search"]
    assert set(sheets["by_version"]["version"]) == {"original", "result of search"}
    assert all(words in " ".join(sheets["about"]["note"]) for words in ("that every version ran", "1% is a point"))
    assert openpyxl.load_workbook(path)["criteria"]["B2"].number_format == "0.0%"
    shutil.copytree(improved.folder.parent, tmp_path / "runs")
    rows = cli("failures").data["by_version"]
    assert {row["version"] for row in rows} == {improved.record.skill.version, improved.record.best}


def test_an_export_keeps_a_groupbys_index_and_any_character(tmp_path):
    frame = pd.DataFrame({"name": ["a\uffff\ufffe\x01"], "value": [float("inf")]}).groupby("name")["value"].max()
    assert list(openpyxl.load_workbook(wb.export(frame, tmp_path / "a.xlsx")).active.values) == [
        ("name", "value"),
        ("a\ufffd\ufffd\ufffd", "inf"),
    ]


def test_the_tidy_frame_gives_the_pages_rates_and_each_plot_is_a_figure(baseline):
    patterns = baseline.patterns()
    cells = wb.failure_cells(patterns, by="tag").assign(theme=lambda cells: cells["theme"] + NASTY)
    by_hand = (cells["failed"] / cells["checks"]).groupby(cells["criterion"]).mean()
    assert by_hand.to_dict() == pytest.approx(patterns.criteria.set_index("criterion")["rate"].to_dict())
    rates = wb.failure_rates(cells, "theme", "tag")
    dots = wb.show.rate_plot(rates, "theme", by="tag")
    assert sorted(x for line in dots.axes[0].lines for x in line.get_xdata()) == sorted(rates["rate"])
    heat = wb.show.heat_plot(rates.pivot(index="theme", columns="tag", values="rate"))
    for figure in (dots, heat, wb.show.rate_plot(rates[:0], "theme"), wb.show.timeline(wb.over_time(patterns))):
        assert isinstance(figure, Figure) and figure.png.startswith(b"\x89PNG")


def test_with_no_batch_named_every_job_is_listed_apart(tmp_path):
    runs, model = tmp_path / "runs", {"python": "scripted.py:reply"}
    for place, temperature in (("a", 0), ("a", 1), ("b", 0)):
        wb.open_study(write_study(tmp_path / place, 2), runs, model=model | {"temperature": temperature}).baseline(
            progress=False
        )
    (runs / "torn").mkdir()
    (runs / "torn/journal.jsonl").write_text("not JSON\n")
    (runs / "batches/night").mkdir(parents=True)
    failed = {"run": "never", "study": "c", "model": "m", "task": "baseline", "status": "failed", "message": "No key."}
    (runs / "batches/night/jobs.json").write_text(json.dumps([failed]))
    jobs = wb.compare_runs(runs)
    named = [
        [f"notes ({place}/study)", f"python/scripted.py:reply (temperature={t}.0)"] for place, t in ("a0", "a1", "b0")
    ]
    assert wb.by_model(jobs)[["study", "model"]].values.tolist() == [*named, ["c", "m"]]
    said = repr(wb.show.comparison_overview(jobs))
    assert "torn failed" in said and "never failed. No key." in said


def test_searches_alone_give_the_baselines_rate_on_shared_cases(tmp_path):
    def uneven(messages):
        return (
            "Noted"
            + " Hello" * ("Hello" in messages[0]["content"])
            + " Regards" * (int(messages[-1]["content"].split()[-1]) % 4 == 0)
        )

    models = {"target": uneven, "proposer": {"python": "scripted.py:reply"}}
    run = make_study(tmp_path, 16, functions=models, strategy="stepwise", budget={"calls": 150}).improve(progress=False)
    jobs = wb.compare_runs(tmp_path / "runs")
    (job,), (model,) = jobs.to_dict("records"), wb.by_model(jobs).to_dict("records")
    assert job["pass_low"] < job["pass_rate"] == run.result["baseline"] < job["pass_high"] and job["cases"] < 16
    assert (model["pass_rate"], model["cases"]) == (pytest.approx(5 / 12), 16) != (job["pass_rate"], 16)
    assert model["pass_low"] < model["pass_rate"] < model["pass_high"]


def test_a_long_list_comes_in_pages_and_says_where_it_ends():
    shown = table(pd.DataFrame({"name": [f"row-{number}." for number in range(1, 106)]}), most=10)
    assert (
        shown.markup.index("row-10.") < shown.markup.index("<summary>11 to 20 of 105") < shown.markup.index("row-11.")
    )
    assert "row-100." in shown.markup and "row-101." not in shown.markup and "The first 100 of 105" in repr(shown)


def test_cases_that_ran_once_are_told_apart_from_those_that_sometimes_pass(tmp_path):
    shop(tmp_path, criteria=[CRITERIA[1]]).baseline(progress=False)
    finding = findings(found(tmp_path))[0]
    spread = finding.spreads[0]
    spread = spread._replace(rates=spread.rates | {"steady_cases": 3}, repeated_cases=3)
    said = " ".join(causes(finding._replace(spreads=[spread])))
    assert "It fails on 4 of 12 cases, on 3 of them every time, while 1 ran only once." in said
