"""What each kept edit fixed and broke, by theme, from the samples of the search that kept it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.analysis.patterns import Patterns
from workbench.analysis.tables import chosen_version
from workbench.domain.results import Estimate
from workbench.domain.themes import criterion_themes
from workbench.search.effect_priors import NEW_EDITS
from workbench.search.effects import estimate
from workbench.search.pool_evidence import gather
from workbench.search.pool_view import WINDOW
from workbench.search.scores import LEVEL, Cells, lift
from workbench.store.record import Record

RARE = "the rarer checks"
DRAWS = 400
# A change whose interval spans zero is named, as uncertain, if it is this large and this far towards clear.
WORTH_A_MENTION, NEARLY_CLEAR = 0.1, 0.7
COLUMNS = ["run", "edit", "find", "replace", "hypothesis", "theme", "change", "low", "high", "outcome"]
Changes = Iterator[tuple[str, str, Estimate]]  # the edit, the theme, and the change in its pass rate


def edit_effects(patterns: Patterns, most_runs: int = 3) -> pd.DataFrame:
    """For the latest runs that kept edits. `outcome` is fixed, broke, maybe fixed, maybe broke or unchanged."""
    runs = patterns.runs
    runs = runs[(runs["kind"] == "improve") & (runs["best"] != runs["original"]) & (runs["verdict"] != "no_gain")]
    rows = []
    for run in runs["run"][::-1][:most_runs]:
        record = patterns.checks.record(run)
        kept = record.versions[chosen_version(record)]
        themes = criterion_themes(record.skill.body, record.cases.values())
        compare = _step_by_step if record.settings.get("strategy") == "stepwise" else _from_mixtures
        for name, theme, change in compare(record, kept, themes):
            edit = record.edits[name]
            rows.append((run, name, edit.find, edit.replace, edit.hypothesis, theme, *change, _outcome(change)))
    return pd.DataFrame(rows, columns=COLUMNS)


def _outcome(change: Estimate) -> str:
    word = "fixed" if change.value > 0 else "broke"
    if (change.low > 0 or change.high < 0) and abs(change.value) >= 0.01:
        return word
    reach = change.value - change.low if change.value > 0 else change.high - change.value
    return f"maybe {word}" if abs(change.value) >= max(WORTH_A_MENTION, NEARLY_CLEAR * reach) else "unchanged"


def _step_by_step(record: Record, kept: Sequence[str], themes: Mapping[str, str]) -> Changes:
    """Each version against the one before it, which ran on the same cases."""
    version_of = {edits: version for version, edits in record.versions.items()}

    def by_theme(edits: Sequence[str]) -> dict[str, Cells]:
        whole = Cells(record.select("search", version=version_of.get(tuple(edits), "")), record.cases)
        parts: dict[str, Cells] = {}
        for cell, scores in whole.scores.items():
            part = parts.setdefault(themes[cell[1]], Cells((), {}))
            part.scores[cell], part.weights[cell] = scores, 1.0
        return parts

    for step, name in enumerate(kept):
        before, after = by_theme(kept[:step]), by_theme(kept[: step + 1])
        for theme in filter(after.__contains__, before):
            if change := lift(before[theme], after[theme], these_cases_only=not record.holdout):
                yield name, theme, change


def _from_mixtures(record: Record, kept: Sequence[str], themes: Mapping[str, str]) -> Changes:
    """No sample differs from another by one edit alone, so the search's estimator tells the edits apart."""
    samples = record.select("search")[-WINDOW:]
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
        for group, drawn in enumerate(changes.T):
            members = names[effects.group[: len(names)] == group]
            low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
            yield (
                name,
                members[0] if len(members) == 1 else RARE,
                Estimate(float(drawn.mean()), float(low), float(high)),
            )
