"""Runs a program with no shell, and leaves none of its children behind."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from workbench.domain.digest import digest
from workbench.domain.errors import StudyError

MOST_OUTPUT = 20_000_000  # bytes
POLL_SECONDS = 0.05


class EndedProgram(NamedTuple):
    status: int
    stdout: str
    stderr: str
    seconds: float
    stopped: str | None  # why it was ended, if it did not end by itself

    @property
    def last_words(self) -> str:
        return " ".join((self.stderr or self.stdout).split())[-400:]

    @property
    def failure(self) -> str | None:
        return self.stopped or (
            f"it ended with status {self.status}. {self.last_words}".strip() if self.status else None
        )


async def run_program(
    arguments: Sequence[str], folder: Path, stdin: Path, environment: Mapping[str, str], timeout: float
) -> EndedProgram:
    """Output goes to files, because a child that outlives the program would hold a pipe open."""
    import psutil

    # Claude Code sets the first for its own children, and does not start where it is set.
    environment = {name: value for name, value in environment.items() if name not in ("CLAUDECODE", "PWD", "OLDPWD")}
    with stdin.open("rb") as given, TemporaryFile() as out, TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                arguments, cwd=folder, env=environment, stdin=given, stdout=out, stderr=errors, start_new_session=True
            )
        except OSError as error:
            raise StudyError(f"`{arguments[0]}` cannot be run: {error.strerror}. Check `runner`.") from None
        start, stopped = time.monotonic(), None
        descendants: set[psutil.Process] = set()  # noted as it goes, since some leave the process group

        def note_descendants() -> None:
            with suppress(psutil.Error):
                descendants.update(psutil.Process(process.pid).children(recursive=True))

        try:
            while process.poll() is None and not stopped:
                elapsed = time.monotonic() - start
                note_descendants()
                if elapsed > timeout:
                    stopped = f"it took over {timeout:g} s; raise its `timeout`"
                else:
                    stopped = _overflow(out, errors)
                    await asyncio.sleep(min(POLL_SECONDS + elapsed / 50, 0.5))
        finally:
            if process.returncode is None:
                note_descendants()
            if hasattr(os, "killpg"):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            for child in descendants:
                with suppress(psutil.Error):
                    child.kill()
            process.wait()
        seconds = time.monotonic() - start
        return EndedProgram(process.returncode, _text(out), _text(errors), seconds, stopped or _overflow(out, errors))


def study_file(argument: str, folder: Path) -> Path | None:
    """The file in the study's folder that a command's argument names, if it names one."""
    with suppress(OSError, ValueError):
        if not Path(argument).is_absolute() and (folder / argument).is_file():
            return folder.absolute() / argument
    return None


def named_files_digest(arguments: Sequence[str], folder: Path) -> str:
    """Changes when a script or a file that the command names does."""
    files = filter(None, (study_file(argument, folder) for argument in arguments))
    return digest([file.read_bytes().hex() if file.stat().st_size < 1e6 else file.stat().st_size for file in files])


def _overflow(*files: IO[bytes]) -> str | None:
    too_much = any(os.fstat(file.fileno()).st_size > MOST_OUTPUT for file in files)
    return f"it printed over {MOST_OUTPUT / 1e6:g} MB" if too_much else None


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MOST_OUTPUT).decode(errors="replace")
