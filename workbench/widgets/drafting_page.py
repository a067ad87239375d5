"""The drafting notebook's steps. With nobody at the notebook, each takes its answer from a parameter."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from IPython.display import DisplayHandle, display

from workbench.domain.errors import StudyError
from workbench.drafting.drafter import Drafter
from workbench.drafting.judge_check import JudgeCheck
from workbench.drafting.paid_calls import progress_line
from workbench.notebook import flag
from workbench.study import Study
from workbench.views.html import Html, ui
from workbench.widgets.actions import ActionQueue, spent_html
from workbench.widgets.editor import Editor
from workbench.widgets.kernel import attended
from workbench.widgets.labelling import Labelling, tuning_html

_LABELS = {"pass": True, "true": True, "fail": False, "false": False}


class DraftingPage:
    def __init__(self, study: Study, name: str | None = None, samples: int | None = None) -> None:
        self.drafter = Drafter(study, None if name in (None, "") else str(name), samples=samples)
        self.judge, self._actions = JudgeCheck(self.drafter), ActionQueue(self.drafter.paid)

    def draft(self, failure: str | None = None, **options: Any) -> None:
        with self._showing_progress():
            self.drafter.draft(failure, **options)

    def edit(self, approve: str | Sequence[str] | None = None) -> None:
        """`approve` is `all`, or the ids of drafts."""
        if approve:
            names = [name.strip() for name in approve.split(",")] if isinstance(approve, str) else approve
            if not isinstance(names, Sequence):
                raise StudyError("`approve` is `all`, or the ids of the drafts to approve.")
            if names != ["all"] or self.drafter.draft_file().ids:
                approved = self.drafter.approve(None if names == ["all"] else map(str, names))
                display(ui.note(f"Approved: {', '.join(approved)}.", status="passed"))
        if attended():
            display(Editor(self.drafter, self._actions).box)

    def check_judge(self, labels: Mapping[str, object] | None = None, tune: object = False) -> None:
        """`labels` gives pass or fail by the ids that `workbench label` lists."""
        if labels and not (isinstance(labels, Mapping) and all(str(v).lower() in _LABELS for v in labels.values())):
            raise StudyError('`labels` maps each id to pass or fail. With papermill: -y "labels: {o3fa9c1d07: pass}".')
        for item, word in (labels or {}).items():
            self.judge.label(str(item), _LABELS[str(word).lower()])
        if flag("tune_judge", tune):
            with self._showing_progress():
                display(tuning_html(self.judge.tune()))
        if self.judge.agreement().unjudged:
            with self._showing_progress():
                self.judge.judge_labelled()
        if attended():
            display(Labelling(self.judge, self._actions).box)

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        paid, line = self.drafter.paid, DisplayHandle()
        line.display(Html())
        try:
            with paid.action(lambda doing, calls: line.update(ui.note(progress_line(doing, calls)))):
                yield
        finally:
            line.update(spent_html(paid))
