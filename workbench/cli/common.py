"""What all commands share: `--json`, `--runs-dir`, the study's options, and failing without a traceback."""

import functools
import io
import json
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO, cast

import click

from workbench.domain.errors import Interrupted, WorkbenchError
from workbench.domain.redaction import redact

if TYPE_CHECKING:
    from workbench.run import Run

FELL = 1  # the exit status for drift, and for a worse B
name_option = click.option("--name", help="The run's name. The same name again resumes it.")


class Outcome(NamedTuple):
    data: Mapping[str, Any]  # for --json
    text: str  # for people
    status: int = 0
    run: "Run | None" = None

    @classmethod
    def of(cls, run: "Run") -> "Outcome":
        from workbench.domain.results import VerifyResult

        result, status = run.record.outcome, 0
        if result is not None and not run.record.finished:
            status = Interrupted.exit_status
        elif (isinstance(result, VerifyResult) and not result.passed) or run.verdict == "worse":
            status = FELL
        return cls(run.result, repr(run), status, run)


def command(function: Callable[..., Outcome]) -> click.Command:
    """Make a command of a function that takes `runs_dir` and returns an Outcome."""

    @functools.wraps(function)
    def run(as_json: bool, **arguments: Any) -> None:
        from workbench.models.handoff import Waiting
        from workbench.views.progress_bar import printable

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _terminate_as_interrupt(), _prints_to_stderr():
                outcome = function(**arguments)
        except Waiting as waiting:
            how = f"\nRepeat this command with --name {waiting.name}" if arguments.get("name", "") is None else ""
            outcome = Outcome({"run": waiting.name, "waiting": waiting.waiting}, f"{waiting}{how}", waiting.exit_status)
            if as_json:
                click.echo(printable(outcome.text), err=True)
        except (WorkbenchError, OSError, KeyboardInterrupt) as error:
            status = getattr(error, "exit_status", 2 if isinstance(error, OSError) else Interrupted.exit_status)
            message = printable(redact(str(error))) or "Stopped."
            click.echo(f"Error: {message}", err=True)
            if as_json:
                click.echo(json.dumps({"error": message}))
            sys.exit(status)
        click.echo(json.dumps(outcome.data, default=str) if as_json else printable(outcome.text))
        if outcome.status:
            sys.exit(outcome.status)

    folder = click.Path(file_okay=False, path_type=Path)
    made = click.command(function.__name__.replace("_", "-"))(run)
    click.option("--runs-dir", type=folder, help="Where runs are kept. [default: the nearest data/runs]")(made)
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")(made)


class _Redacting:
    """A stream whose text loses its keys."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(redact(text) if isinstance(text, str) else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Users' functions may print, and what they print may hold a key."""
    stream = cast(TextIO, _Redacting(sys.stderr))
    with redirect_stdout(stream), redirect_stderr(stream):
        yield


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """Schedulers stop a job with SIGTERM, which should keep the best so far just as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
