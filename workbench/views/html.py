"""Static HTML from the Jinja macros in templates/. Whatever is not already `Html` is shown as text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.ext import Extension
from markupsafe import escape

from workbench.domain import wording
from workbench.views import style

TEMPLATES = Path(__file__).with_name("templates")
MOST_PAGES = 10  # of one list
STYLE_SHEET = (TEMPLATES / "style.css").read_text(encoding="utf-8")


@dataclass(frozen=True, repr=False)
class Html:
    """Markup that is safe as it stands. A notebook displays it, and `page` is the value for a `widgets.HTML`."""

    markup: str = ""

    @property
    def page(self) -> str:
        # The two further classes keep MathJax from reading "$5 and $10" as a formula.
        body = style.inline(self.markup)
        return f'<style>{STYLE_SHEET}</style><div class="wb tex2jax_ignore mathjax_ignore">{body}</div>'

    def _repr_html_(self) -> str:
        return self.page

    def __html__(self) -> str:
        return self.markup

    def __bool__(self) -> bool:
        return bool(self.markup)

    def __repr__(self) -> str:
        """The words alone, for a terminal."""
        lines = re.sub(r"</(div|p|tr|li|summary|h\d)>|<br>", "\n", self.markup)
        words = re.sub(r"<[^>]*>", "", re.sub(r"</(td|th)>", "  ", lines))
        return re.sub(r"\n\s*\n", "\n", unescape(words)).strip()


class Template:
    """The macros of templates/NAME.html, as methods that give Html. They can use `names`, and the shared `ui`."""

    def __init__(self, name: str, /, **names: object) -> None:
        self._file, self._names = f"{name}.html", names

    def __getattr__(self, macro: str) -> Callable[..., Html]:
        def render(*arguments: Any, **options: Any) -> Html:
            macros = _environment.get_template(self._file, globals=self._names).module
            return Html(str(getattr(macros, macro)(*arguments, **options)))

        if macro.startswith("_"):
            raise AttributeError(macro)
        return render


def join(*parts: object) -> Html:
    """One after another, without those that are None."""
    return Html("".join(escape(part) for part in parts if part is not None))


def made_from(name: str, asks: str) -> bool:
    """Whether a criterion's id was only made from its wording."""
    stem = re.sub(r"-[0-9a-f]{4}$", "", name)
    letters, words = (re.sub(r"[\W_]", "", text.lower()) for text in (stem, asks))
    return name.count("-") > 1 and words.startswith(letters)


class _JoinLines(Extension):
    """A line break between two tags is only the template's layout, and is no space on the page."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?<=[>}])\n\s*(?=[<{])", r"{#\g<0>#}", source)


_environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    extensions=[_JoinLines],
)
_environment.filters.update(
    percent=wording.percent,
    share=wording.share,
    interval=wording.interval,
    points=wording.points,
    signed=wording.signed,
    signed_interval=wording.signed_interval,
    dollars=wording.dollars,
    duration=wording.duration,
    counted=wording.count,
    shorten=wording.shorten,
    clip=wording.clip,
    thousands="{:,.0f}".format,
    tint=style.tint,
)
_environment.globals.update(
    made_from=made_from,
    MOST_PAGES=MOST_PAGES,
    INTERVAL=wording.INTERVAL,
    mark=style.mark,
    GREEN=style.GREEN,
    RED=style.RED,
    BLUE=style.BLUE,
    AMBER=style.AMBER,
    GREY=style.GREY,
)
_environment.globals["ui"] = _environment.get_template("ui.html").module
ui = Template("ui")
