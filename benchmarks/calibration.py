"""Simulation-based calibration of NUTS fits (Talts et al. 2018), and a null covariate's rate of
false positives.

    python benchmarks/calibration.py [--repeats N] [--nulls N] [--workers N] [--only CASE ...]

Each replicate draws a group from the fit's own priors, draws subjects from the group, simulates
them and fits them. If inference is right, each true value's rank among its posterior draws is
uniform. No replicate is left out, whether or not it converged. Nobody is careless, in the
simulation or in the fit. Exits 1 if any check fails.
"""

import argparse
import logging
import multiprocessing
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import conation
from conation.api.simulator import Simulator
from conation.catalogue.builtin import find_model
from conation.tasks import Design, load_design, parse_design

FALSE_ALARMS = 0.01
"""The chance that a sound sampler fails any one table of checks."""

SUBJECTS = 8
CORRELATED_SUBJECTS = 16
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


class Case(NamedTuple):
    """Parameters with no belief are held at their defaults. `structure` is "independent",
    "correlated" or "retest"."""

    model: str
    design: Design
    beliefs: dict[str, Belief]
    structure: str = "independent"


_LAPSE, _RATE = Belief("logit", -3, 0.7, 0.5), Belief("logit", -1, 0.7, 0.6)
_WANTING = {
    "kappa[sated:snack]": Belief("log", 0, 0.7, 0.5),
    "baseline": Belief("identity", 1, 1, 0.5),
    "noise": Belief("log", -0.7, 0.4, 0.3),
}
CASES = {
    "salience": Case(
        "salience",
        parse_design(_SATIETY),
        {"learning_rate": _RATE, "gain": Belief("log", 0.7, 0.3, 0.2), **_WANTING},
    ),
    "correlated": Case("salience", parse_design(_SATIETY), _WANTING, "correlated"),
    "retest": Case("salience", parse_design(_SATIETY), _WANTING, "retest"),
    "control-dirichlet": Case(
        "control-dirichlet",
        parse_design(_ROOMS),
        {
            "control": Belief("identity", 0, 1, 1),
            "inverse_temperature": Belief("log", 1, 0.5, 0.4),
            "perseveration": Belief("identity", 0, 0.7, 0.5),
            "lapse": _LAPSE,
        },
    ),
    "gonogo": Case(
        "gonogo",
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


def independent(beliefs, subjects, rng, correlations=None):
    """The subjects' values in their one sitting, and the truth under the posterior's names."""
    if correlations is None:
        correlations = np.eye(len(beliefs))
    people = rng.multivariate_normal(np.zeros(len(beliefs)), correlations, subjects).T
    values = {}
    truth = {}
    for (name, (link, centre, width, scale)), own in zip(beliefs.items(), people, strict=True):
        location, spread = rng.normal(centre, width), abs(rng.normal(0, scale))
        values[name] = LINKS[link](location + spread * own)
        truth |= {
            f"{name}.location": LINKS[link](location),
            f"{name}.spread": spread,
            name: values[name][0],
        }
    return [values], truth


def correlated(beliefs, subjects, rng):
    """The correlation matrix is uniform over those that are valid, by rejection."""
    matrix = -np.eye(len(beliefs))
    while np.linalg.eigvalsh(matrix).min() <= 0:
        upper = np.triu(rng.uniform(-1, 1, matrix.shape), 1)
        matrix = np.eye(len(beliefs)) + upper + upper.T
    sittings, truth = independent(beliefs, subjects, rng, matrix)
    for (row, first), (column, second) in combinations(enumerate(beliefs), 2):
        truth[f"correlation({first}, {second})"] = matrix[row, column]
    return sittings, truth


def retest(beliefs, subjects, rng):
    """The two sittings' average has the location's prior, and their difference has its width."""
    sittings = [{}, {}]
    truth = {}
    for name, (link, centre, width, scale) in beliefs.items():
        average, change = rng.normal([centre, 0], width)
        spreads = abs(rng.normal(0, scale, 2))
        reliability = rng.uniform(-1, 1)
        people = rng.multivariate_normal([0, 0], [[1, reliability], [reliability, 1]], subjects)
        values = LINKS[link](average + change * np.array([-0.5, 0.5]) + spreads * people)
        sittings[0][name], sittings[1][name] = values.T
        truth |= {
            f"{name}.location": LINKS[link](average - change / 2),
            f"{name}.spread": spreads[0],
            f"{name}.sitting=2": change,
            f"correlation({name}[sitting=1], {name}[sitting=2])": reliability,
            f"{name}[sitting=2]": values[0, 1],
        }
    return sittings, truth


STRUCTURES = {
    "independent": (independent, SUBJECTS, {}),
    "correlated": (correlated, CORRELATED_SUBJECTS, {"correlated": True}),
    "retest": (retest, CORRELATED_SUBJECTS, {"retest": "sitting"}),
}
"""How the people are drawn, how many there are, and what the fit is told."""


def simulate(case, subjects, rng):
    """A table with none of the simulation's signals, the truth, and the parameters held."""
    sittings, truth = STRUCTURES[case.structure][0](case.beliefs, subjects, rng)
    tables = []
    for sitting, values in enumerate(sittings, 1):
        simulator = Simulator(find_model(case.model), case.design.schedule(subjects, rng))
        held = {p.name: p.default for p in simulator.parameters if p.name not in values}
        table = simulator.run(values | {k: np.full(subjects, v) for k, v in held.items()}, rng)
        kept = [*simulator.schedule.table, "action", "outcome", "reward", "response"]
        held |= {"pretraining": 0.0} if case.model == "salience" else {}
        tables.append(table.filter(kept).assign(sitting=sitting))
    return pd.concat(tables), truth, held


def fit(table, model, seed, **settings):
    with warnings.catch_warnings(action="ignore", category=conation.ConvergenceWarning):
        return conation.fit(
            table,
            model,
            seed=seed,
            max_draws=MAX_DRAWS,
            careless=False,
            option={"outliers": 0} if model == "salience" else None,
            **settings,
        )


def ranks(label, seed):
    """Of the group's true values, and the first subject's: from 0 to 1."""
    case = CASES[label]
    rng = np.random.default_rng([seed, *label.encode()])
    _, subjects, settings = STRUCTURES[case.structure]
    table, truth, held = simulate(case, subjects, rng)
    prior = {
        name: {
            "link": belief.link,
            "location": f"normal({belief.centre}, {belief.width})",
            "spread": f"halfnormal({belief.spread})",
        }
        for name, belief in case.beliefs.items()
    }
    result = fit(table, case.model, seed, prior=prior, set=held, **settings)
    posterior = result.posterior["posterior"].isel(subject=0)
    found = {}
    for name, value in truth.items():
        draws = posterior[name].to_numpy()
        found[name] = ((draws < value).sum() + rng.random()) / (draws.size + 1)
    return found | {"converged": result.converged}


def false_positive(seed):
    """Whether, under the default priors, a score unrelated to κ gets an interval without zero."""
    rng = np.random.default_rng([seed, *b"null"])
    table, _, held = simulate(CASES["salience"], NULL_SUBJECTS, rng)
    table["score"] = rng.normal(50, 10, NULL_SUBJECTS)[table["subject"].cat.codes]
    term = fit(table, "salience", seed, formula="kappa ~ score", set=held).effects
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


def calibrate(label, repeats, apply=map):
    """The table of checks, and the share of fits that converged within the cap."""
    found = pd.DataFrame(apply(partial(ranks, label), range(repeats)))
    converged = found.pop("converged").mean()
    return judge(found), converged


def null_rate(repeats, apply=map):
    return stats.binomtest(sum(apply(false_positive, range(repeats))), repeats, 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n\n")[0])
    parser.add_argument("--repeats", type=int, default=150, help="for each case")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--nulls", type=int, default=150)
    parser.add_argument("--workers", type=int, default=2)
    arguments, passed = parser.parse_args(), True
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(arguments.workers, context, logging.disable, [logging.INFO]) as pool:
        for label in arguments.only:
            table, converged = calibrate(label, arguments.repeats, pool.map)
            print(f"\n{label}: {arguments.repeats} fits, {converged:.0%} converged within the cap")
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
