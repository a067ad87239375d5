"""An output to label, and how far the judge agrees with the labels: in words for a terminal, and as HTML."""

from workbench.domain.wording import percent, shorten
from workbench.tasks.drafting.agreement import Agreement, JudgedLabel
from workbench.tasks.drafting.forms import to_label
from workbench.views.html import Template
from workbench.views.outputs import input_view, output_view

MOST_IN_WORDS = 10
NO_LABELS = "No labels can be compared yet, so nothing is known of how good the judge is."


def caveats(agreement: Agreement) -> list[str]:
    unjudged, outdated = agreement.unjudged, agreement.outdated
    found = {
        "Doubtful outputs are labelled first, so agreement on all outputs may be higher.": agreement.compared,
        "Labels that the judge was tuned on flatter it. The tuning run's lift is the fair figure.": agreement.tuned,
        "Kappa needs labels of both kinds, pass and fail.": agreement.compared and agreement.kappa is None,
        f"{unjudged} labels are left out, since this judge has not scored their outputs.": unjudged,
        f"{outdated} labels are left out, since their criterion was reworded or deleted.": outdated,
    }
    return [text for text, applies in found.items() if applies]


def summarise_agreement(agreement: Agreement) -> str:
    if not (share := agreement.share):
        return "\n".join([NO_LABELS, *caveats(agreement)])
    rate = percent(share.value, (share.low, share.high))
    kappa = "" if agreement.kappa is None else f" Kappa is {agreement.kappa:.2f}."
    headline = f"The judge agrees with {rate} of {len(agreement.compared)} labels.{kappa}"
    return "\n".join([headline, *map(_disagreement, agreement.disagreements[:MOST_IN_WORDS]), *caveats(agreement)])


def _disagreement(judged: JudgedLabel) -> str:
    label, verdict = judged
    sides = "you passed, the judge failed" if label.passed else "you failed, the judge passed"
    return f"  {verdict.criterion}, {sides}: {shorten(label.item.output.text, 70)!r} {verdict.reason}"


html = Template(
    "agreement", NO_LABELS=NO_LABELS, caveats=caveats, to_label=to_label, input_view=input_view, output_view=output_view
)
