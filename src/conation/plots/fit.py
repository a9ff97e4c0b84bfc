"""The figures of a fit. Each takes one model's rows of its tables."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from conation.plots.layout import add_legend, panels, wrapped
from conation.plots.panels import over_truth
from conation.plots.style import BLUE, FAINT, GREY, INK, SKY, VERMILION, new_figure, styled

MOST_SUBJECTS = 150
_SKEWED = 10
"""A positive parameter that reaches this many times its median is drawn on a log scale."""

_KINDS = {"one step ahead": (BLUE, "o", -0.22), "free-running": (VERMILION, "s", 0.22)}


@styled()
def estimates(subjects: pd.DataFrame, group: pd.DataFrame) -> Figure:
    """For each parameter, the subjects in order of their estimates, over the typical subject's."""
    slope = group["term"] != "location"
    names = group["parameter"].mask(slope, group["parameter"] + ":" + group["term"])
    typical = group.assign(slope=slope).set_index(names)
    family = pd.factorize(subjects["parameter"].str.partition("[")[0])[0]
    by_parameter = subjects.iloc[family.argsort(kind="stable")].groupby("parameter", sort=False)
    figure, grid = panels(len(by_parameter), 1.7)
    for axes, (name, rows) in zip(grid, by_parameter, strict=True):
        ranks = np.unique(np.linspace(0, len(rows) - 1, MOST_SUBJECTS).round().astype(int))
        rows = rows.sort_values("mean").iloc[ranks]
        # A value in one sitting has no row of its own in the group's table.
        usual = typical.loc[name] if name in typical.index else {"slope": False}
        if name in typical.index:
            axes.axhspan(usual["lower"], usual["upper"], color=VERMILION, alpha=0.15, lw=0)
            axes.axhline(usual["mean"], color=VERMILION, lw=1)
        if usual["slope"] or str(name).partition("[")[0] == "kappa":
            axes.axhline(0 if usual["slope"] else 1, color=INK, lw=0.8, ls=":")
        few = len(rows) <= 40
        axes.plot(*_bars(ranks, rows["lower"], rows["upper"]), color=SKY, lw=1.2 if few else 0.6)
        axes.plot(ranks, rows["mean"], "o" if few else "-", color=BLUE, ms=3)
        axes.set(xticks=[], title=wrapped(name, 20))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        skewed = rows["lower"].min() > 0 and rows["upper"].max() > _SKEWED * rows["mean"].median()
        if skewed and not usual["slope"]:
            axes.set(yscale="log", ylabel="Log scale")
            axes.minorticks_off()
    figure.supxlabel("Subjects, in order of their estimates", fontsize="medium")
    return figure


@styled()
def comparison(evidence: pd.DataFrame) -> Figure:
    """Each subject's evidence under each model, less that under the first. Takes all models."""
    (best, first), *others = evidence.groupby("model", sort=False)["log_evidence"]
    figure = new_figure(height=0.9 + 0.5 * len(others))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, lw=0.8)
    for row, (_, values) in enumerate(others):
        gaps = values.to_numpy() - first.to_numpy()
        jitter = (np.arange(len(gaps)) * 0.618 % 1 - 0.5) * 0.6
        many = len(gaps) > 1000
        axes.plot(gaps, row + jitter, "o", color=BLUE, alpha=0.5, mew=0, rasterized=many)
        axes.plot([gaps.mean()] * 2, [row - 0.4, row + 0.4], color=VERMILION)
    axes.set_yticks(range(len(others)), [wrapped(name, 22) for name, _ in others])
    axes.set(ylim=(len(others) - 0.5, -0.5), xlabel=f"Log evidence, less that of {best}")
    return figure


@styled()
def checks(table: pd.DataFrame, response: str) -> Figure:
    """Each pattern as observed, beside the range that each kind of prediction accounts for."""
    patterns = table.groupby("pattern", sort=False)
    sizes = [rows["level"].nunique() + 0.5 for _, rows in patterns]
    figure = new_figure(height=0.8 + 0.2 * sum(sizes) + 0.5 * len(sizes))
    grid = figure.subplots(len(sizes), height_ratios=sizes, squeeze=False)[:, 0]
    for axes, (name, rows) in zip(grid, patterns, strict=True):
        _pattern(axes, rows)
        axes.set_title(wrapped(name, 60))
        # Left to its own scale, a gap too small to matter would fill a panel. Only the scatter,
        # which is no mean response, lacks a prediction one step ahead.
        if rows["kind"].nunique() < len(_KINDS):
            axes.set_xlim(0, 1.1 * axes.get_xlim()[1])
        elif axes is not grid[0]:
            axes.sharex(grid[0])
            axes.autoscale(axis="x")
    mean = f"Mean {response} (for counts, the rate)"
    grid[-1].set_xlabel("Share of choices" if response == "action" else mean)
    handles = {"observed": Line2D([], [], color=INK, marker="|", ms=11, mew=2, ls="")}
    for kind, (colour, marker, _) in _KINDS.items():
        handles[kind] = Line2D([], [], color=colour, marker=marker)
    add_legend(figure, handles)
    return figure


def _pattern(axes: Axes, rows: pd.DataFrame) -> None:
    place, levels = pd.factorize(rows["level"])
    for kind, (colour, marker, offset) in _KINDS.items():
        own = rows[rows["kind"] == kind]
        y = place[rows["kind"] == kind] + offset
        axes.plot(*_bars(y, own["lower"], own["upper"])[::-1], color=colour, lw=1.2)
        axes.plot(own["predicted"], y, marker, color=colour, ms=3.5)
    first = ~rows["level"].duplicated()
    axes.plot(rows.loc[first, "observed"], place[first], "|", color=INK, ms=11, mew=2)
    missed = set(rows.loc[rows["missed"], "level"])
    labels = [("✗ " if level in missed else "") + wrapped(level, 40) for level in levels]
    axes.set_yticks(range(len(levels)), labels)
    axes.set_ylim(len(levels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color=FAINT)


def _bars(at: np.ndarray, lower: pd.Series, upper: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Intervals as one broken line, which is far smaller in SVG than a line for each."""
    return np.repeat(at, 3), np.column_stack([lower, upper, np.full(len(at), np.nan)]).ravel()


@styled()
def against_truth(table: pd.DataFrame) -> Figure:
    """Estimates over the values that were simulated: a subjects table with a `truth` column."""
    by_parameter = table.groupby("parameter", sort=False)
    figure, grid = panels(len(by_parameter), 2.2)
    for axes, (name, rows) in zip(grid, by_parameter, strict=True):
        over_truth(axes, rows["truth"], rows, crowded=False)
        axes.set(title=wrapped(name, 20), xlabel="True value")
        axes.locator_params(nbins=4)
    figure.supylabel("Estimate", fontsize="medium")
    return figure
