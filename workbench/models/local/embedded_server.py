"""The process that serves one GGUF file on loopback, run as a script by embedded.py.

It reads its settings as one JSON line, prints its address once the model is loaded, and exits when
standard input closes, which the system does however the parent ends.
"""

import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request
from typing import Any

PROMPT_CACHE_MIB = 1536


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _start(settings: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [settings["api_key"]]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 1  # errors only
    params.n_ctx = settings["context"] * settings["slots"]
    params.n_parallel = settings["slots"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    # With no similarity threshold every prompt is kept, and each request resumes from the closest one.
    params.slot_prompt_similarity = 0.0
    params.cache_ram_mib = PROMPT_CACHE_MIB
    return xllamacpp.Server(params)


def _wait_until_loaded(address: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while True:
        try:
            direct.open(f"{address}/health").close()
            return
        except urllib.error.HTTPError as error:
            if error.code != 503:
                raise
            time.sleep(0.05)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever llama.cpp prints goes to the log
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    server = _start(settings)
    _wait_until_loaded(server.listening_address)
    print(server.listening_address, file=to_parent, flush=True)
    watcher.join()


if __name__ == "__main__":
    main()
