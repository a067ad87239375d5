"""Starts a run's journal, or checks that an existing one can be resumed."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

from workbench.domain.errors import CannotResume, StoreError, StudyError
from workbench.domain.events import Header, ModelUsed, RunSettings, Started, StudyRead
from workbench.domain.results import VersionResult
from workbench.domain.settings import Budget, Role, Settings
from workbench.engine.earlier_runs import latest_runs
from workbench.engine.identity import differences, name_parts
from workbench.engine.plan import Plan
from workbench.formats.reads import study_files
from workbench.models import catalogue
from workbench.store.journal import read_header, run_folder
from workbench.store.live_record import LiveRecord
from workbench.store.record import Record
from workbench.store.shelf import shelve
from workbench.store.versions import saved_path

_KEPT_ON_RESUME = ("strategy", "seed", "holdout")


def open_run(
    plan: Plan, kind: str, runs_dir: Path, name: str | None, roles: Sequence[Role], holdout: Sequence[str] = ()
) -> LiveRecord:
    """The locked record of a new run, or of the run with this name if it is of the same study."""
    spec = plan.spec
    folder = run_folder(runs_dir, name) if name else _claim_folder(runs_dir, spec.skill.name, kind)
    record = LiveRecord(folder, spec.folder)
    try:
        failed = record.failure is not None and record.failure.kind != "waiting"
        if record.kind == kind and record.holds_nothing and (failed or not record.started):
            record.start_over()  # so that a misspelt model can be put right under the same name
        if record.kind:
            _require_same_study(record, plan, kind, roles)
        else:
            record.log(_header(plan, kind, roles, folder.parent))
            skill = shelve(spec.skill, folder.parent, spec.editable)
            record.log(StudyRead(skill, spec.cases, tuple(holdout), spec.part, spec.editable).compact())
        record.move_to(spec.path, spec.skill.path)
        settings = RunSettings.of(spec.settings)
        if not record.finished or settings != record.settings:
            record.log(Started(settings))
    except BaseException:
        record.close()
        raise
    return record


def open_finished(plan: Plan, kind: str, runs_dir: Path, name: str | None, roles: Sequence[Role]) -> LiveRecord | None:
    """The locked record of the run with this name, if all that is left is to show it again."""
    if not name:
        return None
    folder = run_folder(runs_dir, name)
    header = read_header(folder)
    if header is None or header.kind != kind:
        return None
    with ExitStack() as stack:
        record = stack.enter_context(LiveRecord(folder, plan.spec.folder))
        if not record.finished or _asks_for_more(record.settings, plan.spec.settings):
            return None
        replaced = kind == "triggers" and _was_replaced(record, plan)  # as when a notebook is run again from the top
        if not replaced and not _is_settled(record):
            return None
        _require_same_study(record, plan, kind, roles, skill_may_differ=replaced or record.promotion is not None)
        record.move_to(plan.spec.path, plan.spec.skill.path)
        stack.pop_all()
    return record


def last_unnamed_run(plan: Plan, kind: str, roles: Sequence[Role]) -> Record | None:
    """The latest run of this very study that was given no name, unless its version has been discarded."""
    spec = plan.spec
    for folder, header in _unnamed_runs(plan, kind):
        if header.original == spec.skill.version:
            with suppress(StoreError, StudyError, CannotResume):
                record = Record(folder, spec.folder)
                _require_same_study(record, plan, kind, roles)
                if (record.settings.seed, record.settings.repeats) == (spec.settings.seed, spec.settings.repeats):
                    return None if record.discarded else record
    return None


def stopped_unnamed_run(plan: Plan, kind: str) -> Record | None:
    """The latest run that was given no name, if it has not ended. Only resuming it shows whether it still fits."""
    with suppress(StoreError, StopIteration):
        folder, _ = next(_unnamed_runs(plan, kind))
        record = Record(folder, plan.spec.folder)
        return None if record.finished or record.settings.seed != plan.spec.settings.seed else record
    return None


def _unnamed_runs(plan: Plan, kind: str) -> Iterator[tuple[Path, Header]]:
    for folder, header in latest_runs(plan.runs_dir):
        unnamed = re.fullmatch(rf"{re.escape(_stem(header.skill))}-{kind}-\d+", folder.name)
        if unnamed and header.study == plan.spec.path:
            yield folder, header


def _header(plan: Plan, kind: str, roles: Sequence[Role], runs_dir: Path) -> Header:
    spec, models = plan.spec, dict[str, ModelUsed]()
    target: list[Role] = ["target"] if plan.runner.is_target else []
    for role in (*target, *roles):
        model = spec.settings.models.for_role(role)
        description = catalogue.describe(model)
        models[role] = ModelUsed(model.model or description, description, model.identity)
    return Header(
        kind=kind,
        created=datetime.now(UTC).isoformat(),
        skill=spec.skill.name,
        study=spec.path,
        skill_path=spec.skill.path,
        models=models,
        fingerprint=plan.fingerprint,
        runs=runs_dir,
        files=tuple(map(str, study_files(spec))),
    )


def _asks_for_more(before: RunSettings, now: Settings) -> bool:
    def limits(budget: Budget) -> list[float]:
        return [limit or math.inf for limit in (budget.call_limit, budget.usd, budget.hours, budget.rounds)]

    grew = any(new > old for new, old in zip(limits(now.budget), limits(before.budget), strict=True))
    return grew or before.stop != now.stop


def _is_settled(record: Record) -> bool:
    """Whether the owner has decided on the run's version, or there is no failed call to retry and no file to save."""
    result = record.outcome
    if not isinstance(result, VersionResult):
        return False
    if record.promotion or result.version in record.discarded or result.version == record.kept:
        return True
    saved = saved_path(record)
    if result.saved and not (saved and saved.exists()):
        return False
    return record.stopped != "proposer_failed" and all(sample.fully_scored for sample in record.select("confirm"))


def _was_replaced(record: Record, plan: Plan) -> bool:
    """Whether the skill has changed since this run because a search for a better description was promoted."""
    if record.skill.version == plan.spec.skill.version:
        return False
    for folder, header in latest_runs(record.folder.parent):
        if header.kind == "triggers-improve" and header.original == record.skill.version:
            with suppress(StoreError):  # another run's damage is no reason to fail this one
                if Record(folder, record.near).promotion:
                    return True
    return False


def _stem(skill: str) -> str:
    return re.sub(r"[^\w-]+", "-", skill).strip("-")[:60] or "skill"


def _claim_folder(runs_dir: Path, skill: str, kind: str) -> Path:
    for number in itertools.count(1):
        folder = runs_dir / f"{_stem(skill)}-{kind}-{number}"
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
    record: Record, plan: Plan, kind: str, roles: Sequence[Role], *, skill_may_differ: bool = False
) -> None:
    if record.kind != kind:
        raise StudyError(f"The name `{record.name}` is taken by a run of kind `{record.kind}`. Use another name.")
    matters = {"skill": not skill_may_differ, "references": not skill_may_differ, "proposer": "proposer" in roles}
    parts = [part for part in record.header.fingerprint.differs_in(plan.fingerprint) if matters.get(part, True)]
    changes = [name_parts(parts)] if parts else []
    if {"cases", "criteria"} & set(parts):
        changes[0] += f" ({', '.join(differences(record.cases, {case.id: case for case in plan.spec.cases})[:5])})"
    if "proposer" in roles:
        then, now = record.settings, plan.spec.settings
        changes += [f"`{key}`" for key in _KEPT_ON_RESUME if getattr(then, key) != getattr(now, key)]
        if record.editable != plan.spec.editable and not parts and not skill_may_differ:
            changes.append("`editable`")
    if changes:
        raise CannotResume(
            f"Run `{record.name}` cannot resume, because these changed since it began: {', '.join(changes)}. "
            "Undo the change, or use a new name."
        )
