"""A run under way in the background, which can be watched, awaited and stopped."""

import asyncio
import concurrent.futures
import sys
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from workbench.domain.errors import WAITING, Interrupted, StoreError, WorkbenchError
from workbench.domain.events import Failed, Finished
from workbench.domain.results import Result
from workbench.engine.kernel_exit import before_exit
from workbench.engine.session import Procedure, Session
from workbench.models.background import background_loop
from workbench.models.handoff import Waiting
from workbench.store.journal import STOP_REQUEST
from workbench.store.record import Record

R = TypeVar("R")
STOP_POLL = 0.2  # seconds between looks for a stop request from another process
FAILURE_WAIT = 3.0  # seconds that a failure waits for the other calls that were sent


class Job(Generic[R]):
    """`await job` in a notebook keeps its widgets alive; `job.wait()` blocks. Either gives `wrap` of the record."""

    def __init__(
        self,
        session: Session,
        procedure: Procedure,
        wrap: Callable[[Record], R],
        on_end: Callable[[], None] = lambda: None,
    ) -> None:
        self.name, self.folder = session.record.name, session.record.folder
        self._session, self._procedure, self._wrap, self._on_end = session, procedure, wrap, on_end
        self._task: asyncio.Task[Any] | None = None  # while the procedure runs
        self._stops = 0
        self._last_request: int | None = None  # when the stop file was touched, as last seen
        self._ended = False
        self._future = asyncio.run_coroutine_threadsafe(self._run(), background_loop())

    @property
    def done(self) -> bool:
        return self._future.done()

    def stop(self) -> None:
        """Send nothing more, record the calls that were sent, and keep the best so far. A second stop drops them.

        Safe from any thread.
        """
        background_loop().call_soon_threadsafe(self._stop)

    def halt(self) -> None:
        """Stop, and wait for the end. It takes no lock, so a signal's handler may call it."""
        self.stop()
        while not self._ended:
            time.sleep(0.02)

    def wait(self) -> R:
        try:
            with before_exit(self.halt):
                while not self.done:  # a signal that lands on another thread is seen only between waits
                    concurrent.futures.wait([self._future], timeout=0.2)
        except BaseException as interrupt:
            self.stop()
            if not isinstance(interrupt, KeyboardInterrupt):
                concurrent.futures.wait([self._future])
                raise
            return self.wait()
        return self._future.result()

    def __await__(self) -> Generator[Any, None, R]:
        return self._await().__await__()

    async def _await(self) -> R:
        try:
            with before_exit(self.halt):
                return await asyncio.shield(asyncio.wrap_future(self._future))
        except (asyncio.CancelledError, KeyboardInterrupt):  # the kernel's interrupt
            self.stop()
            return self.wait()

    def _stop(self) -> None:
        if self._ended:
            return
        meter = self._session.meter
        self._stops += 1
        if self._stops > 1:
            meter.drop()
            return
        with suppress(OSError):
            (self.folder / STOP_REQUEST).touch()  # so that every dashboard shows it
        self._last_request = self._stop_request()
        if self._task:
            self._task.cancel()
        if meter.sent:
            with suppress(OSError, ValueError):  # a closed terminal
                print(f"\n{self.name}: {WAITING}", file=sys.stderr)

    def _stop_request(self) -> int | None:
        with suppress(OSError):
            return (self.folder / STOP_REQUEST).stat().st_mtime_ns
        return None

    def _heed_stop_request(self) -> None:
        if self._ended:
            return
        if (request := self._stop_request()) not in (None, self._last_request):
            self._last_request = request
            self._stop()
        background_loop().call_later(STOP_POLL, self._heed_stop_request)

    async def _run(self) -> R:
        record = self._session.record
        try:
            self._task = asyncio.current_task()
            background_loop().call_soon(self._heed_stop_request)
            result = (await self._outcome()).as_dict()
            if record.outcome is None or result != record.outcome.as_dict() or record.failure:
                record.log(Finished(result, self._session.meter.elapsed))
        except WorkbenchError as error:
            with suppress(StoreError):
                record.log(Failed(str(error), error.kind))
            raise
        finally:
            try:
                record.close()
                self._on_end()
            finally:
                self._ended = True
        return self._wrap(record)

    async def _outcome(self) -> Result:
        try:
            if self._stops:
                raise asyncio.CancelledError
            async with self._session.plan.runner.opened():
                result = await self._procedure(self._session)
                self._task = None  # too late to stop
        except asyncio.CancelledError:
            raise Interrupted(f"Stopped. Run the name `{self.name}` again to go on.") from None
        except Waiting:
            self._task = None
            await self._session.meter.settle(None)  # nothing has failed, so the calls that were sent may finish
            raise
        finally:
            self._task = None
            await self._session.meter.settle(self._patience())
        return result

    def _patience(self) -> float | None:
        """Seconds to wait for the calls that were sent: without end after one stop, and not at all after two."""
        return {0: FAILURE_WAIT, 1: None}.get(self._stops, 0)
