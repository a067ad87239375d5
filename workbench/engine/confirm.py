"""Tests the chosen version against the original, on samples that played no part in choosing it."""

import math
from dataclasses import dataclass

from workbench.domain.events import Released, RoundEnded
from workbench.domain.results import Change, Conclusion, Interval, Round
from workbench.domain.samples import Sample, Verdict
from workbench.engine.compare import Comparison, compare, paired
from workbench.engine.session import Session
from workbench.store.record import Record, sample_scope

SHARE = 0.2  # of the budget
FEWEST_PAIRS = 4
MOST_REPEATS = 16  # by then the spread between cases is most of what is unknown
FEWEST_UNTOUCHED = 6
FEWEST_SPARE_SAMPLES = 30
_STOPS_THAT_CAN_RETRY = ("perfect", "target")


@dataclass(frozen=True)
class Confirmation:
    """The fields that it gives to a ConfirmedResult."""

    conclusion: Conclusion
    explanation: str  # for `unproven`, what would settle it
    baseline: float | None
    score: float | None = None
    lift: float | None = None
    lift_interval: Interval | None = None
    confirmed_on: tuple[str, ...] = ()
    held_out: bool = False
    fell: tuple[str, ...] = ()


def calls_to_confirm(session: Session) -> float:
    """What the search must leave unspent."""
    return 2 * len(_cases_to_run(session)) * session.calls_per_sample()


async def confirm(session: Session, version: str) -> Confirmation:
    record, cases = session.record, _cases_to_run(session)
    if record.stopped not in _STOPS_THAT_CAN_RETRY:  # what the search left over goes to further cases
        cases += record.holdout[len(cases) : 2 * len(cases)]
    return conclude(session, *await sample_pairs(session, version, cases, len(record.rounds)))


async def sample_pairs(
    session: Session, version: str, cases: list[str], round: int
) -> tuple[list[Sample], list[Sample]]:
    """Samples of the original and of the version, a pair for each of `cases` that the budget allows.

    If this version was confirmed before, as under a smaller budget, those samples count too.
    """
    record = session.record

    def affordable() -> list[str]:
        paid = len(record.select("confirm", round=round))
        count = (paid + session.meter.calls_left() / session.calls_per_sample()) / 2
        return cases[: int(min(len(cases), count + 1e-9))]

    chosen = record.choose(f"confirmation/{round}/{session.meter.budget}", affordable)
    pairs = [(arm, case) for case in chosen for arm in (session.original, version)]
    await session.ensure(pairs, "confirm", round)
    before, after = confirmation_samples(record, version, round)
    session.require_scored(before)
    return before, after + cut_short(record, version)


def confirmation_samples(record: Record, version: str, round: int | None = None) -> tuple[list[Sample], list[Sample]]:
    """The original's and the version's samples that its lift rests on."""
    untouched = set(record.holdout or record.cases)  # without those that have since joined the search
    samples = [sample for sample in record.select("confirm") if sample.key.case in untouched]
    after = [sample for sample in samples if sample.key.version == version]
    rounds = {len(record.rounds) if round is None else round, *(sample.round for sample in after)}
    return [s for s in samples if s.key.version == record.skill.version and s.round in rounds], after


def release_failed_cases(session: Session, confirmation: Confirmation) -> bool:
    """Let a failed confirmation's cases join the search, once, if budget and untouched cases remain for another."""
    record = session.record
    used = {sample.key.case for sample in record.select("confirm")}
    clusters = {name: session.cases[name].cluster_id for name in record.holdout}
    untouched = set(clusters.values()) - {clusters.get(name) for name in used}
    spare = (session.meter.calls_left() - calls_to_confirm(session)) / session.calls_per_sample()
    if (
        confirmation.conclusion != "no_gain"
        or confirmation.score is None
        or record.stopped not in _STOPS_THAT_CAN_RETRY
        or not used <= set(record.holdout)
        or len(untouched) < FEWEST_UNTOUCHED
        or spare < FEWEST_SPARE_SAMPLES
    ):
        return False
    record.log(Released(tuple(sorted(name for name in clusters if clusters[name] not in untouched))))
    record.log(RoundEnded(Round(record.best, confirmation.score), record.spend.calls))
    return True


def conclude(session: Session, before: list[Sample], after: list[Sample]) -> Confirmation:
    held_out = bool(session.record.holdout)
    comparison = compare(before, after, session.cases, paired(these_cases_only=not held_out))
    if not after:
        advice = "No budget was left to confirm it. Raise `budget` and resume."
        return Confirmation("unproven", advice, comparison.baseline)
    measured = comparison.measured
    return Confirmation(
        *_decide(session.record, comparison),
        baseline=comparison.baseline,
        score=comparison.score(measured),
        lift=measured.score.lift if measured else None,
        lift_interval=measured.score.lift_interval if measured else None,
        confirmed_on=tuple(sorted({sample.key.case for sample in after})),
        held_out=held_out,
        fell=comparison.fell,
    )


def _decide(record: Record, comparison: Comparison) -> tuple[Conclusion, str]:
    measured, at_worst = comparison.measured, comparison.at_worst
    if hollow := comparison.hollow(_searched_with(record, comparison.after[0].key.version)):
        return "no_gain", f"The chosen version does not do the job. {hollow}"
    if comparison.fell:
        return "no_gain", f"The confirmation shows a clear fall in {', '.join(comparison.fell)}."
    if measured is None or at_worst is None or min(measured.score.lift, at_worst.score.lift) <= 0:
        return "no_gain", "The chosen version did no better than the original when confirmed."
    if measured.score.lift_interval[0] <= 0:
        distinct = len({comparison.cases[sample.key.case].cluster_id for sample in comparison.after})
        return "unproven", _what_would_settle(measured.score, distinct, bool(record.holdout))
    if at_worst.score.lift_interval[0] <= 0:
        return "unproven", "The gain rests on samples that went unscored. Fix those errors and run again."
    return "improved", "The interval is above zero, and no criterion clearly fell."


def _searched_with(record: Record, version: str) -> list[Sample]:
    """The search's samples of any version that holds all of this one's edits."""
    edits = set(record.versions[version])
    return [s for s in record.select("search") if edits and edits.issubset(record.versions[s.key.version])]


def cut_short(record: Record, version: str) -> list[Sample]:
    """Samples that the budget ended midway, as unscored, so that the longest-running cases cannot just vanish."""
    return [
        Sample(key, phase, round, None, None, tuple(Verdict(c.id, None) for c in record.cases[key.case].criteria))
        for key, (phase, round) in record.pending.items()
        if phase == "confirm" and key.version == version
        if any(call.request for call in record.replies.get(sample_scope(key), ()))  # a dropped call is not its doing
    ]


def _cases_to_run(session: Session) -> list[str]:
    """Each once for every pair of samples, spread evenly."""
    cases = list(session.record.holdout or session.cases)
    spent, left = session.record.spend.calls, session.meter.calls_left()
    total = spent / (1 - SHARE) if math.isinf(left) else spent + left
    pairs = max(int(SHARE * total / session.calls_per_sample() / 2), FEWEST_PAIRS)
    repeats = min(max(round(pairs / len(cases)), 1), MOST_REPEATS)
    return cases * repeats if pairs >= len(cases) else cases[:pairs]


def _what_would_settle(change: Change, cases: int, held_out: bool) -> str:
    margin = change.lift - change.lift_interval[0]
    times = min((margin / change.lift) ** 2 * 1.5, 100)
    if not held_out:
        return f"About {math.ceil(times)} times the budget would settle a gain of this size."
    return f"About {math.ceil(times * cases)} held-out cases, in place of {cases}, would settle a gain of this size."
