"""Every criterion tried on the samples, with its flags, and what the set as a whole misses. Calls no model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from workbench.criteria.build import criterion_fields
from workbench.criteria.checks import CHECKS
from workbench.domain.cases import Case, Criterion
from workbench.domain.samples import Output
from workbench.domain.spec import StudySpec
from workbench.engine.plan import Plan
from workbench.formats.study.prose import Offer, offers
from workbench.models import catalogue
from workbench.tasks.drafting import flags, forms
from workbench.tasks.drafting.drafts import Drafts, stamp
from workbench.tasks.drafting.flags import CriterionFlag, Trial
from workbench.tasks.drafting.power import ProvableGain, provable_gain
from workbench.tasks.drafting.rulebook import Rulebook, SkillRule
from workbench.tasks.drafting.sample_cache import Question, SampleCache

if TYPE_CHECKING:
    import pandas as pd

NEARLY_EMPTY = Output(".")  # a run fails a reply with no text at all, but not this one
Samples = Sequence[tuple[Case, Output]]
SMALL_JUDGE = (
    "The judge is a small model, which often says no where the answer is yes. Prefer code checks, label a few "
    "outputs to check it, or name a stronger model under models.judge."
)
_ON_THE_INPUT = "Does the output do what this very input asks for?"


@dataclass(frozen=True)
class Card:
    criterion: Criterion
    state: str  # in use, new, changed or deleted
    rule: SkillRule | None
    trials: tuple[Trial, ...]
    flags: tuple[CriterionFlag, ...]
    rewrite: tuple[Criterion, ...]  # on offer in its place

    @property
    def pass_bar(self) -> str:
        return forms.pass_bar(self.criterion)

    @property
    def results(self) -> list[bool]:
        return [trial.passed for trial in self.trials if trial.passed is not None]

    @property
    def tally(self) -> str:
        return f"{sum(self.results)} of {len(self.results)} samples pass" if self.results else "not tried yet"

    @property
    def serious_flags(self) -> list[CriterionFlag]:
        return [flag for flag in self.flags if flag.serious]


@dataclass(frozen=True, repr=False)
class DraftReview:
    spec: StudySpec
    draft: Drafts
    cards: tuple[Card, ...]
    case_trials: Mapping[str, tuple[Trial, ...]]  # of a drafted case's own criteria, where it is a sample
    untested: tuple[SkillRule, ...]
    offers: tuple[Offer, ...]  # exact checks for the cases' own criteria
    reach: ProvableGain  # with the drafts approved
    warnings: tuple[str, ...]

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


def entries(shared: Sequence[Criterion], spec: StudySpec, draft: Drafts) -> list[tuple[Criterion, str]]:
    """The study's criteria in their order, each as the draft would leave it, and then the new ones."""
    in_use = spec.criteria
    found = {
        each.id: (in_use.get(each.id, each), "deleted" if each.id in draft.deleted else "in use") for each in shared
    }
    drafted = {name: (each, "changed" if name in found else "new") for name, each in draft.criteria.items()}
    return list((found | drafted).values())


def questions(criteria: Sequence[Criterion], draft: Drafts, samples: Samples) -> Iterator[Question]:
    """All that a review would like to know of the judge, the most useful first."""
    for case, output in samples:
        yield [*criteria, *(case.criteria if case.id in draft.cases else ())], case, output, 0
    yield from ((criteria, case, output, 0) for case, output in _decoys(samples))
    yield from ((criteria, case, output, 1) for case, output in samples)


def build_review(
    plan: Plan,
    shared: Sequence[Criterion],
    draft: Drafts,
    rulebook: Rulebook,
    cache: SampleCache,
    samples: Samples,
    notes: Sequence[str],
) -> DraftReview:
    def trials(criterion: Criterion, tried: Samples) -> tuple[Trial, ...]:
        verdicts = ([cache.verdict(criterion, *sample, opinion) for opinion in (0, 1)] for sample in tried)
        return tuple(Trial(*sample, *pair) for sample, pair in zip(tried, verdicts, strict=True))

    spec = plan.spec
    cards: list[Card] = []
    active: list[Criterion] = []
    for criterion, state in entries(shared, spec, draft):
        tried, found = trials(criterion, samples), list[CriterionFlag]()
        if state != "deleted":
            found += [*flags.wording_flags(criterion, active), *flags.result_flags(tried)]
            found += _decoy_flags(criterion, cache, samples)
            active.append(criterion)
        rewrite = flags.exact_rewrite(criterion) or cache.rewrites(criterion) or flags.split_rewrite(criterion)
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
    judge = catalogue.abilities(spec.settings.models.for_role("judge"))
    if not judge.follows_long_prompts and any(each.judged for each in approved.criteria.values()):
        warnings.append(SMALL_JUDGE)
    untested = tuple(rulebook.untested(active, own))
    open_offers = tuple(offers(own[: len(spec.cases)]))
    return DraftReview(
        spec,
        draft,
        tuple(cards),
        case_trials,
        untested,
        open_offers,
        provable_gain(replace(plan, spec=approved)),
        tuple(warnings),
    )


def conflicts(shared: Sequence[Criterion], draft: Drafts, among: Sequence[str] | None = None) -> Iterator[str]:
    for criterion in (each for each in shared if among is None or each.id in among):
        if draft.replaces.get(criterion.id, stamp(criterion)) != stamp(criterion):
            yield (
                f"The study's criterion `{criterion.id}` is not the one that this draft was made for, and would be "
                f"lost. In {draft.path.name}, give the draft another `id` or delete it."
            )


def _decoys(samples: Samples) -> Samples:
    """A nearly empty reply, and one input's reply given to another."""
    if not samples:
        return []
    (first_case, first_output), (last_case, _) = samples[0], samples[-1]
    swapped = [(last_case, first_output)] if len(samples) > 1 else []
    return [(first_case, NEARLY_EMPTY), *swapped]


def _decoy_flags(criterion: Criterion, cache: SampleCache, samples: Samples) -> Iterator[CriterionFlag]:
    """Code can try every reply on every input. The judge is asked about one of each."""

    def passes(tried: Samples) -> bool:
        verdicts = (cache.verdict(criterion, *each) for each in tried)
        return bool(tried) and all(verdict is not None and verdict.passed for verdict in verdicts)

    if criterion.kind in CHECKS:
        empty = passes([(case, NEARLY_EMPTY) for case, _ in samples])
        constant = any(passes([(case, output) for case, _ in samples]) for _, output in samples)
    else:
        empty, constant = passes(_decoys(samples)[:1]), passes([*samples[:1], *_decoys(samples)[1:]])
    if empty:
        yield CriterionFlag("empty", "A nearly empty reply passes it.", False)
    elif constant and len(samples) > 1:
        yield CriterionFlag("constant", "One fixed reply passes it, whatever the input.", False)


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
        yield f"A nearly empty reply would get full marks, and the loop may find that out. {cure}"
    elif all(blind):
        yield f"No criterion checks that a reply fits its input, so one fixed reply could get full marks. {cure}"


def _card_data(card: Card) -> dict[str, Any]:
    return {
        "id": card.criterion.id,
        "state": card.state,
        "kind": card.criterion.kind,
        "wording": card.criterion.wording,
        "pass_bar": card.pass_bar,
        "weight": card.criterion.weight,
        "rule": card.rule.words if card.rule else None,
        "passed": sum(card.results),
        "tried": len(card.results),
        "flags": [flag.kind for flag in card.flags],
        "rewrite": [criterion_fields(criterion) for criterion in card.rewrite],
    }
