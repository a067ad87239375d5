"""The rule audit: leave rules out, many at a time, then confirm a shorter version on fresh samples."""

import asyncio
import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from workbench.domain.errors import BudgetSpent, StudyError
from workbench.domain.results import Estimate
from workbench.domain.rules import Rule, split_rules, without_rules
from workbench.engine.confirm import compare, hollow_gain
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.models import catalogue
from workbench.search.context import MOST_UNSCORED
from workbench.search.pooled.choice import deal
from workbench.search.pooled.evidence import gather, next_cases, panel_of
from workbench.search.pooled.strategy import BATCH, LOCAL_CASES_PER_VERSION
from workbench.stats.scores import Cells, clearly_fell, lift, worst_case
from workbench.store.versions import save_version
from workbench.tasks.baseline import count_samples
from workbench.tasks.rule_worth import LEFT_OUT, Worth, tokens

CONFIRMATION_SHARE = 0.3
MARGIN = 0.05  # a shorter version scores as well if its interval rules out a loss this large
ROUNDS = 5
FEWEST_SAMPLES = 30
MOST_SAMPLES_PER_RULE = 200
MOST_SAMPLES = 5000


def require_auditable(plan: Plan) -> None:
    if len(split_rules(plan.spec.skill.body)) < 2:
        raise StudyError(
            f"{plan.spec.skill.path} has fewer than two rules, so there is nothing to compare. "
            "To see what the whole skill adds, use `workbench baseline --no-skill`."
        )
    plan.require_fit("An audit", FEWEST_SAMPLES)


async def audit(session: Session) -> dict[str, Any]:
    record, body = session.record, session.spec.skill.body
    rules = split_rules(body)
    await session.finish([key for key, (phase, _) in record.pending.items() if phase == "audit"])
    worth = await _measure(session, rules)
    dropped = worth.droppable(rules)
    shorter = without_rules(body, compress(rules, dropped))
    outcome = await _confirm_shorter(session, session.version(body=shorter))
    return {
        "rules": [worth.describe(n, rule) | {"dropped": bool(dropped[n])} for n, rule in enumerate(rules)],
        "tokens_before": tokens(body),
        "tokens_saved": tokens(body) - tokens(shorter) if outcome["saved"] else 0,
        **outcome,
        **count_samples(list(record.samples.values())),
    }


async def _measure(session: Session, rules: Sequence[Rule]) -> Worth:
    record, seed = session.record, session.spec.settings.seed
    sharing = LOCAL_CASES_PER_VERSION if catalogue.is_small(session.spec.settings.models.target) else 1
    while True:
        samples, round = record.select("audit"), _rounds_done(session)
        rng = np.random.default_rng([seed, round])
        worth = await asyncio.to_thread(_estimate, session, len(rules), rng) if samples else None
        planned = _samples_in_all(session, len(rules)) * (1 - CONFIRMATION_SHARE)
        count = int(min(planned - len(samples), math.ceil(planned / ROUNDS)))
        if worth and count < 2:
            return worth
        versions = []
        for left_out in deal(worth.shares() if worth else np.full(len(rules), LEFT_OUT), -(-count // sharing), rng):
            left_out[rng.integers(len(rules))] &= not left_out.all()
            versions.append(session.version(body=without_rules(session.spec.skill.body, compress(rules, left_out))))
            if (note := f"left_out/{versions[-1]}") not in record.notes:
                record.log("note", key=note, value=np.flatnonzero(left_out).tolist())
        cases = next_cases(panel_of(session.cases, planned, seed), samples, count, rng)
        if not await session.sample([(versions[n // sharing], case) for n, case in enumerate(cases)], "audit", round):
            if worth:
                return worth
            raise BudgetSpent(str(session.meter.budget))
        session.require_scored(record.select("audit"), MOST_UNSCORED)


def _estimate(session: Session, rules: int, rng: np.random.Generator) -> Worth:
    samples = session.record.select("audit")
    left_out = np.zeros((len(samples), rules), dtype=bool)
    for row, sample in zip(left_out, samples, strict=True):
        row[session.record.notes[f"left_out/{sample.key.version}"]] = True
    return Worth(*gather(samples, session.cases, left_out), rng)


def _rounds_done(session: Session) -> int:
    return max((sample.round + 1 for sample in session.record.select("audit")), default=0)


def _samples_in_all(session: Session, rules: int) -> float:
    affordable = len(session.record.samples) + session.meter.calls_left() / session.calls_per_sample()
    if rounds := session.spec.settings.budget.rounds:
        affordable = min(affordable, rounds * BATCH)
    if math.isinf(affordable):  # dollars or hours, at a rate not yet known
        return FEWEST_SAMPLES
    return min(affordable, MOST_SAMPLES_PER_RULE * rules, MOST_SAMPLES)


async def _confirm_shorter(session: Session, version: str) -> dict[str, Any]:
    record = session.record
    outcome: dict[str, Any] = dict.fromkeys(("saved", "baseline", "score", "lift", "lift_interval"))
    if version == session.original:
        explanation = "No rule could go without risking the score."
        return outcome | {"shorter": "none", "explanation": explanation, "version": version}
    pairs = int(len(record.select("audit")) * CONFIRMATION_SHARE / (1 - CONFIRMATION_SHARE) / 2)
    cases = np.random.default_rng(session.spec.settings.seed + 1).permutation(sorted(session.cases)).tolist()
    before, after = await compare(session, version, np.resize(cases, pairs).tolist(), _rounds_done(session))
    old, new = Cells(before, session.cases), Cells(after, session.cases, unscored_as=0)
    change, start = lift(old, new, these_cases_only=True), old.score()
    at_worst = lift(*worst_case(before, after, session.cases), these_cases_only=True)
    shorter, explanation = _judge(change, at_worst, clearly_fell(old, new, these_cases_only=True))
    if hollow := hollow_gain(session, before, after):
        shorter, explanation = "worse", f"The shorter version does not do the job, so it was not saved. {hollow}"
    if change and start:
        end = min(max(start.value + change.value, 0), 1)
        outcome |= {"baseline": start.value, "score": end, "lift": change.value, "lift_interval": change[1:]}
    if shorter != "worse":
        outcome["saved"] = str(save_version(record, version, f"shorter, {shorter}"))
    return outcome | {"shorter": shorter, "explanation": explanation, "version": version}


def _judge(change: Estimate | None, at_worst: Estimate | None, fell: Sequence[str]) -> tuple[str, str]:
    loss = f"a loss of {100 * MARGIN:.0f} points"
    if fell:
        return "worse", f"The shorter version clearly fell in {', '.join(fell)}, so it was not saved."
    if change and (change.high < 0 or change.value < -MARGIN):
        return "worse", "The shorter version scored lower, so it was not saved."
    if at_worst and at_worst.low > -MARGIN:
        return "confirmed", f"The shorter version scores as well: fresh samples rule out {loss}."
    return "unconfirmed", f"The shorter version may score as well, but {loss} is not ruled out. Raise `budget`."
