"""Runs what a widget's buttons ask for, and shows how it went."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import ipywidgets as widgets

from workbench.domain.errors import Interrupted, WorkbenchError
from workbench.drafting.sitting import Sitting
from workbench.summary import dollars
from workbench.views.markup import Html, clip, join, muted, note

Action = Callable[[], object]  # text or Html that it returns is shown


def button(label: str, click: Action, *, tooltip: str = "", main: bool = False) -> widgets.Button:
    made = widgets.Button(description=label, tooltip=tooltip or label, button_style="primary" if main else "")
    made.layout.width, made.layout.flex = "auto", "none"
    made.on_click(lambda _: click())
    return made


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children, layout={"align_items": "center", "flex_flow": "row wrap"})


def show(widget: widgets.Widget, visible: object) -> None:
    widget.layout.display = None if visible else "none"


class Actions:
    """Paid work waits its turn on another thread, so the page stays alive and Stop is heard."""

    def __init__(self, sitting: Sitting, redraw: Action) -> None:
        self._sitting, self._redraw = sitting, redraw
        self._pool, self._queued = ThreadPoolExecutor(1), list[Future[None]]()
        self._status, self._stop = widgets.HTML(layout={"flex": "1"}), button("Stop", self.stop)
        self.box = widgets.HBox([self._status, self._stop], layout={"align_items": "center"})
        show(self._stop, False)

    def now(self, action: Action, complain: Callable[[Html], None] | None = None) -> bool:
        """Whether it worked. `complain` shows a failure somewhere nearer to its cause."""
        try:
            outcome = action()
            self._redraw()
        except Interrupted:
            self.say(note("Stopped. What was done so far is kept."))
        except (WorkbenchError, OSError) as error:
            (complain or self.say)(note(clip(str(error), 1500), status="failed"))
        else:
            if isinstance(outcome, str | Html):
                self.say(note(outcome, status="passed") if isinstance(outcome, str) else outcome)
            return True
        return False

    def later(self, doing: str, action: Action) -> None:
        def work() -> None:
            self._sitting.stopping = False
            self.say(working := note(f"{doing}…"))
            show(self._stop, True)
            try:
                if not self.now(action):
                    self.now(lambda: None)  # what was done before the failure
                elif self._status.value == working.page:
                    self.say(self._spent())
            except Exception as error:  # a thread's traceback would be shown nowhere
                self.say(note(f"Something went wrong: {error!r}", status="failed"))
                raise
            finally:
                show(self._stop, False)

        self._queued = [*(future for future in self._queued if not future.done()), self._pool.submit(work)]

    def stop(self) -> None:
        for future in self._queued:
            future.cancel()
        self._sitting.stop()

    def wait(self) -> None:
        for future in self._queued:
            if not future.cancelled():
                future.result()

    def say(self, message: Html) -> None:
        self._status.value = message.page

    def _spent(self) -> Html:
        if not (run := self._sitting.run):
            return join()
        spend, budget = run.record.spend, self._sitting.study.spec.settings.budget
        return muted(f"Spent so far: {spend.calls:,} calls, cost {dollars(spend.usd)}. The budget is {budget}.")
