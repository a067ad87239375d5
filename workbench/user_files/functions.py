"""Reads, loads and calls the Python functions that a study names. Reading one runs nothing."""

import ast
import asyncio
import contextlib
import importlib.util
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType
from typing import Any

from workbench.domain.digest import digest
from workbench.domain.errors import StudyError

_DEFINES_UNSEEN = {"*", "globals", "locals", "vars", "exec", "setattr", "__getattr__"}


@dataclass(frozen=True)
class UserFunction:
    """A function in a file as it was read, so that saving the file later does not change a study in use."""

    path: Path
    name: str
    source: bytes
    signature: Signature | None  # None if only running the file can tell, as with a decorator or an import

    @property
    def digest(self) -> str:
        return digest(self.source.splitlines())

    def load(self) -> Callable[..., Any]:
        """Runs the file."""
        function: Callable[..., Any] | None = getattr(_run_module(self.path, self.source), self.name, None)
        if not callable(function):
            raise _no_function(self.path, self.name)
        return function


def read_function(reference: str, folder: Path) -> UserFunction:
    """What `file.py:name` refers to, relative to `folder`. Raises for the mistakes that show in the file's text."""
    path, name = _locate(reference, folder)
    source = path.read_bytes()
    return UserFunction(path, name, source, _read_signature(path, source, name))


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    return read_function(reference, folder).load()


def source_digest(reference: str, folder: Path) -> str:
    """Changes when the file behind `file.py:name` does."""
    return read_function(reference, folder).digest


def with_imports(scripts: list[Path]) -> list[Path]:
    """These Python files, and those beside them that their `import` statements reach."""
    found = {script: script.parent for script in scripts}  # each with the folder that its imports start from
    pending = list(found)
    while pending:
        file = pending.pop()
        with contextlib.suppress(OSError, StudyError):
            for imported in _imported(file, file.read_bytes(), found[file]):
                if imported not in found and imported.is_file():
                    found[imported] = found[file]
                    pending.append(imported)
    return sorted(found)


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


def _no_function(path: Path, name: str) -> StudyError:
    return StudyError(f"{path} has no function `{name}`. Define it there, or correct the name.")


def _faulty_line(path: Path, error: BaseException) -> StudyError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = frames[-1].lineno if frames else getattr(error, "lineno", None)
    return StudyError(f"{path}, line {line or '?'}: {type(error).__name__}: {error}. Fix that line.")


@cache
def parse_source(path: Path, source: bytes) -> ast.Module:
    try:
        compile(source, path, "exec")  # finds more than parsing does, such as `return` outside a function
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise _faulty_line(path, error) from None


@cache
def _read_signature(path: Path, source: bytes, name: str) -> Signature | None:
    module = parse_source(path, source)
    declared_global = (node for node in ast.walk(module) if isinstance(node, ast.Global) and name in node.names)
    nodes = list(_module_level(module))
    if any(declared_global) or _DEFINES_UNSEEN.intersection(map(_name, nodes)):
        return None
    match [node for node in nodes if _name(node) == name and not isinstance(getattr(node, "ctx", None), ast.Load)]:
        case []:
            raise _no_function(path, name)
        case [ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]) as definition]:
            return _signature(definition.args)
    return None


def _module_level(parent: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(parent):
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _module_level(node)


def _name(node: ast.AST) -> str | None:
    return getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", None)


def _signature(given: ast.arguments) -> Signature:
    """With names and kinds only. Defaults and annotations are code, so `...` stands for each default."""
    positional = [*given.posonlyargs, *given.args]
    optional = positional[len(positional) - len(given.defaults) :]
    optional += [argument for argument, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default]
    kinds: dict[Any, list[Any]] = {
        Parameter.POSITIONAL_ONLY: given.posonlyargs,
        Parameter.POSITIONAL_OR_KEYWORD: given.args,
        Parameter.VAR_POSITIONAL: [given.vararg],
        Parameter.KEYWORD_ONLY: given.kwonlyargs,
        Parameter.VAR_KEYWORD: [given.kwarg],
    }
    return Signature(
        [
            Parameter(argument.arg, kind, default=... if argument in optional else Parameter.empty)
            for kind, arguments in kinds.items()
            for argument in filter(None, arguments)
        ]
    )


@cache
def _imported(file: Path, source: bytes, root: Path) -> list[Path]:
    """Where each module that a file imports would be, if it were the user's own."""
    paths: list[Path] = []
    for node in ast.walk(parse_source(file, source)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            level = getattr(node, "level", 0)
            place = file.parents[min(level, len(file.parents)) - 1] if level else root
            for part in filter(None, f"{getattr(node, 'module', None) or ''}.{alias.name}".split(".")):
                paths += (place / f"{part}.py", place / part / "__init__.py")
                place /= part
    return paths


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
        raise _faulty_line(path, error) from None
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(path.parent))
    return module
