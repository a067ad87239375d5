"""The rule audit: leave rules out, many at a time, then confirm a shorter version on fresh samples."""

import asyncio
import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from workbench.domain.errors import BudgetSpent, StudyError
from workbench.domain.events import Chosen
from workbench.domain.results import AuditResult, Shorter
from workbench.domain.rules import Rule, split_rules, without_rules
from workbench.engine.compare import Comparison, compare, paired
from workbench.engine.confirm import sample_pairs
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.models import catalogue
from workbench.search.context import MOST_UNSCORED
from workbench.search.pooled.choice import deal
from workbench.search.pooled.evidence import SAMPLES_PER_CASE, gather, next_cases, panel_of
from workbench.search.pooled.pace import BATCH, CASES_PER_TEXT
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


async def audit(session: Session) -> AuditResult:
    record, body = session.record, session.spec.skill.body
    rules = split_rules(body)
    await session.finish([key for key, (phase, _) in record.pending.items() if phase == "audit"])
    worth = await _measure(session, rules)
    dropped = worth.droppable(rules)
    text = without_rules(body, compress(rules, dropped))
    version = session.version(body=text)
    shorter: Shorter
    if version == session.original:
        comparison = compare([], [], session.cases)
        shorter, explanation = "none", "No rule could go without risking the score."
    else:
        comparison = await _compare_shorter(session, version)
        shorter, explanation = _decide(comparison)
    saved = None if shorter in ("none", "worse") else save_version(record, version, f"shorter, {shorter}")
    changes = comparison.strict
    return AuditResult(
        rules=tuple(worth.describe(n, rule, bool(dropped[n])) for n, rule in enumerate(rules)),
        tokens_before=tokens(body),
        tokens_saved=tokens(body) - tokens(text) if saved else 0,
        shorter=shorter,
        explanation=explanation,
        version=version,
        saved=str(saved) if saved else None,
        baseline=comparison.baseline if changes else None,
        score=comparison.score(changes),
        lift=changes.score.lift if changes else None,
        lift_interval=changes.score.lift_interval if changes else None,
        **count_samples(record.samples.values()).as_dict(),
    )


async def _measure(session: Session, rules: Sequence[Rule]) -> Worth:
    record, seed = session.record, session.spec.settings.seed
    sharing = CASES_PER_TEXT if catalogue.abilities(session.spec.settings.models.target).local else 1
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
            if (note := f"left_out/{versions[-1]}") not in record.choices:
                record.log(Chosen(note, np.flatnonzero(left_out).tolist()))
        cases = next_cases(panel_of(session.cases, planned / SAMPLES_PER_CASE, seed), samples, count, rng)
        if not await session.sample([(versions[n // sharing], case) for n, case in enumerate(cases)], "audit", round):
            if worth:
                return worth
            raise BudgetSpent(str(session.meter.budget))
        session.require_scored(record.select("audit"), MOST_UNSCORED)


def _estimate(session: Session, rules: int, rng: np.random.Generator) -> Worth:
    samples = session.record.select("audit")
    left_out = np.zeros((len(samples), rules), dtype=bool)
    for row, sample in zip(left_out, samples, strict=True):
        row[session.record.choices[f"left_out/{sample.key.version}"]] = True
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


async def _compare_shorter(session: Session, version: str) -> Comparison:
    pairs = int(len(session.record.select("audit")) * CONFIRMATION_SHARE / (1 - CONFIRMATION_SHARE) / 2)
    cases = np.random.default_rng(session.spec.settings.seed + 1).permutation(sorted(session.cases)).tolist()
    before, after = await sample_pairs(session, version, np.resize(cases, pairs).tolist(), _rounds_done(session))
    return compare(before, after, session.cases, paired(these_cases_only=True))


def _decide(comparison: Comparison) -> tuple[Shorter, str]:
    strict, at_worst, loss = comparison.strict, comparison.at_worst, f"a loss of {100 * MARGIN:.0f} points"
    if hollow := comparison.hollow():
        return "worse", f"The shorter version does not do the job, so it was not saved. {hollow}"
    if comparison.fell:
        return "worse", f"The shorter version clearly fell in {', '.join(comparison.fell)}, so it was not saved."
    if strict and (strict.score.fell or strict.score.lift < -MARGIN):
        return "worse", "The shorter version scored lower, so it was not saved."
    if at_worst and at_worst.score.lift_interval[0] > -MARGIN:
        return "confirmed", f"The shorter version scores as well: fresh samples rule out {loss}."
    return "unconfirmed", f"The shorter version may score as well, but {loss} is not ruled out. Raise `budget`."
