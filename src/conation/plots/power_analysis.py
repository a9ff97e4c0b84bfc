"""Figures for planning a study. Each takes the rows of a table from `recover` or `power`."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from conation.neural.intervals import critical_t
from conation.plots.layout import panels, wrapped
from conation.plots.panels import label_cells, over_truth
from conation.plots.style import COLOURS, GREY, INK, MARKERS, WIDTH, new_figure, styled

_MOST_LABELLED = 12


@styled()
def recovery_figure(examples: pd.DataFrame, recovery: pd.DataFrame) -> Figure:
    """Estimates against the truth, for one design and model."""
    figure, grid = panels(len(recovery), 2.3)
    for axes, found in zip(grid, recovery.itertuples(), strict=True):
        own = examples[examples["parameter"] == found.parameter]
        over_truth(axes, own["true"], own, crowded=True)
        note = "" if np.isnan(found.correlation) else f"r = {found.correlation:.2f}, "
        title = f"{wrapped(found.parameter, 24)}\n{note}covers {found.coverage:.0%}"
        axes.set_title(title, fontsize=9, fontweight="normal")
    figure.supxlabel("True value (simulated)", fontsize=9)
    figure.supylabel("Estimate", fontsize=9)
    return figure


@styled()
def trade_off_figure(trade_offs: pd.DataFrame) -> Figure:
    """The correlations between errors, for one design and model."""
    matrix = trade_offs.pivot(index="other", columns="parameter", values="correlation")
    side = 2.2 + 0.45 * min(len(matrix), _MOST_LABELLED)
    figure = new_figure(side + 0.4, side - 0.4)
    _matrix(figure.add_subplot(), matrix, "RdBu_r", -1, "{:.2f}")
    return figure


@styled()
def confusion_figure(confusion: pd.DataFrame) -> Figure:
    """Which model wins, in whole studies and in individuals, for one design."""
    names = confusion["model"].unique()
    figure = new_figure(height=min(2.2 + 0.4 * len(names), 4.6))
    titles = {"share": "Whole studies", "individuals": "Individuals"}
    for axes, (column, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        matrix = confusion.pivot(index="model", columns="fitted", values=column).loc[names, names]
        _matrix(axes, matrix, "Blues", 0, "{:.0%}")
        axes.set(title=title, xlabel="Best-fitting model", ylabel="True model")
        axes.label_outer()
    return figure


@styled()
def power_figure(power: pd.DataFrame, target: float) -> Figure:
    """Power against the number of subjects, with a line for each design and length."""
    figure = new_figure()
    axes = figure.add_subplot()
    series = _series(power)
    # A little apart, or one interval would hide the others at its size.
    shifts = 0.008 * np.ptp(power["subjects"]) * (np.arange(len(series)) - (len(series) - 1) / 2)
    for (label, rows), shift, colour, marker in zip(series, shifts, cycle(COLOURS), cycle(MARKERS)):
        errors = [rows["power"] - rows["lower"], rows["upper"] - rows["power"]]
        axes.errorbar(
            rows["subjects"] + shift,
            rows["power"],
            errors,
            color=colour,
            marker=marker,
            label=label,
            elinewidth=0.8,
            capsize=2,
            clip_on=False,
        )
    for level, dashes in (target, "--"), (0.05, ":"):
        axes.axhline(level, color=GREY, linestyle=dashes, linewidth=0.8)
    axes.set(xlabel="Subjects in all", ylabel="Power (simulated)", ylim=(0, 1))
    if power["subjects"].nunique() <= _MOST_LABELLED:
        axes.set_xticks(power["subjects"].unique())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


@styled()
def reliability_figure(reliability: pd.DataFrame) -> Figure:
    """Each parameter's test-retest correlation, with a mark for each design and length."""
    names = pd.Index(reliability["parameter"].unique())
    series = _series(reliability)
    figure = new_figure(WIDTH, 0.9 + len(names) * min(0.2 + 0.08 * len(series), 0.8))
    axes = figure.add_subplot()
    for place, ((label, rows), colour, marker) in enumerate(
        zip(series, cycle(COLOURS), cycle(MARKERS))
    ):
        heights = names.get_indexer(rows["parameter"]) + 0.6 * ((place + 0.5) / len(series) - 0.5)
        errors = (critical_t(rows["replicates"] - rows["failed"]) * rows["se"]).fillna(0)
        axes.errorbar(
            rows["reliability"], heights, xerr=errors, fmt=marker, color=colour, label=label
        )
    axes.set_yticks(range(len(names)), names)
    axes.set(
        xlabel="Test-retest correlation (simulated)",
        xlim=(min(0, reliability["reliability"].min() - 0.05), 1.02),
        ylim=(len(names) - 0.5, -0.5),
    )
    axes.grid(axis="x")
    figure.legend(loc="outside right upper")
    return figure


def _series(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    groups = table.groupby(["design", "trials"], sort=False)
    # The name comes last, since a legend leaves out any label that starts with an underscore.
    return [(f"{trials} trials, {design}", rows) for (design, trials), rows in groups]


def _matrix(axes: Axes, matrix: pd.DataFrame, colours: str, lowest: float, form: str) -> None:
    axes.imshow(matrix.to_numpy(float), cmap=colours, vmin=lowest, vmax=1)
    label_cells(axes, matrix, rotation=30, ha="right", rotation_mode="anchor")
    for (row, column), value in np.ndenumerate(matrix.to_numpy(float)):
        if np.isfinite(value) and len(matrix) <= _MOST_LABELLED:
            colour = "white" if abs(value) > 0.6 else INK
            text = form.format(value).replace("-", "−")
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
