"""Updates the copies of the notebooks that an earlier `init` made, which import the package's inner modules.

An untouched copy gets today's cells. In any other, only those imports and the names that they brought change.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from workbench.domain.digest import digest
from workbench.formats.files import bundled
from workbench.store.swap import replace_content

Json = dict[str, Any]
_IMPORT_WB = "import workbench as wb"
_INNER_IMPORT = re.compile(r"^from (workbench\.[\w.]+) import (\w+(?:, \w+)*)$\n?", re.MULTILINE)
_ANY_INNER_IMPORT = re.compile(r"^\s*((?:from|import) workbench\..*)", re.MULTILINE)
# By a digest of the cells' text, as it was shipped.
_UNTOUCHED = {
    "df9d91e5817f": "01_draft_criteria.ipynb",
    "2ae6e3dddf30": "02_baseline.ipynb",
    "dd8096c99f48": "03_improve.ipynb",
    "73e054989d78": "04_failure_patterns.ipynb",
    "098fdb84b318": "05_review.ipynb",
    "da7bf7bafcf9": "06_triggers.ipynb",
    "a566ec0bcdd6": "07_compare.ipynb",
}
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


def upgrade_notebooks(folder: Path) -> list[NotebookUpgrade]:
    return [_upgrade(path) for path in sorted(folder.glob("*.ipynb"))]


def _upgrade(path: Path) -> NotebookUpgrade:
    try:
        notebook = _read(path)
        before = [cell["source"] for cell in notebook["cells"]]
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    except (OSError, ValueError, KeyError, TypeError):
        return NotebookUpgrade(path, False, [f"{path} cannot be read as a notebook, and is left as it is."])
    for cell, source in zip(code, _with_public_names([cell["source"] for cell in code]), strict=True):
        cell["source"] = source
    left = [line for cell in code for line in _ANY_INNER_IMPORT.findall(cell["source"])]
    if name := _UNTOUCHED.get(digest(before)):
        notebook = _with_shipped_cells(notebook, _read(bundled("notebooks", "notebooks") / name))
    changed = [cell["source"] for cell in notebook["cells"]] != before
    if changed:
        _write(path, notebook)
    warnings = [f"{path} still has `{line}`. Inner modules move, so use a `wb.` name in its place." for line in left]
    return NotebookUpgrade(path, changed, warnings)


def _read(path: Path) -> Json:
    """With each cell's source as one text. Importing nbformat for this would more than double the time of `init`."""
    notebook: Json = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"])
    return notebook


def _write(path: Path, notebook: Json) -> None:
    """As Jupyter lays it out, so that a diff shows only what changed."""
    cells = [cell | {"source": cell["source"].splitlines(keepends=True)} for cell in notebook["cells"]]
    text = json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False)
    replace_content(path, f"{text}\n".encode())


def _with_shipped_cells(own: Json, shipped: Json) -> Json:
    """A cell that is still there keeps all but its text."""
    cells = {(cell.get("id"), cell["cell_type"]): cell for cell in own["cells"]}
    new = [cells.get((cell["id"], cell["cell_type"]), cell) | {"source": cell["source"]} for cell in shipped["cells"]]
    return shipped | {"metadata": own.get("metadata", {}), "cells": new}


def _with_public_names(cells: list[str]) -> list[str]:
    """An import stays only for a name that is still used in a way that has no `wb.` name."""
    imported = [name for _, names in _INNER_IMPORT.findall("\n".join(cells)) for name in names.split(", ")]
    renames = {old: new for name in imported for old, new in _NEW_NAMES.get(name, {}).items()}
    if not renames:
        return cells
    for old, new in renames.items():
        cells = [re.sub(_use_of(old), new, cell) for cell in cells]
    code = "\n".join(cells)
    has_wb = _IMPORT_WB in _INNER_IMPORT.split(code)[0].splitlines()  # above the first import that goes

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
