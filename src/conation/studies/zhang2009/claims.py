"""What Zhang et al. (2009) state, checked against each table."""

import numpy as np
import pandas as pd

from conation.neural.geometry import turn
from conation.studies.claims import EXACT, Claims, direction, unchanged, value, values

_TREATED = ("sensitised", "amphetamine", "both")
# Degrees: well beyond the chance turn between simulated groups with the same κ.
_LEAST_TURN = 8


def _first(table: pd.DataFrame, phase: str, by: str) -> pd.DataFrame:
    """The first presentation of each cue in a phase, indexed by `by` and cue."""
    rows = table[(table["phase"] == phase) & (table["presentation"] == 1)]
    return rows.assign(shift=rows["wanting"] - rows["value"]).set_index([by, "cue"])


def figure_1(table: pd.DataFrame) -> Claims:
    learned = table.query("time == 10 and form == 'additive'").set_index("cue")["wanting"]
    shifted = table.query("time == 11").set_index(["form", "cue", "kappa"])["wanting"].sort_index()
    cues = ["appetitive", "aversive"]
    yield from values(
        "Fig. 1: the {} cue's value after 10 trials", cues, [1.2536, -1.2536], learned[cues], 1e-4
    )
    # The caption gives every arrow as a formula of the learned value.
    for (form, cue), ours in shifted.groupby(level=["form", "cue"]):
        kappa = ours.index.get_level_values("kappa")
        start = 1.2536 * np.sign(learned[cue])
        theirs = start + np.log(kappa) if form == "additive" else start * kappa
        claim = f"Fig. 1: {form} wanting of the {cue} cue at κ = {{:g}}"
        yield from values(claim, kappa, np.round(theirs, 4), ours, 2e-4)
    kept = shifted["multiplicative"].div(learned, level="cue").min()
    yield direction(
        "Fig. 1: multiplicative wanting over the learned value, at its least",
        "never changes sign",
        kept,
        above=0,
    )


def rank_order(table: pd.DataFrame) -> Claims:
    wanting = table.pivot(index="cue", columns="reading", values="wanting")
    ranks = wanting.corr("spearman")["learned"]
    least = wanting["additive"].min()
    yield direction("Rank order: the least wanted salt cue, additive", "positive", least, above=0)
    claim = "Rank order: rank correlation with the learned values, "
    yield direction(claim + "additive", "order kept", ranks["additive"], above=0.99)
    yield direction(
        claim + "negative multiplier", "order inverted", ranks["negative multiplier"], below=-0.99
    )


def equation_4(table: pd.DataFrame) -> Claims:
    gap = (table["wanting"] - table["quasi_hyperbolic"]).abs().max()
    yield value("Eq. 4: wanting less κ times quasi-hyperbolic value, at most", 0, gap, EXACT)


def figure_2(table: pd.DataFrame) -> Claims:
    first = _first(table, "test", "model")
    wanting = first["wanting"]
    shift = first["shift"]["salience-additive"]
    claim = "Fig. 2: wanting of the salt cue, first met in depletion"
    yield direction(claim, "positive", wanting["salience-additive", "salt_cue"], above=0)
    yield unchanged("Fig. 2: change in wanting of the sucrose cue", shift["sucrose_cue"])
    yield unchanged("Fig. 2: change in wanting of the control cue", shift["control_cue"])
    yield direction(f"{claim}, if cached", "still negative", wanting["cached", "salt_cue"], below=0)


def taste_aversion(table: pd.DataFrame) -> Claims:
    wanting = _first(table, "test", "model")["wanting"].xs("sucrose_cue", level="cue")
    claim = "Taste aversion: wanting of the sucrose cue before re-tasting"
    yield direction(claim, "negative", wanting["salience-additive"], below=0)
    yield direction(f"{claim}, if cached", "still positive", wanting["cached"], above=0)


def serial_cues(table: pd.DataFrame) -> Claims:
    first = _first(table, "test", "group")
    shift = first["shift"]
    liking = first["liking"].xs("CS2", level="cue")
    for group in _TREATED:
        claim = f"Fig. 3, {group}: change in {{}} on the first test trial"
        yield direction(claim.format("wanting at CS2"), "rises", shift[group, "CS2"], above=EXACT)
        yield unchanged(claim.format("wanting at CS1"), shift[group, "CS1"])
        yield unchanged(claim.format("liking of the reward"), liking[group] - liking["control"])


def figure_3(table: pd.DataFrame) -> Claims:
    angle = table.query("weighting == 'baseline'").set_index("condition")["angle"]
    turned = (angle - angle["control"]).map(turn)
    claim = "Fig. 3, {}: the population's angle in degrees"
    yield direction(
        claim.format("control"), "in the prediction sector", angle["control"], above=60, below=180
    )
    for group in _TREATED:
        yield direction(
            f"{claim.format(group)}, less the control's",
            "turns towards incentive",
            turned[group],
            below=-_LEAST_TURN,
        )
    further = turned["both"] - turned[["sensitised", "amphetamine"]].min()
    yield direction(
        f"{claim.format('both')}, less the nearer single treatment's",
        "turns most",
        further,
        below=-_LEAST_TURN,
    )


def irrational_wanting(table: pd.DataFrame) -> Claims:
    last = table.groupby("phase")[["wanting", "value", "liking"]].last()
    change = last.loc["test"] - last.loc["training"]
    claim = "Irrational wanting: change in {}, after 30 rewarded trials while sensitised"
    yield direction(claim.format("wanting"), "rises", change["wanting"], above=0.01)
    # Learning approaches its asymptote for ever, so the value is never exactly still.
    yield direction(
        claim.format("predicted value"), "no change", change["value"], above=-0.01, below=0.01
    )
    yield unchanged(claim.format("liking"), change["liking"])


def figure_4(table: pd.DataFrame) -> Claims:
    period = pd.cut(table["time"], [-np.inf, -1, 29, np.inf], labels=["before", "during", "after"])
    presses = table.groupby(["state", "trial_cue", period])["expected_response"].mean()
    added = presses["amphetamine"] - presses["vehicle"]
    claim = "Fig. 4: expected presses in 10 s that amphetamine adds "
    yield direction(claim + "during CS+", "rises", added["CSplus", "during"], above=EXACT)
    yield unchanged(claim + "once CS+ has ended", added["CSplus", "after"])
    yield unchanged(claim + "at baseline", added["CSplus", "before"])
    yield unchanged(claim + "during CS−", added["CSminus", "during"])
    peak = presses[:, "CSplus", "during"] - presses[:, "CSplus", "before"]
    yield value(
        "Transfer: the cue's rise in pressing, sensitised over control, given our κ of 1.5 "
        "(Wyvell & Berridge 2001)",
        2,
        peak["sensitised"] / peak["vehicle"],
        0.5,
    )


def rivals(table: pd.DataFrame) -> Claims:
    def change(phase: str, model: str, cue: str) -> float:
        """Water's cues have had the same training, and water keeps its worth."""
        wanting = _first(table, phase, "model")["wanting"]
        return wanting[model, cue] - wanting[model, f"other_{cue}"]

    changing = {"cached": [], "salience": ["near"], "lookahead": ["near", "far"]}
    for model, cues in changing.items():
        for cue in ("near", "far"):
            claim = f"Rivals, {model}: change in wanting of the {cue} cue before re-tasting"
            found = change("test", model, cue)
            yield (
                direction(claim, "rises", found, above=EXACT)
                if cue in cues
                else unchanged(claim, found)
            )
    claim = "Rivals, cached: change in wanting of the near cue after re-tasting"
    yield direction(claim, "rises", change("retest", "cached", "near"), above=0.01)
    goal = table.query("model == 'lookahead' and cue == 'other_far'").groupby("phase")["goal_value"]
    rise = goal.min()["test"] - goal.max()["training"]
    claim = "Rivals, lookahead: change in the goal's value while the food's cues are absent"
    yield direction(claim, "stays raised", rise, above=0.01)
