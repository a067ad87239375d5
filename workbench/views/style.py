"""The shared look. Colours are from Okabe and Ito's palette, and no meaning rests on colour alone."""

import re
from typing import NamedTuple

GREEN = "#009e73"
RED = "#d55e00"
BLUE = "#0072b2"
AMBER = "#e69f00"
GREY = "#8a9099"
INK = "#1f2328"
SERIES = (BLUE, AMBER, "#cc79a7", "#56b4e9", GREEN, RED, INK, GREY)
MARKERS = "osD^vPX*"

# Jupyter drops style sheets from notebooks that papermill wrote, so these classes are written into each element.
INLINE = {
    "muted": "opacity:0.72;font-size:12.5px;font-weight:normal",
    "note": "padding:7px 12px;margin:8px 0",
    "card": "border:1px solid rgba(138,144,153,0.35);border-radius:6px;padding:8px 12px;margin:8px 0",
    "code": "font-family:monospace;font-size:12.5px",
    "text": "white-space:pre-wrap;padding:6px 10px;margin:2px 0 6px;background-color:rgba(138,144,153,0.08)",
    "column": "display:inline-block;vertical-align:top;margin-right:1%",
    "tile": "display:inline-block;margin:5px 32px 5px 0;vertical-align:top",
    "lines": "white-space:pre-wrap",
    "nowrap": "white-space:nowrap",
    "words": "text-align:left",
    "number": "text-align:right",
}


class Mark(NamedTuple):
    colour: str
    symbol: str  # in text
    marker: str  # in plots


GOOD, BAD = Mark(GREEN, "✓", "^"), Mark(RED, "✗", "X")
OPEN, VOID = Mark(AMBER, "?", "o"), Mark(GREY, "–", "s")
MARKS = {
    **dict.fromkeys(("kept", "passed", "improved", "helps", "fixed"), GOOD),
    **dict.fromkeys(("discarded", "failed", "harms", "broke", "drifted"), BAD),
    **dict.fromkeys(("undecided", "unproven", "flaky"), OPEN),
}


def inline(markup: str) -> str:
    """Writes the styles of its classes into each element. Its own `style` must come straight after its `class`."""

    def styled(found: re.Match[str]) -> str:
        styles = [*map(INLINE.get, found[1].split()), found[2]]
        return f' class="{found[1]}" style="{";".join(filter(None, styles))}"'

    return re.sub(r' class="([^"]*)"(?: style="([^"]*)")?', styled, markup)  # escaped text holds no quotes


def mark(status: str) -> Mark:
    """Grey for any status that is neither good, bad nor open, such as refused or unscored."""
    return MARKS.get(status, VOID)


def tint(colour: str, strength: float) -> str:
    """A see-through colour, which suits light and dark themes alike."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{strength:.2f})"
