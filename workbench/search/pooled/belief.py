"""What the pooled search believes now, worked out from the journal alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from workbench.domain.edits import Decision
from workbench.domain.results import Round
from workbench.domain.samples import Sample
from workbench.models import catalogue
from workbench.search.context import Search
from workbench.search.pooled.choice import find_anchors, look_ahead, summarise
from workbench.search.pooled.evidence import gather
from workbench.search.pooled.layout import Layout
from workbench.stats.effect_priors import NEW_EDITS, NEW_EDITS_ON_TINY_MODEL, Bools
from workbench.stats.effects import estimate
from workbench.stats.scores import Cells

WINDOW = 3000  # the latest samples that are fitted, so that a round of a very long run costs no more
FEWEST_TRIALS = 3  # samples that an edit must have been in, to be kept or discarded
SETTLED = 0.04  # the chance of being wrong about an edit, below which it is decided
LIKELY, LIKELY_ON_TINY_MODEL = 0.6, 0.75  # the chance of helping that an edit needs, to be kept
ADRIFT = 0.25  # what a sample counts as if it tried other edits without the anchors
FLAWLESS_SAMPLES = 8
REPLY_TOKENS = 512


class View:
    def __init__(self, search: Search) -> None:
        record, self._cases = search.record, search.cases
        # A failed confirmation's cases may have joined the search.
        samples = [s for s in record.select("search") + record.select("confirm") if s.key.case in search.cases]
        samples.sort(key=lambda sample: sample.round)
        self.samples = [s for s in samples[:-WINDOW] if s.round == 0] + samples[-WINDOW:]
        recent = {name for sample in self.samples for name in record.versions[sample.key.version]}
        live = {name for name, d in record.decisions.items() if d.status in ("kept", "undecided")} | recent
        live |= {needed for name in live if record.edits[name].find for needed in record.bases[name]}
        edits = [edit for name, edit in record.edits.items() if name in live]
        self.layout = Layout(record.skill.body, edits, record.bases, _room_for_edits(search))
        held = [set(record.versions[sample.key.version]) for sample in self.samples]
        included = np.array([[name in names for name in self.layout.ids] for names in held], dtype=bool)
        confirmable = {c.id for case in record.holdout or search.cases for c in record.cases[case].criteria}
        self.evidence, self.criteria = gather(self.samples, search.cases, included, edits, confirmable)
        self.trials = included.sum(axis=0)
        tiny, eligible = catalogue.is_tiny(search.settings.models.target), self.trials >= FEWEST_TRIALS
        prior, likely = (NEW_EDITS_ON_TINY_MODEL, LIKELY_ON_TINY_MODEL) if tiny else (NEW_EDITS, LIKELY)
        self.effects = estimate(self.evidence, prior)
        self.anchors = find_anchors(self.effects, self.layout, eligible, search.rng(2))
        if self.anchors.any():
            adrift = ~included[:, self.anchors].all(axis=1) & included[:, ~self.anchors].any(axis=1)
            self.effects = estimate(replace(self.evidence, relevance=np.where(adrift, ADRIFT, 1)), prior)
        # Edits for criteria too rare to model alone each show too little to be likely, yet gain much together.
        rare = np.isin(self.evidence.aim, np.flatnonzero(~self._modelled))
        self.outlook = look_ahead(self.effects, self.layout, eligible, np.where(rare, 0, likely), search.rng(0))
        self.best = self.layout.settle(np.flatnonzero(self.outlook.kept).tolist())
        self._holding = [s for s, names in zip(self.samples, held, strict=True) if names.issuperset(self.best)]
        chance = (self.outlook.worth > 0).mean(axis=1)
        settled = (np.minimum(chance, 1 - chance) < SETTLED) & (self.trials >= FEWEST_TRIALS)
        self.in_doubt = ~settled & (self.layout.growth <= self.layout.room)
        self.in_trial = self.in_doubt & ~self.outlook.kept

    def decisions(self) -> Iterator[Decision]:
        for index, name in enumerate(self.layout.ids):
            if not self.trials[index]:
                fits = self.layout.growth[index] <= self.layout.room
                yield Decision(name, "undecided") if fits else Decision(name, "refused", "it does not fit the context")
                continue
            effect = summarise(self.outlook.effect[index])
            tried = f"in {self.trials[index]} samples"
            if name in self.best:
                probably = (self.outlook.effect[index] > 0).mean() > 0.5
                why = "it probably helps" if probably else "it may help, and risks little"
                yield Decision(name, "kept", f"{why}, {tried}", *effect)
            elif self.in_doubt[index]:
                yield Decision(name, "undecided", f"no clear gain yet, {tried}", *effect)
            elif (self.layout.clash[index] & self.outlook.kept).any():
                yield Decision(name, "discarded", "a better edit changes the same text", *effect)
            else:
                why = "it lowered the score" if effect.high < 0 else "it added too little"
                yield Decision(name, "discarded", f"{why}, {tried}", *effect)

    def round(self, best: str, latest: list[Sample]) -> Round:
        tried = Cells(latest, self._cases, unscored_as=0).score()
        outcome = Round(best, *summarise(self.outlook.score), tried.value if tried else None, rates=self.rates())
        # An estimate never quite reaches 1, so a perfect version is known by its samples.
        first_look = [sample for sample in self.samples if sample.round == 0]
        failed_once = {sample.key.case for sample in first_look + self._holding if not _passed_all(sample)}
        if len(self.flawless) >= FLAWLESS_SAMPLES and failed_once <= {sample.key.case for sample in self.flawless}:
            return replace(outcome, score=1.0, high=1.0)
        return outcome

    @cached_property
    def flawless(self) -> list[Sample]:
        """The samples that held the best version's edits, since the last round in which one of those failed."""
        last_failure = max((sample.round for sample in self._holding if not _passed_all(sample)), default=-1)
        return [sample for sample in self._holding if sample.round > last_failure]

    @cached_property
    def _modelled(self) -> Bools:
        """For each criterion, whether it has a model of its own."""
        return np.bincount(self.effects.group)[self.effects.group] == 1

    def rates(self) -> dict[str, float]:
        """Each criterion's pass rate in the best version. Those too rare to model go by their latest samples."""
        group, evidence = self.effects.group, self.evidence
        recency = evidence.sample + 1.0
        seen = np.bincount(evidence.criterion, evidence.score * recency) / np.bincount(evidence.criterion, recency)
        rates = np.where(self._modelled, self.outlook.rates[group], seen)
        return {name: round(float(rate), 4) for name, rate in zip(self.criteria, rates, strict=True)}

    def room(self) -> dict[str, float]:
        """The score still to be gained on each criterion."""
        weights = np.bincount(self.evidence.criterion, self.evidence.weight)
        return {name: weight * (1 - rate) for (name, rate), weight in zip(self.rates().items(), weights, strict=True)}

    def likeness(self) -> list[float]:
        """For each sample, how much its failures say of the best version's: more if it held the same edits."""
        held = self.evidence.included[:, self.outlook.kept].sum(axis=1)
        return list((1 + held) / (1 + self.outlook.kept.sum()))


def _passed_all(sample: Sample) -> bool:
    return all(verdict.score == 1 for verdict in sample.verdicts)


def _room_for_edits(search: Search) -> float:
    """The characters that one version may add, within `max_growth` and the target's context."""
    target, spec = search.settings.models.target, search.session.spec
    tokens = catalogue.context_tokens(target) - (target.max_tokens or REPLY_TOKENS)
    free = tokens * catalogue.CHARACTERS_PER_TOKEN * 0.8 - len(spec.skill.body) - max(len(c.prompt) for c in spec.cases)
    # The context of an unlisted model is a guess. A skill that runs though it seems not to fit shows it wrong.
    return min(search.settings.max_growth, free) if free > 0 else search.settings.max_growth
