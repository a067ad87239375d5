"""Starts a run's journal, or checks that an existing one can be resumed."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.errors import CannotResume, StoreError, StudyError
from workbench.domain.settings import Role
from workbench.models import catalogue
from workbench.search.identity import changed_parts, fingerprint, name_parts
from workbench.search.plan import Plan
from workbench.store.journal import FORMAT, run_folder
from workbench.store.record import LiveRecord

_KEPT_ON_RESUME = ("strategy", "seed", "holdout")


def open_run(
    plan: Plan, kind: str, runs_dir: Path, name: str | None, roles: Sequence[Role], holdout: Sequence[str] = ()
) -> LiveRecord:
    """The locked record of a new run, or of the run with this name if it is of the same study."""
    spec = plan.spec
    record = LiveRecord(run_folder(runs_dir, name) if name else _claim_folder(runs_dir, spec.skill.name, kind))
    settings = spec.settings.model_dump(include={"budget", "stop", "repeats", "concurrency", *_KEPT_ON_RESUME})
    try:
        if record.kind == kind and record.failure and record.holds_nothing:
            record.start_over()  # so that a misspelt model can be put right under the same name
        if record.header:
            _require_same_study(record, plan, kind, roles, settings)
        else:
            models = {role: spec.settings.models.for_role(role) for role in roles}
            record.log(
                "run",
                format=FORMAT,
                kind=kind,
                created=datetime.now(UTC).isoformat(),
                study=spec.path,
                skill=spec.skill.name,
                models={r: {**model.identity, "description": catalogue.describe(model)} for r, model in models.items()},
                fingerprint=fingerprint(plan),
            )
        if record.skill.path != spec.skill.path:  # new, or moved: versions are saved beside the skill as it is now
            cases, holdout = (record.cases.values(), record.holdout) if record.versions else (spec.cases, holdout)
            skill: dict[str, Any] = {**asdict(spec.skill), "references": {}}
            record.log("study", skill=skill, cases=[asdict(case) for case in cases], holdout=holdout)
        if record.result is None or settings != record.settings:
            record.log("start", settings=settings)
    except BaseException:
        record.close()
        raise
    return record


def _claim_folder(runs_dir: Path, skill: str, kind: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", skill).strip("-")[:60] or "skill"
    for number in itertools.count(1):
        folder = runs_dir / f"{stem}-{kind}-{number}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if folder.exists():
                continue
            raise StoreError(f"{runs_dir} is not a folder. Choose another runs folder.") from None
        except OSError as error:
            raise StoreError(f"Cannot make a run in {runs_dir}: {error.strerror}.") from None
        break
    return folder


def _require_same_study(
    record: LiveRecord, plan: Plan, kind: str, roles: Sequence[Role], settings: Mapping[str, Any]
) -> None:
    if record.kind != kind:
        raise StudyError(f"The name `{record.name}` is taken by a run of kind `{record.kind}`. Use another name.")
    parts = changed_parts(record.header["fingerprint"], fingerprint(plan))
    parts = [part for part in parts if part != "proposer" or part in roles]
    changes = [name_parts(parts)] if parts else []
    if {"cases", "criteria"} & set(parts):
        changes[0] += f" ({', '.join(differences(record.cases, {case.id: case for case in plan.spec.cases})[:5])})"
    if "proposer" in roles and record.settings:
        changes += [f"`{key}`" for key in _KEPT_ON_RESUME if record.settings[key] != settings[key]]
    if changes:
        raise CannotResume(
            f"Run `{record.name}` cannot resume, because these changed since it began: {', '.join(changes)}. "
            "Undo the change, or use a new name."
        )


def differences(before: Mapping[str, Case], now: Mapping[str, Case]) -> list[str]:
    """The cases and criteria that were added, removed or changed, by name."""
    found: dict[str, None] = {}
    for name in {**before, **now}:
        old, new = before.get(name), now.get(name)
        if old is None or new is None:
            found[f"case `{name}` {'added' if new else 'removed'}"] = None
            continue
        if (old.fingerprint, old.expected) != (new.fingerprint, new.expected):
            found[f"case `{name}` changed"] = None
        was, are = ({c.id: (c.fingerprint, c.weight) for c in case.criteria} for case in (old, new))
        for criterion in {**was, **are}:
            if was.get(criterion) != are.get(criterion):
                how = "added" if criterion not in was else "removed" if criterion not in are else "changed"
                found[f"criterion `{criterion}` {how}"] = None
    return list(found)
