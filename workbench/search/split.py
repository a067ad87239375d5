"""Which cases are held out."""

import random

from workbench.domain.cases import REAL_FAILURE
from workbench.domain.spec import StudySpec

FEWEST_CASES_TO_HOLD_OUT = 6


def held_out_cases(spec: StudySpec) -> list[str]:
    """The cases that only the confirmation uses, with each tag in about its share."""
    cases = sorted((case for case in spec.cases if REAL_FAILURE not in case.tags), key=lambda case: case.id)
    share, count = spec.settings.holdout, len(cases)
    if len(spec.cases) < FEWEST_CASES_TO_HOLD_OUT or count < 3 or not share:
        return []
    dice = random.Random(spec.settings.seed)
    dice.shuffle(cases)
    cases.sort(key=lambda case: case.tags)
    held = min(max(round(share * len(spec.cases)), 3), len(spec.cases) - 2, count)
    start = dice.random()
    chosen = [cases[int((start + index) * count / held)].id for index in range(held)]
    dice.shuffle(chosen)
    return chosen
