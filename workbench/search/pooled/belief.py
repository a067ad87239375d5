"""What the pooled search believes now, worked out from the journal alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from workbench.domain.cases import criteria_of
from workbench.domain.edits import Decision, Edit
from workbench.domain.results import Round
from workbench.domain.samples import Sample
from workbench.models import catalogue
from workbench.search.context import Search
from workbench.search.pooled.choice import Choice, Terms, choose, find_anchors, summarise
from workbench.search.pooled.evidence import gather
from workbench.search.pooled.layout import Layout
from workbench.search.pooled.reach import Reach
from workbench.stats.effect_priors import NEW_EDITS, NEW_EDITS_ON_TINY_MODEL, Bools
from workbench.stats.effects import Effects, estimate, one_thread
from workbench.stats.scores import Cells
from workbench.store.record import Record

WINDOW = 3000  # the latest samples that are fitted, so that a round of a very long run costs no more
FEWEST_TRIALS = 3  # samples that an edit must have been in, to be kept or discarded
SETTLED = 0.04  # the chance of being wrong about an edit, below which it is decided
LIKELY, LIKELY_ON_TINY_MODEL = 0.55, 0.75  # the chance of helping that an edit needs, to be kept
WITHOUT_ANCHOR = 0.25  # what a sample counts as if it tried other edits without the strongest anchor
# The few edits of a shorter revision, in characters, are better told apart, unless together they gain this much.
LONG_REVISION, STRIKING_GAIN = 1000, 0.3
# Where no edit moves its criterion by this much, in log-odds, all that can be gained is the sum of many small ones.
LARGE_EFFECT, SMALL_GAIN_PRICES = 1.3, 0.4
REVISION_ROUND = 1
FLAWLESS_SAMPLES = 8
REPLY_TOKENS = 512


class Belief:
    @one_thread()
    def __init__(self, search: Search) -> None:
        record, self._cases = search.record, search.cases
        self.samples = _samples_to_fit(search)
        self._edits = _live_edits(record, self.samples)
        self._proposed_in = [record.proposed_in[edit.id] for edit in self._edits]
        self._reaches = _reaches(search, self._edits)
        self.layout = Layout(record.texts_with(), self._edits, record.bases, _room_for_edits(search), self._reaches)
        held = [set(record.versions[sample.key.version]) for sample in self.samples]
        included = np.array([[name in names for name in self.layout.ids] for names in held], dtype=bool)
        confirmable = {c.id for c in criteria_of([record.cases[case] for case in record.holdout or search.cases])}
        self.evidence, self.criteria = gather(
            self.samples, search.cases, included, self._edits, confirmable, self._reaches
        )
        self.trials = included.sum(axis=0)
        measured = (self.trials >= FEWEST_TRIALS) & _told_apart(included)

        self.revision = self.layout.settle(np.flatnonzero(np.array(self._proposed_in) <= REVISION_ROUND).tolist())
        self.is_long = bool(np.isin(self.layout.ids, self.revision) @ self.layout.growth >= LONG_REVISION)
        self.is_bold = self.is_long or self._gain_in_trial(held) >= STRIKING_GAIN
        self.is_mostly_local = bool(self._edits) and bool(self.evidence.local.mean() >= 0.5)

        self.anchors, self.effects = self._fit(search, measured)
        self.choice = self._choose(search)
        self.is_patching = self.is_mostly_local or self.choice.trusts_revision
        self.best = self.layout.settle(np.flatnonzero(self.choice.kept).tolist())
        self.length = sum(map(len, record.texts_with(self.best).values()))
        self.holding = [s for s, names in zip(self.samples, held, strict=True) if names.issuperset(self.best)]
        self._of_best = [s for s, names in zip(self.samples, held, strict=True) if names == set(self.best)]

        chance = (self.choice.worth > 0).mean(axis=1)
        settled = (np.minimum(chance, 1 - chance) < SETTLED) & measured
        self.in_doubt = ~settled & (self.layout.growth <= self.layout.room)
        self.in_trial = self.in_doubt & ~self.choice.kept

    def _gain_in_trial(self, held: Sequence[set[str]]) -> float:
        """Of the revision as one text, over the first look."""
        whole = (s for s, names in zip(self.samples, held, strict=True) if names and names == set(self.revision))
        sides = ([s for s in self.samples if s.round == 0], [s for s in whole if s.round == REVISION_ROUND])
        before, after = (Cells(side, self._cases, unscored_as=0).score() for side in sides)
        return after.value - before.value if before and after else 0

    def _fit(self, search: Search, measured: Bools) -> tuple[Bools, Effects]:
        """The anchors, and the effects as they are beside the strongest."""
        prior = NEW_EDITS if search.target.follows_long_prompts else NEW_EDITS_ON_TINY_MODEL
        effects, included = estimate(self.evidence, prior), self.evidence.included
        anchors = find_anchors(effects, self.layout, measured, search.rng(2))
        if not anchors:
            return np.zeros_like(measured), effects
        # The others have to show their gain beside the strongest, since it may do their work for them.
        without = ~included[:, anchors[0]] & included.any(axis=1)
        effects = estimate(replace(self.evidence, relevance=np.where(without, WITHOUT_ANCHOR, 1)), prior)
        beside_it = measured & _told_apart(included[~without])
        anchors = [anchors[0], *find_anchors(effects, self.layout, beside_it, search.rng(2))]
        return np.isin(np.arange(len(measured)), anchors), effects

    def _choose(self, search: Search) -> Choice:
        capable = search.target.follows_long_prompts
        # Local edits, and those for criteria too rare to model alone, each show too little but gain much together.
        slight = self.evidence.local | np.isin(self.evidence.aim, np.flatnonzero(~self._modelled))
        terms = Terms(self.trials >= FEWEST_TRIALS, np.where(slight, 0, LIKELY if capable else LIKELY_ON_TINY_MODEL))
        if capable and not (self.is_bold or self.is_mostly_local) and self.effects.largest_aimed < LARGE_EFFECT:
            terms = replace(terms, likely=0, prices=SMALL_GAIN_PRICES)
        start = np.isin(self.layout.ids, self.revision if self.is_bold and capable and self.trials.any() else [])
        return choose(self.effects, self.layout, terms, start, search.rng(0))

    def decisions(self) -> Iterator[Decision]:
        for index, name in enumerate(self.layout.ids):
            if not self.trials[index]:
                fits = self.layout.growth[index] <= self.layout.room
                yield Decision(name, "undecided") if fits else Decision(name, "refused", "it does not fit the context")
                continue
            effect = summarise(self.choice.effect[index])
            tried = f"in {self.trials[index]} samples"
            if name in self.best:
                probably = (self.choice.effect[index] > 0).mean() > 0.5
                why = "it probably helps" if probably else "it may help, and risks little"
                yield Decision(name, "kept", f"{why}, {tried}", *effect)
            elif self.in_doubt[index]:
                yield Decision(name, "undecided", f"no clear gain yet, {tried}", *effect)
            elif (self.layout.alike[index] & self.choice.kept).any():
                yield Decision(name, "discarded", "a better edit says the same", *effect)
            elif (self.layout.clash[index] & self.choice.kept).any():
                yield Decision(name, "discarded", "a better edit changes the same text", *effect)
            else:
                why = "it lowered the score" if effect.high < 0 else "it added too little"
                yield Decision(name, "discarded", f"{why}, {tried}", *effect)

    def round(self, best: str, latest: list[Sample]) -> Round:
        tried = Cells(latest, self._cases, unscored_as=0).score()
        # The cures of local edits add up, and can pass 1.
        score, low, high = (min(max(value, 0), 1) for value in summarise(self.choice.score))
        rates = {name: min(max(rate, 0), 1) for name, rate in self.rates().items()}
        outcome = Round(best, score, low, high, tried.value if tried else None, rates=rates)
        # An estimate never quite reaches 1, so a perfect version is known by its samples.
        perfect = len(self.flawless) >= FLAWLESS_SAMPLES and not self.to_retest
        return replace(outcome, score=1.0, high=1.0) if perfect else outcome

    @property
    def to_retest(self) -> list[str]:
        """The cases that have failed, and that the best version has not passed since, with no other edit to help."""
        first_look = [sample for sample in self.samples if sample.round == 0]
        failed_once = {sample.key.case for sample in first_look + self.holding if not _passed_all(sample)}
        passed = {sample.key for sample in self.flawless} & {sample.key for sample in self._of_best}
        return sorted(failed_once - {key.case for key in passed})

    @property
    def failed_by_best(self) -> set[str]:
        """The cases that the best version itself has failed."""
        return {sample.key.case for sample in self._of_best if not _passed_all(sample)}

    @cached_property
    def flawless(self) -> list[Sample]:
        """The samples that held the best version's edits, since the last round in which one of those failed."""
        last_failure = max((sample.round for sample in self.holding if not _passed_all(sample)), default=-1)
        return [sample for sample in self.holding if sample.round > last_failure]

    @cached_property
    def _modelled(self) -> Bools:
        """For each criterion, whether it has a model of its own."""
        return np.bincount(self.effects.group)[self.effects.group] == 1

    def rates(self) -> dict[str, float]:
        """Each criterion's pass rate in the best version. Those too rare to model go by their latest samples."""
        group, evidence = self.effects.group, self.evidence
        recency = evidence.sample + 1.0
        seen = np.bincount(evidence.criterion, evidence.score * recency) / np.bincount(evidence.criterion, recency)
        rates = np.where(self._modelled, self.choice.rates[group], seen)
        return {name: round(float(rate), 4) for name, rate in zip(self.criteria, rates, strict=True)}

    @cached_property
    def untested(self) -> dict[int, frozenset[str]]:
        """The local edits that have met no case within their reach, and that reach."""
        evidence = self.evidence
        met = (evidence.included.T & evidence.reach[:, evidence.case]).any(axis=1)
        waiting = evidence.local & ~met & (self.layout.growth <= self.layout.room)
        return {number: reach for number, reach in enumerate(self._reaches) if reach and waiting[number]}

    def failing_cases(self) -> dict[str, Sample]:
        """Those whose latest sample failed a check, with that sample."""
        latest = {sample.key.case: sample for sample in self.samples}
        return {case: sample for case, sample in latest.items() if any(v.passed is False for v in sample.verdicts)}

    def open_failures(self, since: int, most_cures: int) -> list[Sample]:
        """Failures from this round on that no newer edit bears on, nor too many older ones."""

        def is_open(sample: Sample, criterion: str) -> bool:
            cures = [
                proposed
                for edit, reach, proposed in zip(self._edits, self._reaches, self._proposed_in, strict=True)
                if edit.criterion == criterion and sample.key.case in (reach or ())
            ]
            return len(cures) < most_cures and max(cures, default=0) <= sample.round

        recent = (sample for sample in self.failing_cases().values() if sample.round >= since)
        return [s for s in recent if any(v.passed is False and is_open(s, v.criterion) for v in s.verdicts)]

    def room(self) -> dict[str, float]:
        """The score still to be gained on each criterion."""
        weights = np.bincount(self.evidence.criterion, self.evidence.weight)
        return {name: weight * (1 - rate) for (name, rate), weight in zip(self.rates().items(), weights, strict=True)}

    def likeness(self) -> list[float]:
        """For each sample, how much its failures say of the best version's: more if it held the same edits."""
        held = self.evidence.included[:, self.choice.kept].sum(axis=1)
        return list((1 + held) / (1 + self.choice.kept.sum()))


def _samples_to_fit(search: Search) -> list[Sample]:
    record = search.record
    # A failed confirmation's cases may have joined the search.
    samples = [s for s in record.select("search") + record.select("confirm") if s.key.case in search.cases]
    samples.sort(key=lambda sample: sample.round)
    return [sample for sample in samples[:-WINDOW] if sample.round == 0] + samples[-WINDOW:]


def _live_edits(record: Record, samples: Sequence[Sample]) -> list[Edit]:
    live = {name for sample in samples for name in record.versions[sample.key.version]}
    live |= {name for name, decision in record.decisions.items() if decision.status in ("kept", "undecided")}
    live |= {needed for name in live if record.edits[name].find for needed in record.bases[name]}
    return [edit for name, edit in record.edits.items() if name in live]


def _told_apart(included: Bools) -> Bools:
    """Of edits that were nearly always in the same samples, only the prior says which did the work."""
    columns = included.astype(np.float32)
    without_other = columns.T @ (1 - columns)
    return (without_other + without_other.T < FEWEST_TRIALS).sum(axis=1) <= 1


def _reaches(search: Search, edits: Sequence[Edit]) -> list[frozenset[str] | None]:
    if not search.proposer.follows_long_prompts:  # it names words of a case whatever it writes
        return [None] * len(edits)
    failing = defaultdict(set)
    for sample in search.record.samples.values():
        for verdict in sample.verdicts:
            if verdict.passed is False:
                failing[verdict.criterion].add(sample.key.case)
    sampled = {sample.key.case for sample in search.record.samples.values()}
    reach = Reach({name: case for name, case in search.cases.items() if name in sampled})
    found = [reach.of(edit, failing[edit.criterion]) for edit in edits]
    if sum(map(bool, found)) >= len(found) / 2:
        return found
    # Where most edits bear on every case, a shared word is more likely chance than a sign of knowledge.
    return [reached if edit.cures else None for edit, reached in zip(edits, found, strict=True)]


def _passed_all(sample: Sample) -> bool:
    return all(verdict.score == 1 or verdict.abstained for verdict in sample.verdicts)


def _room_for_edits(search: Search) -> float:
    """The characters that one version may add, within `max_growth` and the target's context."""
    target, spec = search.settings.models.target, search.session.spec
    tokens = search.target.context - (target.max_tokens or REPLY_TOKENS)
    free = (
        tokens * catalogue.CHARACTERS_PER_TOKEN * 0.8
        - len(spec.skill.parts[spec.part])
        - max(len(c.prompt) for c in spec.cases)
    )
    # The context of an unlisted model is a guess. A skill that runs though it seems not to fit shows it wrong.
    return min(search.settings.max_growth, free) if free > 0 else search.settings.max_growth
