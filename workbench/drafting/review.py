"""Every criterion tried on the samples, with its flags, and what the set as a whole misses. Calls no model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from workbench.criteria.build import build_criterion, criterion_fields
from workbench.criteria.checks import CHECKS
from workbench.domain.cases import REAL_FAILURE, Case, Criterion
from workbench.domain.samples import Output
from workbench.domain.spec import StudySpec
from workbench.drafting import flags, forms
from workbench.drafting.draft_file import DraftFile, stamp
from workbench.drafting.evidence import Evidence
from workbench.drafting.flags import Flag, Trial
from workbench.drafting.power import Reach, reach
from workbench.drafting.rulebook import Located, Rulebook
from workbench.drafting.sitting import Question
from workbench.engine.plan import Plan
from workbench.formats.study.prose import Offer, offers
from workbench.models import catalogue

if TYPE_CHECKING:
    import pandas as pd

EMPTY = Output("")
Samples = Sequence[tuple[Case, Output]]
TINY_JUDGE = (
    "The judge is a small model, which often says no where the answer is yes. Prefer code checks, label a few "
    "outputs to check it, or name a stronger model under models.judge."
)
_ON_THE_INPUT = "Does the output do what this very input asks for?"


@dataclass(frozen=True)
class Card:
    criterion: Criterion
    state: str  # in use, new, changed or deleted
    rule: Located | None
    trials: tuple[Trial, ...]
    flags: tuple[Flag, ...]
    rewrite: tuple[Criterion, ...]  # on offer in its place

    @property
    def pass_bar(self) -> str:
        return forms.pass_bar(self.criterion)

    @property
    def tally(self) -> str:
        scored = [trial.passed for trial in self.trials if trial.passed is not None]
        return f"{sum(scored)} of {len(scored)} samples pass" if scored else "not tried yet"


@dataclass(frozen=True, repr=False)
class DraftReview:
    spec: StudySpec
    draft: DraftFile
    cards: tuple[Card, ...]
    case_trials: Mapping[str, tuple[Trial, ...]]  # of a drafted case's own criteria, where it is a sample
    untested: tuple[Located, ...]
    offers: tuple[Offer, ...]  # exact checks for the cases' own criteria
    reach: Reach  # with the drafts approved
    warnings: tuple[str, ...]

    @property
    def failure_case(self) -> str | None:
        """The drafted case of the failure that was diagnosed last."""
        return next((name for name in reversed(self.draft.cases) if name.startswith(REAL_FAILURE)), None)

    @property
    def criteria(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.data["criteria"])

    @property
    def data(self) -> dict[str, Any]:
        """What `--json` prints."""
        draft = self.draft
        return {
            "draft": str(draft.path) if draft.ids else None,
            "awaiting_approval": draft.ids,
            "criteria": [_card_data(card) for card in self.cards],
            "cases": [case.id for case in draft.cases.values()],
            "diagnosis": draft.diagnosis or None,
            "first_edits": [{"id": name, "find": e.find, "replace": e.replace} for name, e in draft.edits.items()],
            "untested_rules": [{"rule": rule.words, "place": rule.place} for rule in self.untested],
            "exact_checks": [str(offer) for offer in self.offers],
            "provable_gain": self.reach.gain,
            "to_prove": [step._asdict() for step in self.reach.steps],
            "warnings": list(self.warnings),
        }

    def _repr_html_(self) -> str:
        from workbench.views.drafts import review_html

        return review_html(self).page

    def __repr__(self) -> str:
        from workbench.drafting.wording import summarise_review

        return summarise_review(self)


def entries(shared: Sequence[Criterion], spec: StudySpec, draft: DraftFile) -> list[tuple[Criterion, str]]:
    """The study's criteria in their order, each as the draft would leave it, and then the new ones."""
    in_use = spec.criteria
    found = {
        each.id: (in_use.get(each.id, each), "deleted" if each.id in draft.deleted else "in use") for each in shared
    }
    return list((found | {n: (c, "changed" if n in found else "new") for n, c in draft.criteria.items()}).values())


def questions(criteria: Sequence[Criterion], draft: DraftFile, samples: Samples) -> Iterator[Question]:
    """All that a review would like to know of the judge, the most useful first."""
    for case, output in samples:
        yield [*criteria, *(case.criteria if case.id in draft.cases else ())], case, output, 0
    yield from ((criteria, case, output, 0) for case, output in _decoys(samples))
    yield from ((criteria, case, output, 1) for case, output in samples)


def build_review(
    plan: Plan,
    shared: Sequence[Criterion],
    draft: DraftFile,
    rulebook: Rulebook,
    evidence: Evidence,
    samples: Samples,
    notes: Sequence[str],
) -> DraftReview:
    def trials(criterion: Criterion, tried: Samples) -> tuple[Trial, ...]:
        verdicts = ([evidence.verdict(criterion, *sample, opinion) for opinion in (0, 1)] for sample in tried)
        return tuple(Trial(*sample, *pair) for sample, pair in zip(tried, verdicts, strict=True))

    spec = plan.spec
    cards: list[Card] = []
    active: list[Criterion] = []
    for criterion, state in entries(shared, spec, draft):
        tried, found = trials(criterion, samples), list[Flag]()
        if state != "deleted":
            found += [*flags.wording_flags(criterion, active), *flags.result_flags(tried)]
            found += _decoy_flags(criterion, evidence, samples)
            active.append(criterion)
        offered = [build_criterion(fields) for fields in evidence.recall(rewrite_key(criterion)) or ()]
        rewrite = flags.exact_rewrite(criterion) or offered or flags.split_rewrite(criterion)
        cards.append(Card(criterion, state, rulebook.rule_of(criterion), tried, tuple(found), tuple(rewrite)))
    shared_ids = {each.id for each in shared}
    own = [replace(case, criteria=tuple(c for c in case.criteria if c.id not in shared_ids)) for case in spec.cases]
    own += draft.cases.values()
    case_trials = {
        case.id: tuple(trial for criterion in case.criteria for trial in trials(criterion, [(case, output)]))
        for case, output in samples
        if case.id in draft.cases
    }
    approved = replace(spec, cases=tuple(replace(case, criteria=(*active, *case.criteria)) for case in own))
    warnings = [*notes, *conflicts(shared, draft), *_set_warnings(cards, own)]
    if catalogue.is_tiny(spec.settings.models.for_role("judge")) and any(c.judged for c in approved.criteria.values()):
        warnings.append(TINY_JUDGE)
    untested = tuple(rulebook.untested(active, own))
    open_offers = tuple(offers(own[: len(spec.cases)]))
    return DraftReview(
        spec,
        draft,
        tuple(cards),
        case_trials,
        untested,
        open_offers,
        reach(replace(plan, spec=approved)),
        tuple(warnings),
    )


def rewrite_key(criterion: Criterion) -> str:
    return f"rewrite/{criterion.fingerprint}"


def conflicts(shared: Sequence[Criterion], draft: DraftFile, among: Sequence[str] | None = None) -> Iterator[str]:
    for criterion in (each for each in shared if among is None or each.id in among):
        if draft.replaces.get(criterion.id, stamp(criterion)) != stamp(criterion):
            yield (
                f"The study's criterion `{criterion.id}` is not the one that this draft was made for, and would be "
                f"lost. In {draft.path.name}, give the draft another `id` or delete it."
            )


def _decoys(samples: Samples) -> Samples:
    """An empty reply, and one input's reply given to another."""
    return [*((case, EMPTY) for case, _ in samples[:1]), *((case, samples[0][1]) for case, _ in samples[1:][-1:])]


def _decoy_flags(criterion: Criterion, evidence: Evidence, samples: Samples) -> Iterator[Flag]:
    """Code can try every reply on every input. The judge is asked about one of each."""

    def passes(tried: Samples) -> bool:
        return bool(tried) and all((v := evidence.verdict(criterion, *each)) and v.passed for each in tried)

    if criterion.kind in CHECKS:
        empty = passes([(case, EMPTY) for case, _ in samples])
        constant = any(passes([(case, output) for case, _ in samples]) for _, output in samples)
    else:
        empty, constant = passes(_decoys(samples)[:1]), passes([*samples[:1], *_decoys(samples)[1:]])
    if empty:
        yield Flag("empty", "An empty reply passes it.", False)
    elif constant and len(samples) > 1:
        yield Flag("constant", "One fixed reply passes it, whatever the input.", False)


def _set_warnings(cards: Sequence[Card], cases: Sequence[Case]) -> Iterator[str]:
    active = [card for card in cards if card.state != "deleted"]
    if bare := [case.id for case in cases if not (active or case.criteria or case.expected)]:
        yield f"{len(bare)} of {len(cases)} cases have no criteria yet, so nothing can score them."
    if not active or (cases and all(case.criteria for case in cases)):
        return
    kinds = [{flag.kind for flag in card.flags} for card in active]
    blind = [
        bool(found & {"empty", "constant"})
        or (card.criterion.kind in CHECKS and not CHECKS[card.criterion.kind].needs_expected)
        for card, found in zip(active, kinds, strict=True)
    ]
    cure = f'Add a criterion such as "{_ON_THE_INPUT}"'
    if all("empty" in found for found in kinds):
        yield f"An empty reply would get full marks, and the loop may find that out. {cure}"
    elif all(blind):
        yield f"No criterion checks that a reply fits its input, so one fixed reply could get full marks. {cure}"


def _card_data(card: Card) -> dict[str, Any]:
    scored = [trial.passed for trial in card.trials if trial.passed is not None]
    return {
        "id": card.criterion.id,
        "state": card.state,
        "kind": card.criterion.kind,
        "wording": card.criterion.wording,
        "pass_bar": card.pass_bar,
        "weight": card.criterion.weight,
        "rule": card.rule and card.rule.words,
        "passed": sum(scored),
        "tried": len(scored),
        "flags": [flag.kind for flag in card.flags],
        "rewrite": [criterion_fields(criterion) for criterion in card.rewrite],
    }
