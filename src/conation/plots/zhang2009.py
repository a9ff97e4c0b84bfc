"""The figures of Zhang et al. (2009), drawn from the tables of their reproduction."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from conation.plots.layout import legend_below
from conation.plots.panels import bars, lines, zero_line
from conation.plots.profile import draw_population
from conation.plots.style import BLUE, FAINT, GREY, INK, VERMILION, new_figure, styled


@styled()
def figure_1(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=6.6)
    panels = table.groupby(["cue", "form"], sort=False)
    for row, cue in zip(
        figure.subplots(2, 2, sharex=True), ("appetitive", "aversive"), strict=True
    ):
        for axes, form in zip(row, ("multiplicative", "additive"), strict=True):
            _draw_shifts(axes, panels.get_group((cue, form)))
            axes.set(title=f"{form.capitalize()}, {cue}", xlim=(-0.4, 14.5), xticks=range(0, 11, 2))
        row[0].set_ylabel("Wanting")
    figure.supxlabel("Trial; the state changes after the tenth", size=9)
    return figure


def _draw_shifts(axes: Axes, rows: pd.DataFrame) -> None:
    learning = rows[rows["time"] <= 10]
    shifts = rows[rows["time"] > 10].sort_values("wanting")
    axes.hlines(0, 0, 11.6, color=GREY, lw=0.6)
    axes.plot(learning["time"], learning["wanting"], "o-", color=INK, ms=3)
    # Labels are moved apart, outwards from the lowest, where two values of κ nearly coincide.
    spacing = 0.05 * (rows["wanting"].max() - min(rows["wanting"].min(), 0))
    height = -1e9
    for shift in shifts.itertuples():
        colour = VERMILION if shift.kappa > 1 else BLUE if shift.kappa < 1 else GREY
        arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1, "shrinkA": 0, "shrinkB": 0}
        tip = (shift.time + 0.6, shift.wanting)
        axes.annotate("", tip, (10, learning["wanting"].iloc[-1]), arrowprops=arrow)
        height = max(shift.wanting, height + spacing)
        axes.update_datalim([tip, (tip[0], height)])
        axes.text(tip[0] + 0.2, height, f"κ = {shift.kappa:g}", va="center", size=8, color=colour)
    axes.autoscale_view()


@styled()
def rank_order(table: pd.DataFrame) -> Figure:
    figure = new_figure(4.5)
    axes = figure.subplots()
    bars(axes, table, "reading", "wanting", "cue")
    axes.set_ylabel("Wanting")
    legend_below(axes, "Cue for a salt solution that is")
    return figure


@styled()
def equation_4(table: pd.DataFrame) -> Figure:
    figure = new_figure(4.5)
    axes = figure.subplots()
    lines(axes, table, "delay", "quasi_hyperbolic", "kappa", marker="", label=None, lw=1)
    lines(axes, table, "delay", "wanting", "kappa", ls="")
    axes.set(xlabel="Steps before the reward's own cue", ylabel="Wanting", ylim=(0, None))
    axes.legend(title="κ")
    return figure


def _draw_phases(axes: Axes, table: pd.DataFrame, y: str, by: str) -> None:
    """A signal over the presentations of every phase in turn, with the new state shaded."""
    start = 0
    for phase, rows in table.groupby("phase", sort=False):
        length = rows["presentation"].max()
        placed = rows.assign(place=start + rows["presentation"])
        lines(axes, placed, "place", y, by, ms=2.5, lw=1)
        if start:
            axes.axvspan(start + 0.6, start + length + 0.4, color=FAINT, alpha=0.45, lw=0)
        middle = start + length / 2 + 0.5
        above = axes.get_xaxis_transform()
        axes.text(middle, 0.98, phase, transform=above, ha="center", va="top", color=GREY, size=8)
        start += length
    zero_line(axes)
    axes.margins(0.02, 0.12)
    axes.set_xlabel("Presentation")


@styled()
def by_model(table: pd.DataFrame) -> Figure:
    """Each cue's wanting through an experiment, in a panel for each model."""
    figure = new_figure()
    models = table.groupby("model", sort=False)
    for axes, (model, rows) in zip(
        figure.subplots(1, len(models), sharey=True), models, strict=True
    ):
        ordered = rows.sort_values("cue", ascending=False, kind="stable")
        _draw_phases(axes, ordered, "wanting", "cue")
        axes.set_title(model)
    figure.axes[0].set_ylabel("Wanting")
    legend_below(figure.axes[0])
    return figure


@styled()
def figure_3(population: pd.DataFrame, signals: pd.DataFrame) -> Figure:
    figure = new_figure(height=4.0)
    left, right = figure.subplots(1, 2, width_ratios=[2, 3])
    first = signals.query("phase == 'test' and presentation == 1").set_index(["cue", "group"])
    events = {
        "CS1\nwanting": first.loc["CS1", "wanting"],
        "CS2\nwanting": first.loc["CS2", "wanting"],
        "Reward\nliking": first.loc["CS2", "liking"],
    }
    heights = pd.concat(events, names=["event"]).rename("signal").reset_index()
    bars(left, heights, "event", "signal", "group")
    left.set(title="(A) First test trial", ylabel="Signal")
    draw_population(right, population)
    right.set_title("(B) Simulated units")
    legend_below(left)
    return figure


@styled()
def irrational_wanting(table: pd.DataFrame) -> Figure:
    figure = new_figure(4.5)
    axes = figure.subplots()
    signals = table.rename(columns={"value": "predicted value"}).melt(
        ["phase", "presentation"], ["liking", "predicted value", "wanting"], "signal", "level"
    )
    _draw_phases(axes, signals, "level", "signal")
    axes.set_ylabel("Signal at CS2 and its reward")
    legend_below(axes)
    return figure


@styled()
def figure_4(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    table = table.query("state != 'sensitised'").sort_values(
        ["state", "time"], ascending=[False, True]
    )
    cues = {"CSplus": "CS+", "CSminus": "CS−"}
    for axes, (cue, title) in zip(figure.subplots(1, 2, sharey=True), cues.items(), strict=True):
        rows = table[table["trial_cue"] == cue].eval("middle = time + 5")
        axes.axvspan(0, 30, color=FAINT, alpha=0.45, lw=0)
        lines(axes, rows, "middle", "response", "state")
        axes.set(title=title, xlabel="Time from the cue's onset (s)", xticks=range(-30, 61, 30))
    figure.axes[0].set(ylabel="Lever presses in 10 s", ylim=(0, None))
    legend_below(figure.axes[0])
    return figure


@styled()
def rivals(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    models = table.groupby("model", sort=False)
    times = {"training": "learned", "test": "new\nstate", "retest": "after\nre-tasting"}
    for axes, (model, rows) in zip(
        figure.subplots(1, len(models), sharey=True), models, strict=True
    ):
        last = rows[rows["cue"].isin(["far", "near"]) & rows["phase"].isin(list(times))]
        last = last.groupby(["phase", "cue"], sort=False, as_index=False)["wanting"].last()
        bars(axes, last.replace({"phase": times}), "phase", "wanting", "cue")
        axes.set_title(model)
    figure.axes[0].set_ylabel("Wanting")
    legend_below(figure.axes[0], "Cue for food")
    return figure
