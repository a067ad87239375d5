"""The plain strategy: one edit at a time, kept only if it probably helps."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from statistics import fmean

import numpy as np

from workbench.domain.edits import Decision, Edit, EditDoesNotApply
from workbench.domain.events import Chosen
from workbench.domain.results import Round
from workbench.domain.samples import Sample
from workbench.search.context import Search
from workbench.stats.abstentions import evened
from workbench.stats.scores import Cells, clearly_fell, lift

# An edit seldom moves the criteria that it does not aim at, yet they bring most of the noise in a score.
SIDE_EFFECT_WEIGHT = 0.4
KEEP_LEVEL = 0.2  # an edit is kept when this interval of its lift, so weighted, is above zero
SHOWN_SHARE, FEWEST_SHOWN = (
    0.17,
    2,
)  # of the panel's cases; only the others can show that an edit does more than memorise
FEWEST_SAMPLES = 12  # for one version, so that a few cases are repeated
MOST_CASES = 100
ROUNDS_AIMED_AT = 8
PROPOSALS_PER_ROUND = 4  # to get one edit past the guard


class Stepwise:
    async def step(self, search: Search) -> Round | str:
        panel = _panel(search)
        record = search.record
        if not record.rounds:
            return _round(record.best, await _measure(search, (), panel))
        waiting = next((record.edits[d.edit] for d in record.decisions.values() if _can_try(search, d)), None)
        paid_for = waiting is not None and bool(record.select("search", round=search.round))
        if search.samples_left() < len(panel) + 1 and not paid_for:
            return "budget"
        before = Cells(record.select("search", version=record.best), search.cases, unscored_as=0)
        edit = waiting or await _ask_for_edit(search, before)
        if isinstance(edit, str):
            return edit
        edits = (*search.best_edits, edit.id)
        after = await _measure(search, edits, panel)
        sides = evened(*(record.select("search", version=v) for v in (record.best, search.session.version(edits))))
        if not sides[1]:
            return "budget"
        old, new = (Cells(side, search.cases, unscored_as=0) for side in sides)
        decision = _decide(edit, old, new, these_cases_only=len(search.cases) < 6)
        search.decide(decision)
        best = (search.session.version(edits), after) if decision.status == "kept" else (record.best, before)
        return _round(*best, tried=after, edit=edit.id)


def _panel(search: Search) -> list[str]:
    """The cases that every version runs on, once for each repeat. Chosen once, to leave room for several rounds."""
    if "panel" not in search.record.choices:
        room, asked = search.samples_left(), search.settings.repeats
        most = room / 3  # the original, an edit, and slack for the proposer and for retries
        size = min(max(room / ROUNDS_AIMED_AT / (asked or 1), min(FEWEST_SAMPLES, most), 1), MOST_CASES)
        cases = list(np.random.default_rng(search.settings.seed).permutation(list(search.cases)).tolist())[: int(size)]
        wanted = asked or math.ceil(FEWEST_SAMPLES / len(cases))
        repeats = max(int(min(wanted, most / len(cases))), 1)
        search.record.log(Chosen("panel", cases * repeats))
    return list(search.record.choices["panel"])


async def _measure(search: Search, edits: Sequence[str], panel: list[str]) -> Cells:
    version = search.session.version(edits)
    await search.session.ensure([(version, case) for case in panel], "search", search.round)
    search.require_scored()
    return Cells(search.record.select("search", version=version), search.cases, unscored_as=0)


def _can_try(search: Search, decision: Decision) -> bool:
    """An edit is already waiting if the study brought it, or if the run was cut short in its round."""
    if decision.status == "refused" or any(past.edit == decision.edit for past in search.record.rounds):
        return False
    try:
        search.record.texts_with([*search.best_edits, decision.edit])
    except EditDoesNotApply:
        return False
    return True


async def _ask_for_edit(search: Search, before: Cells) -> Edit | str:
    lost: defaultdict[str, float] = defaultdict(float)
    for cell, scores in before.scores.items():
        lost[cell[1]] += before.weights[cell] * (1 - fmean(scores))
    # A criterion that has resisted several edits gives way to the next weakest.
    resisted = Counter(search.record.edits[d.edit].criterion for d in search.record.decisions.values())
    resisted -= Counter(search.record.edits[edit].criterion for edit in search.best_edits)
    failing = sorted((name for name in lost if lost[name] > 0), key=lambda n: -lost[n] / (1 + resisted[n] // 3))
    if not failing:
        return "perfect"
    samples = search.record.select("search", version=search.record.best)
    for attempt in range(PROPOSALS_PER_ROUND):
        if search.calls_left() < 1:
            return "budget"
        shuffled = [samples[index] for index in search.rng(attempt).permutation(len(samples))]
        aim = failing[attempt // 2 % len(failing)]
        if edits := await search.propose([aim], 1, _to_show(shuffled, aim)):
            return edits[0]
    return "no_edits"


def _to_show(samples: Sequence[Sample], criterion: str) -> list[Sample]:
    """All the samples of a few cases that fail the criterion, and of one that passes it."""
    asked = ((s.key.case, v) for s in samples for v in s.verdicts if v.criterion == criterion)
    failed = {case: None for case, verdict in asked if verdict.score != 1 and not verdict.abstained}
    cases = dict.fromkeys(sample.key.case for sample in samples)
    shown = list(failed)[: max(round(SHOWN_SHARE * len(cases)), FEWEST_SHOWN)]
    shown += [case for case in cases if case not in failed][:1]
    return [sample for sample in samples if sample.key.case in shown]


def _decide(edit: Edit, before: Cells, after: Cells, *, these_cases_only: bool) -> Decision:
    change = lift(before, after, these_cases_only=these_cases_only)
    likely = lift(_aimed_at(edit, before), after, KEEP_LEVEL, these_cases_only=these_cases_only)
    if change is None or likely is None:
        return Decision(edit.id, "discarded", "nothing could be scored")
    if fell := clearly_fell(before, after, these_cases_only=these_cases_only):
        return Decision(edit.id, "discarded", f"{', '.join(fell)} clearly fell", *change)
    if likely.low <= 0:
        return Decision(edit.id, "discarded", "no gain showed", *change)
    return Decision(edit.id, "kept", "the score probably rose", *change)


def _aimed_at(edit: Edit, cells: Cells) -> Cells:
    weighted = copy(cells)
    weighted.weights = {
        cell: weight * (1 if cell[1] == edit.criterion else SIDE_EFFECT_WEIGHT)
        for cell, weight in cells.weights.items()
    }
    return weighted


def _round(best: str, cells: Cells, tried: Cells | None = None, edit: str | None = None) -> Round | str:
    score, other = cells.score(), tried and tried.score()
    return Round(best, *score, other.value if other else None, edit, cells.rates()) if score else "budget"
