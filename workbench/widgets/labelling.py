"""Labels outputs by click, shows the judge's agreement, and tunes the judge. Its logic is the judge check's."""

import ipywidgets as widgets

from workbench.drafting.judge_check import JudgeCheck
from workbench.run import Run
from workbench.tasks.drafting.labels import LabelItem
from workbench.views import agreement
from workbench.views.diffs import diff_view
from workbench.views.html import Html, join, ui
from workbench.views.summary_page import summary_html
from workbench.widgets.actions import ActionQueue, StatusLine, button, row, show


class Labelling:
    def __init__(self, check: JudgeCheck, actions: ActionQueue) -> None:
        self._check, self._status = check, StatusLine(actions)
        self.item: LabelItem | None = None
        self._skipped: list[str] = []
        self._labelled: list[tuple[LabelItem, str]] = []  # each with its note
        self._tuning: Run | None = None
        self._shown, self._agreement = widgets.HTML(), widgets.HTML()
        self.note = widgets.Text(placeholder="Why? Optional; it helps to tune the judge", layout={"flex": "1"})
        self._answers = row(
            button("✓ Pass", lambda: self._label(True)),
            button("✗ Fail", lambda: self._label(False)),
            button("Skip", self._skip),
            self.note,
        )
        self._undo = button("Undo the last label", self._take_back)
        self._adopt = button("Use these instructions anyway", lambda: self._status.later(self._use_unproven))
        tools = row(
            button("Get more outputs", lambda: self._status.later(self._fetch)),
            self._undo,
            button("Tune the judge", lambda: self._status.later(self._tune), main=True),
        )
        parts = [self._shown, self._answers, self._agreement, tools, self._status.box, self._adopt]
        self.box = widgets.VBox(parts, layout={"max_width": "1000px"})
        show(self._adopt, False)
        actions.redraws["labelling"] = self.redraw
        self.redraw()

    def redraw(self) -> None:
        with self._check.drafter.lock:
            # What is on show stays, so that a click always labels the output that was read. The skipped come last.
            places = {name: n for n, name in enumerate(self._skipped, 1)} | ({self.item.id: -1} if self.item else {})
            queue = sorted(self._check.queue(), key=lambda entry: places.get(entry[0].id, 0))
            self.item = queue[0][0] if queue else None
            shown = ui.note("Nothing is waiting for a label. Press “Get more outputs” to run and judge some.")
            if queue:
                item, doubt = queue[0]
                shown = agreement.html.to_be_labelled(item, doubt.why, len(queue))
            self._shown.value = shown.page
            self._agreement.value = agreement.html.page(self._check.agreement()).page
            show(self._answers, queue)
            show(self._undo, self._labelled)

    def _label(self, passed: bool) -> None:
        def label() -> None:
            if self.item:
                self._check.label(self.item, passed, self.note.value.strip())
                self._labelled.append((self.item, self.note.value))
                self.note.value = ""

        self._status.now(label)

    def _skip(self) -> None:
        def skip() -> None:
            self._skipped += [self.item.id] if self.item else []
            self.item, self.note.value = None, ""

        self._status.now(skip)

    def _take_back(self) -> None:
        def undo() -> None:
            self.item, self.note.value = self._labelled.pop()
            self._check.label(self.item, None)

        if self._labelled:
            self._status.now(undo)

    def _fetch(self) -> None:
        self._check.fetch_more()
        self._check.judge_labelled()

    def _tune(self) -> Html:
        self._tuning = run = self._check.tune()
        show(self._adopt, run.verdict == "unproven")
        if run.verdict == "improved":
            self._check.judge_labelled()
        return tuning_html(run)

    def _use_unproven(self) -> str:
        assert self._tuning is not None
        path = self._check.adopt(self._tuning)
        show(self._adopt, False)
        self._check.judge_labelled()
        return f"The judge now follows {path}."


def tuning_html(run: Run) -> Html:
    """Its score is agreement with the labels."""
    if run.saved is None:
        return join(summary_html(run.record), ui.paragraph("The judge stays as it is."))
    use = "The judge now follows" if run.verdict == "improved" else "The judge stays as it is. These are saved in"
    changes = diff_view(run.record.text_at(), run.record.text_at(run.record.final_version))
    return join(summary_html(run.record), ui.paragraph(f"{use} {run.saved}."), changes)
