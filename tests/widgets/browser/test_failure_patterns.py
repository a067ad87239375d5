import pytest
from playwright.sync_api import expect

from tests.analysis.worlds import CRITERIA, NASTY, shop
from workbench import WorkbenchError


def test_a_click_on_a_rate_shows_its_outputs_with_the_evidence_marked(lab, tmp_path):
    study = shop(tmp_path, aside=NASTY, strategy="stepwise", stop={"target": 0.7})
    study.baseline(progress=False)
    study.improve(progress=False)
    notebook = lab.open("04_failure_patterns.ipynb", runs_dir=study.runs_dir)
    lab.run_all()
    expect(notebook.get_by_text("cases with a failure").last).to_be_in_viewport()
    explorer = notebook.locator(".widget-vbox")

    explorer.get_by_label("Columns").select_option("tags")
    expect(explorer.get_by_title("delivery")).to_be_visible()
    rates = explorer.locator(".widget-gridbox > *")
    row = rates.all_inner_texts().index("no-refund")
    expect(rates.nth(row + 2)).to_have_text("100%")
    rates.nth(row + 2).click()

    expect(explorer.get_by_role("heading", name="no-refund, tag billing")).to_be_visible()
    expect(explorer.locator("mark").first).to_contain_text("refund")
    expect(explorer.get_by_text(NASTY).first).to_be_visible()
    lab.screenshot("failure-patterns")
    assert notebook.locator("mjx-container, img[src=x]").count() == 0

    lab.button("Next outputs").click()
    expect(explorer.get_by_text("Outputs 4 to 6 of")).to_be_visible()
    explorer.get_by_label("Tag").select_option("delivery")
    expect(explorer.get_by_text("8 cases tagged delivery")).to_be_visible()


def test_a_second_model_a_new_rule_and_a_failed_run_leave_the_analysis_right(lab, tmp_path):
    def flawless(messages):
        return "Thank you. 1042. Regards"

    shop(tmp_path, strategy="stepwise", stop={"target": 0.7}).improve("search", progress=False)
    shop(tmp_path, model=flawless).baseline(progress=False)
    with pytest.raises(WorkbenchError):
        shop(tmp_path, model=lambda messages: 1 / 0, repeats=1).baseline("broken", progress=False)
    shop(tmp_path, criteria=[*CRITERIA[:4], CRITERIA[4] | {"rule": "Write in British English"}])
    lab.page.set_viewport_size({"width": 800, "height": 900})
    notebook = lab.open("04_failure_patterns.ipynb", runs_dir=tmp_path / "runs", export_to=tmp_path / "all.xlsx")
    lab.run_all()
    for words in ("no output fully scored: broken", "With python/flawless: It never fails.", "no rule audit", "Wrote"):
        expect(notebook).to_contain_text(words)
    expect(notebook.locator("table.skill tr", has_text="British English")).to_contain_text("broken")
    explorer = notebook.locator(".widget-vbox")
    explorer.get_by_label("Version").select_option("the latest result")
    expect(explorer).to_contain_text("the version that run search ended with")
    assert notebook.locator(".wb").evaluate_all(
        "pages => pages.every(page => page.scrollWidth <= page.clientWidth + 1)"
    )

    lab.close_all()
    notebook = lab.open("07_compare.ipynb", runs_dir=tmp_path / "runs")
    lab.run_all()
    expect(notebook).to_contain_text("broken failed.")
    expect(notebook.locator(".wb tr", has_text="python/flawless").first).to_contain_text("100%")


def test_the_report_asks_for_nothing_and_runs_nothing(page, screenshots, tmp_path):
    run = shop(tmp_path, aside=NASTY, strategy="stepwise", stop={"target": 0.7}).improve(progress=False)
    address, requests = run.report().as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    page.screenshot(path=screenshots / "report.png", full_page=True)

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.title() == "Did notes get better?"
    assert page.locator("img[src=x], script").count() == 0
    expect(page.get_by_role("heading", name="Improved")).to_be_in_viewport()
