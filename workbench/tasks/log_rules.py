"""Which of a skill's rules a logs run checks, and how often each was broken."""

from collections.abc import Mapping

from workbench.criteria.rule_judge import rule_criteria
from workbench.domain.cases import SKILL_RULE, Criterion
from workbench.domain.errors import StudyError
from workbench.domain.results import Estimate, RuleRate
from workbench.domain.rules import rules_by_id
from workbench.domain.spec import StudySpec
from workbench.store.log import Log

MOST_RULES = 600  # ten calls for each conversation


def rules_to_check(spec: StudySpec, wanted: bool | None) -> list[Criterion]:
    """Unasked, only in a study that has no criteria. Beside criteria, they have no weight in the score."""
    if not (wanted or (wanted is None and not spec.shared)):
        return []
    rules = rule_criteria(spec.skill.body, weight=0 if spec.shared else 1)
    if len(rules) > MOST_RULES:
        raise StudyError(
            f"{spec.skill.path.name} has {len(rules):,} rules, and at most {MOST_RULES} can be checked one by one. "
            "Write `criteria` for those that matter most, or use --no-rules."
        )
    if taken := [rule.id for rule in rules if rule.id in spec.criteria]:
        raise StudyError(f"The id `{taken[0]}` is that of a rule of the skill. Give the criterion another.")
    return rules


def rule_rates(log: Log, kept: Mapping[str, Estimate]) -> tuple[RuleRate, ...]:
    """The most often broken first. `kept` is each criterion's pass rate, where it ever applied."""
    skill, rates = log.record.skill, []
    for name, rule in rules_by_id(skill.body).items():
        if name not in log.criteria or log.criteria[name].kind != SKILL_RULE:
            continue
        verdicts = {talk: v for talk, each in log.record.judged.items() for v in each if v.criterion == name}
        broken = [talk for talk, verdict in verdicts.items() if verdict.passed is False]
        checked = sum(log.stands_for[talk] for talk, verdict in verdicts.items() if not verdict.unscored)
        rate = kept.get(name)
        rates.append(
            RuleRate(
                criterion=name,
                rule=rule.words,
                line=rule.line + skill.head.count("\n"),
                broken=len(broken),
                applicable=sum(verdict.score is not None for verdict in verdicts.values()),
                cannot_tell=sum(verdict.abstained == "cannot tell" for verdict in verdicts.values()),
                rate=1 - rate.value if rate else None,
                low=1 - rate.high if rate else None,
                high=1 - rate.low if rate else None,
                share=sum(log.stands_for[talk] for talk in broken) / checked if checked else None,
            )
        )
    return tuple(sorted(rates, key=lambda each: (-(each.share or 0), -(each.rate or 0))))
