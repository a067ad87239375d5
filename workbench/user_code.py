"""Loads and calls the Python functions that a study names, as models, criteria or tools."""

import asyncio
import contextlib
import importlib.util
import inspect
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from workbench.domain.digest import digest
from workbench.domain.errors import StudyError


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    """The function that `file.py:name` refers to, relative to `folder`."""
    path, name = _locate(reference, folder)
    function = getattr(_run_module(path, path.read_bytes()), name, None)
    if not callable(function):
        raise StudyError(f"{path} has no function `{name}`. Define it there, or correct the name.")
    return function


def source_digest(reference: str, folder: Path) -> str:
    """Changes when the file behind `file.py:name` does."""
    return digest(_locate(reference, folder)[0].read_bytes().splitlines())


async def call_function(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Await a function. A plain one gets a daemon thread, so one that hangs cannot hold up a stop."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments, **keywords)
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*arguments, **keywords))
            except (SystemExit, StopIteration) as error:  # neither can cross into an event loop
                outcome.set_exception(RuntimeError(repr(error)))
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    return await result if inspect.isawaitable(result) else result


def _locate(reference: str, folder: Path) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise StudyError(f"`{reference}` does not name a function. Write it as file.py:function.")
    path = (folder / file).resolve()
    if not path.is_file():
        raise StudyError(f"{path} does not exist. Paths are relative to {folder}.")
    return path, name


@cache
def _run_module(path: Path, source: bytes) -> ModuleType:
    name = f"workbench_user_{digest(path, source)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))  # so that it can import the files beside it
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", "?")
        raise StudyError(f"{path}, line {line}: {type(error).__name__}: {error}. Fix that line.") from None
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(path.parent))
    return module
