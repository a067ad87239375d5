import csv
from html.parser import HTMLParser
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from markupsafe import escape

import workbench as wb
from tests.analysis.worlds import NASTY, SKILL, rewrite_journal, shop
from workbench.analysis.breakdowns import ACROSS
from workbench.analysis.review import Review
from workbench.domain.samples import Output, Step, Turn, Verdict
from workbench.store.live_record import LiveRecord
from workbench.views import patterns, rules, trends
from workbench.views.diffs import diff_view
from workbench.views.figures import new_figure, picture
from workbench.views.html import join
from workbench.views.outputs import highlight, output_view
from workbench.views.tables import table
from workbench.widgets.explorer import Explorer, explore


def assert_inert(markup):
    """No element of the text's own making, and nothing to fetch."""
    elements = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: elements.append((name, dict(attributes)))
    parser.feed(markup)
    for name, attributes in elements:
        assert name != "script" and not any(key.startswith("on") for key in attributes)
        assert all(attributes.get(key, "data:").startswith("data:") for key in ("src", "href"))


def notebook(found):
    views = (patterns.overview, patterns.main_findings, patterns.ranking, patterns.together, patterns.kept_edits)
    views += (rules.shaded_skill, rules.latest_audit, trends.timeline, explore)
    return join(*(view(found) for view in views), *(trends.across(found, what) for what in ACROSS))


def test_text_stays_text_in_the_shared_views():
    output = Output(NASTY, turns=(Turn(NASTY, (Step(NASTY, {NASTY: NASTY}, NASTY),)),), files={NASTY: NASTY})
    frame = pd.DataFrame({NASTY: [NASTY, NASTY * 50_000, None]})
    for view in (table(frame), diff_view("a", NASTY), output_view(output, [Verdict(NASTY, 0, NASTY, "img src")])):
        assert_inert(view.page)
        assert "$5 and $10_{" in repr(view) and "mathjax_ignore" in view.page and len(view.page) < 50_000
    figure, axes = new_figure()
    axes.barh(["$^^$", "$5 and $10_{"], [1, 2])
    assert picture(figure, NASTY).png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "reason", "evidence", "marked"),
    [
        ("A note: no.", "", "no", "A note: <mark"),
        ("a full\n refund", "", "full refund", ">full\n refund</mark>"),
        ("get a Refund now", 'Contains "refund".', "et a Refund no", ">Refund</mark>"),
        ("x " * 50_000 + "late words" + " y" * 50_000, "", "late words", ">late words</mark>"),
    ],
    ids=["whole word", "spacing", "quoted phrase", "far in"],
)
def test_evidence_is_marked(text, reason, evidence, marked):
    markup = highlight(text, [Verdict("c", 0, reason, evidence)]).markup
    assert marked in markup and markup.count("<mark") == 1 and len(markup) < 22_000


def test_every_view_keeps_names_and_rules_as_text(tmp_path):
    criteria = [{"id": NASTY, "not_contains": "<img", "rule": f"Avoid {NASTY}"}, {"id": "signs", "contains": "Regards"}]
    keys = {"skill": f"{SKILL}## {NASTY}\n- Avoid {NASTY}\n", "aside": NASTY, "billing": NASTY, "criteria": criteria}
    study = shop(tmp_path, **keys, budget={"calls": 80})
    runs = [study.baseline(progress=False), study.audit(progress=False)]
    found = wb.failure_patterns(study.runs_dir)
    explorer = Explorer(found)
    for markup in (notebook(found).page, explorer.outputs.value, *(run.report().read_text("utf-8") for run in runs)):
        assert_inert(markup)
        assert escape(NASTY) in markup
    assert "What each rule is worth" in runs[0].report().read_text("utf-8")


def test_no_runs_and_a_perfect_run_say_so(tmp_path):
    assert "Run the baseline notebook first" in repr(notebook(wb.failure_patterns(tmp_path)))
    run = shop(tmp_path, criteria=[{"id": "number", "has_number": True}]).baseline(progress=False)
    assert "No check failed" in repr(notebook(run.patterns()))
    assert "No check failed" in run.report().read_text("utf-8")


@pytest.mark.parametrize("lines", [1, 3, 20, -1])
def test_a_run_displays_at_any_point_of_being_written(tmp_path, improved, lines):
    (tmp_path / "search").mkdir()
    journal = (improved.folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "search/journal.jsonl").write_bytes(b"".join(journal[:lines]))
    with LiveRecord(tmp_path / "search"):
        assert "Still being written" in repr(notebook(wb.failure_patterns(tmp_path)))
        assert "Improved" not in wb.Run.load("search", tmp_path).report().read_text("utf-8")


def test_the_explorers_menus_and_cells_lead_to_the_right_outputs(improved):
    explorer = Explorer(wb.failure_patterns(improved.folder.parent))
    assert explorer.buttons[0][0].description == "100%" and "signs" in explorer.outputs.value
    for what in ACROSS:
        explorer.across.value = what
        explorer.buttons[0][1].click()
        assert f"signs, {what} " in explorer.outputs.value
    explorer.across.value = "version"
    assert [button.description for button in explorer.buttons[0][:3]] == ["100%", "100%", "0%"]
    explorer.buttons[0][2].click()
    assert "result of search" in explorer.outputs.value and "Does not contain" not in explorer.outputs.value
    explorer.more.click()
    assert "Outputs 4 to 6" in explorer.outputs.value
    explorer.filters["version"].value, explorer.filters["run"].value = improved.record.best, "base"
    assert "No outputs match" in explorer.outputs.value


def test_the_report_has_the_verdict_first_and_the_review(improved, cli, tmp_path):
    (tmp_path / "runs/search").mkdir(parents=True)
    (tmp_path / "runs/search/journal.jsonl").write_bytes((improved.folder / "journal.jsonl").read_bytes())
    assert Review.load("search", tmp_path / "runs").pairs
    page = Path(cli("report", "search").data["path"]).read_text("utf-8")
    assert_inert(page)
    parts = ["Improved", "End with Regards.", "Blind vote", "side by side", "still fails", "Why the original fails"]
    assert sorted(parts, key=page.index) == parts
    assert "no run `absent`" in cli("report", "absent").data["error"]
    assert "End the name in .html" in cli("report", "search", "--output", tmp_path / "skill.md").data["error"]


def test_a_run_of_any_kind_has_a_report(tmp_path):
    run = shop(tmp_path).baseline(progress=False)
    rewrite_journal(run, lambda events: events[0].update(kind="novel"))
    page = run.report().read_text("utf-8")
    assert "Report on notes" in page and "36 calls" in page


def test_the_commands_list_rank_and_export(cli, tmp_path):
    assert cli("runs").data["runs"] == [] and cli("failures").data["overall"]["rate"] is None
    shop(tmp_path).baseline("base", progress=False)
    assert cli("runs").data["runs"][0]["usd"] is None
    assert "unknown" in cli("runs", as_json=False).stdout
    ranked = cli("failures", "base", "--tag", "delivery", "--output", tmp_path / "all.xlsx").data["criteria"]
    assert [(row["criterion"], row["failed"]) for row in ranked[:3]] == [("signs", 24), ("thanks", 8), ("no-refund", 0)]
    assert {"criteria", "rules", "by_tag", "about"} <= set(openpyxl.load_workbook(tmp_path / "all.xlsx").sheetnames)
    assert "“Keep the reply under 25 words.” line 12" in cli("failures", as_json=False).stdout
    cli("runs", "--frame", "verdicts", "--output", tmp_path / "verdicts.csv")
    assert len(pd.read_csv(tmp_path / "verdicts.csv")) == 180
    assert cli("failures", "--output", tmp_path / "table.txt").exit_code == 2


def test_exports_keep_formulas_as_text(tmp_path):
    texts = ["=1+1", "+1", "-x", "@a", "\t=1", "a\r=1", "007", "#N/A", "价\x00", "x" * 40_000, None]
    frame = pd.DataFrame({"=head": texts, "lift": -0.5, "tags": [["=a", "b"]] * 11, "at": pd.Timestamp(0, tz="UTC")})
    with wb.export(frame.drop(index=8), tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows[:8]] == ["'=head", "'=1+1", "'+1", "'-x", "'@a", "'\t=1", "a\r=1", "007"]
    assert rows[1][1:3] == ["-0.5", "'=a, b"]
    sheet = openpyxl.load_workbook(wb.export(frame, tmp_path / "a.xlsx")).active
    assert {cell.data_type for cell in sheet["A"][:-1]} == {"s"}
    assert [sheet[place].value for place in ("A2", "B2", "A8", "A10")] == ["=1+1", -0.5, "007", "价\ufffd"]
