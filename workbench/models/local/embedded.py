"""A model that runs on this computer: one loopback server for each model, shared by the whole process."""

import atexit
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

from workbench.domain.digest import digest
from workbench.domain.errors import ModelError
from workbench.models.local.embedded_files import BUILT_IN, BuiltInModel, cached_gguf

# Slots do not share a prompt's prefix, so on a CPU each further slot pays for the whole skill again.
SLOTS = 1
MAX_CONTEXT = 16384
MAX_THREADS = 8
TINY_FILE_BYTES = 2_200_000_000  # about three billion parameters at four bits
# OpenMP threads that spin for long at a barrier starve each other as soon as the machine is busy.
OPENMP_SPINS = "10000"


@dataclass(frozen=True)
class Endpoint:
    url: str
    api_key: str = field(repr=False)
    slots: int
    context: int


_servers: dict[str, tuple[subprocess.Popen[str], Endpoint]] = {}
_starting = threading.Lock()


def is_embedded(name: str) -> bool:
    return name.partition("/")[0] == "embedded" or _is_file(name)


def describe(name: str) -> str:
    if _is_file(name):
        return f"{Path(name).name}, a local GGUF file"
    return f"{_built_in(name).title}, a small model that runs on this computer"


def follows_long_prompts(name: str) -> bool:
    if not _is_file(name):
        return not _built_in(name).tiny
    path = Path(name).expanduser()
    return not path.is_file() or path.stat().st_size >= TINY_FILE_BYTES


def context_tokens(name: str) -> int:
    """How many tokens one request and its reply may hold. Starts nothing."""
    return min(_trained_context(Path(name).expanduser()), MAX_CONTEXT) if _is_file(name) else _built_in(name).context


def serve(name: str) -> Endpoint:
    """The model's endpoint. Blocks while the model is downloaded, converted or loaded."""
    if shared := os.environ.get(_variable(name)):
        return Endpoint(**json.loads(shared))
    with _starting:
        if name not in _servers or _servers[name][0].poll() is not None:
            context = context_tokens(name)
            path = Path(name).expanduser() if _is_file(name) else cached_gguf(_built_in(name))
            _servers[name] = _start(path, context)
        return _servers[name][1]


def share(name: str) -> dict[str, str]:
    """Environment variables that make a child process use this process's server."""
    return {_variable(name): json.dumps(asdict(serve(name)))}


@atexit.register
def stop() -> None:
    """Stop every server that this process started, which frees its memory."""
    while _servers:
        _end(_servers.popitem()[1][0])


def _is_file(name: str) -> bool:
    return name.lower().endswith(".gguf")


def _variable(name: str) -> str:
    return f"WORKBENCH_SERVER_KEY_{digest(name).upper()}"


def _built_in(name: str) -> BuiltInModel:
    if name.lower() not in BUILT_IN:
        raise ModelError(f"There is no model {name!r}. Use {', '.join(BUILT_IN)}, or the path of a .gguf file.")
    return BUILT_IN[name.lower()]


def _trained_context(path: Path) -> int:
    """Read one number from the header: the gguf package's reader spends seconds on the vocabulary."""
    try:
        with path.open("rb") as file:
            header = file.read(1 << 20)
    except OSError as error:
        raise ModelError(f"Cannot read the model file {path}: {error.strerror}. Check its path.") from error
    if not header.startswith(b"GGUF"):
        raise ModelError(f"{path} is not a GGUF file. Download it again.")
    as_uint32 = re.search(rb"\.context_length\x04\0\0\0(.{4})", header, re.DOTALL)
    return int.from_bytes(as_uint32[1], "little") if as_uint32 else MAX_CONTEXT


def _threads() -> int:
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MAX_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, MAX_THREADS)


def _start(path: Path, context: int) -> tuple[subprocess.Popen[str], Endpoint]:
    api_key = secrets.token_urlsafe(24)
    settings = {"path": str(path), "api_key": api_key, "context": context, "slots": SLOTS, "threads": _threads()}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("embedded_server.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env={"GOMP_SPINCOUNT": OPENMP_SPINS, **os.environ},
            process_group=0,  # an interrupt ends the run, and the next run needs the server
        )
        assert process.stdin and process.stdout
        try:
            print(json.dumps(settings), file=process.stdin, flush=True)
            if not (address := process.stdout.readline().strip()):
                log.seek(0)
                said = "".join(log.readlines()[-4:]).strip() or "it stopped silently, perhaps out of memory"
                raise ModelError(f"llama.cpp could not load {path}. If the file is damaged, delete it.\n{said}")
        except BaseException:
            _end(process)
            raise
    return process, Endpoint(f"{address}/v1", api_key, SLOTS, context)


def _end(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.communicate()
