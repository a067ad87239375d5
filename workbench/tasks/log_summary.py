"""The scores of a whole log, from code checks on all of it and the judge's verdicts on a sample."""

from array import array
from collections import Counter

import numpy as np

from workbench.domain.results import CriterionScore, Estimate, LogsResult, LogVersion
from workbench.domain.samples import Abstention
from workbench.stats.sampling import effective_count
from workbench.stats.scores import share_interval
from workbench.store.log import READ, Log
from workbench.tasks.log_rules import rule_rates

MOST_VERSIONS = 20  # whose text and score are kept


def summarise_log(log: Log) -> LogsResult:
    numbers = {name: number for number, name in enumerate(log.criteria)}
    rows, unscored = array("d"), Counter[int]()  # four numbers for each scored verdict, since there may be millions
    abstained, reasons = Counter[Abstention](), Counter[str]()
    for row, (_, verdicts) in enumerate(log.verdicts()):
        for verdict, stands_for in verdicts:
            if verdict.score is not None:
                rows.extend((row, numbers[verdict.criterion], verdict.score, stands_for))
            elif verdict.abstained:
                abstained[verdict.abstained] += 1
            else:
                unscored[row] += 1
                reasons[verdict.reason] += 1
    owner, criterion, score, stands = np.array(rows).reshape(-1, 4).T
    owner, criterion = owner.astype(int), criterion.astype(int)
    weight = stands * np.array([each.weight for each in log.criteria.values()])[criterion]

    def estimate(chosen: np.ndarray, weight: np.ndarray = weight) -> Estimate | None:
        chosen = chosen & (weight > 0)
        if not chosen.any():
            return None
        passed, whole = (np.bincount(owner[chosen], values[chosen]) for values in (score * weight, weight))
        return share_interval(passed[whole > 0], whole[whole > 0], effective_count(stands[chosen]))

    overall = estimate(owner >= 0)
    criteria = {name: found for name, number in numbers.items() if (found := estimate(criterion == number, stands))}
    version_of = np.array([listed.version for listed in log.index.values()])
    read = {log.index[name].version for name in log.record.judged}
    sizes, versions = Counter(version_of.tolist()), {}
    for version, size in sizes.most_common(MOST_VERSIONS):
        own = (version_of == version)[owner]
        # Without any of the judge's verdicts, its score would be on other criteria than the rest.
        found = estimate(own) if version in read or not read else None
        versions[version] = LogVersion(
            conversations=size, score=found.value if found else None, interval=found.interval if found else None
        )
    reading = log.record.choices[READ]
    why = [f"The commonest reason for an unscored check: {reason}" for reason, _ in reasons.most_common(1)]
    return LogsResult(
        conversations=len(log),
        complaints=sum(listed.complaint for listed in log.index.values()),
        judged=len(log.record.judged),
        score=overall.value if overall else None,
        score_interval=overall.interval if overall else None,
        criteria={name: CriterionScore(score=each.value, interval=each.interval) for name, each in criteria.items()},
        checked={name: int((criterion == numbers[name]).sum()) for name in criteria},
        prompts=len(sizes),
        versions=versions,
        rules=rule_rates(log, criteria),
        samples=len(log),
        errors=len(unscored),
        unscored_checks=unscored.total(),
        abstained=abstained,
        cut_off=0,
        tools=None,
        bad_records=reading["bad_records"],
        bad=reading["bad"],
        notes=(*reading["notes"], *why),
    )
