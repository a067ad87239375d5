"""Static HTML in which anything that is not already `Html` is shown as text."""

from collections.abc import Iterable, Mapping
from html import escape
from re import sub

from workbench.views.html import Html
from workbench.views.style import BLUE, GREY, INLINE, mark, tint

LONGEST_TEXT = 20_000
_EMPTY_ELEMENTS = ("br", "hr", "img", "input", "link", "meta")


def join(*parts: object) -> Html:
    """One after another. Lists and generators are flattened, None is skipped, and all but `Html` is escaped."""
    return Html("".join(map(_markup, parts)))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. Write `class_` for class; an attribute that is None or False is left out."""
    styles = [*map(INLINE.get, str(attributes.get("class_")).split()), attributes.get("style")]
    attributes["style"] = ";".join(str(style) for style in styles if style) or None
    given = {key.rstrip("_").replace("_", "-"): v for key, v in attributes.items() if v is not None and v is not False}
    opening = name + "".join(f' {key}="{escape("" if v is True else str(v))}"' for key, v in given.items())
    return Html(f"<{opening}>" if name in _EMPTY_ELEMENTS else f"<{opening}>{join(*children).markup}</{name}>")


def shorten(text: object, most: int = 80) -> str:
    """On one line, for a label or a menu."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def share(rate: float) -> str:
    """As a percentage that is never rounded to none or all."""
    return "<1%" if 0 < rate < 0.005 else ">99%" if 0.995 <= rate < 1 else f"{rate:.0%}"


def clip(text: str, most: int = LONGEST_TEXT) -> str:
    """With its line breaks, and a word on how much is left out."""
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most:,} more characters]"


def criterion_name(name: str, wording: str) -> Html:
    """Its id and what it asks. An id that was only made from the wording says nothing more, and is left out."""
    if made_from(name, wording):
        return tag("span", shorten(wording, 300), title=name)
    return join(tag("b", shorten(name)), " ", tag("span", shorten(wording, 300), class_="muted"))


def made_from(name: str, wording: str) -> bool:
    letters, words = (sub(r"[\W_]", "", text.lower()) for text in (sub(r"-[0-9a-f]{4}$", "", name), wording))
    return name.count("-") > 1 and words.startswith(letters)


def heading(*children: object, level: int = 3) -> Html:
    return tag(f"h{level}", *children)


def paragraph(*children: object) -> Html:
    return tag("p", *children)


def muted(*children: object) -> Html:
    return tag("div", *children, class_="muted")


def card(*children: object) -> Html:
    return tag("div", *children, class_="card")


def note(*children: object, status: str | None = None) -> Html:
    """A call-out: blue, or in the colour of a status such as improved, unproven or failed."""
    colour = mark(status).colour if status else BLUE
    style = f"border-left:4px solid {colour};background-color:{tint(colour, 0.1)}"
    return tag("div", *children, class_="note", style=style)


def text_block(text: str | Html, *, code: bool = False) -> Html:
    """Text with its line breaks, which scrolls if it is long."""
    shown = text if isinstance(text, Html) else clip(text)
    style = f"white-space:pre-wrap;padding:6px 10px;margin:2px 0 6px;background-color:{tint(GREY, 0.08)}"
    return tag("div", shown, class_="text code" if code else "text", style=style, dir="auto")


def details(summary: object, *children: object, open: bool = False) -> Html:
    return tag("details", tag("summary", summary), *children, open=open)


def columns(*children: object) -> Html:
    """Side by side, or stacked on a narrow screen."""
    style = f"display:inline-block;vertical-align:top;width:{96 // max(len(children), 1)}%;margin-right:1%"
    return tag("div", (tag("div", child, style=style) for child in children), class_="columns")


def tiles(figures: Mapping[str, object]) -> Html:
    """Headline figures, each above its label."""
    style = "display:inline-block;margin:5px 32px 5px 0;vertical-align:top"
    made = (
        tag("div", tag("b", value, style="font-size:22px"), muted(label), style=style)
        for label, value in figures.items()
    )
    return tag("div", made, class_="tiles")


def badge(status: str, label: object = None) -> Html:
    """A status by symbol, colour and word."""
    colour, symbol, _ = mark(status)
    words = status.replace("_", " ") if label is None else label
    return tag("span", tag("b", symbol, style=f"color:{colour}"), "\u00a0", words, class_="nowrap")


def bar(value: float, low: float | None = None, high: float | None = None, colour: str = BLUE) -> Html:
    """A share of 1 as a small bar, with its interval as a line beneath."""

    def strip(start: float, end: float, height: int, fill: str, *inner: Html) -> Html:
        place = f"margin-left:{120 * start:.0f}px;width:{120 * (end - start):.0f}px;height:{height}px"
        return tag("div", *inner, style=f"{place};background-color:{fill}")

    interval = None if low is None or high is None else strip(low, high, 2, GREY)
    track = strip(0, 1, 10, tint(GREY, 0.18), strip(0, value, 10, colour))
    return tag("div", track, tag("div", style="height:2px"), interval, style="display:inline-block;width:120px")


def _markup(part: object) -> str:
    if isinstance(part, Html):
        return part.markup
    if part is None:
        return ""
    if isinstance(part, Iterable) and not isinstance(part, str | bytes | Mapping):
        return "".join(map(_markup, part))
    return escape(str(part))
