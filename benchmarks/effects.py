"""How often a fit calls an effect clear, in simulated studies with one and without.

    python benchmarks/effects.py [--repeats 200] [--method laplace] [--only STUDY ...]

The studies are simulated here in NumPy, apart from conation's own simulator. The first three have
no effect, and break the assumption that people are one normal population with independent
parameters. The next three are their twins in which that holds, with an effect. Only `group.csv` is
read, so an earlier version can be measured by putting it on PYTHONPATH. Exits 1 if a study with no
effect finds one in over 8% of replicates, or the patients are found in under 90%.
"""

import argparse
import logging
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import pandas as pd
from measuring import heading, row
from scipy.special import expit
from scipy.stats import binomtest

import conation


def satiety(log_kappa, rng):
    """20 rewarded and 10 unrewarded cues while hungry. Then, sated, a probe of the first for each
    column, and 10 of the second."""
    subjects, probes = log_kappa.shape
    paired = np.r_[np.tile([True, True, False], 10), np.ones(probes, bool), np.zeros(10, bool)]
    probe = np.arange(len(paired)) >= 30
    rewarded = paired & ~probe
    rate = expit(rng.normal(-1, 0.5, (subjects, 1)))
    wanting = paired * (1 - (1 - rate) ** (rewarded.cumsum() - rewarded))
    wanting[:, probe & paired] *= np.exp(log_kappa)
    baseline, gain, noise = rng.normal([1, 0.7, -0.8], [0.3, 0.2, 0.2], (subjects, 3)).T[..., None]
    response = rng.normal(baseline + np.exp(gain) * wanting, np.exp(noise))
    columns = {
        "cue": np.where(paired, "tone", "click"),
        "state": np.where(probe, "sated", "hungry"),
        "probe": probe,
        "reward": 1 * rewarded,
        "response": response,
    }
    return _table(subjects, columns)


def bandit(log_sensitivity, rng, careless=False):
    """Q-learners with two arms, whose chances of 0.8 and 0.2 change places every 25 trials."""
    subjects = len(log_sensitivity)
    everyone = np.arange(subjects)
    rate = expit(rng.normal(-0.5, 0.5, subjects))
    values = np.full((subjects, 2), 0.5)
    actions, rewards = np.zeros((2, subjects, 100), int)
    for trial in range(100):
        second = 0.01 + 0.98 * expit(np.exp(log_sensitivity) * (values[:, 1] - values[:, 0]))
        action = 1 * (rng.random(subjects) < np.where(careless, 0.5, second))
        reward = rng.random(subjects) < np.where(action == trial // 25 % 2, 0.8, 0.2)
        values[everyone, action] += rate * (reward - values[everyone, action])
        actions[:, trial] = action
        rewards[:, trial] = reward
    return _table(subjects, {"action": np.array(["left", "right"])[actions], "reward": rewards})


def _table(subjects, columns):
    """Each column is shaped (trials,) or (subjects, trials)."""
    columns = columns | {"subject": np.array([f"s{k:03}" for k in range(subjects)])[:, None]}
    arrays = np.broadcast_arrays(*columns.values())
    return pd.DataFrame({name: own.ravel() for name, own in zip(columns, arrays, strict=True)})


def _by_subject(table, values):
    return table.assign(x=values[pd.factorize(table["subject"])[0]])


def within(rng, effect=None):
    """100 subjects, with five probes in each condition. With no effect, their log κ has an SD of
    0.6 in each, and the two are unrelated. With one, each has a level and an unrelated slope."""
    first, second = rng.normal(-0.7, 0.6, (2, 100, 1))
    if effect:
        second = first + rng.normal(effect, 0.3, (100, 1))
    later = np.arange(10) % 2 == 1
    table = satiety(np.where(later, second, first), rng)
    table["x"] = np.tile(np.r_[["a"] * 30, np.tile(np.where(later, "b", "a"), 2)], 100)
    return table, "salience", "kappa ~ x"


def unequal(rng, effect=None):
    """10 patients and 50 controls. With no effect, log κ has SDs of 0.9 and 0.3; with one, 0.4."""
    patient = np.arange(60) < 10
    spread = 0.4 if effect else np.where(patient, 0.9, 0.3)
    log_kappa = rng.normal(-0.5 + (effect or 0) * patient, spread)
    table = satiety(np.repeat(log_kappa[:, None], 10, axis=1), rng)
    return _by_subject(table, np.where(patient, "patient", "control")), "salience", "kappa ~ x"


def symptoms(rng, effect=None):
    """100 subjects. With no effect, 8 of the 25 highest scorers choose at random."""
    score = rng.standard_normal(100)
    careless = np.isin(range(100), rng.choice(np.argsort(score)[-25:], 8, replace=False))
    log_sensitivity = rng.normal(np.log(4) + (effect or 0) * score, 0.4)
    table = bandit(log_sensitivity, rng, careless & (not effect))
    return _by_subject(table, score), "q-learning", "sensitivity ~ x"


def poor_learners(rng):
    """20 patients with a sensitivity of 0.7 and 20 controls with 6. Its log has an SD of 0.3."""
    patient = np.arange(40) < 20
    table = bandit(rng.normal(np.log(np.where(patient, 0.7, 6)), 0.3), rng)
    table = _by_subject(table, np.where(patient, "patient", "control"))
    return table, "q-learning", "sensitivity ~ x"


STUDIES = {
    "within": (within, 0, 0.08),
    "unequal": (unequal, 0, 0.08),
    "careless": (symptoms, 0, 0.08),
    "within-effect": (partial(within, effect=0.12), 0, 1),
    "unequal-effect": (partial(unequal, effect=0.4), 0, 1),
    "careless-effect": (partial(symptoms, effect=-0.14), 0, 1),
    "poor-learners": (poor_learners, 0.9, 1),
}
"""Each one's simulation, and the least and the most often that its effect should be clear."""


def replicate(study, method, seed):
    """Whether the term's interval excludes zero, and whether the fit converged."""
    logging.getLogger("conation").setLevel("WARNING")
    table, model, formula = STUDIES[study][0](np.random.default_rng([seed, *study.encode()]))
    # The refits under other assumptions take time, and leave the fit's own effect as it is.
    with (
        patch.object(import_module("conation.api.fit"), "robustness", lambda *_: {}, create=True),
        warnings.catch_warnings(action="ignore", category=conation.ConvergenceWarning),
    ):
        fit = conation.fit(table, model, formula=formula, method=method, seed=seed)
    term = fit.group[fit.group["term"].str.startswith("x")]
    return (term["lower"] * term["upper"] > 0).item(), fit.converged


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--method", default="laplace")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    passed = True
    heading(given.method, "Study", "Clear", "95% interval", "Converged")
    with ProcessPoolExecutor(given.workers, get_context("spawn")) as pool:
        for study in given.only:
            found = pool.map(partial(replicate, study, given.method), range(given.repeats))
            clear, converged = np.sum(list(found), axis=0)
            share = binomtest(clear, given.repeats)
            lower, upper = share.proportion_ci()
            row(study, f"{share.statistic:.1%}", f"{lower:.1%} to {upper:.1%}", converged)
            passed &= STUDIES[study][1] <= share.statistic <= STUDIES[study][2]
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
