"""The manual says what the code does, its examples work, and its links lead somewhere."""

import re
import shlex
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest
import yaml

from docs import generate
from tests.runners.acting import write
from workbench.batch.file import KEYS as BATCH_KEYS
from workbench.cli import main
from workbench.criteria.build import COMMON_KEYS
from workbench.domain.events import Event
from workbench.domain.tools import ToolSettings
from workbench.formats.load import CONTENT_KEYS, load_spec
from workbench.formats.other_tools import autoevaluation, promptfoo_assertions
from workbench.formats.study.cases import CASE_KEYS

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("docs/*.md"))}
README = (ROOT / "README.md").read_text(encoding="utf-8")
NEEDED = {"skill": "my", "cases": "[Hello]", "criteria": "[has_number]"}  # by a study, where an example shows a part
NAMED_FILES = {
    "my/SKILL.md": "Answer.",
    "my/references/tone.md": "Be kind.",
    "ticket-triage.md": "Triage.",
    "parts.csv": "code,name\n007,Bolt",
    "shop.py": "def convert(amount: int): ...",
    "checks.py": "def has_total(output): ...",
}


def blocks(text, language):
    return [textwrap.dedent(block) for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_generated_parts_are_current():
    assert [name for name, page in PAGES.items() if generate.current(page) != page] == [], "Run python docs/generate.py"
    assert sorted(name for page in PAGES.values() for name, _ in generate.PART.findall(page)) == sorted(generate.PARTS)


@pytest.mark.parametrize(
    ("name", "heading", "keys"),
    [
        ("study-file", "Content keys", CONTENT_KEYS),
        ("study-file", "Case keys", CASE_KEYS),
        ("criteria", "Keys of every criterion", [*COMMON_KEYS, "negate"]),
        ("other-formats", "promptfoo", promptfoo_assertions.KINDS),
        ("runs", "The journal", [f.default for event in get_args(Event) for f in fields(event) if f.name == "type"]),
    ],
)
def test_a_written_list_has_exactly_the_keys(name, heading, keys):
    section = PAGES[name].partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    leads = re.findall(r"(?m)^- (`[^:]*):", section)
    assert set(re.findall(r"`(.+?)`", " ".join(leads))) == set(keys)


@pytest.mark.parametrize(
    ("name", "keys"),
    [("tools", ToolSettings.model_fields.keys() - {"function"}), ("other-formats", autoevaluation.LIMITS)],
)
def test_every_key_is_named(name, keys):
    assert [key for key in keys if f"`{key}`" not in PAGES[name]] == []


def test_the_batch_example_has_every_key():
    assert set(yaml.safe_load(blocks(PAGES["batches"], "yaml")[0])) == set(BATCH_KEYS)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(PAGES[name], "yaml") and name != "batches"])
def test_a_pages_studies_load(tmp_path, name):
    write(tmp_path, NAMED_FILES)
    for block in blocks(PAGES[name], "yaml"):
        lacking = "".join(f"{key}: {value}\n" for key, value in NEEDED.items() if not re.search(f"(?m)^{key}:", block))
        (tmp_path / "study" / "study.yaml").write_text(lacking + block, encoding="utf-8")
        assert load_spec(tmp_path / "study").assertions > 0


def test_the_commands_shown_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("batch.yaml").touch()
    shown = [line for page in (README, *PAGES.values()) for block in blocks(page, "sh") for line in block.splitlines()]
    lines = [shlex.split(line, comments=True) for line in shown if line.startswith("workbench ")]
    assert len(lines) > 40
    for _, name, *arguments in lines:
        assert main.commands[name].make_context(name, arguments).args == []


def test_links_lead_somewhere():
    sources = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    broken = []
    for source in sources:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", source.read_text(encoding="utf-8")
        ):
            target = source.parent / path if path else source
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{source.name}: {path}#{anchor}")
    assert broken == []
    assert [name for name in PAGES if f"docs/{name}.md" not in README] == []
