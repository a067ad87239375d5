"""What a job will take, worked out before any call is paid for."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

from workbench.criteria.functions import load_criteria
from workbench.domain.cases import Case
from workbench.domain.errors import BudgetError
from workbench.domain.settings import DEFAULT_CALLS, ROLES, Budget, Role
from workbench.domain.spec import StudySpec
from workbench.models import catalogue
from workbench.runners.runner import Runner
from workbench.store.journal import Reader, run_folder

DEFAULT_REPEATS = 3
ASSUMED_OUTPUT_TOKENS = 300
PROPOSER_SHARE = 0.05  # of an improve run's calls, for the estimate


@dataclass(frozen=True)
class Plan:
    spec: StudySpec
    runner: Runner
    runs_dir: Path | None = None  # where its earlier runs are
    begun: int = 0  # the repeats of the run that it resumes

    @cached_property
    def calls_per_sample(self) -> float:
        return fmean(map(self.calls_for, self.spec.cases)) if self.spec.cases else 1

    def for_run(self, name: str | None) -> "Plan":
        """A run that resumes keeps the repeats that it began with, whatever has been learnt of costs since."""
        begun = 0
        for event in Reader(run_folder(self.runs_dir, name)) if name else ():
            if event["type"] == "plan":
                begun = max(begun, *(repeat + 1 for *_, repeat in event["samples"]))
            elif begun and event["type"] == "call":
                break
        return replace(self, begun=begun)

    def load_code(self) -> None:
        """Run the files of the study's Python criteria and tools, so that a mistake there costs nothing."""
        load_criteria(self.spec.cases, self.spec.folder)
        _ = self.runner.identity  # which holds each tool's schema

    def bounded(self) -> "Plan":
        """Dollars are no limit on models that cost nothing, so the default limit then holds as well."""
        spec, budget = self.spec, self.spec.settings.budget
        if not (budget.usd and budget == Budget(usd=budget.usd) and spec.cases and self.usd(1, 1) == 0):
            return self
        settings = spec.settings.model_copy(update={"budget": Budget(usd=budget.usd, calls=DEFAULT_CALLS)})
        return replace(self, spec=replace(spec, settings=settings))

    def calls_for(self, case: Case) -> int:
        one_by_one = catalogue.is_tiny(self.spec.settings.models.for_role("judge"))
        questions = sum(criterion.judged for criterion in case.criteria)
        return self.runner.calls_per_sample + (questions if one_by_one else min(questions, 1))

    def roles(self, *, improving: bool = False) -> list[Role]:
        needed = (self.runner.uses_target, any(map(_judged, self.spec.cases)), improving)
        return [role for role, is_needed in zip(ROLES, needed, strict=True) if is_needed]

    def repeats(self, arms: int = 1) -> int:
        """As the study sets them, or as many of the default as fit the budget."""
        if fixed := self.spec.settings.repeats or self.begun:
            return fixed
        fitting = (n for n in range(DEFAULT_REPEATS, 1, -1) if self.fits(n * arms * len(self.spec.cases)))
        return next(fitting, 1)

    def baseline_samples(self, arms: int = 1) -> int:
        return self.repeats(arms) * arms * len(self.spec.cases)

    def fewest_improve_samples(self) -> int:
        """Four to see failures, a proposal, four to try it, and four pairs to confirm it."""
        return 17

    def calls(self, samples: int) -> int:
        return round(samples * self.calls_per_sample)

    def usd(self, samples: float, proposals: float = 0) -> float | None:
        """A rough cost, from the length of the texts. None if a price is unknown."""
        spec, models = self.spec, self.spec.settings.models
        if not self.runner.uses_target:
            return None
        skill = len(spec.skill.body) / catalogue.CHARACTERS_PER_TOKEN
        asked = fmean(len(case.prompt) for case in spec.cases) / catalogue.CHARACTERS_PER_TOKEN
        written = min(models.target.max_tokens or ASSUMED_OUTPUT_TOKENS, ASSUMED_OUTPUT_TOKENS)
        questions = fmean(sum(criterion.judged for criterion in case.criteria) for case in spec.cases)
        usage: dict[Role, tuple[float, float, float]] = {  # calls, and the tokens that each sends and receives
            "target": (samples * self.runner.calls_per_sample, skill + asked, written),
            "judge": (samples * fmean(map(_judged, spec.cases)), 200 + asked + written, 60 * questions),
            "proposer": (proposals, 600 + skill + 6 * (asked + written), 400),
        }
        total = 0.0
        for role, (calls, sent, received) in usage.items():
            if calls:
                if (price := catalogue.price(models.for_role(role))) is None:
                    return None
                total += calls * price.of(sent, received)
        return total

    def improve_usd(self) -> float | None:
        budget = self.spec.settings.budget
        if not (calls := budget.call_limit):
            return budget.usd
        cost = self.usd(calls * (1 - PROPOSER_SHARE) / self.calls_per_sample, calls * PROPOSER_SHARE)
        return None if cost is None else min(cost, budget.usd or cost)

    def require_prices(self, roles: list[Role], *, in_dollars: bool = False) -> None:
        for role in roles if in_dollars or self.spec.settings.budget.usd else ():
            model = self.spec.settings.models.for_role(role)
            if catalogue.price(model) is None:
                raise BudgetError(
                    f"The budget is in dollars, but the price of {model.model} is unknown. Under models.{role}, "
                    "give `input_price` and `output_price` in dollars for a million tokens, or budget by `calls`."
                )

    def fits(self, samples: int) -> bool:
        return not self._excess(samples)

    def require_fit(self, job: str, samples: int) -> None:
        if excess := self._excess(samples):
            raise BudgetError(
                f"{job} needs {excess}, and the budget is {self.spec.settings.budget}. "
                "Raise `budget`, or use fewer cases or `repeats`."
            )

    def _excess(self, samples: int) -> str | None:
        budget = self.spec.settings.budget
        if budget.call_limit and self.calls(samples) > budget.call_limit:
            return f"{self.calls(samples):,} calls"
        if budget.usd and (cost := self.usd(samples) or 0) > budget.usd:
            return f"about ${cost:.3g}"
        return None


def _judged(case: Case) -> bool:
    return any(criterion.judged for criterion in case.criteria)
