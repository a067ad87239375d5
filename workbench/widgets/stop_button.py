"""The Stop button of a notebook."""

import time
from collections.abc import Callable

import ipywidgets as widgets

DOUBLE_CLICK = 1.0  # seconds


class StopButton(widgets.Button):
    """The first click lets the calls that were sent finish, and the next drops them. A double click is one click."""

    def __init__(self, stop: Callable[[], object]) -> None:
        super().__init__(icon="stop", layout={"width": "auto", "flex": "none"})
        self._stop, self._clicked = stop, float("-inf")
        self.on_click(self._click)
        self.offer(dropping=False)

    def offer(self, *, dropping: bool) -> None:
        self.description = "Drop sent calls" if dropping else "Stop"
        self.tooltip = "Do not wait for them. They still count" if dropping else "Stop, and keep what is done"

    def _click(self, _: object) -> None:
        if time.monotonic() - self._clicked > DOUBLE_CLICK:
            self._clicked = time.monotonic()
            self._stop()
            self.offer(dropping=True)
