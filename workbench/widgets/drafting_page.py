"""The drafting notebook's steps. With nobody at the notebook, each takes its answer from a parameter."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from IPython.display import DisplayHandle, display

from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.drafting.drafter import Drafter
from workbench.drafting.history_file import DRAFTED
from workbench.drafting.judge_check import JudgeCheck
from workbench.drafting.paid_calls import progress_line
from workbench.notebook import flag, naming_parameters
from workbench.study import Study
from workbench.views.html import Html, ui
from workbench.widgets.actions import ActionQueue, spent_html
from workbench.widgets.editor import Editor
from workbench.widgets.kernel import attended
from workbench.widgets.labelling import Labelling, tuning_html

_LABELS = {"pass": True, "true": True, "fail": False, "false": False}


class DraftingPage:
    """What a parameter asks for is done once, however often the notebook is run."""

    @naming_parameters()
    def __init__(self, study: Study, name: str | None = None, samples: int | None = None) -> None:
        self.drafter = Drafter(study, None if name in (None, "") else str(name), samples=samples)
        self.judge, self._actions = JudgeCheck(self.drafter), ActionQueue(self.drafter.paid)

    def draft(
        self,
        failure: str | None = None,
        *,
        failed_input: str | None = None,
        failed_output: str | None = None,
        cases: int | list[str] | None = None,
    ) -> None:
        """`cases` is how many to draft, or a list of the owner's own."""
        drafter, history = self.drafter, self.drafter.history()
        first, waiting = DRAFTED not in history.done, drafter.draft_file().ids
        steps = f"failure {digest(str([failure, failed_input, failed_output]))}", f"cases {digest(str(cases))}"
        if steps[0] in history.done:
            failure = failed_input = failed_output = None
        if steps[1] in history.done or cases == "":
            cases = None
        if not (first or waiting or failure or failed_input or failed_output or cases):
            return
        with self._showing_progress():
            if isinstance(cases, list):
                self._add_cases(cases)
                cases = 0
            afresh = first and not (waiting or failure)
            failed = {"failed_input": failed_input, "failed_output": failed_output}
            drafter.draft(failure, **failed, cases=cases, criteria=afresh, more=afresh)
        if drafter.finished:
            history.mark(*steps)

    @naming_parameters()
    def edit(self, approve: str | Sequence[str] | None = None) -> None:
        """`approve` is `all`, or the ids of drafts."""
        if approve:
            names = [name.strip() for name in approve.split(",")] if isinstance(approve, str) else approve
            if not isinstance(names, Sequence):
                raise StudyError("`approve` is `all`, or the ids of the drafts to approve.")
            waiting, history = self.drafter.draft_file().ids, self.drafter.history()
            left = [name for name in map(str, names) if name in waiting or f"approved {name}" not in history.done]
            if chosen := waiting if names == ["all"] else left:
                approved = self.drafter.approve(chosen)
                history.mark(*(f"approved {name}" for name in chosen))
                display(ui.note(f"Approved: {', '.join(approved)}.", status="passed"))
        if attended():
            display(Editor(self.drafter, self._actions).box)

    @naming_parameters()
    def check_judge(self, labels: Mapping[str, object] | None = None, tune: object = False) -> None:
        """`labels` gives pass or fail by the ids that `workbench label` lists."""
        if labels and not (isinstance(labels, Mapping) and all(str(v).lower() in _LABELS for v in labels.values())):
            raise StudyError('`labels` maps each id to pass or fail. With papermill: -y "labels: {o3fa9c1d07: pass}".')
        given = {label.item.id: label.passed for label in self.judge.labels()}
        for item, word in (labels or {}).items():
            if given.get(str(item)) != (passed := _LABELS[str(word).lower()]):
                self.judge.label(str(item), passed)
                given[str(item)] = passed
        history, tuning = self.drafter.history(), f"tuned {digest(sorted(given.items()))}"
        if flag("tune_judge", tune) and tuning not in history.done:
            with self._showing_progress():
                display(tuning_html(self.judge.tune()))
            history.mark(tuning)
        if self.judge.agreement().unjudged:
            with self._showing_progress():
                self.judge.judge_labelled()
        if attended():
            display(Labelling(self.judge, self._actions).box)

    def _add_cases(self, inputs: Sequence[object]) -> None:
        if not all(isinstance(text, str) for text in inputs):
            raise StudyError("`cases` is a number, or a list of texts. Give whole cases in `settings`.")
        known = {case.input for case in self.drafter.cases()}
        for text in dict.fromkeys(str(each).strip() for each in inputs):
            if text not in known:
                self.drafter.add_case(text)

    @contextmanager
    def _showing_progress(self, doing: str = "") -> Iterator[None]:
        paid, line = self.drafter.paid, DisplayHandle()
        line.display(ui.note(progress_line(doing, 0)) if doing else Html())
        try:
            with (
                naming_parameters(),
                paid.action(lambda doing, calls: line.update(ui.note(progress_line(doing, calls)))),
            ):
                yield
        finally:
            line.update(spent_html(paid))
