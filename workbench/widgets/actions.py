"""Runs what a widget's buttons ask for, and shows how it went beside the button."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor

import ipywidgets as widgets

from workbench.domain.errors import Interrupted, WorkbenchError
from workbench.domain.wording import clip
from workbench.drafting.paid_calls import PaidCalls, progress_line
from workbench.notebook import in_parameters
from workbench.views.html import Html, join, ui
from workbench.views.words import run_models, spending
from workbench.widgets.stop_button import StopButton

DOUBLE_CLICK = 0.5  # seconds
Action = Callable[[], object]  # text or Html that it returns is shown


def spent_html(paid: PaidCalls) -> Html:
    if not paid.run:
        return Html()
    spent = f"{spending(paid.run.record)} The budget is {paid.study.spec.settings.budget}."
    return join(*map(ui.muted, [spent, *run_models(paid.run.record)]))


def button(label: str, click: Action, *, tooltip: str = "", main: bool = False) -> widgets.Button:
    """A double click is one click."""
    made = widgets.Button(description=label, tooltip=tooltip or label, button_style="primary" if main else "")
    made.layout.width, made.layout.flex = "auto", "none"
    ended = float("-inf")

    def clicked(_: object) -> None:
        nonlocal ended
        if time.monotonic() - ended > DOUBLE_CLICK:
            try:
                click()
            finally:  # a second click waits in the kernel for as long as the first takes
                ended = time.monotonic()

    made.on_click(clicked)
    return made


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children, layout={"align_items": "center", "flex": "none"})


def show(widget: widgets.Widget, visible: object) -> None:
    widget.layout.display = None if visible else "none"


class ActionQueue:
    """Paid work waits its turn on another thread, so the page stays alive and Stop is heard."""

    def __init__(self, paid: PaidCalls | None = None) -> None:
        self.paid, self._pool, self._queued = paid, ThreadPoolExecutor(1), list[Future[None]]()
        self.succeeded: StatusLine | None = None  # its message gives way to the next action
        self.redraws: dict[str, Action] = {}  # by panel, so that a cell run again replaces its own

    def submit(self, work: Callable[[], None]) -> Future[None]:
        self._queued = [*(future for future in self._queued if not future.done()), self._pool.submit(work)]
        return self._queued[-1]

    def stop(self) -> None:
        for future in self._queued:
            future.cancel()
        if self.paid:
            self.paid.stop()


class StatusLine:
    """One place on the page that starts actions and reports on them."""

    def __init__(self, actions: ActionQueue) -> None:
        self._actions, self._text = actions, widgets.HTML(layout={"flex": "1"})
        self._stop = StopButton(actions.stop)
        self.box = row(self._text, self._stop)
        self._say(Html())

    def now(self, action: Action, *, only: Collection[str] = ()) -> bool:
        """Whether it worked. `only` names the panels that it can change."""
        message, worked = Html(), False
        if earlier := self._actions.succeeded:
            earlier._say(Html())
        try:
            try:
                outcome = action()
            finally:  # what was done before a failure shows too
                for panel, redraw in list(self._actions.redraws.items()):
                    if panel in only or not only:
                        redraw()
            worked = True
            if isinstance(outcome, str):
                message = ui.note(outcome, status="passed")
            elif isinstance(outcome, Html):
                message = outcome
        except Interrupted:
            message = ui.note("Stopped. What was done so far is kept.")
        except (WorkbenchError, OSError) as error:
            message = ui.note(clip(in_parameters(str(error)), 1500), status="failed")
        except Exception as error:  # Jupyter would show it only in its log
            message = ui.note(f"The workbench failed: {error!r}", status="failed")
            raise
        finally:
            self._say(message)
        self._actions.succeeded = self if worked and isinstance(outcome, str) else None
        return worked

    def later(self, action: Action) -> None:
        def work() -> None:
            assert self._actions.paid
            with self._actions.paid.action(self._show_progress):
                self.now(action)

        if self._actions.succeeded is self:
            self._actions.succeeded = None
        self._stop.offer(dropping=False)
        self._show_progress("Working", 0)
        self._actions.submit(work).add_done_callback(lambda future: self._say(Html()) if future.cancelled() else None)

    def _show_progress(self, doing: str, calls: int) -> None:
        self._say(ui.note(progress_line(doing, calls)), working=True)

    def _say(self, message: Html, *, working: bool = False) -> None:
        self._text.value = message.page if message else ""
        show(self._stop, working)
        show(self.box, message)
