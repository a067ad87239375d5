"""Starts a run's journal, or checks that an existing one can be resumed."""

import itertools
import math
import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.errors import CannotResume, StoreError, StudyError
from workbench.domain.settings import Budget, Role, Settings, StopRules
from workbench.engine.identity import changed_parts, fingerprint, name_parts
from workbench.engine.plan import Plan
from workbench.formats.reads import study_files
from workbench.models import catalogue
from workbench.store.journal import FORMAT, read_header, run_folder, run_folders
from workbench.store.record import LiveRecord, Record
from workbench.store.versions import saved_path

_KEPT_ON_RESUME = ("strategy", "seed", "holdout")


def open_run(
    plan: Plan, kind: str, runs_dir: Path, name: str | None, roles: Sequence[Role], holdout: Sequence[str] = ()
) -> LiveRecord:
    """The locked record of a new run, or of the run with this name if it is of the same study."""
    spec = plan.spec
    folder = run_folder(runs_dir, name) if name else _claim_folder(runs_dir, spec.skill.name, kind)
    record = LiveRecord(folder, spec.folder)
    settings = spec.settings.model_dump(include={"budget", "stop", "repeats", "concurrency", *_KEPT_ON_RESUME})
    try:
        if record.kind == kind and record.failure and record.holds_nothing:
            record.start_over()  # so that a misspelt model can be put right under the same name
        if record.header:
            _require_same_study(record, plan, kind, roles)
        else:
            models = {role: spec.settings.models.for_role(role) for role in roles}
            record.log(
                "run",
                format=FORMAT,
                kind=kind,
                created=datetime.now(UTC).isoformat(),
                study=str(spec.path),
                skill_path=str(spec.skill.path),
                runs=str(folder.parent),
                files=[str(file) for file in study_files(spec)],
                skill=spec.skill.name,
                models={r: {**model.identity, "description": catalogue.describe(model)} for r, model in models.items()},
                fingerprint=fingerprint(plan),
            )
        if not record.versions:
            skill: dict[str, Any] = {**asdict(spec.skill), "references": {}}
            record.log("study", skill=skill, cases=[asdict(case) for case in spec.cases], holdout=holdout)
        record.move_to(spec.path, spec.skill.path)
        if record.result is None or settings != record.settings:
            record.log("start", settings=settings)
    except BaseException:
        record.close()
        raise
    return record


def open_finished(plan: Plan, kind: str, runs_dir: Path, name: str | None, roles: Sequence[Role]) -> LiveRecord | None:
    """The locked record of the run with this name, if all that is left is to show it again."""
    if not name or (read_header(folder := run_folder(runs_dir, name)) or {}).get("kind") != kind:
        return None
    with ExitStack() as stack:
        record = stack.enter_context(LiveRecord(folder, plan.spec.folder))
        if not record.finished or _asks_for_more(record.settings, plan.spec.settings):
            return None
        if kind == "triggers":  # measured by the same Run All as the search whose description has replaced it
            if not _was_replaced(record, plan):
                return None
        elif "saved" not in (record.result or {}) or _has_work_left(record):
            return None
        promoted = kind == "triggers" or record.promotion
        _require_same_study(record, plan, kind, roles, ["skill"] * bool(promoted))
        record.move_to(plan.spec.path, plan.spec.skill.path)
        stack.pop_all()
    return record


def _asks_for_more(before: Mapping[str, Any], now: Settings) -> bool:
    budgets = Budget(**before["budget"]), now.budget
    old, new = ([limit or math.inf for limit in (b.call_limit, b.usd, b.hours, b.rounds)] for b in budgets)
    return StopRules(**before["stop"]) != now.stop or any(map(operator.gt, new, old))


def _has_work_left(record: Record) -> bool:
    """Failed calls to try again or a deleted version to save, unless the owner has decided on the version."""
    result = record.result or {}
    if record.promotion or result["version"] in (*record.discarded, record.notes.get("kept")):
        return False
    deleted = result["saved"] and not ((saved := saved_path(record)) and saved.exists())
    unscored = not all(sample.fully_scored for sample in record.select("confirm"))
    return bool(deleted or unscored or record.stopped == "proposer_failed")


def _was_replaced(record: Record, plan: Plan) -> bool:
    """Whether the skill has changed since this run because a search that began with the same text was promoted."""
    if record.skill.version != plan.spec.skill.version:
        for folder in run_folders(record.folder.parent):
            with suppress(StoreError):  # another run's damage is no reason to fail this one
                same = (read_header(folder) or {}).get("fingerprint", {}).get("skill") == record.skill.version
                if same and Record(folder, record.near).promotion:
                    return True
    return False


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
    record: LiveRecord, plan: Plan, kind: str, roles: Sequence[Role], may_differ: Sequence[str] = ()
) -> None:
    if record.kind != kind:
        raise StudyError(f"The name `{record.name}` is taken by a run of kind `{record.kind}`. Use another name.")
    parts = changed_parts(record.header["fingerprint"], fingerprint(plan))
    parts = [part for part in parts if part not in may_differ and (part != "proposer" or part in roles)]
    changes = [name_parts(parts)] if parts else []
    if {"cases", "criteria"} & set(parts):
        changes[0] += f" ({', '.join(differences(record.cases, {case.id: case for case in plan.spec.cases})[:5])})"
    if "proposer" in roles and record.settings:
        changes += [f"`{key}`" for key in _KEPT_ON_RESUME if record.settings[key] != getattr(plan.spec.settings, key)]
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
