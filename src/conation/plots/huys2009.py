"""The figures of Huys & Dayan (2009), drawn from the tables of their reproduction."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from conation.plots.layout import legend_below
from conation.plots.panels import bars, lines, matrix, zero_line
from conation.plots.style import BLUE, FAINT, GREY, VERMILION, new_figure, styled

_GREYS = ("white", "#c4c9cf", "#8c939b", "#4d545c")
_UPDATES = {"between": "The article's rule", "always": "Full Bayes"}
_MEASURES = {
    "A": ("entropy", "entropy"),
    "B": ("achievable_outcomes", "fraction"),
    "C": ("chi", "χ"),
}


@styled()
def figure_1(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=6.4)
    grid = figure.subplots(3, 3)
    for row, (panel, own) in zip(grid, table.groupby("panel"), strict=True):
        column, symbol = _MEASURES[str(panel)]
        for axes, (name, rows) in zip(row, own.groupby("environment", sort=False), strict=False):
            image = matrix(axes, rows, "probability")
            title = f"({panel}) {name}\n{symbol} = {rows[column].iloc[0]:.2f}"
            axes.set_title(title, size=9)
    grid[0, 2].set_axis_off()
    figure.colorbar(image, cax=grid[0, 2].inset_axes((0.1, 0, 0.08, 1)), label="Probability")
    return figure


@styled()
def figure_2(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    titles = {"none": "(A) No generalisation", "full": "(B) Full generalisation"}
    for axes, (kind, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        lines(axes, table[table["generalisation"] == kind], "chi", "probability", "environment")
        axes.set(title=title, xlabel="χ")
    figure.axes[0].set_ylabel("Posterior probability")
    legend_below(figure.axes[0], "Environment")
    return figure


@styled()
def figure_3(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=5.2)
    panels = {
        "(A) Predictions": ("outcome", "control", "Probability"),
        "(B) Immediate reward": ("button", "control", "Q at depth 1"),
        "(C) Exploration bonus": ("depth", "control", "Q(unknown) − Q(known)"),
        "(D) The worth of control": ("depth", "button", "Q(high) − Q(low)"),
    }
    for axes, (title, (x, by, y)) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        bars(
            axes, table[table["panel"] == title[1]], x, "value", by, _GREYS[1::2] * (by == "button")
        )
        axes.set(title=title, xlabel=x.capitalize(), ylabel=y)
        if title[1] != "B":
            axes.legend(title=by.capitalize(), loc="upper left")
    return figure


@styled()
def figure_4(table: pd.DataFrame) -> Figure:
    figure = new_figure(4.5)
    axes = figure.subplots()
    lines(axes, table, "world", "reward", "prior")
    axes.set(xlabel="Control in the environment", ylabel="Mean reward a choice")
    axes.legend(title="Assumed control")
    return figure


@styled()
def figure_5(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=5.6)
    cells = table.groupby(["size", "observations"])
    grid = figure.subplots(5, 4, sharex=True, sharey=True)
    for axes, ((size, observations), rows) in zip(grid.flat, cells, strict=True):
        axes.bar(rows["action"].astype(int), rows["share"], color=[VERMILION] + [GREY] * 4)
        axes.set(xticks=range(1, 6), ylim=(0, 1), xlabel="Action", ylabel=f"|M| = {size}")
        axes.set_title(f"{observations} observations" * int(size == 1), loc="center", size=9)
        axes.label_outer()
    figure.supylabel("Share of first choices", size=9)
    return figure


@styled()
def figure_6(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=4.6)
    cells = table.groupby(["sigma", "panel"])
    for axes, ((sigma, panel), rows) in zip(figure.subplots(2, 3).flat, cells, strict=True):
        image = matrix(axes, rows, "probability")
        axes.set_title(f"({panel}) χ = {rows['chi'].iloc[0]:g}, σ = {sigma:g}", size=9)
        for row in rows.query("action == outcome").itertuples():
            place = row.action - 1
            ink = "black" if row.probability > 0.55 else "white"
            label = f"{row.probability:.2f}".removeprefix("0")
            axes.text(place, place, label, ha="center", va="center", size=7, color=ink)
    figure.colorbar(image, ax=figure.axes, label="Predicted probability", shrink=0.6, aspect=25)
    return figure


def _draw_test(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    """Each group's course through a test, with chance dotted."""
    axes.axhline(0.25, color=GREY, lw=0.8, ls=":")
    lines(axes, rows, "choice", "success", "group")
    axes.set(title=title, xlabel="Test choice", ylabel="Rate of escape", ylim=(0, 1))
    axes.set_xticks(rows["choice"].unique())


@styled()
def figure_7(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    ours, theirs = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    _draw_test(ours, table.query("spectator > 0"), "(A) With the spectator hypothesis")
    _draw_test(theirs, table.query("spectator == 0"), "(B) The article's prior")
    theirs.label_outer()
    legend_below(ours)
    return figure


@styled()
def figure_8(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=8.4)
    shown = table[table["update"] != "always"]
    axes = dict(zip("ABCDEFGH", figure.subplots(4, 2).flat, strict=True))
    rows = dict(list(shown.groupby("panel")))
    for (belief, prediction, policy), colour in [("ACG", BLUE), ("BDH", VERMILION)]:  # type: ignore[str-unpack]
        after = f"after {rows[belief]['training'].iloc[0]} shock"
        axes[belief].fill_between(rows[belief]["chi"], rows[belief]["value"], color=colour, lw=0)
        axes[belief].set(title=f"({belief}) Belief {after}", xlabel="χ", ylabel="Probability")
        axes[belief].set(xlim=(0, 1), ylim=(0, None))
        image = matrix(axes[prediction], rows[prediction], "value")
        axes[prediction].set_title(f"({prediction}) Predictions")
        figure.colorbar(image, cax=axes[prediction].inset_axes((1.08, 0, 0.07, 1)))
        bars(axes[policy], rows[policy], "shock", "value", "action", _GREYS)
        axes[policy].set(title=f"({policy}) Choices {after}", ylim=(0, 1))
        axes[policy].set(xlabel="Size of shock", ylabel="Probability")
    lines(axes["E"], rows["E"], "action", "value", "training")
    axes["E"].set(title="(E) Q values", xlabel="Action", ylabel="Q", xticks=range(1, 5))
    axes["E"].legend()
    bars(axes["F"], rows["F"], "shock", "value", "training")
    axes["F"].set(title="(F) Advantage of escape", xlabel="Size of shock", ylabel="p(1) − p(2)")
    axes["G"].legend(title="Action", ncols=4, loc="upper left", columnspacing=1, handlelength=1)
    return figure


@styled()
def updating(table: pd.DataFrame) -> Figure:
    """Fig. 8's escapes under each rule for updating the belief."""
    figure = new_figure()
    escapes = table.query("panel in ['G', 'H'] and action == 1")
    for axes, (rule, title) in zip(
        figure.subplots(1, 2, sharey=True), _UPDATES.items(), strict=True
    ):
        lines(axes, escapes[escapes["update"] == rule], "shock", "value", "training")
        axes.set(title=title, xlabel="Size of shock", ylim=(0, 1))
    figure.axes[0].set_ylabel("Probability of escape")
    legend_below(figure.axes[0], "Training")
    return figure


@styled()
def shock_size(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    shocks = table.groupby("shock")
    for axes, (shock, rows) in zip(figure.subplots(1, 3, sharey=True), shocks, strict=True):
        _draw_test(axes, rows, f"Shock of {shock:g}")
        axes.label_outer()
    legend_below(figure.axes[0])
    return figure


@styled()
def valence(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    accounts = {
        "control": ("(A) Belief about control", ()),
        "blunting": ("(B) Blunting", _GREYS[1::2]),
    }
    for axes, account in zip(figure.subplots(1, 2, sharey=True), accounts, strict=True):
        title, fills = accounts[account]
        bars(axes, table[table["account"] == account], "test", "success", "group", fills)
        axes.set(title=title, xlabel="Test, after training with shock", ylim=(0, 1))
        axes.legend(ncols=3, loc="upper center", columnspacing=1, handlelength=1)
    figure.axes[0].set_ylabel("Rate of escape, or of food")
    return figure


@styled()
def chronic_stress(table: pd.DataFrame) -> Figure:
    figure = new_figure()
    beliefs, *tests = figure.subplots(1, 3)
    bars(beliefs, table.assign(when="On arrival"), "when", "belief", "group")
    beliefs.set(title="(A) Belief", ylabel="Expected χ", ylim=(0, 1))
    for axes, letter, (rule, rows) in zip(tests, "BC", table.groupby("update"), strict=True):
        _draw_test(axes, rows, f"({letter}) {_UPDATES[str(rule)]}")
    legend_below(tests[0], "Stress")
    return figure


@styled()
def unveiling(table: pd.DataFrame) -> Figure:
    figure = new_figure(4.5)
    axes = figure.subplots()
    lines(axes, table, "paid", "explore", "chi")
    axes.set(xlabel="What the first machine paid", ylabel="Probability of trying the second")
    axes.set(xticks=table["paid"].unique(), ylim=(0, 1))
    axes.legend(title="χ")
    return figure


@styled()
def recovery(table: pd.DataFrame) -> Figure:
    figure = new_figure(height=2.2)
    names = {"log10_zeta": "log₁₀ ζ", "c": "c", "size": "Size of M", "chi": "χ"}
    for axes, (parameter, title) in zip(figure.subplots(1, 4), names.items(), strict=True):
        rows = table[table["parameter"] == parameter]
        ends = rows["true"].agg(["min", "max"])
        axes.plot(ends, ends, color=FAINT, zorder=0)
        axes.scatter(rows["true"], rows["estimate"], s=6, alpha=0.6, lw=0)
        axes.set(title=title, xlabel="True", box_aspect=1)
    figure.axes[0].set_ylabel("Inferred")
    return figure


@styled()
def exploration_depth(table: pd.DataFrame) -> Figure:
    figure = new_figure(4.5, 2.8)
    axes = figure.subplots()
    axes.bar(table["size"], table["tried"], 0.6)
    zero_line(axes)
    axes.set(xlabel="Assumed size of M", ylabel="Buttons tried, of five")
    return figure
