"""The kinds of panel that several figures are drawn with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from conation.plots.style import BLUE, GREY, INK, SKY, colours_for, markers_for


def lines(axes: Axes, table: pd.DataFrame, x: str, y: str, by: str, **style: Any) -> None:
    """A line for each level of `by`, with bars for any `standard_error`."""
    colours = colours_for(table[by])
    markers = markers_for(table[by])
    for level, rows in table.groupby(by, sort=False):
        look: dict[str, Any] = {
            "color": colours[level],
            "marker": markers[level],
            "label": _label(level),
            **style,
        }
        axes.plot(rows[x], rows[y], **look)
        if "standard_error" in rows:
            error = rows["standard_error"]
            axes.vlines(rows[x], rows[y] - error, rows[y] + error, color=colours[level], lw=0.9)


def bars(axes: Axes, table: pd.DataFrame, x: str, y: str, by: str, fills: Sequence = ()) -> None:
    """At each level of `x`, a bar for each level of `by`. Rows that share both are averaged."""
    heights = table.pivot_table(y, x, by, sort=False)
    places = np.arange(len(heights))
    width = 0.8 / heights.shape[1]
    fills = fills or list(colours_for(heights.columns).values())
    for index, (level, column) in enumerate(heights.items()):
        middles = places - 0.4 + width * (index + 0.5)
        axes.bar(middles, column, width, fc=fills[index], ec=INK, lw=0.4, label=_label(level))
    axes.set_xticks(places, [_label(level) for level in heights.index])
    zero_line(axes)


def matrix(axes: Axes, table: pd.DataFrame, name: str) -> AxesImage:
    """Probabilities of outcomes, a column for each action."""
    cells = table.pivot(index="outcome", columns="action", values=name)
    label_cells(axes, cells)
    axes.set(xlabel="Action", ylabel="Outcome")
    return axes.imshow(cells.to_numpy(float), vmin=0, vmax=1, interpolation="none")


def label_cells(axes: Axes, cells: pd.DataFrame, **slant: Any) -> None:
    """The names of a matrix's rows and columns, with no frame. `slant` is for the columns'."""
    axes.set_xticks(range(cells.shape[1]), cells.columns, **slant)
    axes.set_yticks(range(len(cells)), cells.index)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def over_truth(axes: Axes, truth: pd.Series, rows: pd.DataFrame, crowded: bool) -> None:
    """Each row's `mean` and interval over its true value, with the line where they are equal."""
    look: Any = {"color": BLUE, "alpha": 0.15, "lw": 0.8} if crowded else {"color": SKY, "lw": 1}
    axes.vlines(truth, rows["lower"], rows["upper"], **look)
    axes.plot(truth, rows["mean"], "o", color=BLUE, ms=2.2 if crowded else 3.5)
    middle = truth.mean()
    axes.axline((middle, middle), slope=1, color=GREY, lw=0.8, ls="-" if crowded else "--")


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, lw=0.6, zorder=0)


def _label(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level).replace("_", " ")
