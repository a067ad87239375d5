"""The rule audit: leave rules out, many at a time, then confirm a shorter version on fresh samples."""

import asyncio
import math

import numpy as np

from workbench.domain.errors import BudgetSpent, StudyError
from workbench.domain.events import Chosen
from workbench.domain.results import AuditResult
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.models import catalogue
from workbench.search.context import MOST_UNSCORED
from workbench.search.pooled.choice import deal
from workbench.search.pooled.evidence import SAMPLES_PER_CASE, gather, next_cases, panel_of
from workbench.search.pooled.pace import BATCH, CASES_PER_TEXT
from workbench.tasks.rule_worth import HARMS, HELPS, LEFT_OUT, Worth
from workbench.tasks.shorter import OPTIONS, confirm_shorter
from workbench.tasks.skill_rules import SkillRules, is_warning

CONFIRMATION_SHARE = 0.3
ROUNDS = 5
FEWEST_SAMPLES = 30
MOST_SAMPLES_PER_RULE = 200
MOST_SAMPLES = 5000


def require_auditable(plan: Plan) -> None:
    if len(SkillRules(plan.spec).rules) < 2:
        raise StudyError(
            f"{plan.spec.skill.path} has fewer than two rules, so there is nothing to compare. "
            "To see what the whole skill adds, use `workbench baseline --no-skill`."
        )
    plan.require_fit("An audit", FEWEST_SAMPLES)


async def audit(session: Session, *, cut_untested: bool = False) -> AuditResult:
    record, skill = session.record, SkillRules(session.spec)
    record.log(Chosen(OPTIONS, {"cut_untested": cut_untested}))
    await session.finish([key for key, (phase, _) in record.pending.items() if phase == "audit"])
    worth = await _measure(session, skill)
    samples = record.select("audit")
    verdicts = {(v.criterion, v.passed) for sample in samples for v in sample.verdicts if v.score is not None}
    tested = skill.tested_by({name for name, _ in verdicts}, {name for name, passed in verdicts if not passed})
    # A warning that costs points may be doing its job, in a way that no criterion sees.
    shown = [
        mark == HELPS or (mark == HARMS and not is_warning(rule))
        for mark, rule in zip(worth.marks, skill.rules, strict=True)
    ]
    untested = {n for n in range(len(skill.rules)) if not (tested[n] or shown[n])}
    dropped = skill.can_go(worth.droppable(skill.rules, kept=() if cut_untested else untested))
    pairs = int(len(samples) * CONFIRMATION_SHARE / (1 - CONFIRMATION_SHARE) / 2)
    new, why_none = skill.tidied(skill.without(dropped)), "No rule could safely go."
    result = await confirm_shorter(session, skill.texts, new, pairs, _rounds_done(session), why_none)
    rules = (
        worth.describe(n, rule, tested_by=tested[n], untested=n in untested, dropped=n in dropped)
        for n, rule in enumerate(skill.rules)
    )
    return AuditResult(**result.as_dict(), rules=tuple(rules))


async def _measure(session: Session, skill: SkillRules) -> Worth:
    record, seed, rules = session.record, session.spec.settings.seed, skill.rules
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
            versions.append(record.add_version(parts=skill.without(np.flatnonzero(left_out).tolist())))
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
