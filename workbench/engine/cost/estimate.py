"""What a sample and a proposal cost, as a range: by a study's earlier runs, or else by its texts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from statistics import fmean, pstdev
from typing import NamedTuple

from workbench.domain.settings import ROLES, ModelSettings, Role
from workbench.domain.spec import StudySpec
from workbench.engine.cost.past_costs import Paid
from workbench.engine.cost.usage import HIGH, LIKELY, LOW, Sizer, Usage
from workbench.models import catalogue
from workbench.models.catalogue import Price
from workbench.runners.runner import Runner

FEWEST_MEASURED = 5  # samples; fewer say little of how costs vary
STANDARD_ERRORS = 3
SHORTEST_CACHED = {"openai": 1024, "gemini": 1024}  # tokens, where litellm's table does not say
DRIFT = 1.25  # between runs, as a provider's cache is warm or cold


class Usd(NamedTuple):
    low: float
    likely: float
    high: float

    def times(self, count: float) -> "Usd":
        return Usd(*(count * usd for usd in self))


def total(parts: Iterable[Usd | None]) -> Usd | None:
    """Unknown if any part is."""
    known = Usd(0, 0, 0)
    for part in parts:
        if part is None:
            return None
        known = Usd(*(a + b for a, b in zip(known, part, strict=True)))
    return known


class Costs:
    def __init__(self, spec: StudySpec, runner: Runner, roles: Sequence[Role], paid: Sequence[Paid]) -> None:
        self._spec, self._runner = spec, runner
        self._paid: dict[Role, list[Paid]] = {}
        for role in (role for role in ROLES if role == "target" or role in roles):  # an agent pays as the target
            own = [each for each in paid if each.role == role]
            self._paid[role] = [each for each in own if each.exact] or own

    @property
    def runs(self) -> list[str]:
        """The earlier runs that it rests on."""
        return sorted({each.run for paid in self._paid.values() for each in paid})

    @property
    def measured_calls(self) -> float | None:
        """For a sample, if every role's are known."""
        if not all(self._paid.values()):
            return None
        return sum(fmean(each.calls for each in paid) * self._share(role) for role, paid in self._paid.items())

    @cached_property
    def sample(self) -> Usd | None:
        """The mean over the cases. None if a price is unknown."""
        means = {role: self._mean(role) for role in self._paid}
        return total(mean.times(self._share(role)) if mean else None for role, mean in means.items())

    @cached_property
    def proposal(self) -> Usd | None:
        tariff = _Tariff.of(self._spec.settings.models.for_role("proposer"))
        return tariff.usd(*(sizer.proposal() for sizer in self._sizers)) if tariff else None

    @cached_property
    def _sizers(self) -> list[Sizer]:
        return [Sizer(self._spec, self._runner, guess) for guess in (LOW, LIKELY, HIGH)]

    @cached_property
    def _usage(self) -> dict[str, list[dict[Role, Usage]]]:
        return {case.id: [sizer.sample(case) for sizer in self._sizers] for case in self._spec.cases}

    def _cases_of(self, role: Role) -> list[str]:
        return [case.id for case in self._spec.cases if role == "target" or any(c.judged for c in case.criteria)]

    def _share(self, role: Role) -> float:
        return len(self._cases_of(role)) / len(self._spec.cases)

    def _mean(self, role: Role) -> Usd | None:
        tariff = _Tariff.of(self._spec.settings.models.for_role(role))
        paid, cases = self._paid[role], self._cases_of(role)
        if not tariff or (role == "target" and not self._runner.uses_target):
            return _measured(paid, dict.fromkeys(cases, 0.0)) if len(paid) >= FEWEST_MEASURED else None
        if tariff.price == (0, 0):
            return Usd(0, 0, 0)
        by_case = {case: tariff.usd(*(usage[role] for usage in self._usage[case])) for case in cases}
        guessed = Usd(*map(fmean, zip(*by_case.values(), strict=True)))
        if not paid:
            return guessed
        measured = _measured(paid, {case: usd.likely for case, usd in by_case.items()})
        if paid[0].exact and len(paid) >= FEWEST_MEASURED:
            return measured
        return Usd(min(guessed.low, measured.low), measured.likely, max(guessed.high, measured.high))


class _Tariff(NamedTuple):
    price: Price
    cached: Price
    shortest_cached: float  # tokens

    @classmethod
    def of(cls, model: ModelSettings) -> "_Tariff | None":
        if (price := catalogue.abilities(model).price) is None:
            return None
        listed = catalogue.listing(model) if model.input_price is None else {}
        cached = price._replace(input=listed.get("cache_read_input_token_cost") or price.input)
        shortest = listed.get("prompt_cache_min_tokens") or SHORTEST_CACHED.get(catalogue.provider_name(model), 0)
        return cls(price, cached, shortest)

    def usd(self, low: Usage, likely: Usage, high: Usage) -> Usd:
        """At the lowest, the provider has cached all that is sent, if that may be long enough."""
        lowest = self.cached if high.sent >= self.shortest_cached else self.price
        return Usd(lowest.of(*low), self.price.of(*likely), self.price.of(*high))


def _measured(paid: Sequence[Paid], guessed: Mapping[str, float]) -> Usd:
    """A case that has not been run is taken to miss its guess by as much as the others did."""
    by_case = defaultdict(list)
    for each in paid:
        by_case[each.case].append(each.usd)
    misses = [each.usd - guessed[each.case] for each in paid]
    miss, cheapest = fmean(misses), min(each.usd for each in paid)
    mean = fmean(fmean(by_case.get(case) or [max(usd + miss, cheapest)]) for case, usd in guessed.items())
    error = pstdev(misses) * math.sqrt(1 / len(paid) + 1 / len(guessed))  # of those runs' mean, and of the next one's
    # A factor, since costs have a long tail upwards and none below nothing.
    factor = DRIFT * math.exp(min(STANDARD_ERRORS * error / mean, 3)) if mean else 1
    return Usd(mean / factor, mean, mean * factor)
