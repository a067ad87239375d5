"""The jobs of a batch. A job is named after what it does, so its place in the grid plays no part."""

import itertools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from workbench.analysis.job_labels import model_label
from workbench.batch.carry_over import CARRY_OVER
from workbench.batch.file import BatchFile, Notebook
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError, WorkbenchError
from workbench.domain.scalars import suggestion
from workbench.domain.settings import ROLES, ModelSettings
from workbench.domain.skill import MAIN
from workbench.notebook import open_study
from workbench.study import Study

_ONLY_FOR_IMPROVING = ("strategy", "stop", "holdout", "max_growth", "first_edits", "editable")


@dataclass(frozen=True)
class BatchJob:
    name: str  # of its run, too
    task: str
    labels: dict[str, Any]  # study, model, seed and parameters, as the summary shows them
    notebook: Notebook | None
    opening: dict[str, Any]  # the arguments of `open_study`
    own_parameters: dict[str, Any] = field(default_factory=dict)
    study: Study | None = None
    error: str | None = None  # why its study cannot be opened
    source: "BatchJob | None" = None  # the job whose version it tries on another model


@dataclass(frozen=True)
class _EditInName:
    """The fields of an edit that are hashed into a job's name, which must not change when Edit gains one."""

    find: str
    replace: str
    criterion: str
    hypothesis: str
    seen: tuple[str, ...]


def list_jobs(batch: BatchFile, batch_name: str, runs_dir: Path) -> list[BatchJob]:
    """Combinations that come to the same thing are one job."""
    choices = [dict(zip(batch.parameters, row, strict=True)) for row in itertools.product(*batch.parameters.values())]
    jobs: dict[str, BatchJob] = {}
    for written, notebook, chosen, seed in itertools.product(batch.studies, batch.notebooks, choices, batch.seeds):
        by_model = [_job(batch, batch_name, runs_dir, written, notebook, chosen, seed, m) for m in batch.models]
        by_model = _tell_models_apart(list({job.name: job for job in by_model}.values()))
        for job in [*by_model, *(_carry_overs(by_model) if batch.carry_over else ())]:
            jobs.setdefault(job.name, job)
    return list(jobs.values())


def provider_limits(batch: BatchFile, jobs: list[BatchJob]) -> dict[str, int]:
    """Where the batch sets none, the lowest `concurrency` of the studies that use the provider."""
    asked = defaultdict(list)
    for settings in (job.study.spec.settings for job in jobs if job.study):
        for role in ROLES:
            asked[settings.models.for_role(role).provider].append(settings.concurrency)
    given = batch.concurrency or {}
    if isinstance(given, int):
        return dict.fromkeys(asked, given)
    for provider in given.keys() - asked.keys() if all(job.study for job in jobs) else ():
        raise batch.fields.error(f"no job uses the provider `{provider}`. {suggestion(provider, asked)}", "concurrency")
    return {provider: min(limits) for provider, limits in asked.items()} | given


def _job(
    batch: BatchFile,
    batch_name: str,
    runs_dir: Path,
    written: str,
    notebook: Notebook,
    chosen: dict[str, Any],
    seed: int | None,
    model: Any,
) -> BatchJob:
    elsewhere = set().union(*(other.parameters for other in batch.notebooks)) - notebook.parameters
    unused = {*elsewhere, *(_ONLY_FOR_IMPROVING if notebook.task == "baseline" else ())}
    chosen = {key: value for key, value in chosen.items() if key not in unused and value is not None}
    own = {key: value for key, value in chosen.items() if key in notebook.parameters and key != "calls"}
    settings = {key: value for key, value in chosen.items() if key not in notebook.parameters}
    if settings and "settings" not in notebook.parameters:
        raise batch.fields.error(f"{notebook.path.name} has no parameter `{min(settings)}`.", "parameters")
    for key in settings.keys() & {"budget", "models"}:
        if not isinstance(settings[key], dict):
            raise batch.fields.error(f"`{key}` should hold keys and values, as in study.yaml.", "parameters")
    path = batch.studies[written].resolve()
    opening = {"study": str(path), "runs_dir": str(runs_dir), "model": model, "seed": seed}
    opening |= {"calls": chosen.get("calls"), "settings": settings}
    varied = ", ".join(f"{key}={_shown(chosen[key], batch)}" for key in chosen if len(batch.parameters[key]) > 1)
    labels = {
        "study": path.name if written in (".", "./") else Path(written).as_posix(),
        "model": _shown(model, batch),
        "seed": seed,
    }
    labels |= {"parameters": varied, "tuned_on": None}
    study: Study | None
    error: str | None
    try:
        study = open_study(**opening)
        study.plan.load_code()
    except WorkbenchError as failure:
        study = None
        if _opens(path):
            raise StudyError(f"{batch.path}: {str(failure).removeprefix('The arguments: ')}") from None
        identity, error = [written, model, seed, chosen], str(failure)
    else:
        ruling = study.spec.settings.model_dump(exclude={"models", "budget", "concurrency"}, exclude_defaults=True)
        limits = [chosen.get(key) for key in ("calls", "budget")]
        place = Path(os.path.relpath(study.spec.path, batch.path.parent)).as_posix()
        first_edits = [
            _EditInName(e.find, e.replace, e.criterion, e.hypothesis, e.seen) for e in study.spec.first_edits
        ]
        identity = [place, asdict(study.plan.fingerprint), ruling, first_edits, limits, own]
        parts = [*study.spec.editable, *(edit.part for edit in study.spec.first_edits)]
        if set(parts) != {MAIN}:  # other jobs keep the names that they had
            identity.append(parts)
        error = " ".join(study.spec.problems) or None
        labels |= {"model": study.spec.settings.models.target.model, "seed": study.spec.settings.seed}
    words = [batch_name, study.spec.skill.name if study else path.stem, notebook.task, str(labels["model"])]
    name = _name(words, [batch_name, notebook.task, identity])
    return BatchJob(name, notebook.task, labels, notebook, opening, own, None if error else study, error)


def _opens(path: Path) -> bool:
    """Whether the study is sound by itself, so that any fault is the batch file's."""
    try:
        open_study(path).plan.load_code()
    except WorkbenchError:
        return False
    return True


def _tell_models_apart(jobs: list[BatchJob]) -> list[BatchJob]:
    """Models of one name, such as at two temperatures, are labelled with what differs."""
    targets = {job.name: job.study.spec.settings.models.target for job in jobs if job.study}

    def label(model: ModelSettings) -> str:
        twins = [other.identity for other in targets.values() if other.model == model.model]
        return model_label(model.model, model.identity, twins)

    return [replace(j, labels=j.labels | {"model": label(targets[j.name])}) if j.study else j for j in jobs]


def _carry_overs(by_model: list[BatchJob]) -> Iterator[BatchJob]:
    for source, other in itertools.permutations([job for job in by_model if job.task == "improve" and job.study], 2):
        assert other.study
        words = [source.name.rpartition("-")[0], "on", other.study.spec.settings.models.target.model]
        labels = other.labels | {"tuned_on": source.labels["model"]}
        name = _name(words, [source.name, other.name], longest=65)
        yield BatchJob(name, CARRY_OVER, labels, None, other.opening, study=other.study, source=source)


def _name(words: list[str], identity: object, longest: int = 24) -> str:
    short = (re.sub(r"[^\w.]+", "-", word.rpartition("/")[2])[:longest].strip("-.") for word in words)
    return f"{'-'.join(filter(None, short))[:105]}-{digest(identity)[:8]}"


def _shown(value: Any, batch: BatchFile) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "" if value is None else text.replace(f"{batch.path.parent}{os.sep}", "")
