"""Figures of effects, correlations and percentiles."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from conation.plots.layout import add_legend, wrapped
from conation.plots.style import BLUE, FAINT, GREEN, GREY, INK, VERMILION, new_figure, styled

_LOOKS = ((BLUE, "o"), (VERMILION, "s"), (GREEN, "^"))


@styled()
def effect(
    contrasts: Mapping[str, pd.DataFrame], people: pd.DataFrame | None, scale: str
) -> Figure:
    """One effect's contrasts under each assumption, beside the subjects where they can show it.

    Each table of `contrasts` has a `label`. `people` has `x`, `mean` and `careless`, and the names
    of its axes in `attrs`.
    """
    labels = next(iter(contrasts.values()))["label"]
    figure = new_figure(height=max(2.6, 1 + 0.3 * len(labels) * len(contrasts) ** 0.5))
    *left, right = figure.subplots(1, 1 if people is None else 2, squeeze=False)[0]
    handles = {}
    for index, (name, rows) in enumerate(contrasts.items()):
        colour, marker = _LOOKS[index]
        y = pd.Index(labels).get_indexer(rows["label"]) + 0.22 * (index - (len(contrasts) - 1) / 2)
        _intervals(right, y, rows, colour, marker)
        handles[name] = Line2D([], [], color=colour, marker=marker)
    _label_rows(right, labels, "Effect" + f" on the {scale} scale" * (scale != "identity"))
    right.axvline(0, color=INK, lw=0.8, ls=":")
    if people is not None:
        _people(left[0], people)
        if people["careless"].any():
            handles["a careless subject"] = Line2D([], [], color=GREY, marker="x", ls="")
    if len(handles) > 1:
        add_legend(figure, handles)
    return figure


def _people(axes: Axes, people: pd.DataFrame) -> None:
    x = people["x"]
    if not pd.api.types.is_numeric_dtype(x):
        codes, levels = pd.factorize(x, sort=True)
        x = pd.Series(codes + (np.arange(len(x)) * 0.618 % 1 - 0.5) * 0.45, x.index)
        axes.set_xticks(range(len(levels)), [wrapped(level, 12) for level in levels])
        axes.set_xlim(-0.6, len(levels) - 0.4)
    careless = people["careless"]
    many = len(people) > 1000
    axes.plot(
        x[~careless],
        people["mean"][~careless],
        "o",
        color=INK,
        alpha=0.5,
        mew=0,
        ms=3.5,
        rasterized=many,
    )
    axes.plot(x[careless], people["mean"][careless], "x", color=GREY)
    axes.set(xlabel=wrapped(people.attrs["x"], 40), ylabel=wrapped(people.attrs["y"], 30))


@styled()
def correlations(table: pd.DataFrame, name: str) -> Figure:
    """Each row's `mean` and interval, under its `label`."""
    figure = new_figure(height=0.8 + 0.24 * len(table))
    axes = figure.subplots()
    _intervals(axes, np.arange(len(table)), table, BLUE, "o")
    _label_rows(axes, table["label"], name, 70)
    axes.axvline(0, color=INK, lw=0.8, ls=":")
    axes.set_xlim(-1, 1)
    return figure


@styled()
def percentiles(subjects: pd.DataFrame) -> Figure:
    """Where subjects lie in the cohort's population. One subject alone is drawn with intervals."""
    place, names = pd.factorize(subjects["parameter"])
    figure = new_figure(height=0.9 + 0.34 * len(names))
    axes = figure.subplots()
    axes.axvspan(25, 75, color=FAINT, alpha=0.5, lw=0)
    rows = subjects.filter(like="percentile").set_axis(["mean", "lower", "upper"], axis=1)
    if len(subjects) == len(names):
        _intervals(axes, place, rows, BLUE, "o")
    else:
        jitter = (pd.factorize(subjects["subject"])[0] * 0.618 % 1 - 0.5) * 0.5
        many = len(subjects) > 5000
        axes.plot(rows["mean"], place + jitter, "o", color=BLUE, alpha=0.6, mew=0, rasterized=many)
    _label_rows(axes, pd.Series(names), "Percentile in the cohort's population")
    axes.set_xlim(-1, 101)
    return figure


def _intervals(axes: Axes, y: np.ndarray, rows: pd.DataFrame, colour: str, marker: str) -> None:
    axes.hlines(y, rows["lower"], rows["upper"], color=colour, lw=1.4)
    axes.plot(rows["mean"], y, marker, color=colour)


def _label_rows(axes: Axes, labels: pd.Series, name: str, width: int = 24) -> None:
    axes.set_yticks(range(len(labels)), [wrapped(label, width) for label in labels])
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel=name)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
