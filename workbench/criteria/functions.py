"""Criteria written as Python functions."""

import asyncio
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from workbench.criteria import metric_script
from workbench.criteria.check import shorten
from workbench.criteria.checks import CUT_OFF
from workbench.domain.cases import Case, Criterion
from workbench.domain.conversations import RecordedCase
from workbench.domain.dialogue import as_messages
from workbench.domain.errors import StudyError
from workbench.domain.samples import Output, Verdict
from workbench.domain.variables import with_variables
from workbench.store.produced import NotKept, ProducedFiles
from workbench.user_files.functions import UserFunction, call_function, read_function, source_digest

TIMEOUT_SECONDS = 120.0
PARAMETERS = ("input", "expected", "variables", "case", "trace", "files", "messages", "fields", "folder")


def validate_function(criterion: Criterion, folder: Path) -> str:
    """Refuse a function whose text shows that it could not be called, and return the hash of its file."""
    reference = criterion.argument
    if "metric" in criterion.options:
        return metric_script.validate_script(folder / reference)
    source = source_digest(reference, folder)
    if signature := _pinned(reference, folder, source).signature:
        _require_callable(signature, criterion)
    return source


def load_criteria(cases: Iterable[Case], folder: Path) -> None:
    """Run the files of these cases' Python criteria, and raise for the mistakes that only that can show."""
    criteria = {c.fingerprint: c for case in cases for c in case.criteria if c.kind == "python"}
    for criterion in (each for each in criteria.values() if "metric" not in each.options):
        function = _pinned(criterion.argument, folder, criterion.source).load()
        try:
            signature = inspect.signature(function)
        except ValueError as error:
            raise StudyError(f"`{criterion.argument}` cannot be called: {error}. Wrap it in a `def`.") from None
        _require_callable(signature, criterion)


async def run_function(
    criterion: Criterion, case: Case, output: Output, folder: Path, skill: str = "", run: Path = Path()
) -> Verdict:
    """`skill` is the text that the output was written under, and `run` the folder that keeps its files."""
    if output.cut_off:
        return Verdict(criterion.id, 0.0, CUT_OFF, output.text[-80:])
    try:
        if "metric" in criterion.options:
            result = await call_function(metric_script.read_metric, criterion, folder, output.text)
        else:
            function = _pinned(criterion.argument, folder, criterion.source).load()
            keywords = _keywords(inspect.signature(function), criterion, case, output, skill)
            async with asyncio.timeout(TIMEOUT_SECONDS):
                if "folder" in keywords and "folder" not in criterion.options.get("with", {}):
                    return await _with_folder(function, keywords, criterion, output, ProducedFiles(run))
                result = await call_function(function, output.text, **keywords)
    except NotKept as error:
        return Verdict(criterion.id, None, f"{error}.")
    except (Exception, SystemExit) as error:
        detail = str(error) or (f"no result in {TIMEOUT_SECONDS:g} s" if isinstance(error, TimeoutError) else "")
        return Verdict(criterion.id, None, f"{criterion.argument} raised {type(error).__name__}: {shorten(detail)}")
    return _verdict(criterion, result)


async def _with_folder(
    function: Callable[..., Any],
    keywords: Mapping[str, Any],
    criterion: Criterion,
    output: Output,
    store: ProducedFiles,
) -> Verdict:
    """A missing file is the skill's failure. Left unscored, the worst outputs would drop out of the score."""
    with TemporaryDirectory(prefix="workbench-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve()
        await call_function(store.restore, output, copy)
        try:
            verdict = _verdict(criterion, await call_function(function, output.text, **{**keywords, "folder": copy}))
        except FileNotFoundError as error:
            if not (missing := Path(str(error.filename))).is_relative_to(copy):
                raise
            return Verdict(criterion.id, 0.0, f"No file is at {missing.relative_to(copy).as_posix()}.")
    return replace(verdict, reason=verdict.reason.replace(str(copy), "."))


@cache
def _pinned(reference: str, folder: Path, source: str) -> UserFunction:
    """Read once, so that saving the file in the middle of a run does not change how the run is scored."""
    return read_function(reference, folder)


def _require_callable(signature: inspect.Signature, criterion: Criterion) -> None:
    try:
        signature.bind("", **_keywords(signature, criterion, Case("", ""), Output("")))
    except TypeError as error:
        raise StudyError(
            f"`{criterion.argument}` cannot be called: {error}. Its first parameter takes the output's text, "
            f"and it may also name {', '.join(PARAMETERS)}, or a key of `with`."
        ) from None


def _keywords(
    signature: inspect.Signature, criterion: Criterion, case: Case, output: Output, skill: str = ""
) -> dict[str, Any]:
    wanted = list(signature.parameters)[1:]
    messages = as_messages(case, output, with_variables(skill, case.skill_values)) if "messages" in wanted else None
    fields = dict(case.conversation.fields if isinstance(case, RecordedCase) else case.variables)
    values = (
        case.input,
        case.expected,
        dict(case.variables),
        case,
        output.trace,
        dict(output.files),
        messages,
        fields,
        None,
    )
    offered = {name: value for name, value in zip(PARAMETERS, values, strict=True) if name in wanted}
    return offered | criterion.options.get("with", {})


def _verdict(criterion: Criterion, result: Any) -> Verdict:
    score, reason = result, ""
    if isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], str | None):
        score, reason = result
    elif isinstance(result, Mapping):
        score, reason = result.get("score", result.get("passed", result.get("pass"))), result.get("reason", "")
    if getattr(score, "shape", None) == ():  # a numpy scalar
        score = score.item()
    if not isinstance(score, numbers.Real) or not 0 <= float(score) <= 1:
        problem = f"returned {shorten(repr(result), 80)}. It should return True, False or a score from 0 to 1."
        return Verdict(criterion.id, None, f"{criterion.argument} {problem}")
    shown = score if isinstance(score, bool) else f"{float(score):.3g}"
    value = 1 - float(score) if criterion.options.get("negate") else float(score)
    return Verdict(criterion.id, value, str(reason or f"{criterion.argument} returned {shown}."))
