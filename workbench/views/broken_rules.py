"""The skill's text, shaded by how often a log broke each rule. A click on a rule opens those conversations."""

from workbench.analysis.spot_check import corrections
from workbench.domain.results import LogsResult, RuleRate
from workbench.domain.rules import rules_by_id
from workbench.store.log import Log
from workbench.store.record import Record
from workbench.views import reading
from workbench.views.html import Html, Template, join
from workbench.views.trends import heat

MOST_LISTED = 20  # conversations under one rule
MOST_WHOLE = 100  # on one page; the others show their quote alone
_page = Template("broken_rules", heat=heat, dialogue=reading.html.dialogue)


def checked_rules(record: Record) -> tuple[RuleRate, ...]:
    return record.outcome.rules if isinstance(record.outcome, LogsResult) else ()


def most_broken(record: Record) -> Html:
    broken = [rate for rate in checked_rules(record) if rate.broken]
    return _page.most_broken(broken) if broken else Html()


def broken_rules(record: Record) -> Html:
    if not (rates := {rate.criterion: rate for rate in checked_rules(record)}):
        return Html()
    log, body, rows, done = Log(record), record.skill.body, [], 0
    broken = sum(rate.broken > 0 for rate in rates.values())
    whole = max(MOST_WHOLE // max(broken, 1), 1)
    corrected = {result["criterion"]: result for result in corrections(record)}
    for name, rule in rules_by_id(body).items():
        talks = enumerate(breaking(log, name)[:MOST_LISTED])
        listed = [breach(log, talk, name, whole=number < whole) for number, talk in talks]
        rows += [_page.between(body[done : rule.start]), _page.row(rates[name], corrected.get(name), listed)]
        done = rule.end
    return join(most_broken(record), _page.skill(broken, len(rates), join(*rows, _page.between(body[done:]))))


def breaking(log: Log, rule: str) -> list[str]:
    """The ids of the conversations that break it, complaints first."""
    judged = log.record.judged
    found = (name for name in judged if any(v.criterion == rule and v.passed is False for v in judged[name]))
    return sorted(found, key=lambda name: (not log.index[name].complaint, log.index[name].offset))


def breach(log: Log, name: str, rule: str, *, whole: bool = True, opened: bool = False) -> Html:
    verdict = next(verdict for verdict in log.record.judged[name] if verdict.criterion == rule)
    return _page.breach(log[name], verdict, whole, opened)
