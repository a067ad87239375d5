"""No output replaces a file that a study reads, or a journal."""

import pandas as pd
import pytest

import workbench as wb
from tests.support.studies import write_study
from workbench.domain.errors import StoreError
from workbench.formats import outputs

FILES = {
    "cases.csv": "id,input,files\na,request 1,page.html\nb,request 2,\n",
    "page.html": "<p>A fixture",
    "orders.csv": "order,status\n1,sent\n",
    "judge.md": "Be strict.",
    "criteria-labels.jsonl": "",
    ".env": "A=b\n",
}


@pytest.fixture
def study(tmp_path):
    folder = write_study(tmp_path, "cases.csv", tools=["orders.csv"], judge_instructions="judge.md", repeats=1)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def measured(cli, study):
    assert cli("baseline", study, "--name", "first").exit_code == 0
    outputs.in_use.clear()  # as in a later process
    return study


def assert_refused(cli, file, *arguments):
    before = file.read_bytes()
    result = cli(*arguments)
    assert (result.exit_code, file.read_bytes()) == (2, before)
    assert "is not replaced" in result.stderr


@pytest.mark.parametrize("command", [("failures", "--table", "cases"), ("runs",)])
@pytest.mark.parametrize("way", ["plain", "dots", "symlink_to", "hardlink_to"])
def test_a_table_never_replaces_the_cases(cli, measured, tmp_path, command, way):
    cases = measured / "cases.csv"
    path = {"plain": cases, "dots": tmp_path / "runs/../study/cases.csv"}.get(way, tmp_path / "other.csv")
    if way.endswith("_to"):
        getattr(path, way)(cases)
    assert_refused(cli, cases, *command, "--output", path)


def test_verify_and_a_schedule_replace_nothing_that_is_read(cli, measured):
    for name in [*FILES, "study.yaml", "notes.md", "scripted.py", "../runs/first/journal.jsonl"]:
        file = measured / name
        assert_refused(cli, file, "verify", measured, "--against", "first", "--junit", file)
        assert_refused(cli, file, "scheduled", measured, "--task", "baseline", "--message", file)
    assert [folder.name for folder in (measured / "../runs").iterdir()] == ["first"]


def test_a_report_never_replaces_a_fixture(cli, measured):
    assert_refused(cli, measured / "page.html", "report", "first", "--output", measured / "page.html")


@pytest.mark.parametrize("mistake", ["", "unknown: key\n", "cases: [\n"])
def test_a_study_that_never_ran_is_safe_even_if_it_has_a_mistake(study, mistake):
    (study / "study.yaml").write_text((study / "study.yaml").read_text() + mistake)
    for name in ("cases.csv", "orders.csv"):
        with pytest.raises(StoreError, match="is not replaced"):
            wb.export(pd.DataFrame({"a": [1]}), study / name)
        assert (study / name).read_text() == FILES[name]


def test_cases_that_only_an_argument_named_are_safe(cli, study, tmp_path):
    (other := tmp_path / "far/away/more.csv").parent.mkdir(parents=True)
    other.write_text("input\nrequest 9\n")
    wb.Study.load(study, tmp_path / "runs", cases=other).baseline()
    outputs.in_use.clear()
    assert_refused(cli, other, "runs", "--output", other)


def test_an_earlier_output_is_replaced(cli, measured):
    for _ in range(2):
        assert cli("failures", "--output", measured / "out.csv").exit_code == 0
        assert cli("report", "first").exit_code == 0
        assert cli("verify", measured, "--against", "first", "--markdown", measured / "out.md").exit_code == 0
