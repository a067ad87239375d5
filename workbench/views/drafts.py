"""Drafted criteria and cases as static HTML: the parts of the editor, and the page that needs no kernel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from workbench.domain.edits import Edit
from workbench.drafting.flags import Trial
from workbench.drafting.forms import pass_bar
from workbench.views.diffs import diff_view
from workbench.views.markup import (
    Html,
    badge,
    card,
    clip,
    details,
    heading,
    join,
    muted,
    note,
    paragraph,
    shorten,
    tag,
    tiles,
)
from workbench.views.outputs import input_view, output_view
from workbench.views.style import AMBER, tint
from workbench.views.summary import describe_models, dollars
from workbench.views.tables import table

if TYPE_CHECKING:
    from workbench.drafting.review import Card, DraftReview
    from workbench.drafting.sitting import Sitting

RULES_OPEN = 8
MOST_RULES = 300
STATES = {"new": "draft", "changed": "changed, not saved", "deleted": "to be deleted", "in use": "in the study"}
_STATUSES = {True: "passed", False: "failed", None: "unscored"}


def review_html(review: "DraftReview") -> Html:
    draft = review.draft
    cases = [(case.id, case.input, case.expected, case.tags) for case in draft.cases.values()]
    frame = pd.DataFrame(cases, columns=["case", "input", "expected", "tags"]).dropna(axis=1, how="all")
    waiting = (
        f"{len(draft.ids)} drafts await your approval in {draft.path}. Nothing there is used until you approve it."
    )
    return join(
        note(waiting) if draft.ids else None,
        overview_html(review),
        diagnosis_html(review),
        [edit_html(edit) for edit in draft.edits.values()],
        heading("Criteria") if review.cards else None,
        (
            card(title_html(each), wording_html(each), findings_html(each), trials_html(each.trials))
            for each in review.cards
        ),
        (heading("Drafted cases"), table(frame)) if cases else None,
        (heading("Code could check these exactly"), map(paragraph, review.offers)) if review.offers else None,
        untested_html(review),
    )


def overview_html(review: "DraftReview") -> Html:
    active = [each for each in review.cards if each.state != "deleted"]
    figures = {
        "criteria for every case": len(active),
        "checked by code": sum(not each.criterion.judged for each in active),
        "need a look": sum(any(flag.serious for flag in each.flags) for each in active),
        "untested rules": len(review.untested),
        "cases, with the drafts": review.reach.cases,
    }
    warnings = (note(clip(warning, 1000), status="undecided") for warning in review.warnings)
    return join(tiles(figures), warnings, paragraph(str(review.reach)))


def title_html(shown: "Card") -> Html:
    marks = [
        tag("span", badge(_STATUSES[t.passed], ""), title=shorten(t.case.input)) for t in shown.trials if t.verdict
    ]
    state = tag("span", f" · {STATES[shown.state]}", class_="muted")
    return join(
        tag("b", shown.criterion.id, class_="name"),
        state,
        tag("span", marks, " ", shown.tally, style="float:right;margin-right:8px"),
    )


def wording_html(shown: "Card") -> Html | None:
    """For a code check with no description, the pass bar says it all."""
    criterion = shown.criterion
    return tag("div", clip(criterion.wording)) if criterion.judged or criterion.description else None


def findings_html(shown: "Card") -> Html:
    rule, weight = shown.rule, shown.criterion.weight
    tested = f"Tests “{shorten(rule.words, 200)}” ({rule.place})." if rule else "It points at no rule of the skill."
    flags = [tag("div", badge("undecided", ""), flag.message) for flag in shown.flags if flag.serious]
    rewrite = [tag("div", tag("b", clip(each.wording, 600)), " ", pass_bar(each)) for each in shown.rewrite]
    style = f"background-color:{tint(AMBER, 0.12)};padding:4px 10px;margin:4px 0;border-radius:4px"
    return join(
        tag("div", clip(shown.pass_bar, 600), f" Weight {weight:g}." * (weight != 1)),
        muted(" ".join([tested, *(flag.message for flag in shown.flags if not flag.serious)])),
        tag("div", flags, rewrite and (muted("Rewrite on offer"), rewrite), style=style) if flags or rewrite else None,
    )


def trials_html(trials: Sequence[Trial]) -> Html | None:
    """Failures first."""
    shown = [
        card(
            badge(_STATUSES[trial.passed]),
            " ",
            tag("b", trial.case.id),
            f": {clip(trial.verdict.reason, 600)}",
            input_view(trial.case),
            muted("Output"),
            output_view(trial.output, [trial.verdict]),
        )
        for trial in sorted(trials, key=lambda trial: bool(trial.passed))
        if trial.verdict
    ]
    return details(tag("span", "See the samples", class_="muted"), shown) if shown else None


def diagnosis_html(review: "DraftReview") -> Html | None:
    draft = review.draft
    if not draft.diagnosis:
        return None
    repeated = {True: "did not come back", False: "came back"}
    tried = [trial for name, trials in review.case_trials.items() if name == review.failure_case for trial in trials]
    outcome = [
        (paragraph(f"The failure {repeated[trial.passed]} when its case was run."), trials_html([trial]))
        for trial in tried[:1]
        if trial.passed is not None
    ]
    return join(heading("Diagnosis"), muted(f"“{clip(draft.failure, 600)}”"), paragraph(clip(draft.diagnosis)), outcome)


def edit_html(edit: Edit) -> Html:
    lead = tag("div", tag("b", "Recommended change."), " The loop tries it first. ", clip(edit.hypothesis, 600))
    return join(lead, diff_view(edit.find, edit.replace))


def spent_html(sitting: "Sitting") -> Html:
    if not sitting.run:
        return join()
    spend, settings = sitting.run.record.spend, sitting.study.spec.settings
    spent = f"Spent so far: {spend.calls:,} calls, cost {dollars(spend.usd)}. The budget is {settings.budget}."
    return join(muted(spent), map(muted, describe_models(sitting.run.result["models"])))


def untested_html(review: "DraftReview") -> Html:
    rules = review.untested
    items = [tag("li", shorten(r.words, 240), " ", tag("span", r.place, class_="muted")) for r in rules[:MOST_RULES]]
    rest = details(f"{len(rules) - RULES_OPEN:,} more", tag("ul", items[RULES_OPEN:])) if items[RULES_OPEN:] else None
    listed = join(tag("ul", items[:RULES_OPEN]), rest) if rules else paragraph("Every rule has a criterion.")
    return join(heading("Rules that nothing tests"), listed)
