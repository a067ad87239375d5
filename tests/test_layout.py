import ast
import re
from pathlib import Path

import pytest

from workbench.cli import main

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "workbench").rglob("*.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def test_imports_point_down_the_documented_layers():
    rows = re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", read("docs/architecture.md"), re.MULTILINE)
    depth = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    upward = []
    for path in SOURCES:
        layer = path.relative_to(ROOT / "workbench").parts[0].removesuffix(".py")
        for node in () if layer.startswith("__") else ast.parse(read(path)).body:
            imported = isinstance(node, ast.ImportFrom) and re.match(r"workbench\.(\w+)", node.module)
            if imported and depth[imported[1]] < depth[layer]:
                upward.append(f"{path.name} in {layer} imports {node.module}")
    assert not upward


def test_only_models_imports_litellm():
    importers = [path for path in SOURCES if re.search(r"^\s*(import|from) litellm", read(path), re.MULTILINE)]
    assert {path.parent.name for path in importers} == {"models"}


def test_every_command_is_in_the_reference_and_takes_the_shared_options():
    assert set(re.findall(r"^\| `workbench ([\w-]+)", read("docs/commands.md"), re.MULTILINE)) == set(main.commands)
    for command in main.commands.values():
        assert {"as_json", "runs_dir"} <= {parameter.name for parameter in command.params}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in read("README.md")
