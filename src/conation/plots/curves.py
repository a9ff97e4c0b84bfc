"""Means side by side: a column of panels for each model, and a line for each series."""

from collections.abc import Collection, Mapping
from itertools import cycle
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from conation.plots.layout import add_legend, wrapped
from conation.plots.style import FAINT, GREY, WIDTH, colours_for, markers_for, new_figure, styled

Stretches = Mapping[str, tuple[float, float]]

_MARKS_ACROSS = 9
# Series often coincide, and a dashed one lets the one beneath it show.
_DASHES = ("-", (0, (3, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)))


@styled()
def side_by_side(
    means: pd.DataFrame,
    xlabel: str,
    ylabel: str = "",
    *,
    stretches: Stretches = MappingProxyType({}),
    shares: Collection[str] = (),
) -> Figure:
    """Lines over a numeric `x`, or points over labels.

    Args:
        means: Has `model`, `row`, `series`, `x` and `y`. Lines break between values of `piece`,
            if it has that too.
        ylabel: What all rows show, on one scale. Without it, each `row` names its own measure.
        stretches: Named ranges of `x`, such as phases.
        shares: Rows whose scale takes in 0 and 1, so that a wobble cannot look like a trend.
    """
    models, rows = (list(means[name].unique()) for name in ("model", "row"))
    colours = colours_for(means["series"])
    markers = markers_for(means["series"])
    dashes = dict(zip(colours, cycle(_DASHES)))
    width = max(WIDTH, 1.9 * len(models)) if len(models) > 1 else 5.2
    figure = new_figure(width, 1.1 + max(2.2, 1.6 * len(rows)))
    grid = figure.subplots(
        len(rows), len(models), sharex=True, sharey="all" if ylabel else "row", squeeze=False
    )
    labels = None if pd.api.types.is_numeric_dtype(means["x"]) else pd.Index(means["x"].unique())
    if labels is not None:
        dodge = (pd.factorize(means["series"])[0] + 0.5) / len(colours) - 0.5
        means = means.assign(x=labels.get_indexer(means["x"]) + 0.6 * dodge)
    keys = ["row", "model", "series", *(["piece"] if "piece" in means else [])]
    for (row, model, series, *_), line in means.groupby(keys, sort=False):
        look: dict[str, Any] = {"color": colours[series], "marker": markers[series]}
        if labels is None:
            line = line.sort_values("x")
            marks = 1 + int(_MARKS_ACROSS * np.ptp(line["x"]) / (np.ptp(means["x"]) or 1))
            look |= {"markevery": -(-len(line) // marks), "ms": 3, "ls": dashes[series]}
        else:
            look |= {"ls": "", "ms": 6}
        grid[rows.index(row), models.index(model)].plot(line["x"], line["y"], **look)
    for axes, model in zip(grid[0], models, strict=True):
        axes.set_title(wrapped(model, 20), pad=14 if stretches else 6)
    for axes, row in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(wrapped(row, 20))
        if row in shares:
            axes.update_datalim([(0, 0), (0, 1)], updatex=False)
            axes.autoscale()
    for axes in grid[-1]:
        axes.set_xlabel(xlabel)
        if labels is not None:
            _label_points(axes, labels, slanted=len(models) * sum(map(len, labels)) > 45)
    for index, axes in enumerate(grid.flat):
        axes.grid(axis="y")
        if not axes.lines:
            axes.text(0.5, 0.5, "none", color=GREY, ha="center", transform=axes.transAxes)
        _mark_stretches(axes, stretches, named=index < len(models), room=60 // len(models))
    if ylabel:
        figure.supylabel(ylabel, fontsize="medium")
    if len(colours) > 1:
        lines = dashes if labels is None else dict.fromkeys(colours, "")
        add_legend(
            figure,
            {n: Line2D([], [], color=colours[n], marker=markers[n], ls=lines[n]) for n in lines},
        )
    return figure


def _label_points(axes: Axes, labels: pd.Index, slanted: bool) -> None:
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(labels)), [wrapped(label, 24) for label in labels], **slant)
    axes.set_xlim(-0.5, len(labels) - 0.5)


def _mark_stretches(axes: Axes, stretches: Stretches, named: bool, room: int) -> None:
    """`room` is about how many letters fit across the panel. A name that would not is a number."""
    whole = max((stop for _, stop in stretches.values()), default=1)
    for index, (name, (start, stop)) in enumerate(stretches.items()):
        if index % 2:
            axes.axvspan(start, stop, color=FAINT, alpha=0.45, lw=0)
        if named:
            text = name if len(name) <= 1.3 * room * (stop - start) / whole else str(index + 1)
            place: Any = {"ha": "center", "va": "bottom", "transform": axes.get_xaxis_transform()}
            axes.text((start + stop) / 2, 1.01, text, color=GREY, size=7.5, **place)
