"""What size of gain a set of cases can prove, and how many cases a smaller gain needs."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from scipy.special import stdtrit

from workbench.domain.wording import LEVEL
from workbench.engine import confirm
from workbench.engine.plan import Plan
from workbench.engine.split import held_out_cases

POWER = 0.8
CHANCE_FLIPS = 0.05  # the share of checks that go from pass to fail, and back, with no change to the skill
CORRELATION = 0.2  # between the changes of two checks on one case
GAINS = (0.2, 0.1, 0.05)
MOST_HELD_OUT = 5000
STEPS_TOLD = 2


class GainNeeds(NamedTuple):
    """What proving a smaller gain takes."""

    gain: float
    more_cases: int
    calls: int  # the budget of the whole run


@dataclass(frozen=True)
class ProvableGain:
    cases: int
    held_out: int
    confirmed: int  # of those, as many as the budget lets a confirmation run
    gain: float | None  # the smallest that is usually proved; None if none is
    steps: tuple[GainNeeds, ...]
    budget: int | None  # in calls

    def __str__(self) -> str:
        if not self.held_out:
            now = f"With {self.cases} cases none is held out, so a gain can be shown for these cases only."
        else:
            limit = f", of which the budget can run {self.confirmed}" if self.confirmed < self.held_out else ""
            size = "even a large gain may stay unproven"
            if self.gain:
                size = f"a gain of about {100 * self.gain:.0f} points or more can usually be proved"
            now = f"With {self.cases} cases ({self.held_out} held out{limit}), {size}."
        return " ".join([now, *map(self._tell, self.steps[:STEPS_TOLD])])

    def _tell(self, step: GainNeeds) -> str:
        needs = [f"{step.more_cases:,} more cases"] if step.more_cases else []
        if not self.budget or step.calls > self.budget:
            needs.append(f"a budget of {step.calls:,} calls")
        return f"Proving {100 * step.gain:.0f} points takes about {' and '.join(needs)}."


def provable_gain(plan: Plan) -> ProvableGain:
    """For one sample of each version on each held-out case. More repeats do a little better."""
    spec, budget = plan.spec, plan.spec.settings.budget.call_limit
    weights = [[criterion.weight for criterion in case.criteria] or [1.0] for case in spec.cases]
    checks = fmean(sum(each) ** 2 / sum(weight**2 for weight in each) for each in weights) if weights else 1.0
    calls_a_case = 2 * (plan.calls_per_sample if spec.cases else 1) / confirm.SHARE
    held, share = len(held_out_cases(spec)), spec.settings.holdout
    confirmed = min(held, max(int(budget / calls_a_case), confirm.FEWEST_PAIRS)) if budget else held
    gain = next((points / 100 for points in range(1, 81) if is_provable(points / 100, confirmed, checks)), None)
    steps = []
    for wanted in GAINS if share else ():
        fewest = next((n for n in range(3, MOST_HELD_OUT) if is_provable(wanted, n, checks)), MOST_HELD_OUT)
        if fewest > confirmed:
            more = max(math.ceil(fewest / share) - len(spec.cases), fewest - held) if fewest > held else 0
            steps.append(GainNeeds(wanted, more, 10 * math.ceil(fewest * calls_a_case / 10)))
    return ProvableGain(len(spec.cases), held, confirmed, gain, tuple(steps), budget)


def is_provable(gain: float, held_out: int, checks: float) -> bool:
    """Whether a paired t interval over this many cases would usually lie above zero."""
    if held_out < 2:
        return False
    variance = (gain + 2 * CHANCE_FLIPS - gain**2) * (1 + (checks - 1) * CORRELATION) / checks
    margin = stdtrit(held_out - 1, (1 + LEVEL) / 2) + stdtrit(held_out - 1, POWER)
    return bool(gain >= margin * math.sqrt(variance / held_out))
