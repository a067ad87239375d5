"""Tests the chosen version against the original, on samples that played no part in choosing it."""

import math
from collections.abc import Sequence

from workbench.criteria.hollow import why_hollow
from workbench.domain.results import Confirmation, Estimate, Round
from workbench.domain.samples import Sample, Verdict
from workbench.engine.session import Session
from workbench.stats.scores import Cells, clearly_fell, lift, worst_case
from workbench.store.record import Record, sample_scope

SHARE = 0.2  # of the budget
FEWEST_PAIRS = 4
MOST_REPEATS = 16  # by then the spread between cases is most of what is unknown
FEWEST_UNTOUCHED = 6
FEWEST_SPARE_SAMPLES = 30
_STOPS_THAT_CAN_RETRY = ("perfect", "target")


def calls_to_confirm(session: Session) -> float:
    """What the search must leave unspent."""
    return 2 * len(_cases_to_run(session)) * session.calls_per_sample()


async def confirm(session: Session, version: str) -> Confirmation:
    record, cases = session.record, _cases_to_run(session)
    if record.stopped not in _STOPS_THAT_CAN_RETRY:  # what the search left over goes to further cases
        cases += record.holdout[len(cases) : 2 * len(cases)]
    return conclude(session, *await compare(session, version, cases, len(record.rounds)))


async def compare(session: Session, version: str, cases: list[str], round: int) -> tuple[list[Sample], list[Sample]]:
    """Samples of the original and of the version, a pair for each of `cases` that the budget allows.

    If this version was confirmed before, as under a smaller budget, those samples count too.
    """
    record, note = session.record, f"confirmation/{round}/{session.meter.budget}"
    if note not in record.notes:
        paid = len(record.select("confirm", round=round))
        affordable = (paid + session.meter.calls_left() / session.calls_per_sample()) / 2
        record.log("note", key=note, value=cases[: int(min(len(cases), affordable + 1e-9))])
    pairs = [(arm, case) for case in record.notes[note] for arm in (session.original, version)]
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
        confirmation.verdict != "no_gain"
        or confirmation.score is None
        or record.stopped not in _STOPS_THAT_CAN_RETRY
        or not used <= set(record.holdout)
        or len(untouched) < FEWEST_UNTOUCHED
        or spare < FEWEST_SPARE_SAMPLES
    ):
        return False
    record.log("release", cases=sorted(name for name in clusters if clusters[name] not in untouched))
    record.log("round", round=Round(record.best, confirmation.score), calls=record.spend.calls)
    return True


def conclude(session: Session, before: Sequence[Sample], after: Sequence[Sample]) -> Confirmation:
    held_out = bool(session.record.holdout)
    old, new = Cells(before, session.cases), Cells(after, session.cases)
    worst = worst_case(before, after, session.cases)
    change, at_worst = (lift(*sides, these_cases_only=not held_out) for sides in ((old, new), worst))
    fell = clearly_fell(old, worst[1], these_cases_only=not held_out)
    baseline = old.score()
    start = baseline.value if baseline else None
    cases = tuple(sorted({sample.key.case for sample in after}))
    if not after:
        return Confirmation("unproven", "No budget was left to confirm it. Raise `budget` and resume.", start)
    end = None if start is None or change is None else min(max(start + change.value, 0), 1)
    facts = (start, end, change, cases, held_out, tuple(fell))
    if hollow := hollow_gain(session, before, after):
        return Confirmation("no_gain", f"The chosen version does not do the job. {hollow}", *facts)
    if fell:
        return Confirmation("no_gain", f"The confirmation shows a clear fall in {', '.join(fell)}.", *facts)
    if change is None or at_worst is None or min(change.value, at_worst.value) <= 0:
        return Confirmation("no_gain", "The chosen version did no better than the original when confirmed.", *facts)
    if min(change.low, at_worst.low) > 0:
        return Confirmation("improved", "The interval is above zero, and no criterion clearly fell.", *facts)
    distinct = len({session.cases[case].cluster_id for case in cases})
    return Confirmation("unproven", _what_would_settle(change, distinct, held_out), *facts)


def hollow_gain(session: Session, before: Sequence[Sample], after: Sequence[Sample]) -> str | None:
    record = session.record
    edits = set(record.versions[after[0].key.version]) if after else set()
    elsewhere = [s for s in record.select("search") if edits and edits.issubset(record.versions[s.key.version])]
    return why_hollow(before, after, elsewhere, session.cases)


def cut_short(record: Record, version: str) -> list[Sample]:
    """Samples that the budget ended midway, as unscored, so that the longest-running cases cannot just vanish."""
    return [
        Sample(key, phase, round, None, None, tuple(Verdict(c.id, None) for c in record.cases[key.case].criteria))
        for key, (phase, round) in record.pending.items()
        if phase == "confirm" and key.version == version
        if any(call["request"] for call in record.replies.get(sample_scope(key), ()))  # a dropped call is not its doing
    ]


def _cases_to_run(session: Session) -> list[str]:
    """Each once for every pair of samples, spread evenly."""
    cases = list(session.record.holdout or session.cases)
    spent, left = session.record.spend.calls, session.meter.calls_left()
    total = spent / (1 - SHARE) if math.isinf(left) else spent + left
    pairs = max(int(SHARE * total / session.calls_per_sample() / 2), FEWEST_PAIRS)
    repeats = min(max(round(pairs / len(cases)), 1), MOST_REPEATS)
    return cases * repeats if pairs >= len(cases) else cases[:pairs]


def _what_would_settle(change: Estimate, cases: int, held_out: bool) -> str:
    if change.low > 0:
        return "The gain rests on samples that went unscored. Fix those errors and run again."
    times = min(((change.value - change.low) / change.value) ** 2 * 1.5, 100)
    if not held_out:
        return f"About {math.ceil(times)} times the budget would settle a gain of this size."
    return f"About {math.ceil(times * cases)} held-out cases, in place of {cases}, would settle a gain of this size."
