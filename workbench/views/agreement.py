"""An output to label, and how far the judge agrees with the labels, as static HTML."""

import pandas as pd

from workbench.drafting.agreement import Agreement, Comparison
from workbench.drafting.forms import to_label
from workbench.drafting.labels import Item
from workbench.views.markup import Html, badge, card, clip, details, heading, join, muted, paragraph, tag, tiles
from workbench.views.outputs import input_view, output_view
from workbench.views.tables import table

MOST_DISAGREEMENTS = 20


def item_html(item: Item, why: str) -> Html:
    """Without the judge's verdict, which would sway the label."""
    question = tag("p", tag("b", clip(to_label(item.criterion), 2000)), style="font-size:15px")
    return card(muted(item.criterion.id, why and f" · {why}"), question, _material(item))


def agreement_html(agreement: Agreement) -> Html:
    caveats = muted(" ".join(agreement.caveats))
    if not (share := agreement.share):
        return join(paragraph("No outputs are labelled yet, so nothing is known of how good the judge is."), caveats)
    cells = agreement.cells
    figures = {
        f"agreement (90% interval {share.low:.0%} to {share.high:.0%})": f"{share.value:.0%}",
        "kappa (0 is chance, 1 is perfect)": "–" if agreement.kappa is None else f"{agreement.kappa:.2f}",
        "labels": len(agreement.compared),
        "judge too lenient": cells[False, True],
        "judge too strict": cells[True, False],
    }
    parts = agreement.by_criterion()
    rows = [(name, len(part.compared), part.share and part.share.value, part.kappa) for name, part in parts.items()]
    frame = pd.DataFrame(rows, columns=["criterion", "labels", "agreement", "kappa"]).sort_values("agreement")
    wrong = agreement.disagreements
    return join(
        tiles(figures),
        caveats,
        table(frame, {"agreement": "{:.0%}", "kappa": "{:.2f}"}) if len(parts) > 1 else None,
        heading(f"Disagreements ({len(wrong)})", level=4) if wrong else None,
        map(_disagreement, wrong[-MOST_DISAGREEMENTS:][::-1]),
    )


def _disagreement(comparison: Comparison) -> Html:
    label, verdict = comparison
    yours, judges = ("passed", "failed") if label.passed else ("failed", "passed")
    summary = join(
        tag("b", verdict.criterion), f" on {label.item.case.id}: you ", badge(yours), ", the judge ", badge(judges)
    )
    return details(
        summary,
        card(
            paragraph(clip(to_label(label.item.criterion), 2000)),
            _material(label.item, comparison),
            paragraph("The judge: ", clip(verdict.reason, 600)),
            paragraph("You: ", clip(label.note, 600)) if label.note else None,
        ),
    )


def _material(item: Item, comparison: Comparison | None = None) -> Html:
    verdicts = [comparison.verdict] if comparison else []
    return join(input_view(item.case), muted("Output"), output_view(item.output, verdicts))
