"""The kinds of panel that the reproductions are drawn with, each from a long table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from conation.plots.style import GREY, INK, colours_for, markers_for


def lines(axes: Axes, table: pd.DataFrame, x: str, y: str, by: str, **style: Any) -> None:
    """A line for each level of `by`, with bars for any `standard_error`."""
    colours, markers = colours_for(table[by]), markers_for(table[by])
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
    places, width = np.arange(len(heights)), 0.8 / heights.shape[1]
    fills = fills or list(colours_for(heights.columns).values())
    for index, (level, column) in enumerate(heights.items()):
        middles = places - 0.4 + width * (index + 0.5)
        axes.bar(middles, column, width, fc=fills[index], ec=INK, lw=0.4, label=_label(level))
    axes.set_xticks(places, [_label(level) for level in heights.index])
    zero_line(axes)


def matrix(axes: Axes, table: pd.DataFrame, name: str) -> AxesImage:
    """Probabilities of outcomes, a column for each action."""
    cells = table.pivot(index="outcome", columns="action", values=name)
    axes.set_xticks(range(cells.shape[1]), cells.columns)
    axes.set_yticks(range(len(cells)), cells.index)
    axes.set(xlabel="Action", ylabel="Outcome")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes.imshow(cells.to_numpy(float), vmin=0, vmax=1, interpolation="none")


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, lw=0.6, zorder=0)


def legend_below(axes: Axes, title: str | None = None) -> None:
    """One legend for the whole figure, from the labels on these axes."""
    named = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.figure.legend(
        named.values(), named, loc="outside lower center", ncols=len(named), title=title
    )


def _label(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level).replace("_", " ")
