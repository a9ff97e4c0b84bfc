"""The figure of what each state does to the response to each cue."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from conation.plots.layout import add_legend, wrapped
from conation.plots.style import BLUE, FAINT, GREY, INK, ORANGE, VERMILION, new_figure, styled

_MOST_ROWS = 40
_PARTS = {"general": ORANGE, "specific": VERMILION, "cannot be told apart": GREY}


@styled()
def changes(table: pd.DataFrame, confounded: Collection[str]) -> Figure:
    """One model's rows of changes.csv. In the `confounded` states, both parts are one bar."""
    table = table.loc[table["subjects"].nlargest(_MOST_ROWS).index.sort_values()]
    cues = table["cue"] + (" → " + table["outcome"]).fillna("")
    table = table.assign(cue=cues, block=pd.factorize(cues)[0]).sort_values("block", kind="stable")
    y = np.arange(len(table)) + 0.5 * table["block"].to_numpy()
    figure = new_figure(height=1.1 + 0.3 * (y[-1] + 1))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    left.errorbar(table["observed"], y - 0.15, xerr=table["se"], fmt="o", color=INK, lw=1.2)
    left.plot(table["predicted"], y + 0.15, "s", color=BLUE)
    handles: dict[str, Artist] = {
        "data": Line2D([], [], color=INK, marker="o"),
        "model": Line2D([], [], color=BLUE, marker="s", ls=""),
    }
    joined = table["state"].isin(list(confounded))
    sizes = (
        table["general"] * ~joined,
        table["specific"] * ~joined,
        table.eval("general + specific") * joined,
    )
    for (name, colour), size, offset in zip(_PARTS.items(), sizes, (-0.2, 0.2, 0), strict=True):
        if size.any():
            hatch = "////" * (name == "specific")
            right.barh(y + offset, size, 0.38, color=colour, hatch=hatch, edgecolor="white", lw=0)
            handles[name] = Patch(facecolor=colour, hatch=hatch, edgecolor="white")
    right.axvline(0, color=INK, lw=0.8)
    for line in y[1:][np.diff(table["block"]) > 0] - 0.75:
        for axes in left, right:
            axes.axhline(line, color=FAINT, lw=0.8)
    labels = table["cue"] + ", " + table["state"]
    left.set_yticks(y, [wrapped(label, 40) for label in labels])
    left.set(ylim=(y[-1] + 0.7, -0.7), xlabel="Response")
    right.set_xlabel("Change from the state")
    right.use_sticky_edges = False
    for axes in left, right:
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=4)
    add_legend(figure, handles)
    return figure
