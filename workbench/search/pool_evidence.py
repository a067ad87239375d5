"""A run's samples as the arrays that the estimator reads."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from workbench.domain.cases import Case
from workbench.domain.edits import Edit
from workbench.domain.samples import Sample
from workbench.search.effects import Evidence


def gather(
    samples: Sequence[Sample],
    cases: Mapping[str, Case],
    versions: Mapping[str, Sequence[str]],
    edits: Sequence[Edit],
    *,
    these_cases_only: bool = False,
) -> tuple[Evidence, list[str]]:
    """The evidence, and its criteria's ids. Unscored checks count as failed, so no edit gains by causing errors.

    With `these_cases_only`, curing a criterion that only one case has is a gain, though the proposer saw that case.
    """
    case_number = {name: n for n, name in enumerate(dict.fromkeys(sample.key.case for sample in samples))}
    edit_number = {edit.id: n for n, edit in enumerate(edits)}
    reach = Counter(criterion.id for name in case_number for criterion in cases[name].criteria if criterion.weight)
    criterion_number = {name: n for n, name in enumerate(reach)}
    taken = Counter(sample.key.case for sample in samples)
    included = np.zeros((len(samples), len(edits)), dtype=bool)
    checks = []
    for row, sample in enumerate(samples):
        included[row, [edit_number[name] for name in versions[sample.key.version] if name in edit_number]] = True
        checks += [
            (row, criterion_number[criterion.id], verdict.score or 0.0, criterion.weight / taken[sample.key.case])
            for criterion, verdict in zip(cases[sample.key.case].criteria, sample.verdicts, strict=True)
            if criterion.weight
        ]
    seen = np.zeros((len(edits), len(case_number)), dtype=bool)
    for row, edit in enumerate(edits):
        if not (these_cases_only and reach[edit.criterion] == 1):
            seen[row, [case_number[name] for name in edit.seen if name in case_number]] = True
    rows, criteria, scores, weights = np.array(checks).T
    evidence = Evidence(
        included=included,
        case=np.array([case_number[sample.key.case] for sample in samples]),
        sample=rows.astype(int),
        criterion=criteria.astype(int),
        score=scores,
        weight=weights,
        aim=np.array([criterion_number.get(edit.criterion, -1) for edit in edits], dtype=int),
        seen=seen,
    )
    return evidence, list(reach)
