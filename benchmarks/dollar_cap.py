"""What a cap of $0.50 really costs when reply lengths are log-normal: python -m benchmarks.dollar_cap"""

import statistics
import tempfile
from pathlib import Path

from tests.support.billing import Biller, billed_study, log_normal, spend_all
from tests.support.server import LoopbackServer

SEEDS = 100


def measure(server: LoopbackServer, home: Path, *, obeys: bool) -> str:
    bills = []
    for seed in range(SEEDS):
        server.answer = biller = Biller(log_normal(seed, first=10 if seed % 2 else None), obeys=obeys, seconds=0.01)
        spend_all(billed_study(server, home / f"{obeys}-{seed}"))
        bills.append(biller)
    usd = [bill.usd for bill in bills]
    return (
        f"${min(usd):.3f} to ${max(usd):.3f}, median ${statistics.median(usd):.3f}; "
        f"{sum(cost > 0.55 for cost in usd)} of {SEEDS} runs over by a tenth; "
        f"{sum(bill.cut for bill in bills)} of {sum(bill.calls for bill in bills)} replies cut off"
    )


if __name__ == "__main__":
    with LoopbackServer() as running, tempfile.TemporaryDirectory() as folder:
        for label, obeying in (("obeys", True), ("ignores", False)):
            print(f"A server that {label} max_tokens: {measure(running, Path(folder), obeys=obeying)}.", flush=True)
