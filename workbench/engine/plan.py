"""What a job will take, worked out before any call is paid for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

from workbench.criteria.functions import load_criteria
from workbench.criteria.rule_judge import in_calls
from workbench.domain.calls import Call
from workbench.domain.cases import SKILL_RULE, Case, Criterion
from workbench.domain.copies import mark_copies
from workbench.domain.errors import BudgetError, StudyError
from workbench.domain.events import Fingerprint, Planned
from workbench.domain.settings import DEFAULT_CALLS, ROLES, Budget, Role
from workbench.domain.spec import StudySpec
from workbench.engine.cost.estimate import Costs, Usd, total
from workbench.engine.cost.past_costs import past_costs
from workbench.engine.identity import fingerprint
from workbench.models import catalogue
from workbench.runners.runner import Runner
from workbench.store.journal import EventReader, run_folder

DEFAULT_REPEATS = 3
FIRST_SAMPLES = 4  # that any search takes
PROPOSER_SHARE = 0.05  # of an improve run's calls, for the estimate


@dataclass(frozen=True)
class Plan:
    spec: StudySpec
    runner: Runner
    runs_dir: Path
    begun: int = 0  # the repeats of the run that it resumes

    @classmethod
    def of(cls, spec: StudySpec, runner: Runner, runs_dir: Path) -> "Plan":
        """With the copies among its cases marked, and a budget that is sure to end a run."""
        return cls(replace(spec, cases=mark_copies(spec.cases)), runner, runs_dir)._bounded()

    @cached_property
    def calls_per_sample(self) -> float:
        return fmean(map(self.calls_for, self.spec.cases)) if self.spec.cases else 1

    @cached_property
    def costs(self) -> Costs:
        """By the earlier runs that there are when it is first asked for."""
        return Costs(self.spec, self.runner, self.roles(), past_costs(self.spec, self.runner, self.runs_dir))

    @property
    def fingerprint(self) -> Fingerprint:
        return fingerprint(self.spec, self.runner)

    @property
    def notes(self) -> list[str]:
        """What every result says of how its study was read."""
        cases, notes = self.spec.cases, [*self.spec.notes, *self.runner.notes]
        distinct = len({case.cluster_id for case in cases})
        if distinct < len(cases):
            notes.append(
                f"Only {distinct} of the {len(cases)} cases are distinct. Copies and near copies count as one in every "
                "interval, and are held out together or not at all."
            )
        return notes

    @property
    def problems(self) -> list[str]:
        """Why it cannot run."""
        return [*self.spec.problems, *self.runner.problems]

    def for_run(self, name: str | None) -> "Plan":
        """A run that resumes keeps the repeats that it began with, whatever has been learnt of costs since."""
        begun = 0
        for event in EventReader(run_folder(self.runs_dir, name)) if name else ():
            if isinstance(event, Planned):
                begun = max(begun, *(key.repeat + 1 for key in event.samples))
            elif begun and isinstance(event, Call):
                break
        return replace(self, begun=begun)

    def load_code(self) -> None:
        """Run the files of the study's Python criteria and tools, so that a mistake there costs nothing."""
        load_criteria(self.spec.cases, self.spec.folder)
        _ = self.runner.identity  # which holds each tool's schema

    def _bounded(self) -> "Plan":
        """Dollars are no limit on models that cost nothing, so the default limit then holds as well."""
        spec, budget = self.spec, self.spec.settings.budget
        if not (budget.usd and budget == Budget(usd=budget.usd) and spec.cases and self.runner.uses_target):
            return self
        if any(
            catalogue.abilities(spec.settings.models.for_role(role)).price != (0, 0)
            for role in self.roles(improving=True)
        ):
            return self
        settings = spec.settings.model_copy(update={"budget": Budget(usd=budget.usd, calls=DEFAULT_CALLS)})
        return replace(self, spec=replace(spec, settings=settings))

    def calls_for(self, case: Case) -> int:
        return self.runner.calls_per_sample + self.judge_calls(case.criteria)

    def judge_calls(self, criteria: Iterable[Criterion]) -> int:
        """For one output."""
        judged = [criterion for criterion in criteria if criterion.judged]
        return any(criterion.kind != SKILL_RULE for criterion in judged) + len(in_calls(judged))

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

    def usd_range(self, samples: float, proposals: float = 0) -> Usd | None:
        """None if a price is unknown."""
        if not self.spec.cases:
            return Usd(0, 0, 0)
        parts = [(self.costs.sample, samples)]
        if proposals:
            parts.append((self.costs.proposal, proposals))
        return total(each.times(count) if each else None for each, count in parts)

    def usd(self, samples: float) -> float | None:
        cost = self.usd_range(samples)
        return cost.likely if cost else None

    def improve_range(self) -> Usd | None:
        """From a search that ends at once, to one that uses its whole budget on a skill that has grown."""
        settings, least = self.spec.settings, self.usd_range(min(len(self.spec.cases), FIRST_SAMPLES))
        calls, cap = settings.budget.call_limit, settings.budget.usd
        if not self.spec.cases:
            return least
        if not calls:
            return Usd(min(least.low, cap) if least else 0, cap, cap) if cap else None
        samples = calls * (1 - PROPOSER_SHARE) / (self.costs.measured_calls or self.calls_per_sample)
        if not (least and (whole := self.usd_range(samples, calls * PROPOSER_SHARE))):
            return None
        price = catalogue.abilities(settings.models.target).price
        growth = calls * price.of(settings.max_growth / catalogue.CHARACTERS_PER_TOKEN, 0) if price else 0
        return Usd(*(min(usd, cap or usd) for usd in (least.low, whole.likely, whole.high + growth)))

    def require_runnable(self, *, needs_cases: bool = True) -> None:
        if self.problems:
            raise StudyError("\n".join(self.problems))
        if needs_cases and not self.spec.cases:
            raise StudyError("There are no cases. List at least one under `cases` in study.yaml, or draft some.")

    def require_prices(self, roles: list[Role], *, in_dollars: bool = False) -> None:
        for role in roles if in_dollars or self.spec.settings.budget.usd else ():
            model = self.spec.settings.models.for_role(role)
            if catalogue.abilities(model).price is None:
                raise BudgetError(
                    f"The budget is in dollars, but the price of {model.model} is unknown. Under models.{role}, "
                    "give `input_price` and `output_price` in dollars for a million tokens, or budget by `calls`."
                )

    def fits(self, samples: int) -> bool:
        """Whether the budget is likely to pay for them."""
        budget = self.spec.settings.budget
        too_many = budget.call_limit and self.calls(samples) > budget.call_limit
        return not too_many and not (budget.usd and (self.usd(samples) or 0) > budget.usd)

    def require_fit(self, job: str, samples: int, arms: int = 1) -> None:
        """Refuses only what cannot fit. The budget itself stops a run that turns out dearer, or one that resumes."""
        budget = self.spec.settings.budget
        # An arm with no skill may cost next to nothing.
        cost = self.usd_range(samples / arms) if budget.usd and not self.begun else None
        if budget.call_limit and self.calls(samples) > budget.call_limit:
            needs = f"{self.calls(samples):,} calls"
        elif budget.usd and cost and cost.low > budget.usd:
            needs = f"about ${cost.likely * arms:.3g} (at least ${cost.low:.3g})"
        else:
            return
        raise BudgetError(
            f"{job} needs {needs}, and the budget is {budget}. Raise `budget`, or use fewer cases or `repeats`."
        )


def _judged(case: Case) -> bool:
    return any(criterion.judged for criterion in case.criteria)
