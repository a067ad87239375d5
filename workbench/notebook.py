"""Turns a notebook's parameters into a study."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from workbench.domain.digest import digest
from workbench.domain.errors import StudyError, WorkbenchError
from workbench.formats.files import bundled
from workbench.formats.load import load_spec
from workbench.store.journal import read_header, resolve_runs_dir, run_folders
from workbench.study import Study

if TYPE_CHECKING:
    from workbench.engine.job import Job
    from workbench.run import Run

_NEARBY = ("study.yaml", "../study.yaml", "data/inputs/ticket-triage", "../data/inputs/ticket-triage")
_CHECKOUT_DATA = Path(__file__).resolve().parents[1] / "data"

# What a message calls a setting or a command, and what a notebook has in its place.
_IN_A_NOTEBOOK = {
    r"^The arguments: `budget\.calls`": "`calls`",
    r"^The arguments: `models\.target`": "`model`",
    r"^The arguments: `seed`": "`seed`",
    r"^The arguments:": "`settings`:",
    r"(\d calls\b[^$]*?)Raise `budget`": r"\1Raise `calls`",
    r"use `workbench baseline --no-skill`": "set `no_skill` in the notebook 02_baseline",
    r"use fewer samples": "lower `samples`",
    r"under models\.(judge|proposer)": r'in `settings`, as {"models": {"\1": "its name"}}',
    r" \(--api-base \w+\)": " in `model`",
    r",? with `workbench draft`": " in the notebook 01_draft_criteria",
    r", or draft them with `workbench triggers STUDY --draft`": "",
}


def in_parameters(message: str) -> str:
    for pattern, words in _IN_A_NOTEBOOK.items():
        message = re.sub(pattern, words, message)
    return message


@contextmanager
def naming_parameters() -> Iterator[None]:
    """An error within names the notebook's parameters. It also decorates a function."""
    try:
        yield
    except WorkbenchError as error:
        error.args = (in_parameters(str(error)),)
        raise


@naming_parameters()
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
    if not isinstance(settings or {}, Mapping):
        raise StudyError('`settings` maps keys of study.yaml to values. With papermill: -y "settings: {repeats: 2}".')
    overrides = dict(settings or {})
    if model:
        roles = overrides.get("models")
        overrides["models"] = {**(roles if isinstance(roles, Mapping) else {}), "target": model}
    if calls not in (None, ""):
        overrides["budget"] = {**overrides.get("budget", {}), "calls": calls}
    if seed not in (None, ""):
        overrides["seed"] = seed
    opened = Study(load_spec(find_study(study), overrides=overrides, draft=draft), runs_dir)
    opened.overrides = {key: value for key, value in overrides.items() if value is not None}
    return opened


def open_logs(
    study: str | Path | None, logs: str | Path | Sequence[str | Path] | None, runs_dir: str | Path | None, **more: Any
) -> Study:
    """The study, with these as its `logs`. If neither is named and the nearby study has no log, the example."""
    if logs:  # from the working folder, where a study's own are from its folder
        paths = [str(Path(each).expanduser().absolute()) for each in ([logs] if isinstance(logs, str | Path) else logs)]
        more["settings"] = {**(more.get("settings") or {}), "logs": paths}
    opened = open_study(study, runs_dir, draft=True, **more)
    if study or opened.spec.logs:
        return opened
    print("No log is named, so this is a made-up example. To see your own, set `logs` in the first cell.")
    return open_study(bundled("examples", "data/inputs") / "parcel-desk", runs_dir, **more)


def runs_or_recorded(runs_dir: str | Path | None, *chosen: object) -> str | Path | None:
    """In a checkout with no runs yet, the recorded example's, unless a folder, a study or another run is `chosen`."""
    own, recorded = resolve_runs_dir(runs_dir), [run.name for run in run_folders(_CHECKOUT_DATA / "recorded/runs")]
    elsewhere = runs_dir or any(each and each not in recorded for each in chosen)
    if elsewhere or own.resolve() != _CHECKOUT_DATA / "runs" or run_folders(own):
        return runs_dir
    copy = own / ".recorded"  # so that votes and promotions change nothing that is committed
    if not copy.exists():
        shutil.copytree(_CHECKOUT_DATA / "recorded", own / ".copying", dirs_exist_ok=True).rename(copy)
    print("You have no runs yet, so this is a recorded one: the ticket-triage example, on a small real model.")
    print("Commands find it with --runs-dir data/runs/.recorded/runs")
    return copy / "runs"


def study_of_runs(study: str | Path | None, runs_dir: str | Path | None, name: str | None = None) -> Study:
    """The study given, or else that of the named or the latest run."""
    from workbench.analysis.scope import choose_runs

    recorded = [] if study else list(choose_runs(runs_dir, None, name)[0].runs["study"])
    return open_study(recorded[-1] if recorded else study, runs_dir)


@naming_parameters()
def start_audit(
    study: str | Path | None,
    runs_dir: str | Path | None,
    name: str | None = None,
    model: str | Mapping[str, Any] | None = None,
    calls: int | None = None,
) -> "Job[Run]":
    """On `model`, or else that of the named run. The same audit goes on where it was, and is never paid for twice."""
    from workbench.analysis.scope import choose_runs

    runs = choose_runs(runs_dir, study, name)[0]
    spec, known = study_of_runs(study, runs_dir, name).spec, runs.runs.dropna(subset="model")
    model = model or (known["model"].iloc[-1] if name and len(known) else None)
    target = None if model == spec.settings.models.target.model else model
    if isinstance(target, str) and target.startswith("python/") and ".py:" in target:
        target = {"python": target.removeprefix("python/")}
    opened = open_study(spec.path, runs_dir, model=target, calls=calls)
    headers = (read_header(runs.runs_dir / run) for run in known["run"][known["model"] == str(model)])
    used = [header.models["target"].identity for header in headers if header]
    if used and opened.spec.settings.models.target.identity not in used:
        raise StudyError(
            f"The runs of {model} had other settings than this audit would. Set `model` to all of them, such as "
            f"{dict(used[-1])}, or make it the study's target."
        )
    made_of = digest(opened.spec.path, opened.plan.fingerprint, opened.spec.settings.seed)
    return opened.start_audit(f"audit-{made_of[:8]}")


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
