"""Runs a finished run's two versions on the cases that lack an output of either, so that all can be reviewed."""

from workbench.domain.errors import StudyError
from workbench.domain.events import FillsIn
from workbench.domain.results import FillInResult
from workbench.engine.identity import name_parts
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.store.record import Record


def outputs_run(name: str) -> str:
    """They get a run of their own, so that the reviewed run's budget and result stay as they were."""
    return f"{name}-review"


def missing_outputs(plan: Plan, reviewed: Record) -> list[tuple[str, str]]:
    """Each version and case that has no output yet. Raises if new outputs would not compare with the old."""
    if reviewed.kind == "compare":
        raise StudyError(f"Run `{reviewed.name}` is a comparison. To try its failed samples again, resume it by name.")
    if parts := [p for p in reviewed.header.fingerprint.differs_in(plan.fingerprint) if p != "proposer"]:
        raise StudyError(
            f"No outputs can be added to run `{reviewed.name}`, because these changed since: {name_parts(parts)}."
        )
    have = {key[:2] for key, sample in reviewed.samples.items() if sample.output}
    both = {reviewed.skill.version, reviewed.final_version}
    wanted = [(version, case) for version in sorted(both) for case in reviewed.cases] if len(both) == 2 else []
    return [pair for pair in wanted if pair not in have]


async def add_outputs(session: Session, reviewed: Record, missing: list[tuple[str, str]]) -> FillInResult:
    session.record.log(FillsIn(reviewed.header.created))
    for version in {version for version, _ in missing}:
        session.record.add_version(parts=reviewed.changes_at(version))
    samples = await session.ensure(missing, "review")
    session.require_scored(samples)
    return FillInResult(outputs=sum(sample.output is not None for sample in samples))
