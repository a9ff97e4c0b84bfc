"""What Huys & Dayan (2009) state or plot, checked against each table.

Values that can be read from a figure only by eye are matched to `_BY_EYE`.
"""

import pandas as pd

from conation.studies.claims import EXACT, Claims, direction, unchanged, value, values
from conation.studies.huys2009.observations import numbered

_BY_EYE = 0.05
_NO_SETTINGS = "The article gives no settings for this figure. Ours were chosen to resemble it."
_LOWER = (
    "With two or more outcomes assumed achievable, exact inference at the article's depth of 2 "
    "runs up to about 0.1 below its bars. Its text does not give enough detail to find why."
)
_SIGMA = (
    "The caption's σ = 0.05 does not give the plotted values, and the supplement leaves the "
    "measure over c open. σ = 0.158 comes nearer."
)
_ONE_SUBJECT = (
    "The article plots one simulated subject and does not state σ. Ours is the mean of 100, "
    "not all of whom become sure of their control."
)


def figure_1(table: pd.DataFrame) -> Claims:
    measured = table.groupby("environment").first()
    for panel, measure, more, less in [
        ("A", "entropy", "many outcomes", "few outcomes"),
        ("B", "achievable_outcomes", "every outcome", "three outcomes"),
        ("B", "achievable_outcomes", "three outcomes", "one outcome"),
        ("C", "chi", "every action rewards", "no action rewards"),
        ("C", "chi", "one action rewards", "no action rewards"),
    ]:
        claim = f"Fig. 1{panel}: {measure.replace('_', ' ')} with {more}, less that with {less}"
        gap = measured[measure][more] - measured[measure][less]
        yield direction(claim, "higher", gap, above=EXACT)


def equation_2(table: pd.DataFrame) -> Claims:
    known = "The article's example omits the correction for chance that its Eq. S20 makes."
    yield value("Eq. 2: the environment's χ", 0.24, table["chi"].iloc[0], 0.005, known)


def figure_2(table: pd.DataFrame) -> Claims:
    new = table.query("environment == 'new'")
    shift = (new["chi"] * new["probability"]).groupby(new["generalisation"]).sum() - 0.5
    claim = "Fig. 2{}: change in the χ expected of a new environment, after three with χ = 0.1"
    yield unchanged(claim.format("A"), shift["none"])
    yield direction(claim.format("B"), "falls", shift["full"], below=-0.1)


def figure_3(table: pd.DataFrame) -> Claims:
    predictive = {
        "high": [0.007, 0.392, 0.007, 0.588, 0.007],
        "low": [0.122, 0.254, 0.122, 0.381, 0.122],
    }
    bonus = {"high": [-0.196, 0.297, 0.494], "low": [-0.127, -0.087, -0.062]}
    for control in ("high", "low"):
        ours = table[table["control"] == control].set_index("panel")["value"]
        claim = f"Fig. 3A, {control} control: the probability of outcome {{}}"
        yield from values(claim, numbered(5), predictive[control], ours["A"], 0.002)
        claim = f"Fig. 3B, {control} control: Q of the {{}} button"
        yield from values(claim, ["known", "unknown"], [3 - bonus[control][0], 3], ours["B"], 0.002)
        claim = f"Fig. 3C, {control} control: Q(unknown) − Q(known) at depth {{}}"
        yield from values(claim, numbered(3), bonus[control], ours["C"], 0.002)
    for button, theirs in {"known": [0.07, 0.125, 0.44], "unknown": [0, 0.51, 0.985]}.items():
        ours = table.loc[(table["panel"] == "D") & (table["button"] == button), "value"]
        claim = f"Fig. 3D, {button} button: Q under high less Q under low control at depth {{}}"
        yield from values(claim, numbered(3), theirs, ours, 0.02)


def figure_4(table: pd.DataFrame) -> Claims:
    reward = table.set_index(["prior", "world"])["reward"]
    worlds = ["high", "medium", "low"]
    published = {"high": [0.49, 0.4, 0.21], "medium": [0.33, 0.28, 0.21], "low": [0.26, 0.22, 0.21]}
    for prior, theirs in published.items():
        claim = f"Fig. 4, {prior} prior: mean reward in a world of {{}} control"
        yield from values(claim, worlds, theirs, reward[prior][worlds], _BY_EYE, _NO_SETTINGS)
    under = [("high", "medium"), ("high", "low"), ("medium", "low")]
    for world, prior in [*under, ("medium", "high"), ("low", "medium"), ("low", "high")]:
        claim = f"Fig. 4, {world} control: reward under the {prior} prior, less under the true one"
        cost = reward[prior, world] - reward[world, world]
        if (world, prior) in under:
            yield direction(claim, "underestimating costs", cost, below=-0.01)
        else:
            yield direction(claim, "overestimating costs nothing", cost, above=-0.01)


def figure_5(table: pd.DataFrame) -> Claims:
    published: list[list[float]] = [
        [0.48, 0.69, 0.98, 1],
        [0.43, 0.55, 0.73, 0.73],
        [0.27, 0.37, 0.47, 0.5],
        [0.22, 0.22, 0.2, 0.22],
        [0.12, 0.1, 0.02, 0],
    ]
    share = table.query("action == 1").pivot(index="size", columns="observations", values="share")
    for size, theirs in enumerate(published, 1):
        claim = f"Fig. 5, size {size}: the share of action 1 after {{}} observations"
        known = _LOWER if size > 1 else ""
        yield from values(claim, share.columns, theirs, share.loc[size], _BY_EYE, known)
    claim = "Fig. 5: change in the share of action 1 with each further assumed outcome, at most"
    yield direction(claim, "falls", share.diff().max().max(), below=0)


def figure_6(table: pd.DataFrame) -> Claims:
    diagonal = table.query("action == outcome").groupby(["panel", "sigma"])["probability"]
    graded = [0.39, 0.47, 0.65, 0.72, 0.8]
    for panel, sigma, theirs, known in [
        ("D", 0.05, [0.9] * 5, _SIGMA),
        ("E", 0.05, graded, _SIGMA),
        ("E", 0.158, graded, _SIGMA),
        ("F", 0.05, [0.2, 0.9, 0.9, 0.9, 0.9], ""),
    ]:
        claim = f"Fig. 6{panel}, σ = {sigma}: the probability that action {{}} repeats its outcome"
        ours = diagonal.get_group((panel, sigma))
        yield from values(claim, numbered(5), theirs, ours, _BY_EYE, known)
    step = diagonal.get_group(("E", 0.05)).diff().min()
    claim = "Fig. 6E, σ = 0.05: change in that probability with each smaller reward, at least"
    yield direction(claim, "rises", step, above=0)


def figure_8(table: pd.DataFrame) -> Claims:
    low = table.query("panel == 'A' and chi <= 0.3")
    high = table.query("panel == 'B' and chi > 0.7")
    claim = "Fig. 8{}: the posterior probability that χ is {}"
    yield direction(claim.format("A", "0.3 or less"), "most", low["value"].sum(), above=0.8)
    yield direction(claim.format("B", "above 0.7"), "most", high["value"].sum(), above=0.8)
    article = table[table["update"] == "between"]
    repeats = article.query("action == outcome").groupby("panel")["value"].mean()
    claim = "Fig. 8{}: the probability that an action repeats its outcome"
    yield direction(claim.format("C"), "broad predictions", repeats["C"], below=0.55)
    yield direction(claim.format("D"), "sharp predictions", repeats["D"], above=0.85)
    for training, theirs in {"inescapable": [-0.665, -0.835], "escapable": [0.0, -1.0]}.items():
        ours = article.loc[(article["panel"] == "E") & (article["training"] == training), "value"]
        claim = f"Fig. 8E, after {training} shock: Q of action {{}}"
        yield from values(claim, numbered(2), theirs, ours.iloc[:2], _BY_EYE, _ONE_SUBJECT)
    advantage = article.query("panel == 'F'").groupby("training")["value"]
    growth = advantage.last() - advantage.first()
    claim = "Fig. 8F: growth of action 1's advantage with the shock, escapable less inescapable"
    yield direction(claim, "higher", growth["escapable"] - growth["inescapable"], above=0.1)
    yield from _escapes(table.query("panel in ['G', 'H'] and action == 1"))


def _escapes(table: pd.DataFrame) -> Claims:
    escape = table.pivot(index="shock", columns=["update", "panel"], values="value")
    published = {"G": [0.253, 0.267, 0.284, 0.32, 0.44], "H": [0.269, 0.354, 0.472, 0.706, 0.979]}
    for panel, theirs in published.items():
        claim = f"Fig. 8{panel}: the probability of escape at a shock of {{:g}}"
        ours = escape["between", panel]
        yield from values(claim, escape.index, theirs, ours, _BY_EYE, _ONE_SUBJECT)
    gap = escape.iloc[-1][:, "H"] - escape.iloc[-1][:, "G"]
    claim = "Fig. 8: the share of the deficit at a shock of 5 that is left with update=always"
    yield direction(claim, "ours: little", gap["always"] / gap["between"], below=0.25)


def recovery(table: pd.DataFrame) -> Claims:
    names = {"log10_zeta": "log ζ", "c": "c", "size": "the size of M", "chi": "χ"}
    for parameter, rows in table.groupby("parameter", sort=False):
        claim = f"Supplement: r² between the true and the inferred value of {names[parameter]}"
        explained = rows["true"].corr(rows["estimate"]) ** 2
        yield (
            value(claim, 0.92, explained, 0.05)
            if parameter == "chi"
            else direction(claim, "recovered", explained, above=0.7)
        )


def exploration_depth(table: pd.DataFrame) -> Claims:
    claim = "Supplement: buttons tried when five outcomes are taken to be achievable, less for one"
    yield direction(claim, "more", table["tried"].iloc[-1] - table["tried"].iloc[0], above=0.1)
