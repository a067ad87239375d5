"""What each kept edit fixed and broke, by theme, from the samples of the search that kept it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.patterns import Patterns
from workbench.domain.results import Estimate
from workbench.domain.samples import Sample
from workbench.domain.themes import criterion_themes
from workbench.domain.wording import LEVEL
from workbench.search.pooled.evidence import gather
from workbench.stats.effect_priors import NEW_EDITS
from workbench.stats.effects import estimate
from workbench.stats.scores import Cells, lift
from workbench.store.record import Record

RARE = "the rarer checks"
DRAWS = 400
MOST_SAMPLES = 3000  # the latest are fitted, so that a very long run costs no more
# A change whose interval spans zero is named, as uncertain, if it is this large and this far towards clear.
WORTH_A_MENTION, NEARLY_CLEAR = 0.1, 0.7
COLUMNS = ["run", "edit", "find", "replace", "hypothesis", "theme", "passes_without", "passes_with", "outcome"]


class _Change(NamedTuple):
    edit: str
    themes: set[str]  # more than one where each is too rare to tell apart
    samples: tuple[list[Sample], list[Sample]]  # without the edit, and with it
    effect: Estimate | None = None  # if comparing those samples would credit it with other edits' work


def edit_effects(patterns: Patterns, most_runs: int = 3) -> pd.DataFrame:
    """For the latest runs that kept edits. `outcome` is fixed, broke, maybe fixed, maybe broke or unchanged.

    The pass rates are as seen in the search, on the cases that ran both with the edit and without it.
    """
    runs = patterns.runs
    runs = runs[(runs["kind"] == "improve") & (runs["best"] != runs["original"]) & (runs["verdict"] != "no_gain")]
    rows = []
    for run in runs["run"][::-1][:most_runs]:
        record = patterns.checks.record(run)
        kept = record.versions[record.final_version]
        themes = criterion_themes(record.text_at(), record.cases.values(), record.references_at(record.skill.version))
        compare = _step_by_step if record.settings.strategy == "stepwise" else _from_mixtures
        sides: dict[str, list[Cells]] = {}
        for name, group, samples, effect in compare(record, kept, themes):
            if name not in sides:
                sides[name] = [Cells(side, record.cases) for side in samples]
            cells = [
                cell for cell in sides[name][0].scores if themes[cell[1]] in group and cell in sides[name][1].scores
            ]
            before, after = (_part(side, cells) for side in sides[name])
            if seen := lift(before, after, these_cases_only=not record.holdout):
                edit, theme = record.edits[name], min(group) if len(group) == 1 else RARE
                rates = (fmean(map(fmean, side.scores.values())) for side in (before, after))
                outcome = _outcome(effect or seen, seen.value)
                rows.append((run, name, edit.find, edit.replace, edit.hypothesis, theme, *rates, outcome))
    return pd.DataFrame(rows, columns=COLUMNS)


def _part(whole: Cells, cells: Sequence[tuple[str, str]]) -> Cells:
    part = Cells((), whole.cases)
    part.scores, part.weights = {cell: whole.scores[cell] for cell in cells}, dict.fromkeys(cells, 1.0)
    return part


def _outcome(effect: Estimate, seen: float) -> str:
    if effect.value * seen <= 0:
        return "unchanged"
    word = "fixed" if seen > 0 else "broke"
    if effect.low > 0 or effect.high < 0:
        return word
    reach = effect.value - effect.low if seen > 0 else effect.high - effect.value
    return f"maybe {word}" if abs(effect.value) >= max(WORTH_A_MENTION, NEARLY_CLEAR * reach) else "unchanged"


def _step_by_step(record: Record, kept: Sequence[str], themes: Mapping[str, str]) -> Iterator[_Change]:
    """Each version against the one before it, which ran on the same cases."""
    version_of = {edits: version for version, edits in record.versions.items()}
    steps = [record.select("search", version=version_of.get(tuple(kept[:n]), "")) for n in range(len(kept) + 1)]
    for name, samples in zip(kept, pairwise(steps), strict=True):
        yield from (_Change(name, {theme}, samples) for theme in dict.fromkeys(themes.values()))


def _from_mixtures(record: Record, kept: Sequence[str], themes: Mapping[str, str]) -> Iterator[_Change]:
    """No sample differs from another by one edit alone, so the search's estimator tells the edits apart."""
    samples = record.select("search")[-MOST_SAMPLES:]
    held = [set(record.versions[sample.key.version]) for sample in samples]
    tried = set(kept).union(*held)
    edits = [edit for name, edit in record.edits.items() if name in tried]
    if not samples or not kept:
        return
    included = np.array([[edit.id in names for edit in edits] for names in held], dtype=bool)
    evidence, criteria = gather(samples, record.cases, included, edits, themes)
    theme, names = pd.factorize(np.array([themes[criterion] for criterion in criteria], dtype=object))
    aim = np.where(evidence.aim >= 0, theme[evidence.aim], -1)
    effects = estimate(replace(evidence, criterion=theme[evidence.criterion], aim=aim), NEW_EDITS)
    ids = [edit.id for edit in edits]
    shifts = effects.draw(np.random.default_rng(0), DRAWS)[[ids.index(name) for name in kept]]
    with_all = shifts.sum(axis=0)
    for name, shift in zip(kept, shifts, strict=True):
        changes = effects.rates(with_all) - effects.rates(with_all - shift)
        holds = included[:, ids.index(name)]
        sides = (list(compress(samples, ~holds)), list(compress(samples, holds)))
        for group, drawn in enumerate(changes.T):
            low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
            members = set(names[effects.group[: len(names)] == group])
            yield _Change(name, members, sides, Estimate(float(drawn.mean()), low, high))
