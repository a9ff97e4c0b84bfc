"""Grids of panels, and the legends that serve a whole figure."""

import textwrap
from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from conation.plots.style import new_figure

_LONGEST_LABEL = 90
_ONE_ROW = 0.25
"""Inches: the height of a legend that figures already allow for."""


def panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """`count` panels, up to three in a row; `height` is that of a row, in inches."""
    columns = 2 if count == 4 else min(3, count)
    rows = -(-count // columns)
    figure = new_figure(height=rows * height + 0.3)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def wrapped(label: object, width: int) -> str:
    """A user's label, broken and cut so that it cannot squeeze the panels out."""
    text = str(label)
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    # A vertical tab is a place to break, as in kappa[state:outcome], that then leaves no space.
    text = text.replace(":", ":\v").replace("[", "\v[")
    return textwrap.fill(text, width, replace_whitespace=False).replace("\v", "")


def add_legend(
    figure: Figure, handles: Mapping[str, Artist], side: str = "upper", title: str | None = None
) -> None:
    """Across the figure, in as few rows as fit. The figure grows to make room for it."""
    texts = [wrapped(label, 48) for label in handles]
    look: Any = {"loc": f"outside {side} center", "title": title}
    for columns in dict.fromkeys(-(-len(texts) // rows) for rows in range(1, len(texts) + 1)):
        figure.legends.clear()
        legend = figure.legend(list(handles.values()), texts, ncols=columns, **look)
        inches = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        if inches.width < figure.get_figwidth() - 0.2:
            break
    figure.set_figheight(figure.get_figheight() + max(0, inches.height - _ONE_ROW))


def legend_below(axes: Axes, title: str | None = None) -> None:
    """One legend for the whole figure, from the labels on these axes."""
    handles, labels = axes.get_legend_handles_labels()
    figure = axes.get_figure(root=True)
    assert figure is not None
    add_legend(figure, dict(zip(labels, handles, strict=True)), "lower", title)
