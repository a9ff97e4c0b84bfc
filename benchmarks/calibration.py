"""Simulation-based calibration of NUTS fits (Talts et al. 2018), and a null covariate's rate of
false positives.

    python benchmarks/calibration.py [--repeats N] [--nulls N] [--workers N]

Each replicate draws a group from the fit's own priors, draws subjects from the group, simulates
them and fits them. If inference is right, each true value's rank among its posterior draws is
uniform. No replicate is left out, whether or not it converged. Exits 1 if any check fails.
"""

import argparse
import multiprocessing
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import conation
from conation.api.simulator import Simulator
from conation.catalogue.builtin import find_model
from conation.tasks import load_design, parse_design

FALSE_ALARMS = 0.01
"""The chance that a sound sampler fails any one table of checks."""

SUBJECTS = 8
NULL_SUBJECTS = 24
MAX_DRAWS = 4000
"""Lower than a fit's own cap, to bound the time."""

LINKS = {"identity": np.asarray, "log": np.exp, "logit": special.expit}

_SATIETY = """
format = 1
cues = ["square", "cross"]
outcomes = { snack = 1 }
[states.sated]
[phases]
training = { trials = ["12 square > 75% snack", "4 cross"] }
test = { state = "sated", probe = true, trials = ["6 square", "2 cross"] }
"""
_ROOMS = """
format = 1
actions = ["a", "b"]
outcomes = { one = 1, two = 2, three = 3 }
[environments]
room = { control = 0.5 }
[phases]
rooms = { environment = "room", repeats = 12, choices = 4, horizon = true }
"""


class Belief(NamedTuple):
    """The location is normal(centre, width) on the link scale; the spread, halfnormal(spread)."""

    link: str
    centre: float
    width: float
    spread: float


_LAPSE, _RATE = Belief("logit", -3, 0.7, 0.5), Belief("logit", -1, 0.7, 0.6)
CASES = {
    "salience": (
        parse_design(_SATIETY),
        {
            "learning_rate": _RATE,
            "kappa[sated:snack]": Belief("log", 0, 0.7, 0.5),
            "baseline": Belief("identity", 1, 1, 0.5),
            "gain": Belief("log", 0.7, 0.3, 0.2),
            "noise": Belief("log", -0.7, 0.4, 0.3),
        },
    ),
    "control-dirichlet": (
        parse_design(_ROOMS),
        {
            "control": Belief("identity", 0, 1, 1),
            "inverse_temperature": Belief("log", 1, 0.5, 0.4),
            "perseveration": Belief("identity", 0, 0.7, 0.5),
            "lapse": _LAPSE,
        },
    ),
    "gonogo": (
        load_design("gonogo").resized(64),
        {
            "learning_rate": _RATE,
            "go_bias": Belief("identity", 0, 0.7, 0.6),
            "pavlovian_weight": Belief("identity", 0.3, 0.4, 0.3),
            "sensitivity": Belief("log", 1.4, 0.5, 0.4),
            "lapse": _LAPSE,
        },
    ),
}


def simulate(model, subjects, rng):
    """A table with none of the simulation's signals, and the truth under the posterior's names."""
    design, beliefs = CASES[model]
    simulator = Simulator(find_model(model), design.schedule(subjects, rng))
    values = {p.name: np.full(subjects, p.default) for p in simulator.parameters}
    truth = {}
    for name, (link, centre, width, scale) in beliefs.items():
        location, spread = rng.normal(centre, width), abs(rng.normal(0, scale))
        values[name] = LINKS[link](rng.normal(location, spread, subjects))
        truth |= {
            f"{name}.location": LINKS[link](location),
            f"{name}.spread": spread,
            name: values[name][0],
        }
    table = simulator.run(values, rng)
    return table.filter(
        [*simulator.schedule.table, "action", "outcome", "reward", "response"]
    ), truth


def fit(table, model, seed, **settings):
    with warnings.catch_warnings(action="ignore", category=conation.ConvergenceWarning):
        return conation.fit(table, model, seed=seed, max_draws=MAX_DRAWS, **settings)


def ranks(model, seed):
    """Of the group's true locations and spreads, and the first subject's values: from 0 to 1."""
    rng = np.random.default_rng([seed, *model.encode()])
    table, truth = simulate(model, SUBJECTS, rng)
    prior = {
        name: {
            "link": belief.link,
            "location": f"normal({belief.centre}, {belief.width})",
            "spread": f"halfnormal({belief.spread})",
        }
        for name, belief in CASES[model][1].items()
    }
    result = fit(table, model, seed, prior=prior)
    posterior = result.posterior["posterior"].isel(subject=0)
    found = {}
    for name, value in truth.items():
        draws = posterior[name].to_numpy()
        found[name] = ((draws < value).sum() + rng.random()) / (draws.size + 1)
    return found | {"converged": result.converged}


def false_positive(seed):
    """Whether, under the default priors, a score unrelated to κ gets an interval without zero."""
    rng = np.random.default_rng([seed, *b"null"])
    table, _ = simulate("salience", NULL_SUBJECTS, rng)
    table["score"] = rng.normal(50, 10, NULL_SUBJECTS)[table["subject"].cat.codes]
    term = fit(table, "salience", seed, formula="kappa ~ score").group.query("term == 'score'")
    return bool((term["lower"] * term["upper"] > 0).item())


def judge(found):
    """From (replicates, quantities) ranks to one row a check.

    Each quantity gets a Kolmogorov-Smirnov test. Since that is weak against intervals of the wrong
    width, the ranks are also pooled as z scores, whose mean square should be 1.
    """
    rows = [
        (name, stats.kstest(rank, "uniform").pvalue, rank.between(0.025, 0.975).mean(), np.nan)
        for name, rank in found.items()
    ]
    squares = (special.ndtri(found) ** 2).mean(axis=1)
    covered = ((found > 0.025) & (found < 0.975)).mean(axis=None)
    # A cube root makes a mean of squares nearly normal (Wilson & Hilferty 1931).
    error = squares.sem() / squares.mean() ** (2 / 3) / 3
    p = 2 * stats.t.sf(abs(np.cbrt(squares.mean()) - 1) / error, len(found) - 1)
    rows.append(("all", p, covered, squares.mean()))
    table = pd.DataFrame(rows, columns=["quantity", "p", "coverage", "mean_square"])
    # Half of the false alarms go to the pooled check, and half are shared among the rest.
    least = FALSE_ALARMS / 2 / np.where(table["quantity"] == "all", 1, found.shape[1])
    return table.assign(passes=table["p"] > least)


def calibrate(model, repeats, apply=map):
    """The table of checks, and the share of fits that converged within the cap."""
    found = pd.DataFrame(apply(partial(ranks, model), range(repeats)))
    converged = found.pop("converged").mean()
    return judge(found), converged


def null_rate(repeats, apply=map):
    return stats.binomtest(sum(apply(false_positive, range(repeats))), repeats, 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n\n")[0])
    parser.add_argument("--repeats", type=int, default=150, help="for each model")
    parser.add_argument("--nulls", type=int, default=150)
    parser.add_argument("--workers", type=int, default=2)
    arguments, passed = parser.parse_args(), True
    with ProcessPoolExecutor(arguments.workers, multiprocessing.get_context("spawn")) as pool:
        for model in CASES:
            table, converged = calibrate(model, arguments.repeats, pool.map)
            print(f"\n{model}: {arguments.repeats} fits, {converged:.0%} converged within the cap")
            print(table.to_string(index=False, na_rep="", float_format="%.3f"), flush=True)
            passed &= table["passes"].all()
        null = null_rate(arguments.nulls, pool.map)
    lower, upper = null.proportion_ci()
    print(
        f"\nA null covariate's 95% interval excluded zero in {null.k} of {null.n} fits: "
        f"{null.statistic:.1%} (95% interval {lower:.1%} to {upper:.1%})."
    )
    sys.exit(0 if passed and null.pvalue > FALSE_ALARMS else 1)


if __name__ == "__main__":
    main()
