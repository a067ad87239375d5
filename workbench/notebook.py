"""Turns a notebook's parameters into a study."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from workbench.domain.errors import StudyError
from workbench.formats.load import load_spec
from workbench.study import Study

_NEARBY = ("study.yaml", "../study.yaml", "data/inputs/ticket-triage", "../data/inputs/ticket-triage")


def open_study(
    study: str | Path | None = None,
    runs_dir: str | Path | None = None,
    *,
    model: str | Mapping[str, Any] | None = None,
    calls: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    draft: bool = False,
) -> Study:
    """Empty parameters leave the study as it is. `settings` stand in for any keys of study.yaml."""
    overrides = dict(settings or {})
    if model:
        overrides["models"] = {**overrides.get("models", {}), "target": model}
    if calls not in (None, ""):
        overrides["budget"] = {**overrides.get("budget", {}), "calls": calls}
    if seed not in (None, ""):
        overrides["seed"] = seed
    return Study(load_spec(find_study(study), overrides=overrides, draft=draft), runs_dir)


def study_of_runs(study: str | Path | None, runs_dir: str | Path | None, name: str | None = None) -> Study:
    """The study given, or else that of the named or the latest run."""
    from workbench.analysis.scope import choose_runs

    recorded = [] if study else list(choose_runs(runs_dir, None, name)[0].runs["study"])
    return open_study(recorded[-1] if recorded else study, runs_dir)


def flag(name: str, value: object) -> bool:
    """papermill leaves `-p name false` as text, which Python would take for true."""
    try:
        return TypeAdapter(bool).validate_python(value or False)
    except ValidationError:
        raise StudyError(f"`{name}` is `{value}`. Set it to True or False.") from None


def find_study(study: str | Path | None = None) -> Path:
    """The path given, or WORKBENCH_STUDY, or the study that these notebooks came with."""
    if chosen := study or os.environ.get("WORKBENCH_STUDY"):
        return Path(str(chosen)).expanduser()
    for path in map(Path, _NEARBY):
        if path.exists():
            return path
    raise StudyError("No study is near this folder. Set the parameter `study` to the folder that holds study.yaml.")
