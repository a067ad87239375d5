"""Failure rates across the fields of recorded conversations."""

from workbench.analysis.patterns import Patterns
from workbench.views.html import Html, Template, join, ui
from workbench.views.patterns import NOTHING
from workbench.views.trends import MOST_COLUMNS, MOST_ROWS, square

MOST_TABLES = 5
_page = Template("logs", square=square)


def by_field(patterns: Patterns, field: str | None = None) -> Html:
    """Each criterion by the values of a field or, with none named, of the first fields that have only a few."""
    if not patterns.overall["checks"]:
        return NOTHING
    if field:
        return _table(patterns, field)
    fields = patterns.checks.source.conversations.drop(columns=["case", "place", "messages", "judged", "fields"])
    few = [str(name) for name in fields if 1 < fields[name].nunique() <= min(MOST_COLUMNS, len(fields) / 3)]
    tables = join(*(_table(patterns, name) for name in few[:MOST_TABLES]))
    return tables or ui.muted("No field of these records has a few values to compare.")


def _table(patterns: Patterns, field: str) -> Html:
    rates = patterns.by(field)
    sizes = rates.groupby(field, sort=False)["cases"].max().sort_values(ascending=False, kind="stable")
    cells = {(row["criterion"], row[field]): row for row in rates.to_dict("records")}
    names = patterns.checks.labels if field == "version" else {}
    columns = [(value, names.get(str(value), value), size) for value, size in sizes.head(MOST_COLUMNS).items()]
    costliest = patterns.criteria.sort_values("cost", ascending=False, kind="stable").head(MOST_ROWS)
    ranked = costliest[["criterion", "wording"]].to_numpy().tolist()
    return _page.by_field(field, columns, ranked, cells, len(sizes))
