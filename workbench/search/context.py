"""What a strategy works with: the search cases, sampling, the proposer, and what is left of the budget."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Protocol

import numpy as np

from workbench.domain.edits import Decision, Edit
from workbench.domain.errors import BudgetSpent, CallFailed, Inconclusive, WorkbenchError
from workbench.domain.events import Chosen, Decided, Proposed
from workbench.domain.results import Round
from workbench.domain.samples import Sample
from workbench.domain.themes import criterion_themes
from workbench.engine.confirm import calls_to_confirm
from workbench.engine.session import Session, together
from workbench.models import catalogue
from workbench.models.client import Caller
from workbench.models.model import provider_down
from workbench.search.guard import Guard
from workbench.search.propose.request import Brief, propose
from workbench.stats.abstentions import any_abstained

PROPOSER_FAILURES = 2  # in a row, each after its own retries
MOST_UNSCORED = 0.5  # looser than for a result, since a bad edit may well cause errors
Ask = tuple[Sequence[str], Sequence[Sample]]  # the criteria to aim at, and the samples to show


class Search:
    """All state is in the journal, so a strategy that reads `record` resumes with no code of its own."""

    def __init__(self, session: Session) -> None:
        self.session, self.record, self.settings = session, session.record, session.spec.settings
        held_out = set(self.record.holdout)
        self.cases = {name: case for name, case in sorted(session.cases.items()) if name not in held_out}
        editable = "\n".join(self.record.texts_with().values())
        self.guard = Guard(editable, session.spec.cases, self.settings.max_growth, held_out)
        self.target = catalogue.abilities(self.settings.models.target)
        self.proposer = catalogue.abilities(self.settings.models.for_role("proposer"))
        self.proposer_failure: WorkbenchError | None = None  # once it is set, no more is asked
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
        references = self.record.references_at(self.session.original)
        return criterion_themes(self.record.text_at(), self.cases.values(), references)

    def rng(self, *salt: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.round, *salt])

    def calls_left(self) -> float:
        """For the search, once the confirmation's share is set aside. Infinite if no limit says yet."""
        left = self.session.meter.calls_left()
        return left if math.isinf(left) else max(left - calls_to_confirm(self.session), 0)

    def samples_left(self) -> float:
        return self.calls_left() / self.session.calls_per_sample()

    async def sample(self, pairs: Iterable[tuple[str, str]]) -> list[Sample]:
        """This round's sample for each (version, case), started in this order. Those it has already count."""
        samples = await self.session.ensure(pairs, "search", self.round)
        sound = all(sample.fully_scored and sample.output and not sample.output.withheld for sample in samples)
        if not sound or any_abstained(samples):
            self.require_scored()
        return samples

    def require_scored(self) -> None:
        self.session.require_scored(self.record.select("search"), MOST_UNSCORED)

    async def propose(self, criteria: Sequence[str], most: int, samples: Sequence[Sample]) -> list[Edit]:
        """Ask once for edits to the best version. Returns those admitted."""
        self._proposals += 1
        scope = f"propose/{self.round}/{self._proposals}"
        return await self.propose_together(scope, [(criteria, samples)], most, self.best_edits)

    async def propose_together(self, scope: str, asks: Sequence[Ask], most: int, base: Sequence[str]) -> list[Edit]:
        """Ask at once for edits to the version made of `base`, and admit them in the order asked."""
        if self.proposer_failure or not asks:
            return []
        with ExitStack() as stack:
            callers = [stack.enter_context(self.session.caller(f"{scope}/{n}")) for n in range(len(asks))]
            briefs = [self._brief(f"{scope}/{n}", ask, most, base) for n, ask in enumerate(asks)]
            answers = await together(map(_answer, briefs, callers))
            admitted = self.admit((edit for answer in answers if isinstance(answer, list) for edit in answer), base)
            self.record.log(Chosen("answered", scope))
        failures = [answer for answer in answers if isinstance(answer, CallFailed)]
        self._proposer_failures = self._proposer_failures + len(failures) if len(failures) == len(answers) else 0
        if self._proposer_failures >= PROPOSER_FAILURES:
            self.proposer_failure = _explain(failures[-1])
            if not any(decision.status in ("kept", "undecided") for decision in self.record.decisions.values()):
                raise self.proposer_failure
        return admitted

    def _brief(self, scope: str, ask: Ask, most: int, base: Sequence[str]) -> Brief:
        record, (criteria, samples) = self.record, ask
        texts = record.texts_with(base)
        return Brief(
            skill=self.session.spec.skill.with_parts(texts),
            editable=list(texts),
            background=self.session.spec.background,
            criteria=criteria,
            most=most,
            samples=[sample for sample in samples if sample.output and sample.key.case in self.cases],
            cases=self.cases,
            tried=[(edit, record.decisions.get(name)) for name, edit in record.edits.items()],
            seed=random.Random(f"{self.settings.seed}/{scope}").getrandbits(30),
            outdated={s.key.version for s in samples if not set(base).issubset(record.versions[s.key.version])},
        )

    def admit(self, edits: Iterable[Edit], base: Sequence[str] = ()) -> list[Edit]:
        """Journal each new edit, and return those that the guard lets through."""
        texts, admitted = self.record.texts_with(base), []
        for edit in edits:
            refusal = self._refusal(edit, texts)
            if edit.id not in self.record.edits:
                self.record.log(Proposed(edit, self.round, tuple(base)))
                self.decide(Decision(edit.id, "refused" if refusal else "undecided", refusal or ""))
            if not refusal:
                admitted.append(edit)
        return admitted

    def _refusal(self, edit: Edit, texts: Mapping[str, str]) -> str | None:
        skill = self.session.spec.skill
        if edit.part not in texts:
            known = edit.part in skill.parts
            return f"{skill.file_of(edit.part)} is frozen" if known else "it names no file of the skill"
        elsewhere = sum(len(text) + 1 for part, text in texts.items() if part != edit.part)
        return self.guard.refusal(edit, texts[edit.part], self.record.edits, elsewhere)

    def decide(self, decision: Decision) -> None:
        if self.record.decisions.get(decision.edit) != decision:
            self.record.log(Decided(decision))


async def _answer(brief: Brief, caller: Caller) -> list[Edit] | CallFailed:
    try:
        return await propose(brief, caller)
    except BudgetSpent:
        return []
    except CallFailed as failure:
        return failure


def _explain(failure: CallFailed) -> WorkbenchError:
    if failure.outage:
        return provider_down(str(failure))
    return Inconclusive(f"{failure} Name a stronger model under models.proposer.")


class Strategy(Protocol):
    async def step(self, search: Search) -> Round | str:
        """Do one round, or name why there can be no more: budget, perfect or no_edits."""
