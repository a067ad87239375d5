"""Whether a version that was found on one model also beats the original on another."""

from functools import partial

from workbench.domain.errors import StudyError
from workbench.domain.results import CarryOverResult
from workbench.engine.confirm import FEWEST_PAIRS, conclude
from workbench.engine.plan import DEFAULT_REPEATS, Plan
from workbench.engine.session import Session
from workbench.engine.split import held_out_cases
from workbench.run import Run
from workbench.store.record import Record
from workbench.study import Study
from workbench.tasks.baseline import count_samples

CARRY_OVER = "carry-over"


def carry_over(study: Study, source: Record, name: str | None = None) -> Run:
    """Sample both versions afresh on this study's model, on the cases that the run `source` never searched."""
    if source.skill.version != study.spec.skill.version:
        raise StudyError(f"The skill has changed since run `{source.name}`.")
    return study.start(CARRY_OVER, partial(_sample_both, source=source), name, holdout=source.holdout).wait()


def samples_needed(plan: Plan) -> tuple[int, int]:
    """At the least, and for full use of the cases."""
    cases = len(held_out_cases(plan.spec) or plan.spec.cases)
    return 2 * min(cases, FEWEST_PAIRS), 2 * cases * (plan.spec.settings.repeats or DEFAULT_REPEATS)


async def _sample_both(session: Session, source: Record) -> CarryOverResult:
    record = session.record
    version = record.add_version(parts=source.changes_at(source.final_version))
    cases = list(record.holdout or session.cases) * (session.spec.settings.repeats or DEFAULT_REPEATS)
    # The two sides of a pair go out together, so a budget that ends early leaves whole pairs.
    samples = await session.ensure([(arm, case) for case in cases for arm in (session.original, version)], "confirm")
    before, after = ([sample for sample in samples if sample.key.version == arm] for arm in (session.original, version))
    if not after:
        raise session.meter.spent_error()
    session.require_scored(before)
    target = source.header.models.get("target")
    return CarryOverResult(
        **vars(conclude(session, before, after)),
        source=source.name,
        tuned_on=target.name if target else None,
        saved=None,
        version=version,
        **count_samples(samples).as_dict(),
    )
