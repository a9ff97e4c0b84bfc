"""The look that every figure shares, and its SVG.

Decorate a drawing function with `@styled()` and start it with `new_figure`. Nothing here touches
pyplot or outlives the call. Text is never parsed as mathtext, so write symbols in Unicode (κ, χ).
"""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatterMathtext, NullFormatter, StrMethodFormatter

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, YELLOW = "#E69F00", "#56B4E9", "#000000", "#F0E442"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, YELLOW)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
INK, GREY, FAINT = "#22272e", "#6e7781", "#d8dee4"

WIDTH = 7.0
"""Inches: two columns of a journal page."""

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.8,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    # DejaVu ships with Matplotlib, so the layout is the same on every machine.
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "conation",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
_ILLEGAL_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@contextmanager
def styled() -> Iterator[None]:
    """Our style in place of the user's, as a decorator or a `with` block."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # SVG keeps text as text, so the reader's own fonts supply what DejaVu lacks.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield


def new_figure(width: float = WIDTH, height: float = 3.2) -> Figure:
    """An empty figure that lays itself out; sizes are in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def colours_for(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each distinct label, in order of first appearance."""
    return dict(zip(dict.fromkeys(labels), cycle(COLOURS)))


def markers_for(labels: Iterable[str]) -> dict[str, str]:
    """A marker for each distinct label, so that colour is never the only clue."""
    return dict(zip(dict.fromkeys(labels), cycle(MARKERS)))


@styled()
def to_svg(figure: Figure) -> bytes:
    """The figure as SVG with editable text. The same drawing always gives the same bytes."""
    _plain_log_ticks(figure)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return _ILLEGAL_IN_XML.sub(b"", buffer.getvalue())


def _plain_log_ticks(figure: Figure) -> None:
    """Matplotlib writes log ticks in mathtext, which would show here as its source."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
                axis.set_minor_formatter(NullFormatter())
