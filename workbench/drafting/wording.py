"""A review and a check of the judge in plain words, for the terminal and for `repr`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.drafting import forms
from workbench.drafting.asking import one_line

if TYPE_CHECKING:
    from workbench.drafting.review import Card, DraftReview

MOST_RULES = 12


def summarise_review(review: "DraftReview") -> str:
    draft, untested = review.draft, review.untested
    sections = {
        "Diagnosis": [draft.diagnosis] if draft.diagnosis else [],
        "Recommended change, which the loop will try first": [
            f"{name}: {f'replace {edit.find!r} with' if edit.find else 'add'} {edit.replace!r}"
            for name, edit in draft.edits.items()
        ],
        "Criteria": [line for card in review.cards for line in _card(card)],
        "Drafted cases": [f"{c.id} ({', '.join(c.tags)}): {one_line(c.input, 90)}" for c in draft.cases.values()],
        "Code could check these exactly; see `workbench exact`": [str(offer) for offer in review.offers],
        "Rules that nothing tests": [f"{rule.place}: {one_line(rule.words, 100)}" for rule in untested[:MOST_RULES]]
        + [f"and {len(untested) - MOST_RULES} more"] * (len(untested) > MOST_RULES),
    }
    blocks = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([*blocks, "\n".join([str(review.reach), *(f"Warning: {w}" for w in review.warnings)])])


def _card(card: "Card") -> Iterator[str]:
    criterion = card.criterion
    yield f"{criterion.id} [{card.state}]: {one_line(criterion.wording, 300)}"
    yield f"    {card.pass_bar} {card.tally.capitalize()}."
    if card.rule:
        yield f"    Tests {card.rule.place}: {one_line(card.rule.words, 100)}"
    yield from (f"    {'!' if flag.serious else '-'} {flag.message}" for flag in card.flags)
    yield from (f"    Rewrite on offer: {each.wording} {forms.pass_bar(each)}" for each in card.rewrite)
