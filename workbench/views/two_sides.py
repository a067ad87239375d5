"""The page of a comparison between two versions or two models."""

from workbench.analysis.progress import wordings
from workbench.domain.edits import changed_files
from workbench.domain.results import CompareResult
from workbench.store.record import Record
from workbench.views import words
from workbench.views.diffs import changes_view
from workbench.views.html import Html, Template

_page = Template("two_sides", words=words)


def sides_html(record: Record, result: CompareResult) -> Html:
    changes = changed_files(record.skill, record.skill_at(result.version))
    return _page.sides(result, wordings(record), changes_view(changes) if changes else None)
