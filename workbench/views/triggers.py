"""How a trigger run displays: precision and recall, and who took each miss."""

from collections.abc import Sequence

from workbench.domain.cases import TriggerQuery
from workbench.domain.results import TriggersImproveResult, TriggersResult
from workbench.views import trigger_words
from workbench.views.html import Html, Template

_page = Template("triggers", words=trigger_words)


def queries_html(queries: Sequence[TriggerQuery]) -> Html:
    return _page.queries(queries)


def rates_html(result: TriggersResult | TriggersImproveResult) -> Html:
    return _page.measured(result) if isinstance(result, TriggersResult) else _page.confirmed(result)
