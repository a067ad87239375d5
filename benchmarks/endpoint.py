"""The scripted model behind a loopback endpoint, in a process of its own so that its CPU is not counted."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tests.support.faults import uneven_answer
from tests.support.server import LoopbackServer

SLOW_CALL = 20  # times the usual latency


@contextmanager
def endpoint(latency: float = 0.0) -> Iterator[dict[str, str]]:
    """Yields a study's settings for the model. With latency, the first call of all is very slow."""
    context = multiprocessing.get_context("spawn")
    addresses = context.Queue()
    process = context.Process(target=_serve, args=(latency, addresses), daemon=True)
    process.start()
    try:
        yield {"model": "openai/scripted", "api_base": addresses.get(timeout=60)}
    finally:
        process.kill()


def _serve(latency: float, addresses: Any) -> None:
    delays = iter([latency * SLOW_CALL])

    def answer(request: dict[str, Any]) -> str:
        server.requests.clear()
        time.sleep(next(delays, latency))
        return uneven_answer(request)

    server = LoopbackServer(answer)
    addresses.put(server.url)
    server.serve_forever()
