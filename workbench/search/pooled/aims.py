"""Chooses what each proposer call aims at, and which failures it is shown."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from workbench.domain.samples import Sample

EDITS_PER_CALL = 4
MOST_CASES_SHOWN = 4
MOST_CANDIDATES = 300
SLIGHT = 0.15  # a criterion with less than this share of the most room to gain is not worth an edit
ASKED_ALREADY = 0.78  # each edit asked for makes the next for that criterion worth this much less
SHOWN_ALREADY = 0.3


def aim_proposals(
    room: Mapping[str, float],
    themes: Mapping[str, str],
    samples: Sequence[Sample],
    likeness: Sequence[float],
    rng: np.random.Generator,
) -> Iterator[tuple[list[str], list[Sample]]]:
    """For one call after another: the criteria to aim at, and the samples to show.

    `room` is the score to be gained on each criterion, and `likeness` how like the best version each sample's is.
    A criterion stands for its whole theme, since one edit may cure them all.
    A call sees few cases, since only the others can show whether its edits help.
    """
    names = list(room)
    theme = np.unique([themes[name] for name in names], return_inverse=True)[1]
    wanted = np.bincount(theme, list(room.values()))[theme]
    rows = [row for row, sample in enumerate(samples) if sample.output and _shortfalls(sample)][-MOST_CANDIDATES:]
    failing, fresh = [samples[row] for row in rows], np.array([likeness[row] for row in rows])
    short = np.array([[lost.get(name, 0) for name in names] for lost in map(_shortfalls, failing)])
    cases = np.array([sample.key.case for sample in failing])
    most_shown = min(max(len({sample.key.case for sample in samples}) // 3, 1), MOST_CASES_SHOWN)
    while failing and (short @ wanted).any():
        shown: list[int] = []
        unmet = wanted.copy()
        for _ in range(most_shown):
            telling = short @ unmet * fresh * rng.uniform(0.7, 1, len(fresh)) * ~np.isin(cases, cases[shown])
            if telling.any():
                shown.append(int(telling.argmax()))
                unmet *= np.where(short[shown[-1]] > 0, SHOWN_ALREADY, 1)
        if not shown:
            return
        evident = wanted * short[shown].any(axis=0)
        aims = [n for n in np.argsort(-evident, kind="stable")[:EDITS_PER_CALL] if evident[n] > SLIGHT * evident.max()]
        wanted = wanted * np.where(np.isin(theme, theme[aims]), ASKED_ALREADY, 1)
        fresh[shown] *= ASKED_ALREADY
        criteria, failures = [names[n] for n in aims], [failing[row] for row in shown]
        yield criteria, failures + _contrast(samples, failures, criteria[0])


def _shortfalls(sample: Sample) -> dict[str, float]:
    return {v.criterion: 1 - v.score for v in sample.verdicts if v.score is not None and v.score < 1}


def _contrast(samples: Sequence[Sample], failures: Sequence[Sample], criterion: str) -> list[Sample]:
    """An output that passed the main criterion: for a case that is shown anyway, unless there are cases to spare."""
    shown = {sample.key.case for sample in failures}
    passing = [
        sample
        for sample in samples
        if sample not in failures and any(v.criterion == criterion and v.score == 1 for v in sample.verdicts)
        if sample.key.case in shown or len(shown) == MOST_CASES_SHOWN
    ]
    return sorted(passing, key=lambda sample: (sample.key.case not in shown, len(_shortfalls(sample))))[:1]
