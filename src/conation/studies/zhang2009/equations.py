"""What Eqs 3 and 4 say of one noiseless learner."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

import conation
from conation.tasks import parse_design

KAPPAS = (5, 4, 2, 1, 0.7, 0.2, 0.1)
FORMS = {"multiplicative": "salience", "additive": "salience-additive"}

# The figure modulates V itself, as for an outcome that is certain. So the outcomes are first made
# certain while they are worth nothing.
_TWO_VALENCES = """
cues = ["appetitive", "aversive"]
outcomes = { sucrose = 1.3, salt = -1.3 }
phases.exposure.trials = ["100 appetitive > sucrose", "100 aversive > salt"]
phases.exposure.worths = { sucrose = 0, salt = 0 }
phases.training.trials = ["10 appetitive > sucrose", "10 aversive > salt"]
"""
_THREE_SALTS = """
cues = ["weak", "medium", "strong"]
outcomes = { weak_salt = -0.5, medium_salt = -1, strong_salt = -1.5 }
phases.training.trials = ["weak > weak_salt", "medium > medium_salt", "strong > strong_salt"]
"""
_DELAYS = """
cues = ["d0", "d1", "d2", "d3", "d4", "d5"]
outcomes = { food = 1 }
phases.training.trials = ["6 d5 > d4 > d3 > d2 > d1 > d0 > food"]
"""


def _probed(training: str, model: str, kappas: Sequence[float], **fixed: float) -> pd.DataFrame:
    """The training, and then a probe of every cue at each `kappa`, which is empty in training."""
    cues = parse_design(f"format = 1{training}").schedule(1, np.random.default_rng(0)).table["cue"]
    probes = [f"probe {cue}" for cue in cues.unique()]
    states = {}
    for number, kappa in enumerate(kappas):
        states[f"s{number}"] = kappa
        training += f"states.s{number}.kappa = {kappa}\n"
        training += f"phases.s{number} = {{ state = 's{number}', trials = {probes} }}\n"
    table = conation.simulate(parse_design(f"format = 1{training}"), model, 1, set=fixed)
    return table.assign(cue=table["cue"].astype(str), kappa=table["phase"].astype(str).map(states))


def figure_1() -> pd.DataFrame:
    """`wanting` at each `time`: learning from 0 to 10, and each `kappa` at 11."""
    parts = []
    for form, model in FORMS.items():
        table = _probed(_TWO_VALENCES, model, KAPPAS, learning_rate=1 - math.exp(-1 / 3))
        training = table[table["phase"] == "training"]
        shifts = table.dropna(subset="kappa")
        learned = shifts.drop_duplicates("cue")
        parts += [
            training.assign(form=form, time=training.groupby("cue").cumcount()),
            learned.assign(form=form, time=10, kappa=np.nan, wanting=learned["value"]),
            shifts.assign(form=form, time=11),
        ]
    return pd.concat(parts, ignore_index=True)[["form", "cue", "time", "kappa", "wanting"]]


def rank_order() -> pd.DataFrame:
    """Cues for three concentrations of salt, as learned and after two ways to reverse them.

    The paper rejects a negative multiplier, and no model here has one: it is −1 times the value.
    """
    table = _probed(_THREE_SALTS, FORMS["additive"], [8], learning_rate=1).dropna(subset="kappa")
    table = table.sort_values("value", ascending=False)
    readings = {
        "learned": table["value"],
        "additive": table["wanting"],
        "negative multiplier": -table["value"],
    }
    return pd.DataFrame({"cue": table["cue"], **readings}).melt(
        "cue", var_name="reading", value_name="wanting"
    )


def equation_4() -> pd.DataFrame:
    """`wanting` for a reward at each `delay`, beside κ times the β-δ weight with β = 1/κ, δ = γ."""
    discount = 0.8
    table = _probed(_DELAYS, FORMS["multiplicative"], [1, 2, 4], learning_rate=1, discount=discount)
    table = table.dropna(subset="kappa")
    delay = table["cue"].str[1:].astype(int)
    kappa = table["kappa"]
    weight = np.where(delay == 0, 1, discount**delay / kappa)
    table = table.assign(delay=delay, quasi_hyperbolic=kappa * weight)
    return table[["kappa", "delay", "wanting", "quasi_hyperbolic"]].sort_values(["kappa", "delay"])
