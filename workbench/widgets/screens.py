"""Where the dashboard is drawn: in widgets, or with nobody watching, in static output and the terminal."""

import os
import sys
import time
from contextlib import suppress
from functools import partial

import ipywidgets as widgets
from IPython.display import DisplayHandle, display

from workbench.store.journal import request_stop
from workbench.views.html import Html, join, ui
from workbench.views.progress import Panels, progress_line
from workbench.widgets.kernel import follow_reload
from workbench.widgets.stop_button import StopButton

_LEFT = "The run goes on, but this view no longer follows it. Run the cell again to watch it or stop it."
DRAWING, SCROLLING = 3.0, 0.3  # the most seconds to wait for the page to draw the dashboard, and to scroll to it
REPORT = 10.0  # seconds between lines of progress within a round, when nobody is watching


class LiveScreen:
    def __init__(self, panels: Panels) -> None:
        self._panels, self._headline, self._history = panels, widgets.HTML(), widgets.HTML()
        self._stop = StopButton(partial(request_stop, panels.record.folder))
        self._headline.layout.flex = "1"
        self._stop.layout.margin = "16px 0 0 16px"
        self._top = widgets.Label(tabbable=True, _view_count=0, layout={"margin": "0"})  # where the focus does no harm
        self._top.observe(lambda views: self._scroll_here() if views.new > views.old else None, "_view_count")
        self._box = widgets.VBox([widgets.HBox([self._top, self._headline, self._stop]), self._history])
        self._display()

    @property
    def settled(self) -> bool:
        """Whether the page has had time to scroll here."""
        return time.monotonic() > self._settles

    def _display(self) -> None:
        self._output, self._settles = DisplayHandle(), time.monotonic() + DRAWING
        self._output.display(self._box)

    def _scroll_here(self) -> None:
        """JupyterLab holds the active cell in view, which after Run All is the last. The focus makes it this one."""
        self._top.focus()
        self._settles = time.monotonic() + SCROLLING

    def show(self) -> None:
        if follow_reload():
            self._display()
        self._headline.value, self._history.value = self._panels.headline.page, self._panels.history.page
        self._stop.layout.visibility = None if self._panels.status.live else "hidden"
        if self._panels.status.state == "stopping":
            self._stop.offer(dropping=True)

    def end(self, panels: Panels) -> None:
        """Static output takes the widgets' place, since it needs no kernel."""
        self.show()
        self._output.update(join(panels.headline, ui.note(_LEFT) if panels.status.live else None))
        display(*filter(None, (panels.chart, panels.tables)))
        self._box.close()


class StaticScreen:
    """Under papermill: a static dashboard in the notebook as it is saved, and lines in the caller's terminal."""

    settled = True

    def __init__(self, panels: Panels) -> None:
        self._panels, self._due, self._rounds = panels, 0.0, 0
        # The chart is an output of its own, since Jupyter drops images from the HTML of a notebook that it did not run.
        self._outputs = [display(Html(), display_id=True) for _ in range(3)]

    def show(self) -> None:
        rounds = len(self._panels.record.rounds)
        if time.monotonic() >= self._due or rounds > self._rounds:
            self._due, self._rounds = time.monotonic() + REPORT, rounds
            self.end(self._panels)

    def end(self, panels: Panels) -> None:
        for output, part in zip(self._outputs, (panels.headline, panels.chart, panels.tables), strict=True):
            if output and part:  # there is no output without IPython
                output.update(part)
        tell_terminal(progress_line(panels.record, panels.status))


def tell_terminal(line: str) -> None:
    """A kernel's `sys.stderr` leads into the notebook, but its descriptor is the terminal that started it."""
    try:
        descriptor = sys.stderr.fileno()
    except OSError:
        descriptor = 2
    with suppress(OSError):  # a closed terminal is no reason to stop a run
        os.write(descriptor, f"{line}\n".encode())
