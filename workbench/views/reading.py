"""A recorded conversation as a dialogue, and the notes and failure modes that came of reading it."""

import json
from functools import partial
<<<<<<< Updated upstream
from typing import TYPE_CHECKING

from workbench.domain.conversations import flat_fields
from workbench.tasks.drafting.log_cases import exchanges
from workbench.views.html import Html, Template, ui

if TYPE_CHECKING:
    import pandas as pd

MOST_BARS = 25
html = Template(
    "reading", exchanges=exchanges, flat_fields=flat_fields, as_json=partial(json.dumps, ensure_ascii=False)
)


def counts(values: "pd.Series[int]") -> Html:
    """A bar for each count, the largest first."""
    from matplotlib.ticker import MaxNLocator  # only here, since every page of outputs imports this module

    from workbench.views.figures import label, new_figure, picture

    if values.empty:
        return ui.muted("There is nothing to count yet.")
    shown = values.sort_values(ascending=False, kind="stable").head(MOST_BARS)
    figure, axes = new_figure(height=0.9 + 0.3 * len(shown))
    axes.bar_label(axes.barh(range(len(shown)), shown, tick_label=[label(n, 60) for n in shown.index]), padding=3)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    cut = f" (the largest {len(shown)} of {len(values)})" if len(values) > len(shown) else ""
    axes.set_xlabel(f"{str(values.name or 'count').capitalize()}{cut}")
    return picture(figure, ", ".join(f"{name}: {count}" for name, count in shown.items()))
=======

from workbench.domain.conversations import flat_fields
from workbench.tasks.drafting.log_cases import exchanges
from workbench.views.html import Template

html = Template(
    "reading", exchanges=exchanges, flat_fields=flat_fields, as_json=partial(json.dumps, ensure_ascii=False)
)
>>>>>>> Stashed changes
