"""Which conversations of a log the judge reads, and what its verdicts on them say of the whole."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from workbench.domain.digest import digest

FOR_COMPLAINTS = 1 / 3  # of the sample is theirs alone, and the rest is like the log


def judging_order(complaints: Mapping[str, bool], seed: int) -> list[str]:
    """All the ids. Any start of the order is a simple random sample of the complaints, and another of the rest."""
    share = FOR_COMPLAINTS + (1 - FOR_COMPLAINTS) * sum(complaints.values()) / len(complaints)
    places: dict[str, float] = {}
    for kind, pace in ((True, share), (False, 1 - share)):
        shuffled = sorted((name for name in complaints if complaints[name] == kind), key=lambda n: digest(seed, n))
        places |= {name: rank / pace for rank, name in enumerate(shuffled)}
    return sorted(places, key=places.__getitem__)


def effective_count(stands_for: ArrayLike) -> float:
    """How many equal checks these unequal ones are worth (Kish)."""
    weights = np.asarray(stands_for, dtype=float)
    return float(weights.sum() ** 2 / (weights**2).sum())
