"""What every run's page starts and ends with."""

from workbench.store.record import Record
from workbench.views import words
from workbench.views.html import Html, Template
from workbench.views.spot_check import corrected_lines

_page = Template("summary")


def summary_html(record: Record) -> Html:
    """What the run found, and every caveat."""
    return _page.summary(words.summarise(record), [*corrected_lines(record), *words.caveats(record)])


def footer_html(record: Record) -> Html:
    return _page.footer([f"Run {record.name}. {words.spending(record)}", *words.run_models(record)])
