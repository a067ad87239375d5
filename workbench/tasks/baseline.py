"""Measures a skill as it stands."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from workbench.domain.errors import StoreError
from workbench.domain.events import Rescored
from workbench.domain.results import BaselineResult, CriterionScore, Measurement, NoSkill, SampleCounts
from workbench.domain.samples import Sample
from workbench.engine.compare import compare
from workbench.engine.earlier_runs import latest_runs
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.engine.stored import StoredOutputs
from workbench.stats.scores import Cells
from workbench.store.produced import ProducedFiles
from workbench.store.record import Record

_SCORING_PARTS = {"criteria", "judge"}


async def measure(session: Session, *, no_skill: bool = False, stored: Record | None = None) -> BaselineResult:
    """Score every case, and again with no skill if asked. `stored` lends its outputs, to be scored anew."""
    repeats = session.plan.repeats(1 + no_skill)
    if stored:
        if session.spec.settings.budget.usd:  # the stored run has itself moved the estimate
            repeats = min(repeats, session.plan.for_run(stored.name).repeats())
        session.record.log(Rescored(stored.name))
        wanted = [sample for sample in stored.select("baseline") if sample.key.repeat < repeats]
        StoredOutputs(stored, wanted, session.plan).adopt(session)
    samples = await sample_all_cases(session, session.original, "baseline", repeats)
    result = BaselineResult(
        **summarise(session, samples, repeats).as_dict(), rescored_from=session.record.rescored_from
    )
    if no_skill:
        return result.model_copy(update={"no_skill": await _without_skill(session, samples, repeats)})
    return result


async def _without_skill(session: Session, aided: Sequence[Sample], repeats: int) -> NoSkill:
    unaided = await sample_all_cases(session, session.version(body=""), "no_skill", repeats)
    comparison = compare(unaided, aided, session.cases)
    gain = comparison.measured
    return NoSkill(
        score=comparison.baseline,
        lift=gain.score.lift if gain else None,
        lift_interval=gain.score.lift_interval if gain else None,
        planned_samples=repeats * len(session.cases),
        **count_samples(unaided).as_dict(),
    )


async def sample_all_cases(session: Session, version: str, phase: str, repeats: int) -> list[Sample]:
    """Raises if the budget ran out before each case had a sample, or if too much is unscored."""
    samples = await session.ensure([(version, case) for _ in range(repeats) for case in session.cases], phase)
    session.require_scored(samples)
    if len({sample.key.case for sample in samples}) < len(session.cases):
        raise session.meter.spent_error()
    return samples


def summarise(session: Session, samples: Sequence[Sample], repeats: int) -> Measurement:
    cells = Cells(samples, session.cases)
    score = cells.score()
    criteria = {name: estimate for name, part in cells.by_criterion().items() if (estimate := part.score())}
    return Measurement(
        score=score.value if score else None,
        score_interval=score.interval if score else None,
        criteria={name: CriterionScore(score=each.value, interval=each.interval) for name, each in criteria.items()},
        planned_samples=repeats * len(session.cases),
        **count_samples(samples).as_dict(),
    )


def count_samples(samples: Collection[Sample]) -> SampleCounts:
    outputs = [sample.output for sample in samples if sample.output]
    tools = {output.tools for output in outputs if output.tools}
    return SampleCounts(
        samples=len(samples),
        errors=sum(not sample.fully_scored for sample in samples),
        unscored_checks=sum(verdict.unscored for sample in samples for verdict in sample.verdicts),
        files_dropped=sum(len(output.dropped) for output in outputs),
        cut_off=sum(output.cut_off for output in outputs),
        withheld=Counter(output.withheld for output in outputs if output.withheld),
        abstained=Counter(v.abstained for sample in samples for v in sample.verdicts if v.abstained),
        tools="mixed" if len(tools) > 1 else next(iter(tools), None),
    )


def find_stored_outputs(plan: Plan) -> Record | None:
    """The latest baseline of this study, if only the scoring has changed since, and it still has its files."""
    baselines = (
        run for run in latest_runs(plan.runs_dir) if (run[1].kind, run[1].study) == ("baseline", plan.spec.path)
    )
    if not (latest := next(baselines, None)):
        return None
    folder, header = latest
    changed = set(header.fingerprint.differs_in(plan.fingerprint)) - {"proposer"}
    if not changed or not changed <= _SCORING_PARTS:
        return None
    with suppress(StoreError):
        stored = Record(folder)
        outputs = [sample.output for sample in stored.select("baseline") if sample.output]
        if outputs and not any(map(ProducedFiles(folder).has_lost, outputs)):
            return stored
    return None
