from playwright.sync_api import expect

from tests.analysis.worlds import NASTY, shop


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
