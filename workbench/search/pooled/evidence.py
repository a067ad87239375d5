"""A run's samples as the arrays that the estimator reads, and the cases to sample next."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from workbench.domain.cases import CANNOT_RUN, Case, Criterion
from workbench.domain.edits import Edit
from workbench.domain.samples import Sample
from workbench.stats.abstentions import levelled
from workbench.stats.effect_priors import Bools
from workbench.stats.effects import Observations

SAMPLES_PER_CASE = 6
SMALLEST_PANEL = 12


def gather(
    samples: Sequence[Sample],
    cases: Mapping[str, Case],
    included: Bools,
    edits: Sequence[Edit] = (),
    confirmable: Container[str] = (),
    reaches: Sequence[frozenset[str] | None] = (),
) -> tuple[Observations, list[str]]:
    """The evidence, and its criteria's ids. Unscored checks count as failed, so no edit gains by causing errors.

    `included` is sample by change, and `edits` are those changes, where a proposer wrote them.
    If a proposer saw every case that fails its criterion, the search cannot tell a cure from memorising.
    It then takes the gain at face value, provided that the criterion is `confirmable`: the confirmation checks it.
    """
    case_number = {name: n for n, name in enumerate(dict.fromkeys(sample.key.case for sample in samples))}
    names = dict.fromkeys(c.id for name in case_number for c in cases[name].criteria if _counts(c))
    criterion_number = {name: n for n, name in enumerate(names)}
    taken = Counter(sample.key.case for sample in samples)
    checks = []
    for row, sample in enumerate(levelled(samples)):
        checks += [
            (row, criterion_number[criterion.id], verdict.score or 0.0, criterion.weight / taken[sample.key.case])
            for criterion, verdict in zip(cases[sample.key.case].criteria, sample.verdicts, strict=True)
            if _counts(criterion)
        ]
    failing = defaultdict(set)
    for sample in samples:
        for verdict in sample.verdicts:
            if verdict.score != 1 and not verdict.abstained:
                failing[verdict.criterion].add(sample.key.case)
    aim = np.full(included.shape[1], -1)
    seen = np.zeros((len(aim), len(case_number)), dtype=bool)
    for row, edit in enumerate(edits):
        aim[row] = criterion_number.get(edit.criterion, -1)
        if edit.criterion not in confirmable or failing[edit.criterion].difference(edit.seen):
            seen[row, [case_number[name] for name in edit.seen if name in case_number]] = True
    local, reach = np.zeros(len(aim), dtype=bool), np.ones_like(seen)
    for row, reached in enumerate(reaches):
        if reached and aim[row] >= 0:
            local[row], reach[row] = True, [name in reached for name in case_number]
    rows, criteria, scores, weights = np.array(checks).T
    evidence = Observations(
        included=included,
        case=np.array([case_number[sample.key.case] for sample in samples]),
        sample=rows.astype(int),
        criterion=criteria.astype(int),
        score=scores,
        weight=weights,
        aim=aim,
        seen=seen,
        local=local,
        reach=reach,
    )
    return evidence, list(names)


def _counts(criterion: Criterion) -> bool:
    return criterion.weight > 0 and criterion.kind != CANNOT_RUN


def next_cases(
    panel: Sequence[str], samples: Sequence[Sample], count: int, rng: np.random.Generator, first: Sequence[str] = ()
) -> list[str]:
    """After `first`, the least sampled, among the panel and any case sampled already."""
    taken = Counter([*(sample.key.case for sample in samples), *first])
    names, cases = list(dict.fromkeys([*taken, *panel])), list(first)
    while len(cases) < count:
        cases += sorted(rng.permutation(names).tolist(), key=taken.__getitem__)
    return cases[:count]


def panel_of(cases: Iterable[str], size: float, seed: int) -> list[str]:
    """Few enough cases for each to be seen under several versions. A larger panel holds every smaller one."""
    return list(np.random.default_rng(seed).permutation(sorted(cases)).tolist()[: int(max(size, SMALLEST_PANEL))])
