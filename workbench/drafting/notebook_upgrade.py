"""Updates copies of the notebooks that import the package's inner modules, so that they use `wb.` names.

Only those imports and the names that they brought change. Parameters, added cells and outputs stay.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import nbformat

from workbench.store.versions import replace_content

_IMPORT_WB = "import workbench as wb"
_INNER_IMPORT = re.compile(r"^from (workbench\.[\w.]+) import (\w+(?:, \w+)*)$\n?", re.MULTILINE)
_ANY_INNER_IMPORT = re.compile(r"^\s*((?:from|import) workbench\..*)", re.MULTILINE)
# By the name that a notebook imported: what it wrote, and what it writes now.
_NEW_NAMES = {
    "DraftingPage": {"DraftingPage": "wb.DraftingPage", "page.desk": "page.drafter"},
    "ReviewPage": {"ReviewPage": "wb.ReviewPage"},
    "by_model": {"by_model": "wb.by_model"},
    "flag": {"flag": "wb.flag"},
    "pattern_frames": {"pattern_frames": "wb.pattern_frames"},
    "study_of_runs": {"study_of_runs": "wb.study_of_runs"},
    "baseline": {
        "baseline.failing_outputs": "wb.show.failing_outputs",
        "baseline.heat_map": "wb.show.heat_map",
        "baseline.steady_and_flaky": "wb.show.steady_and_flaky",
    },
    "compare": {
        "compare.lift_plot": "wb.show.lift_plot",
        "compare.lift_table": "wb.show.lift_table",
        "compare.model_table": "wb.show.model_table",
        "compare.overview": "wb.show.comparison_overview",
    },
    "dashboard": {
        "dashboard.baseline": "wb.show.live_baseline",
        "dashboard.improve": "wb.show.live_improve",
        "dashboard.watch": "wb.watch",
    },
    "explorer": {"explorer.explore": "wb.show.explore"},
    "patterns": {
        "patterns.kept_edits": "wb.show.kept_edits",
        "patterns.main_findings": "wb.show.main_findings",
        "patterns.overview": "wb.show.failure_overview",
        "patterns.ranking": "wb.show.ranking",
        "patterns.together": "wb.show.failing_together",
    },
    "rules": {"rules.latest_audit": "wb.show.latest_audit", "rules.shaded_skill": "wb.show.shaded_skill"},
    "trends": {"trends.across": "wb.show.failures_by", "trends.timeline": "wb.show.timeline"},
}


class NotebookUpgrade(NamedTuple):
    path: Path
    changed: bool
    warnings: list[str]  # what is left for its owner to do


def upgrade_notebooks(folder: Path) -> Iterator[NotebookUpgrade]:
    for path in sorted(folder.glob("*.ipynb")):
        try:
            notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), 4)
        except (ValueError, AttributeError, nbformat.ValidationError):
            yield NotebookUpgrade(path, False, [f"{path} cannot be read as a notebook, and is left as it is."])
            continue
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        before = [cell.source for cell in cells]
        after = upgrade_code(before)
        if after != before:
            for cell, source in zip(cells, after, strict=True):
                cell.source = source
            replace_content(path, f"{nbformat.writes(notebook)}\n".encode())
        warnings = [
            f"{path} still has `{line}`. Inner modules move, so use a `wb.` name in its place."
            for line in _ANY_INNER_IMPORT.findall("\n".join(after))
        ]
        yield NotebookUpgrade(path, after != before, warnings)


def upgrade_code(cells: list[str]) -> list[str]:
    """An import stays only for a name that is still used in a way that has no `wb.` name."""
    imported = [name for _, names in _INNER_IMPORT.findall("\n".join(cells)) for name in names.split(", ")]
    renames = {old: new for name in imported for old, new in _NEW_NAMES.get(name, {}).items()}
    if not renames:
        return cells
    for old, new in renames.items():
        cells = [re.sub(_use_of(old), new, cell) for cell in cells]
    code = "\n".join(cells)
    has_wb = _IMPORT_WB in code.splitlines()

    def shorten_import(match: re.Match[str]) -> str:
        nonlocal has_wb
        kept = [name for name in match[2].split(", ") if name not in _NEW_NAMES or re.search(_use_of(name), code)]
        lines = "" if has_wb else f"{_IMPORT_WB}\n"
        has_wb = True
        return f"{lines}from {match[1]} import {', '.join(kept)}\n" if kept else lines

    return [_INNER_IMPORT.sub(shorten_import, cell) for cell in cells]


def _use_of(name: str) -> str:
    """Called, or asked for an attribute. So it is no part of an import, a path or a sentence."""
    return rf"(?<![\w./'\"]){re.escape(name)}(?=\(|\.\w)"
