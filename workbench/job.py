"""A run under way in the background, which can be watched, awaited and stopped."""

import asyncio
import concurrent.futures
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import orjson

from workbench.domain.errors import Interrupted, StoreError, WorkbenchError
from workbench.models.background import background_loop
from workbench.run import Run
from workbench.store.journal import stop_requested

if TYPE_CHECKING:
    from workbench.search.session import Session

Procedure = Callable[["Session"], Awaitable[dict[str, Any]]]
STOP_POLL = 0.2  # seconds between looks for a stop request from another process
LAST_WAIT = 4.0  # seconds; Jupyter kills a kernel that takes 5 to shut down


class Job:
    """`await job` in a notebook keeps its widgets alive; `job.wait()` blocks. Either gives the Run."""

    def __init__(self, session: "Session", procedure: Procedure, on_end: Callable[[], None] = lambda: None) -> None:
        self.name, self.folder = session.record.name, session.record.folder
        self._session, self._procedure, self._on_end = session, procedure, on_end
        self._task: asyncio.Task[Any] | None = None
        self._stopping = False
        self._future = asyncio.run_coroutine_threadsafe(self._run(), background_loop())

    @property
    def done(self) -> bool:
        return self._future.done()

    def stop(self) -> None:
        """Drop the calls in flight and keep the best so far. Safe from any thread."""
        background_loop().call_soon_threadsafe(self._cancel)

    def halt(self) -> None:
        """Stop, and wait for the best so far to be saved, but no longer than a dying process may."""
        self.stop()
        concurrent.futures.wait([self._future], timeout=LAST_WAIT)

    def wait(self) -> Run:
        try:
            while not self.done:  # a signal that lands on another thread is seen only between waits
                concurrent.futures.wait([self._future], timeout=0.2)
        except BaseException as interrupt:
            self.stop()
            concurrent.futures.wait([self._future])
            if not isinstance(interrupt, KeyboardInterrupt):
                raise
        return self._future.result()

    def __await__(self) -> Generator[Any, None, Run]:
        return self._await().__await__()

    async def _await(self) -> Run:
        from workbench.kernel_exit import before_kernel_exit

        try:
            with before_kernel_exit(self.halt):
                return await asyncio.shield(asyncio.wrap_future(self._future))
        except (asyncio.CancelledError, KeyboardInterrupt):  # the kernel's interrupt
            self.stop()
            return self.wait()

    def _cancel(self) -> None:
        if not self._stopping and self._task:
            self._task.cancel()
        self._stopping = True

    def _heed_stop_request(self) -> None:
        if self._task and stop_requested(self.folder):
            self._cancel()
        elif self._task:
            background_loop().call_later(STOP_POLL, self._heed_stop_request)

    async def _run(self) -> Run:
        record = self._session.record
        try:
            self._task = asyncio.current_task()
            background_loop().call_soon(self._heed_stop_request)
            result = await self._outcome()
            if result != record.result or record.failure:
                record.log("result", result=result, elapsed=self._session.meter.elapsed)
        except WorkbenchError as error:
            with suppress(StoreError):
                record.log("failure", message=str(error))
            raise
        finally:
            self._task = None
            record.close()
            self._on_end()
        return Run(record)

    async def _outcome(self) -> dict[str, Any]:
        try:
            if self._stopping:
                raise asyncio.CancelledError
            async with self._session.plan.runner.opened():
                result = await self._procedure(self._session)
                self._task = None  # too late to stop
        except asyncio.CancelledError:
            raise Interrupted(f"Stopped. Run the name `{self.name}` again to go on.") from None
        return dict(orjson.loads(orjson.dumps(result, default=list, option=orjson.OPT_SERIALIZE_NUMPY)))
