"""Runs a script that scores one text on several metrics, as AutoEvaluation's does."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from workbench.criteria.check import shorten
from workbench.domain.cases import Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.user_files.functions import parse_source

TIMEOUT_SECONDS = 60.0
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_CORES = threading.Semaphore(os.cpu_count() or 1)


def validate_script(script: Path) -> str:
    """The script's hash. It is compiled, and not run."""
    if not script.is_file():
        raise StudyError(f"{script} does not exist. With `metric`, `python` names a script, with no function.")
    source = script.read_bytes()
    parse_source(script, source)
    return digest(source.splitlines())


def read_metric(criterion: Criterion, folder: Path, text: str) -> tuple[Any, str]:
    """One metric's score and details. The script runs once for a text, however many metrics are read."""
    script, metric = folder / criterion.argument, criterion.options["metric"]
    lock, results = _slot(script, criterion.source, text)
    with lock:
        if not results:
            results.update(_run(script, folder, text))
    if metric not in results:
        raise LookupError(f"its result has no `{metric}`, only {', '.join(results) or 'nothing'}")
    result = results[metric]
    if not isinstance(result, dict):
        return result, ""
    details = {key: value for key, value in result.items() if key != "metric"}
    return result.get("score"), shorten(json.dumps(details, ensure_ascii=False), 400)


@lru_cache(maxsize=2048)
def _slot(script: Path, source: str, text: str) -> tuple[threading.Lock, dict[str, Any]]:
    return threading.Lock(), {}


def _run(script: Path, folder: Path, text: str) -> dict[str, Any]:
    environment = {name: value for name, value in os.environ.items() if not _SECRET.search(name)}
    with _CORES, tempfile.TemporaryDirectory() as scratch:
        sample, result = Path(scratch, "sample.txt"), Path(scratch, "result.json")
        sample.write_text(text, encoding="utf-8")
        files = ["--sample-path", str(sample), "--output-path", str(result)]
        command = [sys.executable, "-X", "utf8", str(script), *files]
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        )
        if done.returncode:
            last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(f"exit status {done.returncode}: {last}")
        results = json.loads(result.read_bytes())
    if not isinstance(results, dict):
        raise TypeError('its result should be an object such as {"metric": {"score": 0.5}}')
    return results
