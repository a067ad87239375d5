"""Measures a skill as it stands."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.errors import StoreError
from workbench.domain.samples import Sample, Verdict
from workbench.engine.identity import changed_parts, fingerprint
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.stats.scores import Cells, lift, unscored_checks
from workbench.store.journal import read_header, run_folders
from workbench.store.record import Record

_SCORING_PARTS = {"criteria", "judge"}


async def measure(session: Session, *, no_skill: bool = False, stored: Record | None = None) -> dict[str, Any]:
    """Score every case, and again with no skill if asked. `stored` lends its outputs, to be scored anew."""
    repeats = session.plan.repeats(1 + no_skill)
    if stored:
        if session.spec.settings.budget.usd:  # the stored run has itself moved the estimate
            repeats = min(repeats, session.plan.for_run(stored.name).repeats())
        _borrow_outputs(session, stored, repeats)
    samples = await sample_all_cases(session, session.original, "baseline", repeats)
    cells = Cells(samples, session.cases)
    result = {**summarise(session, samples, repeats), "rescored_from": session.record.notes.get("rescored_from")}
    if no_skill:
        unaided = await sample_all_cases(session, session.version(body=""), "no_skill", repeats)
        bare = Cells(unaided, session.cases)
        score, gain = bare.score(), lift(bare, cells)
        result["no_skill"] = {
            "score": score and score.value,
            "lift": gain and gain.value,
            "lift_interval": gain and gain[1:],
            **count_samples(unaided),
            "planned_samples": result["planned_samples"],
        }
    return result


async def sample_all_cases(session: Session, version: str, phase: str, repeats: int) -> list[Sample]:
    """Raises if the budget ran out before each case had a sample, or if too much is unscored."""
    samples = await session.ensure([(version, case) for _ in range(repeats) for case in session.cases], phase)
    session.require_scored(samples)
    if len({sample.key.case for sample in samples}) < len(session.cases):
        raise session.meter.spent_error()
    return samples


def summarise(session: Session, samples: Sequence[Sample], repeats: int) -> dict[str, Any]:
    cells = Cells(samples, session.cases)
    score = cells.score()
    criteria = {name: estimate for name, part in cells.by_criterion().items() if (estimate := part.score())}
    return {
        "score": score and score.value,
        "score_interval": score and score[1:],
        "criteria": {name: {"score": e.value, "interval": e[1:]} for name, e in criteria.items()},
        **count_samples(samples),
        "planned_samples": repeats * len(session.cases),
    }


def count_samples(samples: Sequence[Sample]) -> dict[str, Any]:
    outputs = [sample.output for sample in samples if sample.output]
    tools = {output.tools for output in outputs if output.tools}
    return {
        "samples": len(samples),
        "errors": sum(not sample.fully_scored for sample in samples),
        "unscored_checks": unscored_checks(samples),
        "cut_off": sum(output.cut_off for output in outputs),
        "withheld": Counter(output.withheld for output in outputs if output.withheld),
        "tools": "mixed" if len(tools) > 1 else next(iter(tools), None),
    }


def find_stored_outputs(plan: Plan, runs_dir: Path) -> Record | None:
    """The latest baseline of this study, if only the scoring has changed since."""
    headers = []
    for folder in run_folders(runs_dir):
        try:
            header = read_header(folder)
        except StoreError:  # another run's damage is no reason to fail this one
            continue
        if header and header["kind"] == "baseline" and header["study"] == str(plan.spec.path):
            headers.append((header["created"], folder, header["fingerprint"]))
    if not headers:
        return None
    _, folder, before = max(headers)
    changed = set(changed_parts(before, fingerprint(plan))) - {"proposer"}
    if not changed or not changed <= _SCORING_PARTS:
        return None
    with suppress(StoreError):
        stored = Record(folder)
        if any(sample.output for sample in stored.select("baseline")):
            return stored
    return None


def standing_verdicts(stored: Record, sample: Sample, case: Case, judge: str) -> list[Verdict]:
    """For today's case and judge's fingerprint: a stored sample's verdicts that still hold, and the rest unscored."""
    old = stored.cases[case.id]
    # Code checks are free, so only the judge's verdicts are worth keeping.
    reusable = stored.header["fingerprint"]["judge"] == judge and old.expected == case.expected
    judged = {c.fingerprint: v for c, v in zip(old.criteria, sample.verdicts, strict=True) if c.judged and reusable}
    return [
        Verdict(c.id, v.score, v.reason, v.evidence) if (v := judged.get(c.fingerprint)) else Verdict(c.id, None)
        for c in case.criteria
    ]


def _borrow_outputs(session: Session, stored: Record, repeats: int) -> None:
    record = session.record
    record.log("note", key="rescored_from", value=stored.name)
    for sample in stored.select("baseline"):
        if sample.output is None or sample.key.repeat >= repeats or sample.key in record.samples:
            continue
        verdicts = standing_verdicts(
            stored, sample, session.cases[sample.key.case], record.header["fingerprint"]["judge"]
        )
        record.log("plan", phase="baseline", round=0, samples=[sample.key])
        session.log_sample(sample.key, sample.output, verdicts)
