"""Grids of panels, and the legends that serve a whole figure."""

import textwrap
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from conation.plots.style import new_figure

_LONGEST_LABEL = 90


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
    return textwrap.fill(text, width)


def add_legend(figure: Figure, handles: Iterable[Line2D], labels: Iterable[object]) -> None:
    texts = [wrapped(label, 28) for label in labels]
    columns = max(1, 90 // (max(len(text.split("\n")[0]) for text in texts) + 8))
    figure.legend(list(handles), texts, loc="outside upper center", ncols=columns)


def legend_below(axes: Axes, title: str | None = None) -> None:
    """One legend for the whole figure, from the labels on these axes."""
    named = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.figure.legend(
        named.values(), named, loc="outside lower center", ncols=len(named), title=title
    )
