"""A server's answer that writes replies of given lengths, and keeps its own bill."""

import math
import random
import threading
import time
from contextlib import suppress

from tests.support.studies import make_study
from workbench.domain.errors import BudgetSpent
from workbench.domain.results import Result

PRICES = {"input_price": 2, "output_price": 10}


def log_normal(seed, first=None):
    """Lengths around 1,000 tokens, drawn anew for each request."""
    draw, waiting = random.Random(seed), [first] if first else []
    return lambda case: waiting.pop() if waiting else math.ceil(draw.lognormvariate(math.log(1000), 1))


class Biller:
    """`length(case's number)` is the tokens that a reply wants. Only one that is whole ends in Noted."""

    def __init__(self, length, *, obeys=True, seconds=0.02):
        self._length, self._obeys, self._seconds = length, obeys, seconds
        self._lock = threading.Lock()
        self.usd, self.calls, self.cut, self.under_way, self.most_at_once = 0.0, 0, 0, 0, 0

    def __call__(self, request):
        text = request["messages"][-1]["content"]
        limit = request.get("max_tokens") or request.get("max_completion_tokens")
        with self._lock:
            wanted = self._length(int(text.split()[1]))
            read, written = len(str(request["messages"])) // 4, min(wanted, (self._obeys and limit) or wanted)
            self.usd += (read * PRICES["input_price"] + written * PRICES["output_price"]) / 1e6
            self.calls, self.cut, self.under_way = self.calls + 1, self.cut + (written < wanted), self.under_way + 1
            self.most_at_once = max(self.most_at_once, self.under_way)
        time.sleep(self._seconds * min(1 + written / 1000, 5))
        with self._lock:
            self.under_way -= 1
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        content, ending = ("Noted", "stop") if written == wanted else ("And so", "length")
        return {"content": content, "finish_reason": ending, "usage": usage}


def billed_study(server, folder, cases=100, *, model=None, **keys):
    models = {"target": server.model(**PRICES, **model or {})}
    keys = {"criteria": [{"contains": "Noted"}], "repeats": 1, "budget": {"usd": 0.5}, **keys}
    return make_study(folder, cases, models=models, **keys)


def spend_all(study, name="capped"):
    """Samples every case whatever the estimate says. Returns the run's record."""

    async def procedure(session):
        with suppress(BudgetSpent):
            await session.ensure([(session.original, case) for case in session.cases], "baseline")
        return Result()

    return study.start("capped", procedure, name).wait().record
