"""A last chance to save, for a cell that is awaiting a run when its kernel is ended."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from traitlets.log import get_logger


@contextmanager
def before_kernel_exit(save: Callable[[], None]) -> Iterator[None]:
    """Call `save` on an interrupt, on SIGTERM or when the kernel's parent dies, before any of them takes effect.

    Jupyter and papermill shut a kernel down right after they interrupt it, too soon for the cell to see that.
    """

    def on_log(record: logging.LogRecord) -> bool:
        if record.module == "parentpoller" and record.levelno >= logging.WARNING:  # its one step before os._exit
            save()
        return True

    with ExitStack() as undo:
        if isinstance(logger := get_logger(), logging.Logger):
            logger.addFilter(on_log)
            undo.callback(logger.removeFilter, on_log)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, _save_first(number, save))
        yield


def _save_first(number: int, save: Callable[[], None]) -> "signal._HANDLER":
    """Returns the handler that was there, which still gets the signal."""

    def handle(*_: object) -> None:
        signal.signal(number, previous)
        save()
        signal.raise_signal(number)

    previous = signal.getsignal(number)
    if previous is not signal.SIG_IGN:
        signal.signal(number, handle)
    return previous
