"""The report of `conation.reproduce`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from conation.plots import huys2009 as huys
from conation.plots import zhang2009 as zhang
from conation.report.page import Page, PageTable, Plot, Section


class _Drawing(NamedTuple):
    """`items` names the tables that `draw` takes, if not just the one with the drawing's name."""

    title: str
    draw: Callable[..., Figure]
    caption: str
    items: Sequence[str] = ()


_RATS = "Means over simulated rats."
_BLOCKS = "Blocks of ten choices, with standard errors over 40 subjects a group. Chance is dotted."

_ZHANG = {
    "figure_1": _Drawing(
        "Their Fig. 1: two forms of modulation",
        zhang.figure_1,
        "A value is learned for ten trials, and then a new state sets κ. Only the additive form "
        "(Eq. 3b) can change its sign.",
    ),
    "rank_order": _Drawing(
        "Rank order through a reversal",
        zhang.rank_order,
        "Adding log 8 makes all three cues wanted and keeps the best one best. A negative "
        "multiplier would make the worst one best.",
    ),
    "equation_4": _Drawing(
        "Their Eq. 4: quasi-hyperbolic discounting",
        zhang.equation_4,
        "Marks are the learner's wanting, with γ = 0.8. Lines are κ times the quasi-hyperbolic "
        "weight, with β = 1/κ and δ = γ.",
    ),
    "figure_2": _Drawing(
        "Their Fig. 2: salt appetite",
        zhang.by_model,
        "The shaded test is in a first sodium depletion, with no reward. The salt cue is wanted "
        f"from its first presentation; a cached value can only extinguish. {_RATS}",
    ),
    "taste_aversion": _Drawing(
        "Taste aversion",
        zhang.by_model,
        "The sucrose and food cues coincide until sucrose is made nasty, before the shaded phases. "
        "The test has probes that teach nothing. "
        f"A cached value turns only once the sucrose is tasted again. {_RATS}",
    ),
    "figure_3": _Drawing(
        "Their Fig. 3: serial cues",
        zhang.figure_3,
        "A: the model's signals, as means over rats. B: population vectors and 95% regions, from "
        "the same 144 Poisson units in each group. We assume that units mix prediction error, "
        "wanting and value as 5 : 3 : 2 in every group, so that only κ differs.",
        ("figure_3", "serial_cues"),
    ),
    "irrational_wanting": _Drawing(
        "Irrational wanting",
        zhang.irrational_wanting,
        "Sensitisation, in the shaded test, raises wanting above what is predicted and what is "
        f"liked, although the reward keeps coming. {_RATS}",
    ),
    "figure_4": _Drawing(
        "Their Fig. 4: Pavlovian-instrumental transfer",
        zhang.figure_4,
        f"Amphetamine raises pressing only while CS+ is on (shaded). {_RATS}",
    ),
    "rivals": _Drawing(
        "The three theories",
        zhang.rivals,
        "A far cue leads to a near cue and then food, and hunger makes the food 2.5 times as good. "
        f"Only the near cue is paired with it again. {_RATS}",
    ),
}

_HUYS = {
    "figure_1": _Drawing(
        "Their Fig. 1: three notions of control",
        huys.figure_1,
        "Environments built from the article's caption, with our numbers. A: outcome entropy. "
        "B: the achievable fraction of outcomes. C: that of reward, when only outcome 3 rewards.",
    ),
    "figure_2": _Drawing(
        "Their Fig. 2: generalisation",
        huys.figure_2,
        "Beliefs after 40 observations in each of three environments with χ = 0.1. In B the four "
        "lines coincide. The article draws only the two structures.",
    ),
    "figure_3": _Drawing(
        "Their Fig. 3: outcome entropy and exploration",
        huys.figure_3,
        "The known button has given outcome 2 once and outcome 4 twice. ζ is 0.1 for high control "
        "and 10 for low; we inferred both from the article's figure.",
    ),
    "figure_4": _Drawing(
        "Their Fig. 4: the cost of a mistaken prior",
        huys.figure_4,
        "Means and standard errors over 2,000 environments. The article gives no settings, and "
        "ours were chosen by a scan to resemble its figure.",
    ),
    "figure_5": _Drawing(
        "Their Fig. 5: an illusion of too much control",
        huys.figure_5,
        "Only action 1 controls an outcome, and it is the best. The more outcomes are assumed "
        "achievable, the less it is chosen. 2,000 runs a panel.",
    ),
    "figure_6": _Drawing(
        "Their Fig. 6: control of reward",
        huys.figure_6,
        "Predictions after each action gave its own outcome three times. Rewards fall from outcome "
        "1 to 5 in D and E, and only outcome 1 rewards in F. The top row has the article's σ, but "
        "the bottom row is nearer to its panel E.",
    ),
    "figure_7": _Drawing(
        "Their Fig. 7: master, yoked and naive",
        huys.figure_7,
        "The article draws only the paradigm. Here subjects choose for themselves, and the yoked "
        f"get their masters' shocks. The spectator hypothesis is ours. {_BLOCKS}",
    ),
    "figure_8": _Drawing(
        "Their Fig. 8: learned helplessness",
        huys.figure_8,
        "After 80 random actions at χ = 0.1 or 0.9, each test action gives its own outcome 20 "
        "times, and action 1 escapes. Means of 100 subjects. The article labels F as a difference "
        "of Q values, but plots this difference of probabilities.",
    ),
    "updating": _Drawing(
        "Their Fig. 8 under full Bayes",
        huys.updating,
        "The article holds the belief about χ still during the test (update=between). If the "
        "test's own 80 observations may change it (update=always), the deficit is mostly gone.",
        ("figure_8",),
    ),
    "shock_size": _Drawing(
        "The size of the shock",
        huys.shock_size,
        f"A larger shock widens the gap until the masters reach their ceiling. {_BLOCKS}",
    ),
    "valence": _Drawing(
        "From punishment to reward",
        huys.valence,
        "A belief about control carries over to food. Q-learning with a fifth of the sensitivity "
        "to punishment does not. The two tests share their random numbers.",
    ),
    "chronic_stress": _Drawing(
        "Chronic mild stress",
        huys.chronic_stress,
        "120 choices with little control, in six environments (varied) or in one (same). Each "
        "shares its χ with the others with probability 0.6; this hierarchy is ours. The belief "
        f"changes during the test in B (update=always), but not in C (update=between). {_BLOCKS}",
    ),
    "unveiling": _Drawing(
        "Machines that appear one by one",
        huys.unveiling,
        "Rewards run from 1 to 5. With a belief in control, a subject moves on unless the first "
        "machine paid well.",
    ),
    "recovery": _Drawing(
        "Supplement: inferring control",
        huys.recovery,
        "Posterior means from 100 random actions, in 200 environments drawn from each prior.",
    ),
    "exploration_depth": _Drawing(
        "Supplement: the depth of exploration",
        huys.exploration_depth,
        "Eight best presses, averaged over every arrangement of five reliable buttons.",
    ),
}

_PAPERS = {"zhang2009": ("Zhang et al.", _ZHANG), "huys2009": ("Huys & Dayan", _HUYS)}
_SHOWN = ["claim", "published", "computed", "criterion", "holds"]


def reproduction_page(
    answer: Sequence[str], claims: pd.DataFrame, tables: Mapping[tuple[str, str], pd.DataFrame]
) -> Page:
    """`tables` holds the numbers behind each figure, by paper and item."""
    missed = claims[~claims["holds"]]
    doubts = [
        f"Not reproduced: {row.claim} is {row.computed:.3g}, and should be {row.criterion}."
        for row in missed[missed["known_difference"] == ""].itertuples()
    ]
    sections = [_differences(missed[missed["known_difference"] != ""])]
    for paper, own in claims.groupby("paper", sort=False):
        sections.append(_paper(str(paper), own, tables))
    return Page("The papers, recomputed", answer, doubts, sections, simulated=True)


def _differences(known: pd.DataFrame) -> Section:
    reasons = known.groupby("known_difference", sort=False)["claim"]
    parts = [
        f"{'; '.join(dict.fromkeys(names.str.split('[,:]').str[0]))} "
        f"({len(names)} of the claims). {reason}"
        for reason, names in reasons
    ]
    return Section("Where the paper cannot be matched", parts)


def _paper(
    paper: str, claims: pd.DataFrame, tables: Mapping[tuple[str, str], pd.DataFrame]
) -> Section:
    authors, drawings = _PAPERS[paper]
    parts: list[Plot | PageTable] = []
    for name, drawing in drawings.items():
        figure = drawing.draw(*(tables[paper, item] for item in drawing.items or [name]))
        parts.append(Plot(f"{paper}-{name}", figure, f"{drawing.title}. {drawing.caption}"))
    shown = claims[_SHOWN].assign(computed=claims["computed"].round(9))
    return Section(f"{authors} (2009)", [*parts, PageTable(shown, "Every claim")])
