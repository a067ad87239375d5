"""Runs what a widget's buttons ask for, and shows how it went beside the button."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import ipywidgets as widgets

from workbench.domain.errors import Interrupted, WorkbenchError
from workbench.drafting.sitting import Sitting
from workbench.views.markup import Html, clip, join, note
from workbench.widgets.stop_button import StopButton

Action = Callable[[], object]  # text or Html that it returns is shown


def button(label: str, click: Action, *, tooltip: str = "", main: bool = False) -> widgets.Button:
    made = widgets.Button(description=label, tooltip=tooltip or label, button_style="primary" if main else "")
    made.layout.width, made.layout.flex = "auto", "none"
    made.on_click(lambda _: click())
    return made


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children, layout={"align_items": "center", "flex": "none"})


def show(widget: widgets.Widget, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def working_html(doing: str, calls: int) -> Html:
    return note(f"{doing}…", f" {calls:,} calls so far." if calls > 1 else None)


class Worker:
    """Paid work waits its turn on another thread, so the page stays alive and Stop is heard."""

    def __init__(self, sitting: Sitting) -> None:
        self.sitting, self._pool, self._queued = sitting, ThreadPoolExecutor(1), list[Future[None]]()
        self.succeeded: Status | None = None  # its message gives way to the next action
        self.redraws: dict[str, Action] = {}  # by panel, so that a cell run again replaces its own

    def submit(self, work: Callable[[], None]) -> Future[None]:
        self._queued = [*(future for future in self._queued if not future.done()), self._pool.submit(work)]
        return self._queued[-1]

    def stop(self) -> None:
        for future in self._queued:
            future.cancel()
        self.sitting.stop()


class Status:
    """One place on the page that starts actions and reports on them."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._text = worker, widgets.HTML(layout={"flex": "1"})
        self._stop = StopButton(worker.stop)
        self.box = row(self._text, self._stop)
        self._say(join())

    def now(self, action: Action) -> bool:
        """Whether it worked."""
        message, worked = join(), False
        if earlier := self._worker.succeeded:
            earlier._say(join())
        try:
            try:
                outcome = action()
            finally:  # what was done before a failure shows too
                for redraw in list(self._worker.redraws.values()):
                    redraw()
            worked = True
            message = note(outcome, status="passed") if isinstance(outcome, str) else message
            message = outcome if isinstance(outcome, Html) else message
        except Interrupted:
            message = note("Stopped. What was done so far is kept.")
        except (WorkbenchError, OSError) as error:
            message = note(clip(str(error), 1500), status="failed")
        except Exception as error:  # Jupyter would show it only in its log
            message = note(f"The workbench failed: {error!r}", status="failed")
            raise
        finally:
            self._say(message)
        self._worker.succeeded = self if worked and isinstance(outcome, str) else None
        return worked

    def later(self, action: Action) -> None:
        def work() -> None:
            sitting, before = self._worker.sitting, self._worker.sitting.tell
            sitting.stopping = False
            sitting.tell = lambda doing, calls: self._say(working_html(doing, calls), working=True)
            try:
                self.now(action)
            finally:
                sitting.stopping, sitting.tell = False, before

        self._worker.succeeded = None if self._worker.succeeded is self else self._worker.succeeded
        self._stop.offer(dropping=False)
        self._say(working_html("Working", 0), working=True)
        self._worker.submit(work).add_done_callback(lambda future: self._say(join()) if future.cancelled() else None)

    def _say(self, message: Html, *, working: bool = False) -> None:
        self._text.value = message.page if message else ""
        show(self._stop, working)
        show(self.box, message)
