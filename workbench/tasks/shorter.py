"""Decides whether a shorter version scores as well, and works out what it saves. The audit and condensing end here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.domain.errors import CannotResume
from workbench.domain.results import Saving, Shorter, ShorterResult
from workbench.domain.samples import Sample
from workbench.engine.compare import Comparison, compare, paired
from workbench.engine.confirm import sample_pairs
from workbench.engine.plan import Plan
from workbench.engine.session import Session
from workbench.engine.target_use import target_use
from workbench.models import catalogue
from workbench.models.tokens import TOKENIZER, count_tokens
from workbench.store.journal import run_folder
from workbench.store.record import Record
from workbench.store.versions import save_version
from workbench.tasks.baseline import count_samples

MARGIN = 0.05  # a shorter version scores as well if its interval rules out a loss this large
OPTIONS = "options"  # the key under which a run keeps what it was asked for


def require_same_options(plan: Plan, name: str | None, options: Mapping[str, Any]) -> None:
    if not name or (record := Record(run_folder(plan.runs_dir, name))).holds_nothing:
        return
    began = {**record.choices.get(OPTIONS, {}), "editable": record.editable}
    for key, value in {**options, "editable": plan.spec.editable}.items():
        if began.get(key, value) != value:
            raise CannotResume(
                f"Run `{name}` cannot resume, because `{key}` has changed. Undo that, or use a new name."
            )


def pair_cases(session: Session, pairs: int) -> list[str]:
    cases = np.random.default_rng(session.spec.settings.seed + 1).permutation(sorted(session.cases)).tolist()
    return list(np.resize(cases, pairs).tolist())


async def confirm_shorter(
    session: Session, texts: Mapping[str, str], new: Mapping[str, str], pairs: int, round: int, why_none: str
) -> ShorterResult:
    """`texts` are the files that could be shortened, and `new` those that were."""
    record, version = session.record, session.record.add_version(parts=new) if new else session.original
    before, after = await sample_pairs(session, version, pair_cases(session, pairs), round) if new else ([], [])
    comparison = compare(before, after, session.cases, paired(these_cases_only=True))
    shorter, explanation = _decide(comparison) if new else ("none", why_none)
    saved = None if shorter in ("none", "worse") else save_version(record, version, f"shorter, {shorter}")
    fewer = sum(count_tokens(texts[part]) - count_tokens(text) for part, text in new.items()) if saved else 0
    changes = comparison.strict
    return ShorterResult(
        tokens_before=sum(map(count_tokens, texts.values())),
        tokens_saved=fewer,
        tokenizer=TOKENIZER,
        per_thousand_uses=_saving(session, comparison, fewer) if saved else None,
        shorter=shorter,
        explanation=explanation,
        version=version,
        saved=str(saved) if saved else None,
        baseline=comparison.baseline if changes else None,
        score=comparison.score(changes),
        lift=changes.score.lift if changes else None,
        lift_interval=changes.score.lift_interval if changes else None,
        **count_samples(record.samples.values()).as_dict(),
    )


def _saving(session: Session, comparison: Comparison, fewer: int) -> Saving:
    """The provider's counts are the true ones: a use may send the skill several times, or never read a reference."""
    old, new = (_by_case(side) for side in (comparison.before, comparison.after))
    pairs = [pair for case in old for pair in zip(old[case], new.get(case, ()), strict=False)]
    sent = [target_use(session.record, (pair[side] for pair in pairs)).input_tokens for side in (0, 1)]
    tokens = round(1000 * ((sent[0] - sent[1]) / len(pairs) if all(sent) else fewer))
    price = catalogue.abilities(session.spec.settings.models.target).price if session.plan.runner.uses_target else None
    return Saving(tokens=tokens, usd=price.of(tokens, 0) if price else None, measured=all(sent))


def _by_case(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    found: dict[str, list[Sample]] = {}
    for sample in samples:
        if sample.output:
            found.setdefault(sample.key.case, []).append(sample)
    return found


def _decide(comparison: Comparison) -> tuple[Shorter, str]:
    strict, at_worst, loss = comparison.strict, comparison.at_worst, f"a loss of {100 * MARGIN:.0f} points"
    if hollow := comparison.hollow():
        return "worse", f"The shorter version does not do the job, so it was not saved. {hollow}"
    if comparison.fell:
        return "worse", f"The shorter version clearly fell in {', '.join(comparison.fell)}, so it was not saved."
    if strict and (strict.score.fell or strict.score.lift < -MARGIN):
        return "worse", "The shorter version scored lower, so it was not saved."
    if at_worst and at_worst.score.lift_interval[0] > -MARGIN:
        return "confirmed", f"The shorter version scores as well: fresh samples rule out {loss}."
    return "unconfirmed", f"The shorter version may score as well, but {loss} is not ruled out. Raise `budget`."
