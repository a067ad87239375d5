"""How a study displays, before anything is run."""

from collections.abc import Mapping, Sequence

from workbench.domain.cases import TriggerQuery
from workbench.domain.check_result import CheckResult
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.views import check as check_words
from workbench.views.html import Html, Template
from workbench.views.triggers import queries_html
from workbench.views.words import describe_models

_page = Template("study", words=check_words, describe_models=describe_models, queries_html=queries_html)


def study_html(spec: StudySpec, check: CheckResult) -> Html:
    return _page.study(spec, check)


def trigger_study_html(skill: Skill, rivals: Mapping[str, str], queries: Sequence[TriggerQuery]) -> Html:
    return _page.trigger_study(skill, rivals, queries)
