"""How figures and long texts are written, wherever a person reads them."""

from collections.abc import Sequence

LEVEL = 0.9  # of every interval that is reported
INTERVAL = f"{LEVEL:.0%} interval"
LONGEST_TEXT = 20_000


def percent(value: float | None, ends: Sequence[float] | None = None) -> str:
    if value is None:
        return "unknown"
    return f"{value:.1%} ({INTERVAL} {ends[0]:.1%} to {ends[1]:.1%})" if ends else f"{value:.1%}"


def share(rate: float) -> str:
    """A whole percentage that is never rounded to none or all."""
    if 0 < rate < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= rate < 1 else f"{rate:.0%}"


def interval(ends: Sequence[float]) -> str:
    """Of a rate: 62% to 80%."""
    return f"{ends[0]:.0%} to {ends[1]:.0%}"


def signed(change: float) -> str:
    """A change of a rate, in points: +4.5."""
    return f"{100 * change:+.1f}"


def signed_interval(ends: Sequence[float]) -> str:
    return f"{signed(ends[0])} to {signed(ends[1])}"


def points(change: float, ends: Sequence[float] | None = None) -> str:
    words = f"{signed(change)} points"
    return f"{words} ({INTERVAL} {signed_interval(ends)})" if ends else words


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def shorten(text: object, most: int = 80) -> str:
    """On one line, for a label or a menu."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def clip(text: str, most: int = LONGEST_TEXT) -> str:
    """With its line breaks, and a word on how much is left out."""
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most:,} more characters]"
