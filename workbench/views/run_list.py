"""The frame of runs as a list for a terminal."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from workbench.domain.wording import dollars, percent, signed


def describe_runs(runs: pd.DataFrame) -> str:
    def column(header: str, name: str, form: Callable[[Any], str] = str, missing: str = "-") -> list[str]:
        texts = [header, *(missing if pd.isna(value) else form(value) for value in runs[name])]
        width = max(map(len, texts))
        return [text.ljust(width) for text in texts]

    columns = [
        column("Run", "run"),
        column("Kind", "kind"),
        column("Begun (UTC)", "created", "{:%Y-%m-%d %H:%M}".format),
        column("Status", "status"),
        column("Verdict", "verdict"),
        column("Score", "score", percent),
        column("Lift", "lift", signed),
        column("Calls", "calls", "{:,}".format),
        column("Cost", "usd", dollars, missing=dollars(None)),
        column("Model", "model"),
    ]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
