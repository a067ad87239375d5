import pytest

from workbench.user_files.confine import OutsideFolder, confine


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "demo" / "a").mkdir(parents=True)
    return tmp_path / "demo"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "link/x", "C:\\x", "a\0b", "x" * 5000], ids=range(7))
def test_confine_refuses_what_leads_out(folder, tmp_path, name):
    (folder / "link").symlink_to(tmp_path)
    for path in (name, tmp_path / "demo-twin"):
        with pytest.raises(OutsideFolder):
            confine(folder, path)


def test_confine_allows_what_stays_inside(folder):
    assert confine(folder, "a/../new/b.txt") == folder / "new" / "b.txt"
