"""Whether a person is at the notebook, and whether they have asked for the running cell again."""

import asyncio
import json
from typing import Any

from IPython.core.getipython import get_ipython

Json = dict[str, Any]
_answered: set[str] = set()  # the requests that were shown an earlier one's output while they waited


def attended() -> bool:
    """JupyterLab and editors allow a cell to ask for input. papermill, nbval and nbconvert do not."""
    return bool(_request().get("content", {}).get("allow_stdin"))


def follow_reload() -> bool:
    """If this cell waits in line behind itself, send what it displays from now on to the one that waits.

    After a reload and Run All, or a second Run All, the page listens only to that one. True if output has just moved.
    """
    request, shell = _request(), get_ipython()
    if not (shell and (cell := request.get("metadata", {}).get("cellId"))):
        return False
    waiting = {
        header["msg_id"]: header
        for header, _, metadata in filter(None, map(_held_request, asyncio.all_tasks()))
        if metadata.get("cellId") == cell and header["msg_type"] == "execute_request"
        if header["msg_id"] not in (request["msg_id"], *_answered)
    }
    if waiting:
        _answered.update(waiting)
        shell.display_pub.set_parent({"header": max(waiting.values(), key=lambda header: header["date"])})
    return bool(waiting)


def was_answered() -> bool:
    """Whether `follow_reload` has already put a run in this cell."""
    return _request().get("msg_id") in _answered


def _request() -> Json:
    kernel = getattr(get_ipython(), "kernel", None)
    return dict(kernel.get_parent()) if kernel else {}


def _held_request(task: "asyncio.Task[Any]") -> list[Json]:
    """Its header, parent and metadata. ipykernel has no queue: each request is a task that waits in `shell_main`."""
    step: Any = task.get_coro()
    while frame := getattr(step, "cr_frame", None):
        if frame.f_code.co_name == "shell_main" and {"self", "msg"} <= (held := frame.f_locals).keys():
            parts = held["self"].session.feed_identities(held["msg"], copy=False)[1]
            return [json.loads(bytes(part)) for part in parts[1:4]]
        step = step.cr_await
    return []
