"""One Chromium, one JupyterLab server and one tab for all browser tests. Each notebook gets a kernel of its own.

Screenshots go to the folder in WORKBENCH_SCREENSHOTS, or to a temporary one.
"""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.widgets.browser.lab import PATIENCE, Lab, serve_lab

expect.set_options(timeout=PATIENCE * 1000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.browser)
            item.add_marker(pytest.mark.xdist_group("browser"))


# Playwright keeps an event loop running in this thread, so it must end before other tests call asyncio.run.
@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        system = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        program = system or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("No Chromium was found. Install it, or run `playwright install --with-deps chromium`.")
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", offline])
        context = browser.new_context(viewport={"width": 1150, "height": 900})
        context.set_default_timeout(PATIENCE * 1000)
        yield context
        browser.close()


@pytest.fixture(scope="package")
def screenshots(tmp_path_factory):
    return Path(os.environ.get("WORKBENCH_SCREENSHOTS") or tmp_path_factory.mktemp("screenshots"))


@pytest.fixture(scope="package")
def lab_tab(chromium, screenshots, tmp_path_factory):
    with serve_lab(tmp_path_factory.mktemp("jupyter")) as server:
        yield Lab(chromium.new_page(), *server, screenshots)


@pytest.fixture
def lab(lab_tab):
    lab_tab.page.bring_to_front()
    yield lab_tab
    lab_tab.close_all()


@pytest.fixture
def page(chromium):
    """An empty tab, for pages other than JupyterLab's."""
    with chromium.new_page() as tab:
        yield tab
