"""A last chance to save, for a program or a cell that is waiting for a run when it is ended."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from traitlets.log import get_logger

ECHO = 0.1  # seconds; a wrapper such as `timeout` passes on a signal that this process has just had itself
# By name, since Windows has no SIGHUP.
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def before_exit(save: Callable[[], None]) -> Iterator[None]:
    """Call `save` before an interrupt, SIGTERM, a closed terminal or the death of the kernel's parent takes effect.

    Jupyter and papermill shut a kernel down right after they interrupt it, too soon for the cell to see that.
    A signal that comes while `save` waits calls it again.

    When papermill itself gets SIGTERM, as when CI cancels a job, the kernel gets no signal. It notices that its parent
    has gone, logs a warning and calls os._exit, so that warning is the only chance.
    """

    def on_log(record: logging.LogRecord) -> bool:
        if record.module == "parentpoller" and record.levelno >= logging.WARNING:
            save()
        return True

    with ExitStack() as undo:
        if isinstance(logger := get_logger(), logging.Logger):
            logger.addFilter(on_log)
            undo.callback(logger.removeFilter, on_log)
        if threading.current_thread() is threading.main_thread():
            for number in _ENDINGS:
                if (previous := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    signal.signal(number, _saving_first(save, previous))
                    undo.callback(signal.signal, number, previous)
        yield


def _saving_first(save: Callable[[], None], previous: "signal._HANDLER") -> "signal._HANDLER":
    """The handler that was there still gets the signal."""
    last = float("-inf")

    def handle(number: int, _: object) -> None:
        nonlocal last
        if time.monotonic() - last > ECHO:
            last = time.monotonic()
            save()
            signal.signal(number, previous)
            signal.raise_signal(number)

    return handle
