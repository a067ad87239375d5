"""Which cases are held out. A case's side follows from its content, so it stays as others come and go."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain, zip_longest

from workbench.domain.cases import REAL_FAILURE, Case
from workbench.domain.digest import digest
from workbench.domain.spec import StudySpec

FEWEST_CASES_TO_HOLD_OUT = 6
FEWEST_HELD_OUT, FEWEST_SEARCHED = 3, 2
SLACK = 0.25  # how far chance may take the number held out from its share, before borderline cases change sides


def held_out_cases(spec: StudySpec) -> list[str]:
    """The cases that only the confirmation uses, with each tag in about its share. Copies share a side."""
    share, seed = spec.settings.holdout, spec.settings.seed
    clusters: defaultdict[str, list[Case]] = defaultdict(list)
    for case in sorted(spec.cases, key=lambda case: case.id):
        clusters[case.cluster_id].append(case)
    draws = {
        name: int(digest(seed, name), 16) / 16**12
        for name, copies in clusters.items()
        if not any(REAL_FAILURE in case.tags for case in copies)
    }
    if len(clusters) < FEWEST_CASES_TO_HOLD_OUT or len(draws) < FEWEST_HELD_OUT or not share:
        return []
    by_tags = defaultdict(list)
    for name in sorted(draws, key=draws.__getitem__):
        by_tags[clusters[name][0].tags].append(name)
    held: set[str] = set()
    for names in by_tags.values():
        drawn = sum(draws[name] < share for name in names)
        held.update(names[: _near(drawn, share * len(names), math.floor, math.ceil)])
    count = max(_near(len(held), share * len(clusters), round, round), FEWEST_HELD_OUT)
    ranked = sorted(draws, key=lambda name: (name not in held, draws[name]))
    chosen = sorted(ranked[: min(count, len(clusters) - FEWEST_SEARCHED)], key=lambda name: digest(name, seed))
    # One of each cluster comes first, since a small budget confirms on the first few.
    layers: Iterable[tuple[Case | None, ...]] = zip_longest(*(clusters[name] for name in chosen))
    return [case.id for case in chain.from_iterable(layers) if case]


def _near(count: int, wanted: float, down: Callable[[float], int], up: Callable[[float], int]) -> int:
    return min(max(count, down(wanted * (1 - SLACK))), up(wanted * (1 + SLACK)))
