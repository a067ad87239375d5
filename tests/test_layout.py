import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

from workbench.cli import main

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "workbench").rglob("*.py"))


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def imports():
    """For each module, those of the package that it imports, anywhere in its text."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in SOURCES}
    found = {}
    for name, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(read(path))):
            if isinstance(node, ast.ImportFrom):
                named |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
        if path.parent.name != "workbench" or not path.name.startswith("__"):
            found[name] = named & paths.keys()
    return found


def test_imports_point_down_the_documented_layers():
    rows = re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", read("docs/architecture.md"), re.MULTILINE)
    depth = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    upward = [
        f"{name} imports {other}"
        for name, others in imports().items()
        for other in sorted(others)
        if depth[other.split(".")[1]] < depth[name.split(".")[1]]
    ]
    assert not upward, "\n".join(upward)


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(imports()).prepare()


def test_no_two_classes_share_a_name():
    trees = (ast.parse(read(path)) for path in SOURCES)
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_the_tests_have_the_packages_folders():
    def folders(top):
        return {path.parent.name for path in (ROOT / top).glob("*/*.py")}

    assert folders("tests") - {"support", "fixtures"} == folders("workbench")


def test_only_models_imports_litellm():
    importers = [path for path in SOURCES if re.search(r"^\s*(import|from) litellm", read(path), re.MULTILINE)]
    assert {path.parent.name for path in importers} == {"models"}


def test_every_command_takes_the_shared_options():
    for command in main.commands.values():
        assert {"as_json", "runs_dir"} <= {parameter.name for parameter in command.params}
