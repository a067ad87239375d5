"""Figures in the shared look. They use no pyplot state, so any thread may draw one."""

import base64
import io
import warnings
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from workbench.domain.wording import shorten
from workbench.views.html import Html, ui
from workbench.views.style import GREY, INK, SERIES

SHARPNESS = 1.5  # image pixels for each pixel of the page
_PAGE_DPI = 96


@dataclass(frozen=True, repr=False)
class Picture(Html):
    """A drawn figure. It is Html like any other, and `png` is the value for a `widgets.Image`."""

    png: bytes = b""
    width: int = 0  # on the page, in pixels
    description: str = ""

    def _repr_html_(self) -> None:  # type: ignore[override]
        """A notebook gets the image itself, which every viewer shows."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png, {"width": self.width}

    def __repr__(self) -> str:
        return f"[Figure: {self.description}]"


class Plot(Figure):
    """A matplotlib figure that a notebook or a page draws as it then is, so it can be changed first."""

    description = ""

    @property
    def png(self) -> bytes:
        return picture(self, self.description).png

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return picture(self, self.description)._repr_png_()

    def __html__(self) -> str:
        return picture(self, self.description).markup

    def __repr__(self) -> str:
        return f"[Figure: {self.description}]"


def finished(figure: Plot, description: str) -> Plot:
    """`description` is what a screen reader says. No `$` is read as maths, however the figure is saved."""
    figure.description = description
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def nothing_to_plot(why: str = "There is nothing to plot yet.") -> Plot:
    figure = Plot(figsize=(8, 0.35), facecolor="white")
    figure.text(0.01, 0.5, why, va="center", color=INK, size=9)
    return finished(figure, why)


def new_figure(width: float = 8, height: float = 3.2) -> tuple[Plot, Axes]:
    """Sizes are in inches."""
    figure = Plot(figsize=(width, height), layout="constrained", facecolor="white")
    return figure, style_axes(figure.add_subplot())


def style_axes(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=9)
    axes.set_prop_cycle(color=SERIES)
    axes.set_axisbelow(True)
    return axes


def percent_axis(axes: Axes) -> None:
    """Show shares of 1 as percentages, with grid lines."""
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.grid(True, color=GREY, alpha=0.2)


def label(text: object, most: int = 40) -> str:
    """Short enough for an axis or a legend, which would hide a label that starts with an underscore."""
    short = shorten(text, most)
    return f" {short}" if short.startswith("_") else short


def picture(figure: Figure, description: str) -> Picture:
    """`description` is what a screen reader says. No `$` in the figure is read as maths."""
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for text in figure.findobj(Text):
            text.set_parse_math(False)
        figure.savefig(image, format="png", dpi=_PAGE_DPI * SHARPNESS, metadata={"Software": None})
    png, width = image.getvalue(), round(figure.get_figwidth() * _PAGE_DPI)
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return Picture(ui.image(source, description, width).markup, png, width, description)
