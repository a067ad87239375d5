"""What size of gain a set of cases can prove, and how many cases a smaller gain needs."""

import math
from dataclasses import dataclass
from statistics import fmean

from scipy.special import stdtrit

from workbench.domain.spec import StudySpec
from workbench.search.plan import FEWEST_CASES_TO_HOLD_OUT, held_out_cases
from workbench.search.scores import LEVEL

POWER = 0.8
CHANCE_FLIPS = 0.05  # the share of checks that go from pass to fail, and back, with no change to the skill
CORRELATION = 0.2  # between the changes of two checks on one case
GAINS = (0.2, 0.1, 0.05)
MOST_HELD_OUT = 5000
STEPS_TOLD = 2


@dataclass(frozen=True)
class Reach:
    cases: int
    held_out: int
    gain: float | None  # the smallest that is usually proved; None if none is
    needed: dict[float, int]  # for each smaller gain, the cases to add

    def __str__(self) -> str:
        if not self.held_out:
            now = f"With {self.cases} cases none is held out, so a gain can be shown for these cases only."
        else:
            size = (
                "not even a large gain"
                if self.gain is None
                else f"a gain of about {100 * self.gain:.0f} points or more"
            )
            now = f"With {self.cases} cases ({self.held_out} held out), {size} can usually be proved."
        steps = [f"{count:,} more cases to prove {100 * gain:.0f} points" for gain, count in self.needed.items()]
        return f"{now} It takes about {', or '.join(steps[:STEPS_TOLD])}." if steps else now


def reach(spec: StudySpec) -> Reach:
    """For one sample of each version on each held-out case. More repeats do a little better."""
    weights = [[criterion.weight for criterion in case.criteria] or [1.0] for case in spec.cases]
    checks = fmean(sum(each) ** 2 / sum(weight**2 for weight in each) for each in weights) if weights else 1.0
    held, share = len(held_out_cases(spec)), spec.settings.holdout
    gain = next((points / 100 for points in range(1, 81) if is_provable(points / 100, held, checks)), None)
    needed = {}
    for wanted in GAINS if share else ():
        fewest = next((n for n in range(3, MOST_HELD_OUT) if is_provable(wanted, n, checks)), MOST_HELD_OUT)
        if fewest > held:
            needed[wanted] = max(max(math.ceil(fewest / share), FEWEST_CASES_TO_HOLD_OUT) - len(spec.cases), 1)
    return Reach(len(spec.cases), held, gain, needed)


def is_provable(gain: float, held_out: int, checks: float) -> bool:
    """Whether a paired t interval over this many cases would usually lie above zero."""
    if held_out < 2:
        return False
    variance = (gain + 2 * CHANCE_FLIPS - gain**2) * (1 + (checks - 1) * CORRELATION) / checks
    margin = stdtrit(held_out - 1, (1 + LEVEL) / 2) + stdtrit(held_out - 1, POWER)
    return bool(gain >= margin * math.sqrt(variance / held_out))
