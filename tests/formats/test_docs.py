"""The reference tables say what the code does."""

import re
from pathlib import Path

import pytest

from workbench.criteria.build import COMMON_KEYS
from workbench.criteria.checks import CHECKS
from workbench.domain.settings import ModelSettings, Settings, StopRules
from workbench.formats import files
from workbench.formats.load import CONTENT_KEYS, load_spec
from workbench.formats.other_tools import autoevaluation, evals, promptfoo_assertions
from workbench.formats.study.cases import CASE_KEYS
from workbench.formats.study.records import OTHER_NAMES
from workbench.formats.tables import excel


def page(name):
    return (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")


def section(name, heading):
    return page(name).partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def first_column(text):
    return {key for cell in re.findall(r"(?m)^\| (`.*?) \|", text) for key in re.findall(r"`(.+?)`", cell)}


@pytest.mark.parametrize(
    ("name", "heading", "keys"),
    [
        ("study-file", "Study keys", [*CONTENT_KEYS, *Settings.model_fields]),
        ("study-file", "Case keys", CASE_KEYS),
        ("study-file", "Model keys", ModelSettings.model_fields.keys() - {"function"}),
        ("study-file", "Stop keys", StopRules.model_fields),
        ("criteria", "Keys of every criterion", [*COMMON_KEYS, "negate"]),
        ("other-formats", "promptfoo", promptfoo_assertions.KINDS),
    ],
)
def test_a_table_lists_exactly_the_keys(name, heading, keys):
    assert first_column(section(name, heading)) == set(keys)


def test_numeric_defaults():
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    rows = [f"| `{name}` | {value} |" for name, value in defaults.items() if isinstance(value, int | float)]
    assert [row for row in rows if row not in page("study-file")] == []


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_has_its_row(name):
    check = CHECKS[name]
    cut = "may stand" if callable(check.survives_cut) else "stands" if check.survives_cut else "fails"
    options = ", ".join(f"`{option}`" for option in check.options)
    assert f"| `{name}` | {check.description} | {options} | {cut} |" in page("criteria")


def test_other_names_are_listed():
    names = [*(name for each in OTHER_NAMES.values() for name in each), *evals.CONTAINERS, *autoevaluation.LIMITS]
    assert [name for name in names if f"`{name}`" not in page("other-formats")] == []


def test_limits_are_listed():
    sizes = [f"{size / 1e6:g} MB" for size in (files.MAX_FILE_BYTES, files.MAX_SKILL_BYTES, excel.MAX_UNPACKED_BYTES)]
    counts = [f"{count:,}" for count in (files.MAX_VALUES, files.MAX_DEPTH, files.MAX_CASES, files.MAX_FOLDER_FILES)]
    assert [limit for limit in sizes + counts if f"| {limit} " not in section("study-file", "Limits")] == []


def test_the_examples_load(project):
    study, criteria = (re.search(r"```yaml\n(.*?)```", page(name), re.DOTALL)[1] for name in ("study-file", "criteria"))
    project.write("ticket-triage.md", "Triage.")
    assert load_spec(project.write("study.yaml", study)).assertions == 7
    assert project.study(f"cases: [a]\n{criteria}").assertions == 7
