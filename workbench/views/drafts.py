"""A review of drafts: in words for a terminal, and as the editor's parts and the page that needs no kernel."""

from collections.abc import Iterator

from workbench.domain.wording import count, shorten
from workbench.formats.yaml_edits import dump
from workbench.tasks.drafting.draft_review import Card, DraftReview
from workbench.tasks.drafting.drafts import Drafts
from workbench.tasks.drafting.forms import pass_bar
from workbench.views.diffs import diff_view
from workbench.views.html import Template
from workbench.views.outputs import input_view, output_view

MOST_RULES = 300
MOST_RULES_IN_WORDS = 12
STATES = {"new": "draft", "changed": "changed, not saved", "deleted": "to be deleted", "in use": "in the study"}
TITLES = {
    "diagnosis": "Diagnosis",
    "edit": "Recommended change, which the loop will try first",
    "criteria": "Criteria",
    "rewrite": "Rewrite on offer",
    "cases": "Drafted cases",
    "exact": "Code could check these exactly",
    "untested": "Rules that nothing tests",
}


def awaiting(drafts: Drafts) -> str:
    return f"Nothing is used until you approve it. {drafts.path} holds {count(len(drafts.ids), 'draft')}."


def tested_rule(card: Card) -> str:
    if not card.rule:
        return "It points at no rule of the skill."
    return f"Tests “{shorten(card.rule.words, 200)}” ({card.rule.place})."


def summarise_review(review: DraftReview) -> str:
    draft = review.draft
    untested = [f"{rule.place}: {shorten(rule.words, 100)}" for rule in review.untested[:MOST_RULES_IN_WORDS]]
    if more := len(review.untested) - len(untested):
        untested.append(f"and {more} more")
    sections = {
        TITLES["diagnosis"]: [draft.diagnosis] if draft.diagnosis else [],
        TITLES["edit"]: [
            f"{name}: replace {edit.find!r} with {edit.replace!r}" if edit.find else f"{name}: add {edit.replace!r}"
            for name, edit in draft.edits.items()
        ],
        TITLES["criteria"]: [line for card in review.cards for line in _card_lines(card)],
        TITLES["cases"]: [f"{c.id} ({', '.join(c.tags)}): {shorten(c.input, 90)}" for c in draft.cases.values()],
        f"{TITLES['exact']}; see `workbench exact`": [str(offer) for offer in review.offers],
        TITLES["untested"]: untested,
    }
    blocks = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([*blocks, "\n".join([str(review.reach), *(f"Warning: {w}" for w in review.warnings)])])


def _card_lines(card: Card) -> Iterator[str]:
    yield f"{card.criterion.id} [{card.state}]: {shorten(card.criterion.wording, 300)}"
    yield f"    {card.pass_bar} {card.tally.capitalize()}."
    if card.rule:
        yield f"    {tested_rule(card)}"
    yield from (f"    {'!' if flag.serious else '-'} {flag.message}" for flag in card.flags)
    yield from (f"    {TITLES['rewrite']}: {each.wording} {pass_bar(each)}" for each in card.rewrite)


html = Template(
    "drafts",
    MOST_RULES=MOST_RULES,
    STATES=STATES,
    TITLES=TITLES,
    awaiting=awaiting,
    tested_rule=tested_rule,
    pass_bar=pass_bar,
    diff_view=diff_view,
    dump=dump,
    input_view=input_view,
    output_view=output_view,
)
