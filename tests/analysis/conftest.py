import pytest

from tests.analysis.worlds import NASTY, shop


@pytest.fixture(scope="package")
def baseline(tmp_path_factory):
    """A finished baseline of the shop, for tests that only read."""
    return shop(tmp_path_factory.mktemp("shop"), aside=NASTY).baseline("base", progress=False)


@pytest.fixture(scope="package")
def improved(tmp_path_factory):
    """A baseline and then a default search, in one folder."""
    study = shop(tmp_path_factory.mktemp("shop"), aside=NASTY, budget={"calls": 160})
    study.baseline("base", progress=False)
    return study.improve("search", progress=False)
