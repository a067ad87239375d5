"""How the search's budget, counted in samples, is spread over rounds, skill texts and proposals."""

import math
from statistics import fmean

import numpy as np

from workbench.search.context import Search

BATCH = 32  # samples in a round, unless that makes too few rounds or too many
FEWEST_ROUNDS, MOST_ROUNDS = 6, 20
LARGEST_BATCH = 400
FEWEST_LOOKS, MOST_LOOKS, LOOK_SHARE = 12, 60, 0.25  # samples of the original, before any edit
EDITS_PER_SAMPLE = 0.34  # that can be told apart, where each sample has several checks
SEVERAL_CHECKS = 4
FIRST_PROPOSALS = 0.65  # the part that is asked for at once
LAST_PROPOSAL = 0.5  # the progress by which all are asked for, so that the last edits still get a trial
TINY_CALLS_PER_SAMPLE = 0.17  # a tiny proposer takes about two calls to write one edit
LONG_TEXT = 2000  # characters; from here on, sending a new text costs more than several cases do
CASES_PER_TEXT = 4
FEWEST_TEXTS = 4  # in a round of screening, down to two cases each


class Pace:
    def __init__(self, search: Search) -> None:
        self._search, record = search, search.record
        self._calls_per_sample = search.session.calls_per_sample()
        self._asked = record.spend.by_role["proposer"]
        self.tiny_proposer = not search.proposer.follows_long_prompts
        spent = len(record.select("search")) + self._asked / self._calls_per_sample
        self.left = search.samples_left()
        if rounds := search.settings.budget.rounds:
            self.left = min(self.left, (rounds + 1 - search.round) * BATCH)
        elif math.isinf(self.left):  # a budget in dollars or hours, before its rate is known
            self.left = BATCH * FEWEST_ROUNDS
        self.total = spent + self.left
        self.progress = spent / max(self.total, 1)
        self.batch = BATCH if rounds else min(max(BATCH, self.total / MOST_ROUNDS), LARGEST_BATCH)
        if not rounds or self.left < (rounds + 1 - search.round) * BATCH:
            self.batch = min(self.batch, max(self.total / FEWEST_ROUNDS, 6))

    @property
    def first_look(self) -> int:
        """Every case once if the budget allows, unless the proposer can take in only a few."""
        usual = min(max(FEWEST_LOOKS, self.total / MOST_ROUNDS), max(self.total / 5, 4))
        wide = 0 if self.tiny_proposer else min(len(self._search.cases), LOOK_SHARE * self.total, MOST_LOOKS)
        return int(min(max(usual, wide), LARGEST_BATCH))

    @property
    def proposals_due(self) -> int:
        """The proposer calls that keep screening supplied, at the edits that a call has brought so far."""
        if self.left <= 1.5 * self.batch:
            return 0
        per_sample = TINY_CALLS_PER_SAMPLE if self.tiny_proposer else self._calls_for_edits()
        # Beyond a few rounds' worth, more samples should mostly measure better, not try more.
        usual = BATCH * (FEWEST_ROUNDS + 2)
        planned = max(per_sample * min(self.total, math.sqrt(self.total * usual)), 2)
        first = FIRST_PROPOSALS * min(planned, per_sample * usual)
        due = np.interp(self.progress, (self.batch / self.total, LAST_PROPOSAL), (first, planned))
        return max(round(min(due - self._asked, first)), 0)

    def next_batch(self, proposals: int = 0) -> int:
        left = self.left - proposals / self._calls_per_sample
        return max(int(left if left < 1.4 * self.batch else self.batch), 1)

    def cases_per_text(self, samples: int, characters: float) -> int:
        """A provider charges in full for a text that it has not just read, and a local model is slow to read one."""
        if not self._search.target.local and characters < LONG_TEXT:
            return 1
        return int(np.clip(samples // FEWEST_TEXTS, 2, CASES_PER_TEXT))

    def _calls_for_edits(self) -> float:
        checks = fmean(len(case.criteria) for case in self._search.cases.values())
        edits = EDITS_PER_SAMPLE * math.sqrt(min(checks / SEVERAL_CHECKS, 1))
        return edits / max(len(self._search.record.edits) / max(self._asked, 1), 4)
