"""A notebook's steps for the rules that a log breaks, and for labelling a random sample."""

from collections.abc import Mapping
from functools import partial

import ipywidgets as widgets
from IPython.display import display

from workbench.analysis.spot_check import SpotCheck
from workbench.domain.conversations import RecordedCase
from workbench.domain.errors import StudyError
from workbench.domain.wording import shorten
from workbench.drafting.rule_criterion import ADDED, add_rule
from workbench.run import Run
from workbench.store.record import Record
from workbench.study import Study
from workbench.views import broken_rules as view
from workbench.views import reading
from workbench.views.html import Html, join, ui
from workbench.views.outputs import input_view, output_view
from workbench.views.rules import shaded_skill
from workbench.views.spot_check import ALL_LABELLED, describe_correction, question
from workbench.widgets.actions import ActionQueue, StatusLine, button, row, show
from workbench.widgets.kernel import attended

_ANSWERS = {"pass": "✓ Pass", "fail": "✗ Fail", "neither": "Does not apply, or cannot tell"}
MOST_NAMED = 20
_WIDE = {"width": "auto", "flex": "1"}


def broken_rules(run: Run, study: Study, add: str | None = None) -> None:
    """The shaded skill, and a button that makes any rule a criterion of the study. `add` does so by a rule's id."""
    if view.checked_rules(run.record):
        display(view.broken_rules(Record(run.folder, run.record.near)))
        if attended():
            display(RulePicker(run, study).box)
    else:
        advice = "This is by the study's criteria. To have the judge check every rule, set `rules = True`."
        display(join(shaded_skill(run.patterns()), ui.muted(ui.message(advice))))
    if add:
        display(_added(study, add))


def spot_check(run: Run, criterion: str | None = None, labels: Mapping[str, str] | None = None) -> None:
    """Labels by click. With nobody at the notebook, `labels` maps ids to pass, fail or neither."""
    if not labels and not any(each.judged for case in run.record.cases.values() for each in case.criteria):
        display(ui.muted("Code decided every check, so there is no judge to correct."))
        return
    check = run.spot_check(criterion)
    if labels and not isinstance(labels, Mapping):
        raise StudyError("`labels` maps each id to pass, fail or neither.")
    for item, answer in (labels or {}).items():
        check.label(item, answer)
    upcoming = ui.muted(f"Next to label: {', '.join(check.waiting[:MOST_NAMED]) or 'nothing'}.")
    display(Labeller(check).box if attended() else join(_standing(check), upcoming))


class RulePicker:
    def __init__(self, run: Run, study: Study) -> None:
        self._log, self._study = run.conversations, study
        rules = [(f"{r.broken} broken: {shorten(r.rule, 110)}", r.criterion) for r in view.checked_rules(run.record)]
        self.rule = widgets.Dropdown(options=rules, description="Rule", layout=_WIDE)
        self.conversation = widgets.Dropdown(description="Broken in")
        self._status, self._shown = StatusLine(ActionQueue()), widgets.HTML()
        top = row(self.rule, button("Make it a criterion", self._add, main=True))
        self.box = widgets.VBox([top, self._status.box, self.conversation, self._shown], layout={"max_width": "1000px"})
        self.rule.observe(lambda _: self._list(), "value")
        self.conversation.observe(lambda _: self._open(), "value")
        self._list()

    def _add(self) -> None:
        self._status.now(lambda: _added(self._study, self.rule.value))

    def _list(self) -> None:
        show(self._status.box, False)
        self.conversation.options = names = view.breaking(self._log, self.rule.value)
        self.conversation.value = next(iter(names), None)
        show(self.conversation, names)
        self._open()

    def _open(self) -> None:
        name = self.conversation.value
        self._shown.value = view.breach(self._log, name, self.rule.value, opened=True).page if name else ""


class Labeller:
    """It never shows the judge's verdict, which would sway the label."""

    def __init__(self, check: SpotCheck) -> None:
        self._check = check
        options = [(shorten(each.wording, 110), name) for name, each in check.criteria.items()]
        self.criterion = widgets.Dropdown(options=options, value=check.criterion, description="Check", layout=_WIDE)
        self._shown, self._result, self._status = widgets.HTML(), widgets.HTML(), StatusLine(ActionQueue())
        self._answers = row(*(self._answer(answer) for answer in _ANSWERS))
        self._undo = button("Undo the last label", lambda: self._label(self._check.labelled[-1:], None))
        parts = [row(self.criterion), row(self._answers, self._undo), self._status.box, self._result, self._shown]
        self.box = widgets.VBox(parts, layout={"max_width": "1000px"})
        self.criterion.observe(lambda _: self._draw(), "value")
        self._draw()

    def _answer(self, answer: str) -> widgets.Button:
        return button(_ANSWERS[answer], lambda: self._label([self._item.id] if self._item else [], answer))

    def _label(self, items: list[str], answer: str | None) -> None:
        for item in items:
            self._status.now(partial(self._check.label, item, answer))
        self._draw()

    def _draw(self) -> None:
        self._check = check = SpotCheck(self._check.record, self.criterion.value)
        self._item = item = check.next()
        self._result.value = _standing(check).page
        show(self._answers, item)
        show(self._undo, check.labelled)
        if item is None:
            self._shown.value = ui.note(ALL_LABELLED).page
        elif isinstance(item.case, RecordedCase):
            self._shown.value = join(ui.heading(question(item), 4), reading.html.window(item.case.conversation)).page
        else:
            read = (input_view(item.case), ui.muted("Output"), output_view(item.output))
            self._shown.value = join(ui.heading(question(item), 4), *read).page


def _added(study: Study, rule: str) -> Html:
    return ui.note(ui.message(ADDED.format(add_rule(study, rule))), status="passed")


def _standing(check: SpotCheck) -> Html:
    return ui.note(describe_correction(check.result, check.criteria[check.criterion]))
