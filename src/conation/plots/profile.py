"""Figures of a profile analysis, drawn from its tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Arc, Circle, Ellipse, Wedge

from conation.neural.geometry import LABELS, RESPONSES, SECTORS
from conation.plots.layout import add_legend, wrapped
from conation.plots.style import FAINT, GREY, colours_for, markers_for, new_figure, styled

_TITLES = {
    window: label.removeprefix("the ").replace("reward", "Reward")
    for window, label in LABELS.items()
}
_WEIGHTINGS = {"baseline": "Over baseline", "hertz": "In hertz", "unit": "Unit vectors"}
_SHADES = ("#f6f8fa", "#fdf6e3", "#e9edf1")
# Beyond this many marks, a bitmap keeps the page small.
_MOST_MARKS = 2000


@styled()
def population_figure(
    population: pd.DataFrame, weightings: tuple[str, ...] = ("baseline",)
) -> Figure:
    """The polar plot of population arrows, one panel for each weighting."""
    figure = new_figure(4.5, 4.8) if len(weightings) == 1 else new_figure(height=4.0)
    panels = figure.subplots(1, len(weightings), squeeze=False)[0]
    for axes, weighting in zip(panels, weightings, strict=True):
        draw_population(axes, population, weighting)
        if len(weightings) > 1:
            axes.set_title(_WEIGHTINGS[weighting], loc="center")
    _legend(figure, population["condition"])
    return figure


@styled()
def draw_population(axes: Axes, population: pd.DataFrame, weighting: str = "baseline") -> None:
    """On ordinary axes: each condition's arrow, 95% region and, on the rim, interval of angle."""
    rows = population[population["weighting"] == weighting]
    colours = colours_for(rows["condition"])
    markers = markers_for(rows["condition"])
    # A region from few animals can be vast, and must not shrink the arrows to nothing.
    reach = rows["length"] + rows["region_major"].fillna(0).clip(upper=rows["length"].max() * 0.6)
    radius = _round_up(reach.max() * 1.03)
    disc = _draw_plane(axes, radius, " Hz" if weighting == "hertz" else "")
    for place, row in enumerate(rows.dropna(subset="angle").itertuples()):
        colour = colours[row.condition]
        tip = _point(row.length, row.angle)
        arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tip, (0, 0), arrowprops=arrow, zorder=4)
        if np.isfinite(row.region_major):
            size = 2 * row.region_major, 2 * row.region_minor
            # Filled, regions that cover the whole disc would hide its sectors.
            fill = (colour, 0.12 if row.region_major < radius else 0)
            region = Ellipse(tip, *size, angle=row.region_tilt, fc=fill, ec=colour, lw=0.6)
            axes.add_patch(region).set_clip_path(disc)
        rim = radius * (1.03 + 0.12 * (place + 0.5) / len(rows))
        axes.plot(*_point(rim, row.angle), marker=markers[row.condition], color=colour, ms=4)
        if np.isfinite(row.lower):
            ends = {"theta1": row.lower, "theta2": min(row.upper, row.lower + 359.9)}
            axes.add_patch(Arc((0, 0), 2 * rim, 2 * rim, **ends, color=colour, lw=1.3))


@styled()
def units_figure(units: pd.DataFrame, conditions: list[str]) -> Figure:
    """Every unit's vector, one panel a condition. Those that code nothing are hollow."""
    columns = min(len(conditions), 2)
    lines = -(-len(conditions) // columns)
    figure = new_figure(4.5, 4.4) if columns == 1 else new_figure(height=3.6 * lines)
    radius = _round_up(units["length"].quantile(0.95))
    colours = colours_for(conditions)
    for place, condition in enumerate(conditions, 1):
        axes = figure.add_subplot(lines, columns, place)
        _draw_plane(axes, radius, "")
        own = units[units["condition"] == condition].dropna(subset="angle")
        x, y = _point(own["length"].clip(upper=radius), own["angle"])
        coded = (own["coding"] != "none").to_numpy()
        marks: dict[str, Any] = {"s": 12, "lw": 0.6, "rasterized": len(units) > _MOST_MARKS}
        axes.scatter(x[~coded], y[~coded], fc="none", ec=GREY, alpha=0.7, **marks)
        axes.scatter(x[coded], y[coded], fc=colours[condition], ec="none", alpha=0.8, **marks)
        if columns > 1:
            axes.set_title(wrapped(condition, 32), loc="center")
    return figure


@styled()
def responses_figure(responses: pd.DataFrame) -> Figure:
    """The signed responses to the three events, by condition, with 95% intervals."""
    figure = new_figure(4.5, 3.2)
    axes = figure.subplots()
    axes.axhline(0, color=GREY, lw=0.8)
    colours = colours_for(responses["condition"])
    markers = markers_for(responses["condition"])
    for place, (condition, rows) in enumerate(responses.groupby("condition", sort=False)):
        x = np.arange(len(rows)) + 0.5 * ((place + 0.5) / len(colours) - 0.5)
        axes.vlines(x, rows["lower"], rows["upper"], color=colours[condition], lw=1.2)
        axes.plot(x, rows["response"], markers[condition], color=colours[condition], ms=5.5)
    axes.set_xticks(
        range(3), [f"{_TITLES[w]} ({s})" for w, s in zip(RESPONSES, "xyz", strict=True)]
    )
    axes.set(xlim=(-0.5, 2.5), ylabel="Rate / baseline − 1")
    _legend(figure, responses["condition"])
    return figure


@styled()
def histograms_figure(histograms: pd.DataFrame, conditions: list[str]) -> Figure:
    """Mean firing about each event, with the counting window shaded."""
    figure = new_figure(height=2.9)
    colours = colours_for(conditions)
    markers = markers_for(conditions)
    for axes, window in zip(figure.subplots(1, 3, sharey=True), RESPONSES, strict=True):
        rows = histograms[histograms["window"] == window]
        inside = rows.loc[rows["counted"], "time"]
        half = np.diff(np.unique(rows["time"]))[0] / 2
        axes.axvspan(inside.min() - half, inside.max() + half, color=FAINT, alpha=0.5, lw=0)
        axes.axvline(0, color=GREY, lw=0.6)
        for condition, own in rows.groupby("condition"):
            style = {"color": colours[condition], "marker": markers[condition], "markevery": 5}
            axes.plot(own["time"], own["rate"], lw=1.2, ms=3.5, **style)
        axes.set(title=_TITLES[window], xlabel="Time from event (s)")
    figure.axes[0].set(ylabel="Mean rate (Hz)", ylim=(0, None))
    _legend(figure, pd.Series(conditions))
    return figure


def _point(length: Any, degrees: Any) -> tuple[Any, Any]:
    return length * np.cos(np.radians(degrees)), length * np.sin(np.radians(degrees))


def _round_up(length: float) -> float:
    if not length > 0:
        return 1.0
    steps = np.array([1, 1.2, 1.4, 1.6, 2, 2.4, 3, 3.6, 4, 5, 6, 7, 8, 10]) * 10 ** np.floor(
        np.log10(length)
    )
    return float(steps[steps >= length * (1 - 1e-9)][0])


def _draw_plane(axes: Axes, radius: float, unit: str) -> Circle:
    """The three sectors. The axes are not polar, so that regions stay true ellipses."""
    for (name, (start, stop)), window, shade in zip(
        SECTORS.items(), RESPONSES, _SHADES, strict=True
    ):
        axes.add_patch(Wedge((0, 0), radius, start, stop, fc=shade, ec=GREY, lw=0.6))
        middle = (start + stop) / 2
        axes.text(
            *_point(radius * 1.25, middle),
            f"{name.capitalize()} ({_TITLES[window]})",
            rotation=middle + 90 if middle > 180 else middle - 90,
            ha="center",
            va="center",
            weight="bold",
        )
        edge = _point(radius * 1.27, start)
        axes.text(*edge, f"{start % 360}°", ha="center", va="center", color=GREY, size=8)
    axes.add_patch(Circle((0, 0), radius / 2, fill=False, ec=GREY, lw=0.5, ls=":"))
    for length in (radius / 2, radius):
        offset: dict[str, Any] = {"xytext": (2, 2), "textcoords": "offset points"}
        axes.annotate(f"{length:g}{unit}", (-length, 0), color=GREY, size=7, **offset)
    limit = 1.45 * radius
    axes.set(xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal")
    axes.set_axis_off()
    return Circle((0, 0), radius, transform=axes.transData)


def _legend(figure: Figure, conditions: pd.Series) -> None:
    colours = colours_for(conditions)
    markers = markers_for(conditions)
    if len(colours) > 1:
        handles = {c: Line2D([], [], color=colours[c], marker=markers[c]) for c in colours}
        add_legend(figure, handles, "lower")
