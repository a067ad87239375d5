"""What a strategy works with: the search cases, sampling, the proposer, and what is left of the budget."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from workbench.domain.edits import Decision, Edit
from workbench.domain.errors import BudgetSpent, CallFailed, Inconclusive
from workbench.domain.results import Round
from workbench.domain.samples import Sample
from workbench.domain.themes import criterion_themes
from workbench.models.model import provider_down
from workbench.search.confirm import calls_to_confirm
from workbench.search.guard import Guard
from workbench.search.propose import Brief, propose
from workbench.search.session import Session

PROPOSER_FAILURES = 2  # in a row, each after its own retries
MOST_UNSCORED = 0.5  # looser than for a result, since a bad edit may well cause errors


class Search:
    """All state is in the journal, so a strategy that reads `record` resumes with no code of its own."""

    def __init__(self, session: Session) -> None:
        self.session, self.record, self.settings = session, session.record, session.spec.settings
        held_out = set(self.record.holdout)
        self.cases = {name: case for name, case in sorted(session.cases.items()) if name not in held_out}
        self.guard = Guard(session.spec.skill.body, session.spec.cases, self.settings.max_growth)
        self._proposals = self._proposer_failures = 0

    @property
    def round(self) -> int:
        """The number of the round under way, from 0."""
        return len(self.record.rounds)

    @property
    def best_edits(self) -> tuple[str, ...]:
        return self.record.versions[self.record.best]

    @cached_property
    def themes(self) -> dict[str, str]:
        """For each criterion id, its theme, as in the failure patterns."""
        return criterion_themes(self.session.spec.skill.body, self.cases.values())

    def rng(self, *salt: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.round, *salt])

    def calls_left(self) -> float:
        """For the search, once the confirmation's share is set aside. Infinite if no limit says yet."""
        left = self.session.meter.calls_left()
        return left if math.isinf(left) else max(left - calls_to_confirm(self.session), 0)

    def samples_left(self) -> float:
        return self.calls_left() / self.session.calls_per_sample()

    async def sample(self, pairs: Iterable[tuple[Sequence[str], str]]) -> list[Sample]:
        """A fresh sample for each (edit ids, case id), started in this order."""
        listed = [(tuple(edits), case) for edits, case in pairs]
        versions = {edits: self.session.version(edits) for edits in dict(listed)}
        samples = await self.session.sample([(versions[edits], case) for edits, case in listed], "search", self.round)
        if not all(sample.fully_scored for sample in samples):
            self.require_scored()
        return samples

    def require_scored(self) -> None:
        self.session.require_scored(self.record.select("search"), MOST_UNSCORED)

    async def propose(
        self, criteria: Sequence[str], most: int, samples: Sequence[Sample], base: Sequence[str] | None = None
    ) -> list[Edit]:
        """Ask once for edits to the version made of `base` (the best, by default). Returns those admitted."""
        record = self.record
        base = self.best_edits if base is None else base
        self._proposals += 1
        brief = Brief(
            skill=self.session.spec.skill.with_body(record.body_with(base)),
            criteria=criteria,
            most=most,
            samples=[sample for sample in samples if sample.output and sample.key.case in self.cases],
            cases=self.cases,
            tried=[(edit, record.decisions.get(name)) for name, edit in record.edits.items()],
            seed=self.settings.seed * 100_003 + record.spend.by_role["proposer"] + self._proposals,
        )
        try:
            with self.session.caller(f"propose/{self.round}/{self._proposals}") as caller:
                edits = await propose(brief, caller)
                self._proposer_failures = 0
                return self.admit(edits, base)
        except BudgetSpent:
            return []
        except CallFailed as failure:
            self._proposer_failures += 1
            if self._proposer_failures < PROPOSER_FAILURES:
                return []
            if failure.outage:
                raise provider_down(str(failure)) from None
            raise Inconclusive(f"{failure} Name a stronger model under models.proposer.") from None

    def admit(self, edits: Iterable[Edit], base: Sequence[str] = ()) -> list[Edit]:
        """Journal each new edit, and return those that the guard lets through."""
        body, admitted = self.record.body_with(base), []
        for edit in edits:
            refusal = self.guard.refusal(edit, body, self.record.edits)
            if edit.id not in self.record.edits:
                self.record.log("edit", id=edit.id, edit=edit, round=self.round, base=list(base))
                self.decide(Decision(edit.id, "refused" if refusal else "undecided", refusal or ""))
            if not refusal:
                admitted.append(edit)
        return admitted

    def decide(self, decision: Decision) -> None:
        if self.record.decisions.get(decision.edit) != decision:
            self.record.log("decision", decision=decision, round=self.round)


class Strategy(Protocol):
    async def step(self, search: Search) -> Round | str:
        """Do one round, or name why there can be no more: budget, perfect or no_edits."""
