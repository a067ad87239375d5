"""What the pooled search does next: ask for a revision, test it whole, patch it, or screen many edits at once."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from workbench.domain.samples import Sample, SampleKey
from workbench.search.context import Search
from workbench.search.pooled.aims import aim_proposals
from workbench.search.pooled.belief import REVISION_ROUND, Belief
from workbench.search.pooled.choice import design, inclusion
from workbench.search.pooled.evidence import SAMPLES_PER_CASE, next_cases, panel_of
from workbench.search.pooled.pace import Pace
from workbench.stats.effect_priors import Floats

StoredAsk = tuple[list[str], list[SampleKey]]  # an Ask as the journal holds it
Pair = tuple[str, str]  # a sample's version and case

FEWEST_LEFT = 6  # samples, for a new edit to be worth asking for
SPARE_PROPOSALS = 3  # calls to try when no edit is left to test
WAVES = 4  # of calls for the first revision, while they leave failures that no edit bears on
FEWEST_FOR_A_WAVE = 3  # failures; fewer can wait for the next round
SHOWN_PER_ADDRESSED = 1.5  # failures in a call, for each that one call has dealt with so far
MOST_CURES = 3  # edits for one failure, after which it is left alone
PATCHED_SAMPLES_PER_CASE = 3  # patching learns more from a new case than from another repeat
SHORT_TRIAL = 4  # samples of a short revision as one text; screening measures its few edits better
PATCH_TEXTS = 2  # in a round: the fewest that can tell an edit from its absence
SLOW_READER_TRIALS = 0.2  # of the usual number of edits on trial in one text, for a target on this computer


class Stage(TypedDict):
    base: Sequence[str]  # the edits of the version that the proposer is shown
    asks: list[StoredAsk]
    pairs: list[Pair]


def next_stage(search: Search, belief: Belief, number: int) -> Stage | str:
    """The round's stage of this number, or why there is none."""
    planner = _Planner(search, belief, number)
    if planner.pace.left < 2:
        return "budget"
    if not planner.pace.tiny_proposer:
        if search.round == REVISION_ROUND and (revising := planner.revise()):
            return revising
        if len(belief.flawless) >= SHORT_TRIAL and belief.to_retest:
            return planner.retest()
        if belief.is_patching and (patching := planner.patch()):
            return patching
    return planner.screen()


class _Planner:
    def __init__(self, search: Search, belief: Belief, number: int) -> None:
        self.search, self.belief, self.number = search, belief, number
        self.pace, self.rng = Pace(search), search.rng(1, number)

    def revise(self) -> Stage | None:
        """One call sees every failure. Further calls get those that it left, and then all is tested as one text."""
        belief, pace = self.belief, self.pace
        if not self.number or (belief.is_mostly_local and self.number < WAVES):
            asks = self._asks_about_failures(most_calls=2**self.number)
            if asks:
                return Stage(base=belief.revision, asks=asks, pairs=[])
        if not belief.revision:
            return None
        count = pace.next_batch() if belief.is_mostly_local or belief.is_long else min(SHORT_TRIAL, pace.left / 4)
        version = self.search.session.version(belief.revision)
        return Stage(base=(), asks=[], pairs=[(version, case) for case in self._wide_cases(max(int(count), 1))])

    def retest(self) -> Stage:
        """If the best version passes these too, there is nothing left to search for.

        Where it has failed before, the edits on trial are tried as well, since a rare failure seldom meets them.
        """
        belief, count = self.belief, self.pace.next_batch()
        version, cases = self.search.session.version(belief.best), belief.to_retest
        pairs = [(version, case) for case in cases]
        if belief.in_trial.any() and (known := sorted(belief.failed_by_best.intersection(cases))):
            pairs += self._pairs(1.0 * (belief.choice.kept | belief.in_trial), known, len(known))
        return Stage(base=belief.best, asks=[], pairs=pairs[:count])

    def patch(self) -> Stage | str | None:
        """Ask about what the best version still fails, and run it with the new edits, in few texts."""
        belief, count = self.belief, self.pace.next_batch()
        if not self.number and (asks := self._asks_about_failures(most_calls=self.pace.batch / 4)):
            return Stage(base=belief.best, asks=asks, pairs=[])
        if not belief.best and not belief.in_doubt.any():
            return None
        if not (belief.is_long or belief.is_mostly_local or belief.in_trial.any() or belief.flawless):
            return None  # with no patch to try, screening can prune a short revision
        unmet = set(self._wide_panel()) - {sample.key.case for sample in belief.holding}
        if not (unmet or belief.untested or belief.in_trial.any() or belief.flawless):
            return "no_edits"
        shares = np.where(belief.choice.kept, 1, 0.5 * belief.in_doubt)
        shares[list(belief.untested)] = 1
        sharing = math.ceil(count / PATCH_TEXTS) if self.pace.cases_per_text(count, belief.length) > 1 else 1
        return Stage(base=belief.best, asks=[], pairs=self._pairs(shares, self._wide_cases(count), sharing))

    def screen(self) -> Stage | str:
        """Every sample tries its own mix of edits, so each call informs all of them."""
        search, belief, pace = self.search, self.belief, self.pace
        due = 0 if search.proposer_failure or belief.flawless else pace.proposals_due
        first_round = REVISION_ROUND if pace.tiny_proposer else REVISION_ROUND + 1  # a tiny one writes no revision
        opening = search.round == first_round and not self.number
        idle = not (belief.in_trial.any() or belief.flawless or search.proposer_failure) and pace.left >= FEWEST_LEFT
        if (opening and (due or not belief.trials.any())) or (idle and self.number < SPARE_PROPOSALS):
            return Stage(base=belief.best, asks=self._aimed_asks(max(due * opening, 1)), pairs=[])
        if not belief.in_doubt.any() and not belief.flawless:
            return "no_edits" if pace.left >= FEWEST_LEFT else "budget"
        just_opened = self.number > 0 and search.round <= REVISION_ROUND + 1
        asks = self._aimed_asks(0 if just_opened else due)
        count = pace.next_batch(len(asks))
        trials = SLOW_READER_TRIALS if search.target.local else 1
        shares = inclusion(belief.choice, belief.in_trial, pace.progress, trials)
        sharing = pace.cases_per_text(count, len(search.record.text_at()) + shares @ belief.layout.growth)
        shares = np.maximum(shares, (belief.in_trial & (belief.trials == 0)) / math.ceil(count / sharing))
        shares[belief.anchors & belief.choice.kept] = 1
        panel = panel_of(search.cases, pace.total / SAMPLES_PER_CASE, search.settings.seed)
        cases = next_cases(panel, belief.samples, count, self.rng)
        return Stage(base=belief.best, asks=asks, pairs=self._pairs(shares, cases, sharing))

    def _aimed_asks(self, calls: int) -> list[StoredAsk]:
        search, belief = self.search, self.belief
        if self.pace.tiny_proposer:
            calls = min(calls, 1)  # it takes several calls to answer one brief
        briefs = aim_proposals(belief.room(), search.themes, belief.samples, belief.likeness(), self.rng)
        asked = itertools.islice(briefs, int(min(calls, search.calls_left())))
        return [(aims, [sample.key for sample in shown]) for aims, shown in asked]

    def _asks_about_failures(self, most_calls: float) -> list[StoredAsk]:
        """As few calls as this proposer needs for them."""
        search, record = self.search, self.search.record
        failures = self.belief.open_failures(search.round - 1, MOST_CURES)
        too_late = search.round > REVISION_ROUND and self.pace.left < self.pace.batch / 2
        if len(failures) < (FEWEST_FOR_A_WAVE if self.number else 1) or search.proposer_failure or too_late:
            return []
        addressed: Counter[str] = Counter()
        for edit in (edit for edit in record.edits.values() if edit.reply):
            addressed[edit.reply] += len(edit.seen) if edit.general else max(len(edit.cures), 1)
        per_call = SHOWN_PER_ADDRESSED * max([4, *addressed.values()])
        calls = max(int(min(math.ceil(len(failures) / per_call), most_calls, search.calls_left())), 1)
        room = self.belief.room()

        def ask(shown: list[Sample]) -> StoredAsk:
            failed = {verdict.criterion for sample in shown for verdict in sample.verdicts if verdict.passed is False}
            return sorted(failed, key=lambda name: (-room.get(name, 0), name)), [sample.key for sample in shown]

        return [ask(failures[start::calls]) for start in range(calls)]

    def _wide_cases(self, count: int) -> list[str]:
        """Failures that a new edit is meant to cure, then the cases seen least."""
        belief = self.belief
        reached = set[str]().union(*belief.untested.values())
        retests = self.rng.permutation([case for case in belief.failing_cases() if case in reached]).tolist()
        return next_cases(self._wide_panel(), belief.samples, count, self.rng, retests[: count // 2])

    def _wide_panel(self) -> list[str]:
        return panel_of(self.search.cases, self.pace.total / PATCHED_SAMPLES_PER_CASE, self.search.settings.seed)

    def _pairs(self, shares: Floats, cases: list[str], sharing: int) -> list[Pair]:
        layout = self.belief.layout
        mixes = design(shares, layout, math.ceil(len(cases) / sharing), self.rng)
        if sharing > 1:  # versions that begin alike follow one another
            mixes.sort(key=lambda mix: [name not in mix for name in layout.ids])
        versions = [self.search.session.version(mix) for mix in mixes]
        return [(versions[number // sharing], case) for number, case in enumerate(cases)]
